"""How likely each person's own record is in each hidden state."""

import numpy as np

from riskbench.arrays import Floats, Ints
from riskbench.datasets.pedigree.family import DIRECT_NEGATIVE, FEMALE, MALE, NEGATIVE, POSITIVE, Records
from riskbench.estimators.clinical.pedigree import model as tumour
from riskbench.estimators.clinical.pedigree.inheritance import LEVELS
from riskbench.estimators.clinical.pedigree.model import Model, incidence_columns
from riskbench.estimators.clinical.pedigree.parameters import AGES

OTHER_BREAST = 0.5
"""The hazard of a second breast cancer, relative to that of the first."""


def is_dated(records: Records) -> np.ndarray:
    """Whose cancers, or freedom from them, the model can use."""
    return (records["age"] > 0) & (records["birth_year"] > 0) & (records["sex"] > 0)


def evidence(model: Model, records: Records, relative_hazard: Floats | None = None) -> Floats:
    """People × states. `relative_hazard` multiplies each one's hazard of breast cancer."""
    dated = is_dated(records)
    factor = np.ones((len(records), len(model.genes) + 1, LEVELS))
    scale = np.ones(dated.sum()) if relative_hazard is None else relative_hazard[dated]
    factor[dated] = _cancers(model, records[dated], scale[:, None, None])
    factor = factor.take(model.inheritance.classes, axis=1)
    results = records["tests"][:, : len(model.genes)]
    tested = results.any(axis=1)
    factor[tested] *= _tests(model, results[tested])[:, :, None]
    return factor.reshape(len(records), model.inheritance.states)


def breast_risk(model: Model, records: Records, chances: Floats, until: Floats, scale: Floats) -> Floats:
    """From each woman's age to `until`, given people × classes × levels, with hazards times `scale`."""
    column, until = incidence_columns(records)[0], np.clip(np.nan_to_num(until), 0, AGES)
    year = np.minimum(until.astype(int), AGES - 1)
    ahead = model.cumulative[column, year] + (until - year)[:, None, None] * model.hazard[column, year]
    ahead -= model.cumulative[column, np.minimum(records["age"], AGES)]
    return -(chances * np.expm1(-ahead * scale[:, None, None])).sum(axis=(1, 2))


def tumour_type(markers: Ints) -> Ints:
    er, receptors, keratins = markers[:, 0], markers[:, 1:3], markers[:, 3:]
    return np.select(
        [er == 0, er == POSITIVE, (receptors == POSITIVE).any(1), ~receptors.all(1), ~keratins.all(1)],
        [
            tumour.UNTYPED,
            tumour.ER_POSITIVE,
            tumour.OTHER_ER_NEGATIVE,
            tumour.ER_NEGATIVE,
            tumour.TRIPLE_NEGATIVE,
        ],
        tumour.BASAL + (keratins == POSITIVE).sum(axis=1),
    )


def _cancers(model: Model, records: Records, breast_scale: Floats) -> Floats:
    """People × classes × levels."""
    age = np.minimum(records["age"], AGES)
    breast, gland, pancreas = incidence_columns(records)

    def follow(column: Ints, onset: Ints, start: Ints | None, end: Ints, scale: Floats | None) -> Floats:
        """Free of a cancer from `start` until its onset, or else until `end`."""
        ill = (onset >= 0) & (onset < AGES)
        stop = np.where(ill, onset, end)
        exposure = model.cumulative[column, stop]
        if start is not None:
            exposure -= model.cumulative[column, np.minimum(start, stop)]
        hazard = model.hazard[column[ill], onset[ill]]
        if scale is not None:
            exposure, hazard = exposure * scale, hazard * scale[ill]
        chance = np.exp(-exposure)
        chance[ill] *= -np.expm1(-hazard)
        return chance

    first = records["breast_age"]
    gland_onset = np.where(records["sex"] == MALE, records["prostate_age"], records["ovarian_age"])
    factor = follow(breast, first, None, age, breast_scale)
    factor *= follow(gland, gland_onset, None, age, None)
    factor *= follow(pancreas, records["pancreatic_age"], None, age, None)

    case = (first >= 0) & (first < AGES)
    second = records["second_breast_age"][case]
    factor[case] *= follow(
        breast[case], second, first[case] + 1, age[case], OTHER_BREAST * breast_scale[case]
    )
    case &= records["sex"] == FEMALE
    factor[case] *= model.pathology[breast[case], first[case], tumour_type(records["markers"][case])][
        :, :, None
    ]
    return factor


def _tests(model: Model, results: Ints) -> Floats:
    """People × genotypes. There are no false positives."""
    holds = model.inheritance.copies[:, 1:] > 0
    missed = np.select([results == NEGATIVE, results == DIRECT_NEGATIVE], [1 - model.sensitivity, 0.0], 1.0)
    factor = np.where(holds, missed[:, None, :], 1.0).prod(axis=2)
    positive = results == POSITIVE
    found = positive.any(axis=1)
    factor[found] *= model.inheritance.classes == positive[found].argmax(axis=1)[:, None] + 1
    return factor
