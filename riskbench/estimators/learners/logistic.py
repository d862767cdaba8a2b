"""Logistic regression by Newton's method, written as sums and an update so that sites can share a fit."""

from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import expit

from riskbench.arrays import Floats, Ints
from riskbench.estimators.constraints import COUNT, Interval
from riskbench.estimators.learners.base import Learner
from riskbench.estimators.traits import declare

_BLOCK_ROWS = 8192  # keeps the weighted copy of X in cache


class NewtonSums(NamedTuple):
    """All that a step needs from the rows. Sums of disjoint rows add, field by field."""

    loss: float
    gradient: Floats
    hessian: Floats


def newton_sums(X: Floats, y: Ints, weight: Floats, beta: Floats) -> NewtonSums:
    """The negative log-likelihood and its derivatives at `beta`, whose first entry is the intercept."""
    loss, gradient, hessian = 0.0, np.zeros(len(beta)), np.zeros((len(beta), len(beta)))
    for start in range(0, len(y), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        design = np.column_stack([np.ones(len(y[rows])), X[rows]])
        log_odds = design @ beta
        risk = expit(log_odds)
        loss += float(weight[rows] @ (np.logaddexp(0, log_odds) - y[rows] * log_odds))
        gradient += (weight[rows] * (risk - y[rows])) @ design
        design *= np.sqrt(weight[rows] * risk * (1 - risk))[:, None]
        hessian += design.T @ design
    return NewtonSums(loss, gradient, hessian)


def newton_fit(
    sums_at: Callable[[Floats], NewtonSums], n_columns: int, C: float, max_iter: int = 100
) -> Floats:
    """Intercept and coefficients under a ridge of 1/C. Each call of `sums_at` is one round among sites."""
    ridge = np.append(0.0, np.full(n_columns, 1 / C))
    beta, step, best = np.zeros(n_columns + 1), np.zeros(n_columns + 1), np.inf
    for _ in range(max_iter):
        trial = beta - step
        sums = sums_at(trial)
        loss = sums.loss + ridge @ trial**2 / 2
        if not loss <= best * (1 + 1e-12):
            step = step / 2
            continue
        beta, best = trial, loss
        gradient, hessian = sums.gradient + ridge * beta, sums.hessian + np.diag(ridge)
        # The small extra diagonal makes collinear columns solvable, and leaves the optimum where it is.
        step = np.linalg.solve(hessian + np.diag(1e-10 * hessian.diagonal() + 1e-12), gradient)
        if gradient @ step < 1e-10:
            return beta - step
    return beta


class LinearLogOdds(Learner):
    """A learner whose log-odds are `X @ coef_ + intercept_`."""

    coef_: Floats
    intercept_: Floats

    def _risk(self, X: Floats) -> Floats:
        return expit(X @ self.coef_[0] + self.intercept_[0])


@declare(
    regression=True,
    exact_shift=True,
    space=lambda trial: {"C": trial.suggest_float("C", 1e-3, 1e2, log=True)},
)
class Logistic(LinearLogOdds):
    """Logistic regression with a light ridge; `C = inf` removes it.

    scikit-learn's default of 1 shrinks a strong predictor enough to leave the risks miscalibrated.
    """

    _parameter_constraints: ClassVar = {
        "C": [Interval(Real, 0, None, closed="right")],
        "max_iter": [COUNT],
    }

    def __init__(self, C: float = 10.0, max_iter: int = 100) -> None:
        self.C = C
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y, weight = self._training_data(X, y, sample_weight)
        self.n_iter_ = 0

        def sums_at(beta: Floats) -> NewtonSums:
            self.n_iter_ += 1
            return newton_sums(X, y, weight, beta)

        beta = newton_fit(sums_at, X.shape[1], self.C, self.max_iter)
        self.intercept_, self.coef_ = beta[:1], beta[None, 1:]
        return self
