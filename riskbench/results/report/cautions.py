"""What a reader must know before she acts on a dataset's answer."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import chdtrc

from riskbench.metrics.intervals import Z
from riskbench.results.lookup import ModelKey, key_of, numbers
from riskbench.results.report.dataset import Dataset
from riskbench.results.report.wording import SIGNIFICANT, count, listed, measured, number, p_is

_UNCONVERGED = 1.05
_FEWEST_EVENTS = 10
"""And non-events, in a level: with fewer, its variance is too often far too small."""
_TRIFLING_RATIO, _TRIFLING_SLOPE = 0.05, 0.1


def cautions(data: Dataset) -> list[str]:
    checks = (
        _incomplete,
        _targets,
        _unequal_inputs,
        _unscored,
        _miscalibration,
        _useless,
        _small,
        _chains,
        _warned,
    )
    return [text for check in checks for text in check(data)]


def _incomplete(data: Dataset) -> Iterator[str]:
    if failed := [key.label for key, row in data.board.items() if not row.complete]:
        yield f"Not ranked, because fits failed or did not run: {listed(failed)}. See Failures and warnings."


def _targets(data: Dataset) -> Iterator[str]:
    """Only the reader can tell whether a score is aimed at this cohort's event."""
    targets: dict[str, list[str]] = {}
    for key in data.contenders:
        if (text := data.recipe(key).get("describes")) and not data.is_column(key):
            targets.setdefault(text, []).append(key.label)
    for text, labels in targets.items():
        yield f"The target of {listed(labels)} is “{text}”; the event here is “{data.event}”."


def _unequal_inputs(data: Dataset) -> Iterator[str]:
    learners = [key for key in data.challengers if not data.is_score(key)]
    scores = [key for key in data.contenders if data.is_score(key)]
    for baseline in dict.fromkeys([*data.references, *scores[:1]]) if learners else ():
        recipe = data.recipe(baseline)
        if data.is_column(baseline):
            yield f"The inputs behind {baseline.label} are not known here, so the learners may have had more."
            continue
        for learner in learners:
            given = data.recipe(learner).get("predictors", ())
            if extra := [name for name in given if name not in recipe.get("predictors", ())]:
                yield (
                    f"The inputs differ: {baseline.label} read whole families, and {learner.label} had "
                    f"{listed(given)}."
                    if recipe.get("use") == "pedigree"
                    else f"{learner.label} had inputs that {baseline.label} did not ({listed(extra)}), "
                    "so any gain may come from these rather than from the method."
                )
                break


def _unscored(data: Dataset) -> Iterator[str]:
    if not data.ranked:
        return
    everyone = max(data.board[key].n_scored for key in data.ranked)
    partial = [key.label for key in data.ranked if data.board[key].n_scored < everyone]
    common = data.board[data.ranked[0]].n
    if partial:
        yield (
            f"Some patients got no risk from {listed(partial)}. "
            f"Models are ranked on the {count(common)} whom all of them scored."
        )
    elif common < len(data.outcome) and data.tests_everyone:
        yield f"No risk could be given to {count(len(data.outcome) - common, 'patient')}."


def _miscalibration(data: Dataset) -> Iterator[str]:
    """Of the scores, and of the models that the answer names."""
    named = data.featured(2)
    for key in data.ranked:
        if key in named or data.is_score(key):
            if faults := list(_faults(data, key)):
                yield f"{key.label} is miscalibrated: its risks are {', and '.join(faults)}."
            for column, levels in data.subgroups.items():
                yield from _uneven(data, key, column, levels)


def _faults(data: Dataset, model: ModelKey) -> Iterator[str]:
    ratio, slope = data.measure(model, "oe_ratio"), data.measure(model, "calibration_slope")
    if _is_off(ratio, _TRIFLING_RATIO):
        fault = "too low" if ratio.value > 1 else "too high"
        yield f"{fault}, with observed/expected {measured(ratio, 2)}"
    # Without discrimination there is no slope to speak of.
    if _is_off(slope, _TRIFLING_SLOPE) and data.board[model].auc_lower > 0.5:
        fault = "too extreme" if slope.value < 1 else "too close together"
        yield f"{fault}, with a calibration slope of {measured(slope, 2)}"


def _is_off(found: Any, trifle: float) -> bool:
    """Detectably not 1, and by enough to matter: a large cohort detects any trifle."""
    return found is not None and (found.lower > 1 or found.upper < 1) and abs(found.value - 1) > trifle


def _uneven(data: Dataset, model: ModelKey, column: str, levels: dict[str, str]) -> Iterator[str]:
    """Cochran's test across a column's levels, so that a dozen subgroups don't raise a false alarm."""
    found = {level: data.measure(model, "oe_ratio", name) for level, name in levels.items()}
    usable = {
        level: row
        for level, row in found.items()
        if row
        and 0 < row.lower < row.upper < np.inf
        and min(row.events, row.n - row.events) >= _FEWEST_EVENTS
    }
    if len(usable) < 2:
        return
    ratio, lower, upper = np.log(numbers(list(usable.values()), "value", "lower", "upper"))
    weight = (2 * Z / (upper - lower)) ** 2
    spread = weight @ (ratio - np.average(ratio, weights=weight)) ** 2
    p = min(1.0, chdtrc(len(usable) - 1, spread) * len(data.subgroups))
    if p < SIGNIFICANT:
        low, high = (list(usable)[at] for at in (ratio.argmin(), ratio.argmax()))
        yield (
            f"{model.label} is miscalibrated by {column}: observed/expected runs from "
            f"{measured(usable[low], 2)} where {column} is {low}, to {measured(usable[high], 2)} where it is "
            f"{high} (heterogeneity {p_is(p)})."
        )


def _useless(data: Dataset) -> Iterator[str]:
    worse = [key.label for key in data.ranked if data.board[key].worse_than_prevalence]
    if worse:
        which = "every model" if len(worse) == len(data.ranked) > 1 else listed(worse)
        yield f"Worse than predicting the prevalence for everyone, by Brier score: {which}."


def _small(data: Dataset) -> Iterator[str]:
    for row in data.rows("sample_size"):
        if row.required > row.n:
            yield (
                f"The cohort is small for developing a model: Riley’s criteria ask for "
                f"{count(row.required, 'patient')} for {count(row.parameters, 'parameter')}."
            )


def _warned(data: Dataset) -> Iterator[str]:
    if warned := dict.fromkeys(key_of(row).label for row in data.rows("warnings")):
        yield f"Fitting raised warnings for {listed(warned)}. See Failures and warnings."


def _chains(data: Dataset) -> Iterator[str]:
    for row in data.rows("diagnostics"):
        if row.name == "r_hat" and row.max > _UNCONVERGED:
            label = key_of(row).label
            yield f"The chains of {label} did not converge in every fit (R-hat up to {number(row.max, 2)})."
