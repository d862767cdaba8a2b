"""Family trees, the genes that pass down them, and the cancers that follow."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from riskbench.arrays import Bools, Floats, Ints
from riskbench.datasets.pedigree.family import (
    FEMALE,
    LINKS,
    MALE,
    NEGATIVE,
    NEVER,
    NOBODY,
    ONSETS,
    POSITIVE,
    Records,
    blank_records,
)
from riskbench.estimators.clinical.pedigree.evidence import OTHER_BREAST
from riskbench.estimators.clinical.pedigree.inheritance import LEVELS
from riskbench.estimators.clinical.pedigree.model import (
    ER_POSITIVE,
    OTHER_ER_NEGATIVE,
    Model,
    incidence_columns,
)

START_AGE, HORIZON, THIS_YEAR = 20, 80, 2025
LARGEST_FAMILY = 80
TYPED = ("ER", "PR", "HER2")


class _Trees:
    """Grows all families at once. Parents precede their children in `generation`, not in position."""

    def __init__(self, rng: Generator, count: int) -> None:
        self.rng, self.records = rng, blank_records(count)
        self.records["sex"], self.records["birth_year"] = FEMALE, rng.integers(1925, 1941, count)
        self.family, self.generation = np.arange(count), np.zeros(count, int)
        self.fertility = rng.gamma(4, 0.5, count)

    def add(self, relative: Ints, generations: int, sex: Ints | int) -> Ints:
        new = blank_records(len(relative))
        new["twin"] += len(self.records)
        years = 28 * generations + self.rng.integers(-5, 6, len(relative))
        new["sex"], new["birth_year"] = sex, self.records["birth_year"][relative] + years
        self.records = np.concatenate([self.records, new])
        self.family = np.r_[self.family, self.family[relative]]
        self.generation = np.r_[self.generation, self.generation[relative] + generations]
        return new["twin"]

    def some(self, people: Ints, share: float) -> Ints:
        return people[self.rng.random(len(people)) < share]

    def parents(self, people: Ints) -> Ints:
        father, mother = self.add(people, -1, MALE), self.add(people, -1, FEMALE)
        self.records["father"][people], self.records["mother"][people] = father, mother
        return np.r_[father, mother]

    def siblings(self, people: Ints, sisters: int | None = None) -> Ints:
        of = np.repeat(
            people, self.rng.poisson(self.fertility[self.family[people]]) if sisters is None else sisters
        )
        new = self.add(of, 0, self.rng.choice([MALE, FEMALE], len(of)) if sisters is None else FEMALE)
        for parent in ("father", "mother"):
            self.records[parent][new] = self.records[parent][of]
        return new

    def children(self, people: Ints) -> None:
        is_man = self.records["sex"][people] == MALE
        spouse = self.add(people, 0, np.where(is_man, FEMALE, MALE))
        first = self.add(people, 1, self.rng.choice([MALE, FEMALE], len(people)))
        self.records["father"][first] = np.where(is_man, people, spouse)
        self.records["mother"][first] = np.where(is_man, spouse, people)
        self.siblings(self.some(first, 0.7))


def referred_families(
    rng: Generator, model: Model, count: int, women: int
) -> tuple[Records, Ints, Ints, Bools]:
    """Records, family codes, hidden states and targets. Many cancers make a referral likelier."""
    trees = _Trees(rng, 2 * count)
    index = np.arange(2 * count)
    parents = trees.parents(index)
    targets = np.r_[index, trees.siblings(index, sisters=women - 1)]
    traced = trees.some(parents, 0.8)
    trees.parents(trees.some(trees.parents(traced), 0.1))
    trees.children(trees.some(np.r_[targets, trees.siblings(index), trees.siblings(traced)], 0.6))

    records, family = trees.records, trees.family
    is_target = np.isin(np.arange(len(records)), targets)
    records["ashkenazi"] = (rng.random(2 * count) < 0.1)[family]
    state = _inherit(rng, model, records, trees.generation)
    age = np.minimum(THIS_YEAR - records["birth_year"], rng.normal(74, 14, len(records)).clip(1, 100))
    records["age"] = np.where(is_target, START_AGE, age * (rng.random(len(records)) > 0.1))
    relatives = np.flatnonzero(~is_target)
    records[relatives] = with_cancers(
        rng, model, records[relatives], state[relatives], 0, np.ones(len(relatives))
    )

    # The latest additions are descendants, so a family can be cut short without orphaning anyone.
    fits = pd.Series(family).groupby(family).cumcount().to_numpy() < LARGEST_FAMILY
    ill = (records["breast_age"] != NEVER) | (records["ovarian_age"] != NEVER)
    excess = np.bincount(family, fits * (ill - 0.1 * (records["sex"] == FEMALE)))
    referred = np.argsort(excess + rng.gumbel(size=2 * count))[count:]
    kept = np.flatnonzero(fits & np.isin(family, referred))
    kept = kept[np.argsort(family[kept], kind="stable")]
    position = np.full(len(records) + 1, NOBODY)
    position[kept] = np.arange(len(kept))
    records = records[kept]
    for link in LINKS:
        records[link] = position[records[link]]
    return records, pd.factorize(family[kept])[0], state[kept], is_target[kept]


def _inherit(rng: Generator, model: Model, records: Records, generation: Ints) -> Ints:
    state = np.empty(len(records), int)
    for chances, among in (
        (model.founders, ~records["ashkenazi"]),
        (model.ashkenazi_founders, records["ashkenazi"]),
    ):
        state[among] = rng.choice(len(chances), among.sum(), p=chances)
    up_to = model.inheritance.gametes.cumsum(axis=1)[:, :-1]
    for level in np.unique(generation):
        born = np.flatnonzero((generation == level) & (records["mother"] != NOBODY))
        egg, sperm = (
            (up_to[state[records[parent][born]]] <= rng.random((len(born), 1))).sum(axis=1)
            for parent in ("mother", "father")
        )
        state[born] = model.inheritance.child_state[egg, sperm]
    return state


def with_cancers(
    rng: Generator, model: Model, records: Records, state: Ints, start: int, scale: Floats
) -> Records:
    kind, level = model.inheritance.classes[state // LEVELS], state % LEVELS
    end = np.minimum(records["age"], HORIZON).astype(int)

    def onset(column: Ints, since: Ints | int, times: Floats | float = 1.0) -> Ints:
        """The year in which the cumulative hazard passes an exponential draw, found by bisection."""
        limit = model.cumulative[column, since, kind, level] + rng.exponential(size=len(state)) / times
        year = np.zeros(len(state), int)
        for step in (64, 32, 16, 8, 4, 2, 1):
            later = np.minimum(year + step, HORIZON)
            year = np.where(model.cumulative[column, later, kind, level] <= limit, later, year)
        return np.where(year < end, year, NEVER)

    breast, gland, pancreas = incidence_columns(records)
    woman = records["sex"] == FEMALE
    records["breast_age"] = first = onset(breast, start, scale)
    records["second_breast_age"] = np.where(
        first == NEVER, NEVER, onset(breast, first + 1, scale * OTHER_BREAST)
    )
    records["ovarian_age"], records["prostate_age"] = np.where([woman, ~woman], onset(gland, start), NEVER)
    records["pancreatic_age"] = onset(pancreas, start)
    for cancer in ONSETS:  # in a table, 0 means no cancer
        records[cancer][records[cancer] == 0] = 1

    typed = np.flatnonzero(woman & (first != NEVER) & (rng.random(len(state)) < 0.5))
    shares = model.pathology[breast[typed], first[typed], :, kind[typed]][:, [ER_POSITIVE, OTHER_ER_NEGATIVE]]
    results = np.array([[POSITIVE, 0, 0], [NEGATIVE, 0, POSITIVE], [NEGATIVE] * 3])
    records["markers"][typed, : len(TYPED)] = results[(shares.cumsum(1) < rng.random((len(typed), 1))).sum(1)]
    return records
