"""The mathematics of PREDICT breast, on valid inputs. The constants' files name the papers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from riskbench.arrays import Floats, Ints
from riskbench.estimators.clinical.inputs import read_constants

Columns = Mapping[str, Floats]

UNKNOWN, UNKNOWN_DETECTION = 9, 2
YOUNGEST = 25

# Added to the log hazard ratio after year 10, for ten years of hormone therapy in place of five.
EXTENDED_HORMONE = {"2.2": -0.26, "3.2": -0.301}
# Version 3's offsets on the log hazards: breast cancer if ER negative, if ER positive, and other causes.
_OFFSETS = {
    "3.1": (*[-np.log(0.31 + 0.69 * 0.82)] * 2, -np.log(0.31 + 0.69 * 1.02**2)),
    "3.2": (0.55, 0.7, -0.062),
}


@cache
def _constants(major: int) -> dict[str, dict[str, float]]:
    table = read_constants(f"predict_v{major}")
    return {group: dict(zip(rows.name, rows.value, strict=True)) for group, rows in table.groupby("group")}


@dataclass(frozen=True, eq=False)
class Hazards:
    """Cumulative hazards, as steps × patients. Step 0 is surgery, and each further one ends a year."""

    breast: Floats
    other: Floats

    def deaths(self) -> tuple[Floats, Floats]:
        """The chance of dying in each step, of breast cancer and of another cause."""
        spared_breast, spared_other = np.exp(-self.breast), np.exp(-self.other)
        either, breast, other = map(_falls, (spared_breast * spared_other, spared_breast, spared_other))
        # PREDICT shares a year's deaths by the two stand-alone probabilities, not by the hazards.
        breast *= either / np.maximum(breast + other, np.finfo(float).tiny)
        return breast, either - breast


def _falls(survival: Floats) -> Floats:
    return survival[:-1] - survival[1:]


def hazards(
    patients: Columns, years: Floats, version: str, hormone_years: int = 5
) -> tuple[Hazards, Hazards]:
    """With each patient's treatment, and with surgery only. They stop rising at her `years`, at least 1."""
    newer = version in _OFFSETS
    er = patients["er"].astype(int)
    breast_baseline, other_baseline = _baselines(years, er, newer)
    treatment = _treatment(patients, er)
    if newer:
        index, other_index = _indices_v3(patients, er, version)
        breast_baseline = _weighted(
            breast_baseline, _her2_by_year(patients["her2"], er, len(breast_baseline) - 1)
        )
        treatment += np.log(0.82) * patients["radiotherapy"]
        dose = np.where(patients["radiotherapy"] == 1, patients["heart_dose_gy"], 0)
        harm = np.log(1.2) * (patients["chemo"] > 0) + np.log(1.02) * dose
    else:
        index, other_index = _indices_v2(patients, er)
    surgery = Hazards(breast_baseline * np.exp(index), other_baseline * np.exp(other_index))
    breast = surgery.breast * np.exp(treatment)
    if hormone_years == 10 and len(breast) > 11:
        ratio = np.exp(EXTENDED_HORMONE[version] * er * patients["hormone"])
        breast[11:] = breast[10] + (breast[11:] - breast[10]) * ratio
    return Hazards(breast, surgery.other * np.exp(harm) if newer else surgery.other), surgery


def _baselines(years: Floats, er: Ints, newer: bool) -> tuple[Floats, Floats]:
    """Cumulative baseline hazards of both causes at 0, 1, 2... years, held from each patient's `years` on."""
    curves = _curves_v3 if newer else _curves_v2
    by_year = np.zeros((3, 1 + int(np.ceil(years.max()))))
    by_year[:, 1:] = curves(np.arange(1.0, by_year.shape[1]))
    er_negative, er_positive, other = curves(years)
    # From year 1 the curves only rise, so the lesser hazard is that of the earlier time.
    return (
        np.minimum(by_year[:2].T.take(er, axis=1), np.where(er, er_positive, er_negative)),
        np.minimum(by_year[2, :, None], other),
    )


def _curve(group: Mapping[str, float], first: Floats, second: Floats) -> Floats:
    return np.exp(group["base0"] + group["base1"] * first + group["base2"] * second)


def _curves_v2(t: Floats) -> tuple[Floats, Floats, Floats]:
    c, log, root = _constants(2), np.log(t), np.sqrt(t)
    return (
        _curve(c["er_neg"], 1 / t**2, 1 / t),
        _curve(c["er_pos"], 1 / root, log / root),
        _curve(c["other"], log, root),
    )


def _curves_v3(t: Floats) -> tuple[Floats, Floats, Floats]:
    u = t / 10
    c, log, root = _constants(3), np.log(u), np.sqrt(u)
    return (
        _curve(c["er_neg"], 1 / u, log / u),
        _curve(c["er_pos"], 1 / root, log / root),
        _curve(c["other"], log, u),
    )


def _marker(status: Floats, group: Mapping[str, float], name: str) -> Floats:
    """The term of a marker that is negative, positive or unknown."""
    return group[f"{name}_negative"] * (status == 0) + group[f"{name}_positive"] * (status == 1)


def _age_grade_screened(patients: Columns) -> tuple[Floats, Floats, Floats]:
    both, grade, detection = _constants(2)["both"], patients["grade"], patients["detection"]
    return (
        np.maximum(patients["age"], YOUNGEST),
        np.where(grade == UNKNOWN, both["unknown_grade"], grade),
        np.where(detection == UNKNOWN_DETECTION, both["unknown_detection"], detection),
    )


def _indices_v2(patients: Columns, er: Ints) -> tuple[Floats, Floats]:
    """Log hazard ratios of death from breast cancer without treatment, and from other causes."""
    c = _constants(2)
    age, grade, screened = _age_grade_screened(patients)
    decades, size, log_nodes = age / 10, patients["size_mm"] / 100, np.log((patients["nodes"] + 1) / 10)

    def centred(group: str, **terms: Floats) -> Floats:
        return np.sum(
            [c[group][f"{name}_coef"] * (x - c[group][f"{name}_centre"]) for name, x in terms.items()], 0
        )

    positive = (
        centred(
            "er_pos",
            age1=1 / decades**2,
            age2=np.log(decades) / decades**2,
            size=np.log(size),
            nodes=log_nodes,
        )
        + c["er_pos"]["grade_coef"] * grade
        + c["er_pos"]["screen_coef"] * screened
        + _marker(patients["ki67"], c["er_pos"], "ki67")
    )
    high_grade = (grade == 2) | (grade == 3)  # so an unknown grade counts as 1, as in the authors' programs
    negative = (
        centred("er_neg", age1=age, size=np.sqrt(size), nodes=log_nodes)
        + c["er_neg"]["grade_coef"] * high_grade
    )
    index = np.where(er, positive, negative) + _marker(patients["her2"], c["both"], "her2")
    return index, centred("other", age=decades**2)


def _indices_v3(patients: Columns, er: Ints, version: str) -> tuple[Floats, Floats]:
    """As for version 2, but without the HER2 term of ER-positive disease, which fades with time."""
    c = _constants(3)
    age, grade, screened = _age_grade_screened(patients)
    x, year, size = (age - 24) / 100, patients["year"] - 2000, patients["size_mm"]
    log_x, cube = np.log(x), x * x * x
    shared = {"nodes": np.log1p(patients["nodes"]), "grade": grade, "screen": screened, "year": year}

    def linear(group: str, **terms: Floats) -> Floats:
        return np.sum([c[group][name] * values for name, values in terms.items()], 0)

    negative_offset, positive_offset, other_offset = _OFFSETS[version]
    positive = (
        linear("er_pos", age1=1 / np.sqrt(x), age2=x**2, size=1 - np.exp(-size / 20), **shared)
        + _marker(patients["ki67"], c["er_pos"], "ki67")
        + _marker(patients["pr"], c["er_pos"], "pr")
    )
    negative = (
        linear("er_neg", age1=x, age2=x * log_x, size=np.log(size), **shared)
        + _marker(patients["her2"], c["er_neg"], "her2")
        + _marker(patients["pr"], c["er_neg"], "pr")
    )
    smoking = np.log(1.25) * patients["smoker"] - np.log(1.025)
    other = linear("other", age1=cube, age2=cube * log_x, year=year) + smoking + other_offset
    return np.where(er, positive + positive_offset, negative + negative_offset), other


def _her2_by_year(her2: Floats, er: Ints, years: int) -> Floats:
    """Version 3's hazard ratio for HER2 in ER-positive disease, as years × patients."""
    c = _constants(3)["er_pos"]
    effects = [
        [c.get(f"her2_{status}_year{year}", 0.0) for status in ("negative", "positive", "unknown")]
        for year in range(1, years + 1)
    ]
    return np.exp(effects).take(np.where(er, np.minimum(her2, 2), 2).astype(int), axis=1)


def _weighted(cumulative: Floats, ratios: Floats) -> Floats:
    """A cumulative hazard whose yearly steps are multiplied by `ratios`."""
    steps, weighted = np.diff(cumulative, axis=0) * ratios, np.zeros_like(cumulative)
    for year, step in enumerate(steps):  # several times as fast as cumsum down short columns
        weighted[year + 1] = weighted[year] + step
    return weighted


def _treatment(patients: Columns, er: Ints) -> Floats:
    """The log hazard ratio of the drugs, on death from breast cancer."""
    c, chemo = _constants(2), patients["chemo"]
    effect = c["treatment"]
    total = (
        effect["hormone"] * patients["hormone"] * er
        + effect["chemo2"] * (chemo == 2)
        + effect["chemo3"] * (chemo == 3)
        + effect["trastuzumab"] * patients["trastuzumab"] * (patients["her2"] == 1)
        + effect["bisphosphonate"] * patients.get("bisphosphonate", 0)
    )
    if (first_generation := chemo == 1).any():
        by_age = np.array([list(c[group].values()) for group in ("chemo1_er_neg", "chemo1_er_pos")])
        total += first_generation * by_age[er, np.digitize(patients["age"], [50, 60])]
    return total
