"""Which prediction belongs to which patient, split and repeat, laid out for measuring in batches."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from riskbench.arrays import Bools, Floats, Ints
from riskbench.metrics.observed import Observed
from riskbench.metrics.resampling import overlap_factor
from riskbench.results.records import Evaluation, StoredCohort

CELLS_AT_ONCE = 250_000
"""Predictions measured in one batch: enough to hide Python's overhead, few enough to bound memory."""


def subgroup_columns(cohort: StoredCohort) -> dict[str, pd.Categorical]:
    """The report's subgroups, then the sites. A tumour's `site` must not be mistaken for the hospital."""
    if cohort.site is None:
        return cohort.subgroups
    columns = dict(cohort.subgroups)
    namesake = columns.pop("site", None)
    if namesake is not None and not np.array_equal(namesake.astype(str), cohort.site.astype(str)):
        columns["site (column)"] = namesake
    return columns | {"site": cohort.site}


def _levels(column: str, values: pd.Categorical) -> dict[str, int]:
    """Label → code, with missing values last."""
    absent = "(no value)" if "missing" in values.categories else "missing"
    codes = sorted(map(int, np.unique(values.codes)), key=lambda code: code < 0)
    return {f"{column}={values.categories[code] if code >= 0 else absent}": code for code in codes}


class Design:
    """An evaluation's held-out predictions, as one line that runs through its splits in turn."""

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation, self.cohort, self.scheme = evaluation, evaluation.cohort, evaluation.scheme
        splits = evaluation.splits
        tested = [split.rows if split.drawn is None else split.rows[split.drawn == 0] for split in splits]
        self.rows: Ints = np.concatenate(tested or [[]], dtype=np.int32, casting="unsafe")
        self.starts = np.cumsum([0, *map(len, tested)])
        self.n = len(self.cohort.outcome)
        self.resampled = self.scheme not in ("fixed", "external")
        self.n_test = len(self.rows) / max(len(splits), 1)
        trained_on = [s.n_train if s.drawn is None else np.count_nonzero(s.drawn) for s in splits]
        self.n_train = sum(trained_on) / max(len(splits), 1)
        self._views: dict[tuple[bytes, tuple[int, ...]], View] = {}

    @cached_property
    def exit_place(self) -> Ints:
        return np.argsort(self.cohort.outcome.exit_order)

    @cached_property
    def subgroups(self) -> dict[str, tuple[Ints, int]]:
        """Label → a column's codes, and the level's."""
        return {
            label: (np.asarray(values.codes), code)
            for column, values in subgroup_columns(self.cohort).items()
            for label, code in _levels(column, values).items()
        }

    @cached_property
    def sites(self) -> set[str]:
        """The labels of those subgroups that are sites."""
        return set() if self.cohort.site is None else set(_levels("site", self.cohort.site))

    def span(self, split: int) -> slice:
        return slice(self.starts[split], self.starts[split + 1])

    def view(self, chosen: Bools, splits: tuple[int, ...]) -> "View":
        """Models that score the same rows share one."""
        key = (np.packbits(chosen).tobytes(), splits)
        if key not in self._views:
            self._views[key] = View(self, chosen, splits)
        return self._views[key]


@dataclass(frozen=True, eq=False)
class Batch:
    places: Ints
    """Sets × patients: places in the design's line."""
    observed: Observed
    true_risk: Floats | None


class View:
    """Some patients, in the splits that finished."""

    def __init__(self, design: Design, chosen: Bools, splits: tuple[int, ...]) -> None:
        self.design, self.splits = design, splits
        held_out = np.zeros(design.n, dtype=bool)
        for at in splits:
            held_out[design.rows[design.span(at)]] = True
        self._chosen, self.rows = np.flatnonzero(chosen), np.flatnonzero(chosen & held_out)
        self.n, self.events = len(self.rows), int(design.cohort.outcome.case[self.rows].sum())
        repeats: dict[int, list[int]] = {}
        for at in splits:
            repeat = at if design.scheme == "bootstrap" else design.evaluation.splits[at].repeat
            repeats.setdefault(repeat, []).append(at)
        self._sets = {True: [[at] for at in splits], False: list(repeats.values())}
        self._first: dict[bool, tuple[Batch, int]] = {}

    @cached_property
    def whole(self) -> tuple[Ints, Observed]:
        """Each patient who was ever held out, once."""
        return self._in_exit_order(self.rows)

    @cached_property
    def population(self) -> tuple[Ints, Observed]:
        """Also those who, in a few holdout splits or bootstraps, happened never to be held out."""
        return self.whole if len(self._chosen) == self.n else self._in_exit_order(self._chosen)

    def _in_exit_order(self, rows: Ints) -> tuple[Ints, Observed]:
        cohort, ordered = self.design.cohort, rows[np.argsort(self.design.exit_place[rows])][None]
        return ordered, Observed.of(cohort.outcome, ordered, group=cohort.group)

    @cached_property
    def obstacle(self) -> str:
        """Why nothing can be measured here, if so."""
        if not self.n:
            return "no rows with a risk"
        if not self.events:
            return "no events"
        if not self.whole[1].followed[0]:
            return "nobody was followed to the horizon"
        return ""

    def inflation(self, trained: bool) -> float:
        """The variance of a mean over repeats, as a multiple of one repeat's, as in the corrected t."""
        design, repeats = self.design, len(self._sets[False])
        if not design.resampled:
            return 1.0
        n_test = design.n_test * len(self.splits) / repeats
        return overlap_factor(repeats, n_test, design.n_train if trained else np.inf, design.n)

    def batches(self, by_split: bool) -> Iterator[Batch]:
        """A set for each split, or for each repeat. Only the first batch is kept: mostly it is all."""
        if by_split not in self._first:
            self._first[by_split] = self._batch(by_split, 0)
        batch, done = self._first[by_split]
        yield batch
        while done < len(self._sets[by_split]):
            batch, done = self._batch(by_split, done)
            yield batch

    def _batch(self, by_split: bool, start: int) -> tuple[Batch, int]:
        design, cohort = self.design, self.design.cohort
        chosen = np.zeros(design.n, dtype=bool)
        chosen[self.rows] = True
        sets: list[Ints] = []
        width = 1
        for splits in self._sets[by_split][start:]:
            if width * (len(sets) + 1) > CELLS_AT_ONCE and sets:
                break
            places = np.concatenate([np.arange(design.starts[at], design.starts[at + 1]) for at in splits])
            places = places[chosen[design.rows[places]]]
            if cohort.outcome.exit_time is not None:
                places = places[np.argsort(design.exit_place[design.rows[places]])]
            sets.append(places)
            width = max(width, len(places))
        present = np.arange(width) < np.array([len(places) for places in sets])[:, None]
        padded = np.zeros(present.shape, dtype=np.intp)
        padded[present] = np.concatenate(sets)
        rows = design.rows[padded]
        observed = Observed.of(cohort.outcome, rows, present, None if by_split else cohort.group)
        if by_split and observed.censored is not None and design.scheme != "leave-site-out":
            # A fold is too small to estimate censoring from. A site is not, and has its own.
            observed = replace(observed, given_weight=self._weight[rows] * present)
        true_risk = None if by_split or cohort.true_risk is None else cohort.true_risk[rows]
        return Batch(padded, observed, true_risk), start + len(sets)

    @cached_property
    def _weight(self) -> Floats:
        rows, observed = self.population
        weight = np.zeros(self.design.n)
        weight[rows] = observed.weight
        return weight
