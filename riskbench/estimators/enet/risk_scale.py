"""From the score of balanced fits to the population's risk."""

import numpy as np
from scipy.special import expit

from riskbench.arrays import Floats, Ints

_SLOPE_PRIOR_SD = 0.5
"""Around 1. It matters only with few cases, or scores that hardly vary."""
_LEAST_SLOPE = 0.1
"""On noise the fitted slope may be negative, and the ranking must never be turned over."""


def fit_risk_scale(score: Floats, y: Ints, weight: Floats) -> tuple[float, float]:
    """The intercept and slope of a logistic regression on out-of-bag log-odds.

    Adding the log of the sampling ratio would be right for one exact model. An ensemble of shrunken,
    noisy ones is too flat or too steep, and with a rare outcome that moves the mean risk too.
    """
    totals = np.bincount(y, weight)
    rarer = totals.argmin()
    weight = weight * (np.count_nonzero(y == rarer) / totals[rarer])  # the prior is weighed against rows
    precision = _SLOPE_PRIOR_SD**-2

    slope, intercept = 1.0, mean_matching_shift(score, y, weight, np.log(totals[1] / totals[0]))
    for _ in range(50):
        risk = expit(intercept + slope * score)
        variance = weight * risk * (1 - risk) + 1e-300
        middle = variance @ score / variance.sum()
        gradient = (weight * (y - risk)) @ score - precision * (slope - 1)
        step = gradient / (variance @ (score - middle) ** 2 + precision)
        step = float(np.clip(step, max(_LEAST_SLOPE - slope, -slope / 2), slope / 2))
        slope += step
        intercept = mean_matching_shift(slope * score, y, weight, intercept - step * middle)
        if abs(step) < 1e-4:
            break
    return intercept, slope


def mean_matching_shift(log_odds: Floats, y: Ints, weight: Floats, shift: float = 0.0) -> float:
    """What to add to the log-odds so that the expected number of cases is the observed one."""
    observed = weight @ y
    low, high = -np.inf, np.inf
    for _ in range(200):
        risk = expit(log_odds + shift)
        excess = weight @ risk - observed
        step = np.clip(-excess / (weight @ (risk * (1 - risk)) + 1e-300), -2, 2)
        if abs(step) < 1e-6:
            break
        low, high = (low, shift) if excess > 0 else (shift, high)
        shift = shift + step if low < shift + step < high else (low + high) / 2
    return float(shift)
