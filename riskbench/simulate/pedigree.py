"""Families at a genetics clinic: BRCA1, BRCA2 and a polygene pass down, and cancers follow the `core` model.

Whatever is hidden or selected here depends only on what the table shows. So the pedigree model's posterior
is the true risk, exactly.
"""

from typing import Annotated, Literal

import numpy as np
import pandas as pd
from numpy.random import Generator
from pydantic import Field

from riskbench.arrays import Floats, Ints
from riskbench.datasets.pedigree.family import (
    NEGATIVE,
    NEVER,
    ONSETS,
    POSITIVE,
    Records,
    Target,
    own_records,
    split_families,
)
from riskbench.datasets.source import Source
from riskbench.errors import InputError
from riskbench.estimators.clinical.pedigree.evidence import breast_risk
from riskbench.estimators.clinical.pedigree.inheritance import LEVELS
from riskbench.estimators.clinical.pedigree.model import (
    Model,
)
from riskbench.estimators.clinical.pedigree.posterior import batches, peel_targets, posterior
from riskbench.limits import MAX_ROWS
from riskbench.simulate.family_trees import (
    HORIZON,
    LARGEST_FAMILY,
    START_AGE,
    TYPED,
    referred_families,
    with_cancers,
)
from riskbench.simulate.masking import masks
from riskbench.simulate.prevalence import solve_shift


@masks(spare=["birth_year", "target"])
def pedigree(
    rng: Generator,
    n: int = 2500,
    prevalence: float | None = None,
    signal: Literal["clinical", "nonlinear"] = "clinical",
    women_per_family: Annotated[int, Field(ge=1, le=20)] = 1,
    null: bool = False,
) -> Source:
    """`n` index women, followed from 20 to 80, among their relatives. Those of one family are sisters."""
    count = -(-n // women_per_family)
    if count > (most := MAX_ROWS // LARGEST_FAMILY):
        raise InputError(f"n = {n:,} needs {count:,} families, and the limit is {most:,}. Lower n.")
    model = Model("core")
    records, family, state, is_target = referred_families(rng, model, count, women_per_family)
    is_target[np.flatnonzero(is_target)[n:]] = False
    rows = np.flatnonzero(is_target)
    _test(
        rng, model, records, state, np.where(is_target, 0.15, np.where(records["breast_age"] > 0, 0.3, 0.02))
    )
    habits, log_risk = _habits(rng, n)
    if null or signal == "clinical":
        log_risk = np.zeros(n)

    if null:  # her cancers come from a stranger's genes
        state[rows] = rng.choice(len(model.founders), n, p=model.founders)
        chances = np.tile(model.inheritance.by_class(model.founders), (n, 1, 1))
    else:
        chances = _posterior(model, records, family, rows, np.ones(len(records)))
    at_entry = records[rows]

    def risk_at(shift: float) -> Floats:
        return breast_risk(model, at_entry, chances, np.full(n, HORIZON), np.exp(log_risk + shift))

    shift = solve_shift(risk_at, prevalence)
    scale = np.ones(len(records))
    scale[rows] = np.exp(log_risk + shift)
    records["age"][rows] = HORIZON
    records[rows] = with_cancers(rng, model, records[rows], state[rows], START_AGE, scale[rows])
    if women_per_family > 1 and not null:  # the sisters' outcomes are now part of each one's family history
        chances = _posterior(model, records, family, rows, scale)
    return _source(rng, records, family, habits.assign(true_risk=risk_at(shift)).set_axis(rows))


def _test(rng: Generator, model: Model, records: Records, state: Ints, chance: Floats) -> None:
    tested = np.flatnonzero(rng.random(len(records)) < chance)
    holds = model.inheritance.copies[state[tested] // LEVELS, 1:] > 0
    found = holds & (rng.random(holds.shape) < model.sensitivity)
    records["tests"][tested, : len(model.genes)] = np.where(found, POSITIVE, NEGATIVE)


def _habits(rng: Generator, n: int) -> tuple[pd.DataFrame, Floats]:
    """Answers that the pedigree model does not ask for, and their invented effect under `nonlinear`."""
    bmi, menarche = rng.lognormal(np.log(26), 0.17, n).round(1), rng.normal(13, 1.5, n).round()
    alcohol = rng.exponential(10, n).round()
    dense, hormones = rng.random((2, n)) < 0.4
    effect = 1.4 * (dense & (bmi >= 27)) + (np.abs(menarche - 13) >= 2) + 1.2 * (hormones != (alcohol >= 10))
    answers = {
        "bmi": bmi,
        "menarche": menarche,
        "alcohol": alcohol,
        "dense_breasts": dense,
        "hormones": hormones,
    }
    return pd.DataFrame(answers, dtype=float), effect - np.log(np.exp(effect).mean())


def _posterior(model: Model, records: Records, family: Ints, rows: Ints, scale: Floats) -> Floats:
    families, position = split_families(records, family)
    scales = dict(zip(families, np.split(scale, np.flatnonzero(position == 0)[1:]), strict=True))
    targets = [Target(families[family[row]], int(position[row]), START_AGE) for row in rows]
    chances = np.empty((len(rows), len(model.genes) + 1, LEVELS))
    for batch in batches(targets):
        some = [targets[at] for at in batch]
        chances[batch], _ = posterior(model, peel_targets(model, some, scales), own_records(some))
    return chances


def _source(rng: Generator, records: Records, family: Ints, of_targets: pd.DataFrame) -> Source:
    def known(years: Ints) -> Floats:
        return np.where(years > 0, years, np.nan)

    def results(codes: Ints) -> pd.Categorical:
        return pd.Categorical.from_codes(codes - 1, ["negative", "positive"])

    age, first = known(records["age"]), records["breast_age"]
    roles = {
        "father": records["father"] + 1,
        "mother": records["mother"] + 1,
        "sex": pd.Categorical.from_codes(records["sex"] - 1, ["M", "F"]),
        "birth_year": records["birth_year"],
        "age": age,
        **{cancer: known(records[cancer]) for cancer in ONSETS[1:]},
        "ashkenazi": records["ashkenazi"].astype(int),
    }
    tests = {gene: results(records["tests"][:, at]) for at, gene in enumerate(("BRCA1", "BRCA2"))}
    markers = {marker: results(records["markers"][:, at]) for at, marker in enumerate(TYPED)}
    people = {
        "family": family + 1,
        "id": records["twin"] + 1,
        "target": np.isin(records["twin"], of_targets.index).astype(int),
        "breast_cancer": np.where(np.isnan(age), np.nan, first != NEVER),
        "end_age": np.where(first != NEVER, first + rng.integers(1, 100, len(records)) / 100, age),
    }
    settings = {
        **{"outcome": "breast_cancer", "time": "end_age", "time_unit": "years", "horizon": HORIZON},
        **{"id": "id", "group": "family", "ignore": ["target"]},
        "pedigree": {
            **{name: name for name in roles},
            **{"targets": "target == 1", "start_age": START_AGE, "male_outcome": "breast", "own_tests": True},
            **{"tests": {name: name for name in tests}, "markers": {name: name for name in markers}},
        },
    }
    return Source(pd.DataFrame(people | roles | tests | markers).join(of_targets), settings)
