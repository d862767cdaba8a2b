"""Finding predictors that give the outcome away, by their values or by being missing."""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from math import lgamma, log

import numpy as np

from riskbench.arrays import Bools, Floats, Ints
from riskbench.datasets.cohort import Cohort
from riskbench.errors import InputError
from riskbench.metrics.auc import auc as area_under_roc
from riskbench.metrics.outcome import COMPETING, EVENT, NO_EVENT, Outcome

STOP_BY_VALUE, STOP_BY_MISSINGNESS = 0.995, 0.95
REMARK_BY_VALUE, REMARK_BY_MISSINGNESS = 0.97, 0.7
FALSE_ALARMS = 0.001
"""The most that chance may stop a cohort of noise, however many columns it has."""
_ROWS_PER_CLASS = 20_000
_MOST_CODES = 30
_FOLDS = 5


@dataclass(frozen=True)
class Suspect:
    column: str
    evidence: str
    stops: bool


def audit(cohort: Cohort, columns: Iterable[str], accept: Collection[str] | None = ()) -> list[str]:
    """Refuses a column that encodes the outcome, unless accepted, and returns remarks on weaker suspects."""
    found = suspects(cohort, columns)
    if leaks := [suspect for suspect in found if suspect.stops and suspect.column not in (accept or ())]:
        names = json.dumps([leak.column for leak in leaks], ensure_ascii=False)
        evidence = " ".join(f"{leak.column!r} gives the outcome away: {leak.evidence}." for leak in leaks)
        raise InputError(
            f"{evidence} To drop {'them' if leaks[1:] else 'it'}, set `ignore = {names}` and edit any list "
            f"of `predictors`. If known at the time of prediction, set `accept = {names}`."
        )
    return [
        f"{suspect.column!r} was accepted, although {suspect.evidence}."
        if suspect.stops
        else f"Check that {suspect.column!r} is known before the outcome: {suspect.evidence}."
        for suspect in found
        if suspect.stops or suspect.column not in (accept or ())
    ]


def suspects(cohort: Cohort, columns: Iterable[str]) -> list[Suspect]:
    """The strongest evidence against each column that has any. Unknown names are passed over."""
    table = cohort.patients.table
    positions = {name: table.positions[name] for name in columns if name in table.positions}
    contrasts = list(_contrasts(cohort.outcome))
    # Each contrast has up to four tests of two sides.
    log_level = log(FALSE_ALARMS / max(1, 8 * len(positions) * len(contrasts)))
    found = []
    for name, position in positions.items():
        values = table.values[:, position]
        is_coded = table.columns[position].levels is not None
        findings = [
            finding
            for what, rows, positive in contrasts
            for finding in _findings(values[rows], is_coded, positive, what, log_level)
        ]
        if cohort.outcome.time is not None and not is_coded and _follows(values, cohort.outcome.time):
            findings.insert(0, (True, "it rises and falls with the follow-up time"))
        if findings:
            stops, evidence = max(findings, key=lambda finding: finding[0])
            found.append(Suspect(name, evidence, stops))
    return found


def _contrasts(outcome: Outcome) -> Iterator[tuple[str, Ints, Bools]]:
    """Each parting of the patients that a leak could mirror: its name, sampled rows, and their side."""
    event, untouched = outcome.status == EVENT, outcome.status == NO_EVENT
    sides = {"the event": (event, ~event)}
    if (outcome.status == COMPETING).any():
        sides["an event of any kind"] = (~untouched, untouched)
    if outcome.time is not None and outcome.horizon is not None:
        sides["the event by the horizon"] = (outcome.case, ~outcome.case & (outcome.time >= outcome.horizon))
    rng = np.random.default_rng(0)
    for what, masks in sides.items():
        first, second = (rng.permutation(np.flatnonzero(mask))[:_ROWS_PER_CLASS] for mask in masks)
        if len(first) and len(second):
            rows = np.concatenate([first, second])
            yield what, rows, np.arange(len(rows)) < len(first)


def _findings(
    values: Floats, is_coded: bool, positive: Bools, what: str, log_level: float
) -> Iterator[tuple[bool, str]]:
    """Whether it stops the run, and the evidence in words."""
    absent = np.isnan(values)
    if absent.any():
        auc = area_under_roc(positive, absent.astype(float))
        auc = max(auc, 1 - auc)
        if auc >= REMARK_BY_MISSINGNESS and _log_chance(auc, positive) < log_level:
            shares = (
                f"{absent[positive].mean():.0%} of patients with {what} and {absent[~positive].mean():.0%}"
            )
            yield auc >= STOP_BY_MISSINGNESS, f"it is missing in {shares} of those without (AUC {auc:.3f})"
        # Filled in for only some of the cases, such as a cause of death, yet for none of the others.
        elif absent[~positive].all() and (~absent).sum() * log(positive.mean()) < log_level:
            yield False, f"it is filled in only for patients with {what}"

    distinct, ranks = np.unique(values[~absent], return_inverse=True)
    side = positive[~absent]
    scores = []
    if len(distinct) > 1 and side.any() and not side.all():
        if not is_coded:
            auc = area_under_roc(side, values[~absent])
            scores.append((max(auc, 1 - auc), side))
        if is_coded or 2 < len(distinct) <= _MOST_CODES:
            scores.append((area_under_roc(side, _rate_out_of_fold(ranks, side)), side))
    if absent.any() and (is_coded or len(distinct) <= _MOST_CODES):
        levels = np.unique(values, return_inverse=True)[1]
        scores.append((area_under_roc(positive, _rate_out_of_fold(levels, positive)), positive))
    for auc, tested in scores:
        if auc >= REMARK_BY_VALUE and _log_chance(auc, tested) < log_level:
            # Among few patients, a strong and honest measurement can part the classes by luck.
            fewest = min(tested.sum(), (~tested).sum())
            is_sure = is_coded or len(distinct) <= 3 or fewest >= (10 if auc == 1 else 25)
            yield (
                auc >= STOP_BY_VALUE and bool(is_sure),
                f"its value alone tells {what} with an AUC of {auc:.3f}",
            )


def _rate_out_of_fold(levels: Ints, positive: Bools) -> Floats:
    """The event rate of each row's level in the other folds. The rows come sorted by class."""
    cell = levels * _FOLDS + np.arange(len(levels)) % _FOLDS
    size = (levels.max() + 1) * _FOLDS
    rows, events = (np.bincount(cell, weight, size).reshape(-1, _FOLDS) for weight in (None, positive))
    rows, events = (counts.sum(axis=1, keepdims=True) - counts for counts in (rows, events))
    rates = np.where(rows > 0, events / np.maximum(rows, 1), positive.mean())
    return rates.ravel()[cell]


def _log_chance(auc: float, positive: Bools) -> float:
    """A bound on the log of the chance that noise reaches this AUC."""
    few, many = sorted((int(positive.sum()), int((~positive).sum())))
    by_variance = -6 * (auc - 0.5) ** 2 * few * many / (few + many + 1)
    # Sharper for a few events: count the orderings that have so few discordant pairs.
    discordant = (1 - auc) * few * many
    by_counting = (
        lgamma(discordant + few + 1) - lgamma(discordant + 1) - lgamma(few + many + 1) + lgamma(many + 1)
    )
    return min(by_variance, by_counting)


def _follows(values: Floats, time: Floats) -> bool:
    """Whether a column is the follow-up time again, in another unit."""
    step = max(1, len(time) // _ROWS_PER_CLASS)
    pairs = np.array([values[::step], time[::step]])
    pairs = pairs[:, ~np.isnan(pairs[0])]
    if min(len(np.unique(row)) for row in pairs) < 10:
        return False
    return bool(np.corrcoef(pairs)[0, 1] > STOP_BY_VALUE)
