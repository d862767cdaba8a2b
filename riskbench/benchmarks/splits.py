"""The outer splits of a dataset, which all its models share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riskbench.arrays import Ints
from riskbench.benchmarks.schema import Validation
from riskbench.datasets.cohort import Cohort
from riskbench.errors import InputError
from riskbench.estimators.folds import CASE, CONTROL, assign_folds, most_folds, strata_of
from riskbench.seeds import derive_seed

_SHARES = 100  # a holdout split deals rows into this many folds, and tests on some of them


class Split(NamedTuple):
    repeat: int
    fold: int


@dataclass(frozen=True, eq=False)
class Design:
    scheme: str
    membership: Ints
    """Repeats × rows: the fold in which a row is tested (−1: none); for the bootstrap, its draws."""
    splits: list[Split]

    def training_rows(self, split: Split) -> Ints:
        membership = self.membership[split.repeat]
        if self.scheme == "bootstrap":
            return np.repeat(np.arange(len(membership)), membership)
        return np.flatnonzero(membership != split.fold)

    def held_out_rows(self, split: Split) -> Ints:
        return np.flatnonzero(self.membership[split.repeat] == split.fold)


def count_splits(cohort: Cohort, validation: Validation) -> int:
    per_repeat = {"cv": validation.folds, "leave-site-out": len(cohort.site_names), "fixed": 0}
    return (validation.repeats or 1) * per_repeat.get(validation.scheme, 1)


def draw_design(cohort: Cohort, validation: Validation, seed: int) -> Design:
    """A repeat depends only on its number, so asking for more repeats keeps the earlier ones."""
    strata, scheme, repeats = strata_of(cohort.outcome), validation.scheme, range(validation.repeats or 1)
    if scheme == "fixed":
        return Design(scheme, np.empty((0, len(cohort)), dtype=np.int16), [])
    if scheme == "leave-site-out":
        sites = _sites(cohort)
        return Design(
            scheme, sites[None].astype(np.int16), [Split(0, int(site)) for site in np.unique(sites)]
        )
    _require_enough(cohort, strata, validation)
    draw = {"cv": _cross_validation, "holdout": _holdout, "bootstrap": _bootstrap}[scheme]
    membership = np.empty((len(repeats), len(cohort)), dtype=np.int16)
    for repeat in repeats:
        rng = np.random.default_rng(derive_seed(seed, scheme, repeat))
        membership[repeat] = draw(strata, cohort.group, validation, rng)
    folds = range(validation.folds if scheme == "cv" else 1)
    return Design(scheme, membership, [Split(repeat, fold) for repeat in repeats for fold in folds])


def fewest_of_a_class(cohort: Cohort, design: Design, group: Ints | None = None) -> int:
    """The least number of distinct cases, or of controls, that any fit is trained on. Each `group` is one."""
    strata = strata_of(cohort.outcome)
    fewest = []
    for stratum in (CASE, CONTROL):
        rows = np.flatnonzero(strata == stratum)
        if group is not None:
            rows = rows[np.unique(group[rows], return_index=True)[1]]
        members = design.membership[:, rows]
        if design.scheme == "bootstrap":
            fewest.append((members > 0).sum(axis=1).min())
        else:
            tested = max((np.bincount(row[row >= 0], minlength=1).max() for row in members), default=0)
            fewest.append(members.shape[1] - tested)
    return int(min(fewest))


def _cross_validation(
    strata: Ints, group: Ints | None, validation: Validation, rng: np.random.Generator
) -> Ints:
    return assign_folds(strata, group, validation.folds, rng)


def _holdout(strata: Ints, group: Ints | None, validation: Validation, rng: np.random.Generator) -> Ints:
    # The tested folds are spread evenly, so that a stratum of a few rows is divided in proportion too.
    tested = np.diff(np.round(np.arange(_SHARES + 1) * validation.test_fraction)) > 0
    return np.where(tested, 0, -1)[assign_folds(strata, group, _SHARES, rng)]


def _bootstrap(strata: Ints, group: Ints | None, _: Validation, rng: np.random.Generator) -> Ints:
    """Groups, or rows, drawn with replacement among those with a case and among those without."""
    unit = np.arange(len(strata)) if group is None else np.unique(group, return_inverse=True)[1]
    has_case = np.bincount(unit, strata == CASE) > 0
    pools = (np.flatnonzero(has_case == wanted) for wanted in (False, True))
    drawn = np.concatenate([rng.choice(pool, len(pool)) for pool in pools if len(pool)])
    return np.bincount(drawn, minlength=len(has_case))[unit]


def _sites(cohort: Cohort) -> Ints:
    if cohort.site is None or len(np.unique(cohort.site)) < 2:
        raise InputError('`scheme = "leave-site-out"` needs a `site` column with at least two sites.')
    if cohort.group is not None:
        pairs = np.unique(np.column_stack([cohort.group, cohort.site]), axis=0)
        if straddling := len(np.unique(pairs[1:, 0][np.diff(pairs[:, 0]) == 0])):
            raise InputError(
                f"{straddling} groups or repeated IDs have rows at more than one site, so leaving a site out "
                "would split them. If each site numbers its own patients, leave `id` out."
            )
    return cohort.site


def _require_enough(cohort: Cohort, strata: Ints, validation: Validation) -> None:
    most = most_folds(strata, cohort.group)
    smaller_share = min(validation.test_fraction, 1 - validation.test_fraction)
    needed = {"cv": validation.folds, "holdout": int(np.ceil(1 / smaller_share)), "bootstrap": 5}[
        validation.scheme
    ]
    if most >= needed:
        return
    cases, controls = (int((strata == stratum).sum()) for stratum in (CASE, CONTROL))
    have = f"There are {cases} cases and {controls} known controls"
    if cohort.group is not None:
        have += f", and only {most} groups hold the scarcer of the two"
    if validation.scheme == "cv" and most >= 2:
        raise InputError(f"{have}: too few for each of {needed} folds to have both. Set `folds = {most}`.")
    raise InputError(f'{have}. `scheme = "{validation.scheme}"` needs at least {needed} of each.')
