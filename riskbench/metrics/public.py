"""The measures on plain arrays, for risks from a model that has not seen these patients.

`outcome` is 1 for the event and 0 otherwise. With `time` and `horizon`, 0 means censored and 2 a
competing event. `weight` holds sampling weights, and `group` the labels of families or other clusters.
"""

from dataclasses import replace
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from riskbench.arrays import Floats
from riskbench.errors import InputError, suggest
from riskbench.metrics import curves, measures, survival
from riskbench.metrics.checks import (
    Design,
    Sampling,
    labels,
    numbers,
    read_outcome,
    read_samples,
    read_thresholds,
)
from riskbench.metrics.deciles import with_p_value
from riskbench.metrics.intervals import Result, not_estimable
from riskbench.metrics.measures import Measure
from riskbench.metrics.observed import quietly
from riskbench.metrics.outcome import EVENT
from riskbench.metrics.sample import Sample


@quietly
def measure(
    name: str,
    outcome: ArrayLike,
    risk: ArrayLike,
    *,
    threshold: float | None = None,
    **design: Unpack[Design],
) -> Result:
    """One measure with its 95% interval, such as `measure("auc", outcome, risk)`."""
    chosen = _find(name, threshold, design)
    (sample,) = read_samples(outcome, _with_horizon(name, outcome, design), risk=risk)
    result = replace(_summarise(chosen, sample), p=np.nan)
    if name == "hosmer_lemeshow":
        return with_p_value(result, _summarise(measures.TENTHS_FILLED, sample))
    return result


@quietly
def compare(
    name: str,
    outcome: ArrayLike,
    risk: ArrayLike,
    reference: ArrayLike,
    *,
    threshold: float | list[float] | None = None,
    **design: Unpack[Design],
) -> Result:
    """`risk` minus `reference` in one measure, paired, with a p-value; or their `nri` or `idi`.

    Given `threshold`, one or several, the NRI is that among the categories which they bound.
    """
    cuts = [] if threshold is None else read_thresholds(threshold).tolist()
    contrasts = measures.reclassification(cuts, categorical=True)
    if name not in contrasts:
        chosen = _find(name, threshold, design, others=list(contrasts))
        if not chosen.paired:
            raise InputError(
                f"{name!r} has an ideal value, so a difference means little. Measure each model."
            )
        contrasts[name] = chosen.contrast()
    samples = read_samples(outcome, _with_horizon(name, outcome, design), risk=risk, reference=reference)
    return _summarise(contrasts[name], *samples)


@quietly
def roc_curve(outcome: ArrayLike, risk: ArrayLike, **design: Unpack[Design]) -> dict[str, Floats]:
    """`sensitivity` at some 100 values of `false_positive_rate`."""
    return curves.roc(*read_samples(outcome, design, risk=risk))


@quietly
def calibration_curve(outcome: ArrayLike, risk: ArrayLike, **design: Unpack[Design]) -> dict[str, Floats]:
    """The smooth curve at 100 quantiles of `risk`: `observed`, `lower` and `upper`."""
    (sample,) = read_samples(outcome, design, risk=risk)
    return curves.calibration(sample)


@quietly
def decile_table(outcome: ArrayLike, risk: ArrayLike, **design: Unpack[Design]) -> dict[str, Floats]:
    """For each `decile`: `n`, `events`, mean `risk`, and `observed` with `lower` and `upper`."""
    (sample,) = read_samples(outcome, design, risk=risk)
    return curves.by_decile(sample)


@quietly
def decision_curve(
    outcome: ArrayLike, risk: ArrayLike, thresholds: ArrayLike, **design: Unpack[Design]
) -> dict[str, Floats]:
    """`net_benefit`, and that of `treat_all`, at each `threshold` in ascending order."""
    (sample,) = read_samples(outcome, design, risk=risk)
    return curves.decision(sample, read_thresholds(thresholds))


@quietly
def kaplan_meier(
    outcome: ArrayLike, time: ArrayLike, at: ArrayLike, **sampling: Unpack[Sampling]
) -> survival.SurvivalCurve:
    """Survival at the times `at`; with competing events, one minus Aalen-Johansen's incidence."""
    timed, group = read_outcome(outcome, {"time": time, "horizon": np.inf, **sampling})
    return survival.survival_curve(timed, numbers("at", np.atleast_1d(at)), group)


@quietly
def log_rank(
    outcome: ArrayLike, time: ArrayLike, arm: ArrayLike, **sampling: Unpack[Sampling]
) -> survival.LogRank:
    """Whether the event's hazard differs among the labels in `arm`. Counts follow their sorted order."""
    timed, group = read_outcome(outcome, {"time": time, "horizon": np.inf, **sampling})
    return survival.log_rank_test(timed, labels("arm", arm, len(timed)), group)


def _find(
    name: str, threshold: float | list[float] | None, design: Design, others: list[str] | None = None
) -> Measure:
    cuts = [0.5] if threshold is None else read_thresholds(threshold)
    decisions = {key.partition("_at_")[0]: found for key, found in measures.at_threshold(cuts[0]).items()}
    known = measures.GENERAL | measures.TIMED | decisions
    if name not in known:
        raise InputError(f"There is no measure named {name!r}. {suggest(name, [*known, *(others or [])])}")
    if name in measures.TIMED and design.get("time") is None:
        raise InputError(f"{name!r} needs `time`. For a binary outcome it is the same as 'auc'.")
    if name in decisions and (len(cuts) > 1 or (threshold is None and name != "accuracy")):
        raise InputError(f"{name!r} needs one `threshold`: the risk from which a patient counts as positive.")
    if name not in decisions and threshold is not None:
        raise InputError(f"{name!r} does not depend on a `threshold`. Leave it out.")
    return known[name]


def _with_horizon(name: str, outcome: ArrayLike, design: Design) -> Design:
    """Harrell's c needs none: it then runs to the last event."""
    time = design.get("time")
    if name != "harrell_c" or time is None or design.get("horizon") is not None:
        return design
    status = numbers("outcome", outcome)
    return {**design, "horizon": numbers("time", time, len(status))[status == EVENT].max(initial=0)}


def _summarise(chosen: Measure, *samples: Sample) -> Result:
    if not samples[0].observed.followed[0]:
        return not_estimable("nobody was followed to the horizon")
    return chosen.summarise(chosen.moments(*samples))
