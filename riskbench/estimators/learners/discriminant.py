"""Discriminant analysis. Unlike scikit-learn's it takes weights, which censored outcomes need."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit, logit

from riskbench.arrays import Floats, Ints
from riskbench.estimators.constraints import SHARE
from riskbench.estimators.learners.base import Learner, weighted_moments
from riskbench.estimators.learners.logistic import LinearLogOdds
from riskbench.estimators.traits import declare


def _class_moments(X: Floats, y: Ints, weight: Floats) -> tuple[Floats, Floats, Floats]:
    """For controls and cases: their shares, means and covariances."""
    means, covariances = zip(*(weighted_moments(X[y == k], weight[y == k]) for k in (0, 1)), strict=True)
    return np.bincount(y, weight) / weight.sum(), np.array(means), np.array(covariances)


@declare(exact_shift=True, space=lambda trial: {"shrinkage": trial.suggest_float("shrinkage", 0, 1)})
class LDA(LinearLogOdds):
    """Linear discriminant analysis. `shrinkage` moves the covariance towards a multiple of the identity."""

    _parameter_constraints: ClassVar = {"shrinkage": [SHARE]}

    def __init__(self, shrinkage: float = 0.0) -> None:
        self.shrinkage = shrinkage

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        shares, means, covariances = _class_moments(*self._training_data(X, y, sample_weight))
        pooled = np.tensordot(shares, covariances, 1)
        sphere = pooled.diagonal().mean() * np.eye(len(pooled))
        # The tiny floor gives a column that separates the classes a large slope, where it would get none.
        pooled += self.shrinkage * (sphere - pooled) + 1e-10 * sphere
        slopes = np.linalg.lstsq(pooled, means[1] - means[0], rcond=1e-14)[0]
        self.coef_ = slopes[None]
        self.intercept_ = np.array([logit(shares[1]) - slopes @ means.mean(axis=0)])
        return self


@declare(
    overconfident=True,
    space=lambda trial: {
        "reg_param": trial.suggest_float("reg_param", 0.01, 1, log=True),
        "pooling": trial.suggest_float("pooling", 0, 1),
    },
)
class QDA(Learner):
    """Quadratic discriminant analysis, regularised in Friedman's two ways.

    `pooling` moves each class's covariance towards the common one, and `reg_param` then towards the
    identity. Without them a category that no case has would rule the outcome out.
    """

    _parameter_constraints: ClassVar = {
        "reg_param": [SHARE],
        "pooling": [SHARE],
    }

    def __init__(self, reg_param: float = 0.05, pooling: float = 0.5) -> None:
        self.reg_param = reg_param
        self.pooling = pooling

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        shares, self.means_, covariances = _class_moments(*self._training_data(X, y, sample_weight))
        covariances += self.pooling * (np.tensordot(shares, covariances, 1) - covariances)
        variances, axes = np.linalg.eigh(covariances)
        variances = np.maximum((1 - self.reg_param) * variances + self.reg_param, 1e-10)
        self.whiteners_ = axes / np.sqrt(variances)[:, None, :]
        self.log_scales_ = np.log(shares) - np.log(variances).sum(axis=1) / 2
        return self

    def _risk(self, X: Floats) -> Floats:
        control, case = (
            log_scale - np.square((X - mean) @ whitener).sum(axis=1) / 2
            for mean, whitener, log_scale in zip(self.means_, self.whiteners_, self.log_scales_, strict=True)
        )
        return expit(case - control)
