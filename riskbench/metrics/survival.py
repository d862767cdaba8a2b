"""Observed risk over the whole of follow-up, and the log-rank test."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from riskbench.arrays import Floats, Ints
from riskbench.metrics.intervals import Z
from riskbench.metrics.observed import add_up, divide
from riskbench.metrics.outcome import EVENT, NO_EVENT, Outcome, sum_after

_CELLS_AT_ONCE = 500_000


@dataclass(frozen=True)
class SurvivalCurve:
    """Kaplan-Meier's; with competing events, one minus Aalen-Johansen's incidence of the event."""

    time: Floats
    survival: Floats
    se: Floats
    lower: Floats
    upper: Floats
    """On the log-log scale."""
    at_risk: Ints


def survival_curve(outcome: Outcome, times: Floats, group: Ints | None = None) -> SurvivalCurve:
    """At the given times. The variance is the infinitesimal jackknife's, which is Greenwood's when plain."""
    assert outcome.time is not None
    weight, is_event, has_left = outcome.sampling_weight, outcome.status == EVENT, outcome.status != NO_EVENT
    # A first step at which nothing happens serves the times before any exit.
    steps, step = np.unique(np.append(outcome.time, -np.inf), return_inverse=True)
    step = step[:-1]
    leaving, events, exits = (add_up(step, weight * kind) for kind in (1, is_event, has_left))
    at_risk = sum_after(leaving) + leaving
    hazard, any_hazard = divide(events, at_risk), divide(exits, at_risk)
    free_before = np.append(1, np.cumprod(1 - any_hazard)[:-1])
    incidence = np.cumsum(free_before * hazard)

    # Influence on the incidence F at a time is own − F × shared, both stopped at the patient's exit.
    per_event = divide(free_before, at_risk)
    per_exit = divide(1.0, sum_after(leaving) + add_up(step, weight * ~has_left))
    own_at_risk = -np.cumsum(per_event * hazard + incidence * per_exit * any_hazard)
    shared_at_risk = -np.cumsum(per_exit * any_hazard)
    own = own_at_risk[step] + is_event * per_event[step] + has_left * (incidence * per_exit)[step]
    shared = shared_at_risk[step] + has_left * per_exit[step]

    wanted = np.searchsorted(steps, times, side="right") - 1
    variances = []
    for block in np.array_split(wanted, 1 + len(wanted) * len(step) // _CELLS_AT_ONCE):
        at = block[:, None]
        influence = weight * np.where(
            step <= at, own - incidence[at] * shared, own_at_risk[at] - incidence[at] * shared_at_risk[at]
        )
        variances.append((_by_cluster(influence, group) ** 2).sum(-1))
    survival, se = np.clip(1 - incidence[wanted], 0, 1), np.sqrt(np.concatenate(variances))
    power = np.exp(Z * divide(se, -survival * np.log(survival)))
    remaining = len(step) - np.searchsorted(np.sort(outcome.time), times, side="left")
    lower, upper = (np.where(survival > 1e-12, survival**side, np.nan) for side in (power, 1 / power))
    return SurvivalCurve(times, survival, se, lower, upper, remaining)


@dataclass(frozen=True)
class LogRank:
    observed: Floats
    expected: Floats
    chi_square: float
    df: int
    p: float


def log_rank_test(outcome: Outcome, arm: Ints, group: Ints | None = None) -> LogRank:
    """Of the event's own hazard between arms coded from 0. Weights or groups make the variance robust."""
    assert outcome.time is not None
    weight, is_event = outcome.sampling_weight, outcome.status == EVENT
    step = np.unique(outcome.time, return_inverse=True)[1]
    in_arm = arm == np.arange(arm.max() + 1)[:, None]
    leaving = np.array([add_up(step, weight * members) for members in in_arm])
    arms_at_risk = sum_after(leaving) + leaving
    at_risk, events = arms_at_risk.sum(0), add_up(step, weight * is_event)
    share = divide(arms_at_risk, at_risk)
    observed, expected = in_arm @ (weight * is_event), share @ events
    if outcome.weight is None and group is None:
        spread = events * divide(at_risk - events, at_risk - 1)
        covariance = np.diag(share @ spread) - (share * spread) @ share.T
    else:
        hazard = divide(events, at_risk)
        exposure = in_arm * hazard.cumsum()[step] - (share * hazard).cumsum(-1)[:, step]
        residuals = _by_cluster(weight * (is_event * (in_arm - share[:, step]) - exposure), group)
        covariance = residuals @ residuals.T
    excess, covariance = (observed - expected)[1:], covariance[1:, 1:]
    df = int(np.linalg.matrix_rank(covariance)) if len(excess) else 0
    chi_square = float(excess @ np.linalg.pinv(covariance) @ excess) if df else np.nan
    return LogRank(observed, expected, chi_square, df, float(chdtrc(df, chi_square)))


def _by_cluster(influence: Floats, group: Ints | None) -> Floats:
    if group is None or not len(influence):
        return influence
    return np.array([add_up(group, row) for row in influence])
