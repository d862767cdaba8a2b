"""From the score of balanced fits to the population's risk."""

import numpy as np

from riskbench.arrays import Floats, Ints
from riskbench.estimators.calibration import Sigmoid
from riskbench.estimators.learners.logistic import newton_fit, newton_sums

_SLOPE_PRIOR_SD = 0.5
"""Around 1. It matters only with few cases, or scores that hardly vary."""
_LEAST_SLOPE = 0.1
"""On noise the fitted slope may be negative, and the ranking must never be turned over."""


def fit_risk_scale(score: Floats, y: Ints, weight: Floats) -> Sigmoid:
    """A logistic regression on out-of-bag log-odds, drawn toward the textbook correction.

    That correction, adding the log of the sampling ratio, is right for one exact model. An ensemble of
    shrunken ones is too flat, and with a rare outcome a wrong slope moves the mean risk too.
    """
    totals = np.bincount(y, weight)
    rarer = totals.argmin()
    weight = weight * (np.count_nonzero(y == rarer) / totals[rarer])  # the prior is weighed against rows
    textbook = np.array([np.log(totals[1] / totals[0]), 1])
    _, change = newton_fit(
        lambda change: newton_sums(score[:, None], y, weight, textbook + change), 1, C=_SLOPE_PRIOR_SD**2
    )
    slope = max(1 + float(change), _LEAST_SLOPE)
    return Sigmoid(Sigmoid.with_mean(slope * score, weight, totals[1] / totals.sum()).intercept, slope)
