"""The linear probability model."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from riskbench.arrays import Floats
from riskbench.estimators.constraints import NOT_NEGATIVE
from riskbench.estimators.learners.base import Learner, weighted_moments
from riskbench.estimators.traits import declare


@declare(regression=True, space=lambda trial: {"alpha": trial.suggest_float("alpha", 1e-2, 1e4, log=True)})
class Linear(Learner):
    """Least squares on the 0/1 outcome, with an optional ridge.

    The line is cut off at 0 and 1. That alone would raise the mean risk of a rare outcome, so the
    intercept is the one at which the mean risk equals the prevalence.
    """

    _parameter_constraints: ClassVar = {"alpha": [NOT_NEGATIVE]}

    def __init__(self, alpha: float = 0.0) -> None:
        self.alpha = alpha

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y, weight = self._training_data(X, y, sample_weight)
        share = weight / weight.sum()
        prevalence = share @ y
        _, covariance = weighted_moments(X, weight)
        ridge = self.alpha / weight.sum() * np.eye(X.shape[1])
        slopes = np.linalg.lstsq(covariance + ridge, (share * (y - prevalence)) @ X, rcond=1e-12)[0]
        self.margin_ = 0.02 * min(prevalence, 1 - prevalence)
        line = X @ slopes
        intercept = brentq(
            lambda a: share @ self._bounded(line + a) - prevalence, -line.max(), 1 - line.min()
        )
        self.coef_, self.intercept_ = slopes[None], np.array([intercept])
        return self

    def _risk(self, X: Floats) -> Floats:
        return self._bounded(X @ self.coef_[0] + self.intercept_[0])

    def _bounded(self, line: Floats) -> Floats:
        """The small logistic part keeps the order of rows that lie past a bound."""
        return (1 - self.margin_) * np.clip(line, 0, 1) + self.margin_ * expit(line)
