"""Cox regression, with one model for each cause when there are competing events."""

from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csc_array

from riskbench.arrays import Bools, Floats, Ints
from riskbench.estimators.constraints import COUNT, Interval, StrOptions
from riskbench.estimators.learners.base import Learner, checked_follow_up, checked_weights
from riskbench.estimators.learners.logistic import NewtonSums, newton_fit
from riskbench.estimators.traits import declare

# The cumulative incidence is summed over this many periods, so a risk costs the same for any cohort size.
_PERIODS = 200
# Log hazard ratios stay within this, so that products of their exponentials are finite.
_LOG_LIMIT = 300.0


class PartialLikelihood:
    """Cox's likelihood for one cause. After the sort made here, each evaluation takes linear time."""

    def __init__(self, X: Floats, time: Floats, event: Bools, weight: Floats, ties: str) -> None:
        self.X, self.weight = X, weight
        events = np.flatnonzero(event)
        self.events = events[np.argsort(time[events])]
        self.times, first, tied = np.unique(time[self.events], return_index=True, return_counts=True)
        # A row is at risk at the first `n_reached` event times.
        self.n_reached = self.times.searchsorted(time, side="right")
        self.moment = self.n_reached[self.events] - 1
        # Efron: tied events happen one by one, each with their mean weight, as they fade from the risk set.
        self.event_weight = (np.bincount(self.moment, weight[self.events]) / tied)[self.moment]
        self.faded = (np.arange(len(events)) - first[self.moment]) / tied[self.moment] * (ties == "efron")
        self._cell = 2 * self.n_reached + event

    def sums(self, beta: Floats) -> NewtonSums:
        """`beta[0]` stands for an intercept, which this likelihood leaves at zero."""
        log_ratio = self.X @ beta[1:]
        gradient, hessian = np.zeros(len(beta)), np.eye(len(beta))
        if not np.abs(log_ratio).max() < _LOG_LIMIT:
            return NewtonSums(np.inf, gradient, hessian)
        ratio = self.weight * np.exp(log_ratio)
        at_risk = self._risk_set_sums(ratio, np.ones((len(ratio), 1)))[:, 0]
        hazard = self.event_weight / at_risk
        expected = ratio * np.append(0, np.bincount(self.moment, hazard).cumsum())[self.n_reached]
        expected[self.events] -= (
            ratio[self.events] * np.bincount(self.moment, hazard * self.faded)[self.moment]
        )

        observed = np.zeros(len(ratio))
        observed[self.events] = self.weight[self.events]
        gradient[1:] = (expected - observed) @ self.X
        hessian[1:, 1:] = _weighted_gram(self.X, expected)
        means = self._risk_set_sums(ratio, self.X)
        means *= (np.sqrt(self.event_weight) / at_risk)[:, None]
        hessian[1:, 1:] -= means.T @ means
        return NewtonSums(
            float(self.event_weight @ np.log(at_risk) - observed @ log_ratio), gradient, hessian
        )

    def cumulative_hazard(self, coef: Floats, times: Floats) -> Floats:
        """At `times`, for a row of zeros."""
        ratio = self.weight * _hazard_ratio(self.X, coef)
        hazard = self.event_weight / self._risk_set_sums(ratio, np.ones((len(ratio), 1)))[:, 0]
        return np.append(0, np.bincount(self.moment, hazard).cumsum())[
            self.times.searchsorted(times, "right")
        ]

    def _risk_set_sums(self, ratio: Floats, values: Floats) -> Floats:
        """For each event, the sum of `ratio` × `values` over its risk set."""
        shape = 2 * len(self.times) + 2, len(ratio)
        by_cell = csc_array((ratio, self._cell, np.arange(len(ratio) + 1)), shape) @ values
        of_others, of_events = by_cell[2::2], by_cell[3::2]
        of_others += of_events
        sums = np.cumsum(of_others[::-1], axis=0, out=of_others[::-1])[::-1][self.moment]
        tied = np.flatnonzero(self.faded)
        sums[tied] -= self.faded[tied, None] * of_events[self.moment[tied]]
        return sums


def _one_period_sums(X: Floats, y: Ints, weight: Floats, beta: Floats) -> NewtonSums:
    """Proportional hazards when only the outcome is known: the complementary log-log model."""
    design = np.column_stack([np.ones(len(y)), X])
    hazard = _hazard_ratio(design, beta)
    risk = -np.expm1(-hazard)
    case_slope = hazard * np.exp(-hazard) / risk
    loss = weight @ np.where(y, -np.log(risk), hazard)
    slope = np.where(y, -case_slope, hazard)
    curvature = np.where(y, case_slope * (hazard / risk - 1), hazard)
    return NewtonSums(float(loss), (weight * slope) @ design, _weighted_gram(design, weight * curvature))


@declare(regression=True, space=lambda trial: {"C": trial.suggest_float("C", 1e-3, 1e2, log=True)})
class Cox(Learner):
    """Fits to all follow-up, and gives the risk of the event by the horizon.

    A ridge of 1/C keeps collinear or separated data finite; `C = inf` removes it. `coef_` and
    `terms_["baseline_hazard"]` describe the event's own hazard, whatever competes with it.
    """

    _parameter_constraints: ClassVar = {
        "C": [Interval(Real, 0, None, closed="right")],
        "ties": [StrOptions({"efron", "breslow"})],
        "max_iter": [COUNT],
    }

    def __init__(self, C: float = 100.0, ties: str = "efron", max_iter: int = 100) -> None:
        self.C = C
        self.ties = ties
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any, sample_weight: Any = None, time: Any = None, horizon: Any = None) -> Self:
        """With `time`, `y` is 0 for censored, 1 for the event and 2 for a competing event."""
        self.n_iter_ = 0
        if time is None:
            X, y, weight = self._training_data(X, y, sample_weight)
            beta = self._maximise(partial(_one_period_sums, self._centred(X, weight), y, weight))
            self.cause_coefs_, self.period_hazards_ = beta[None, 1:], np.exp(beta[None, :1])
        else:
            status, time, horizon = checked_follow_up(y, time, horizon)
            by_horizon = (status == 1) & (time <= horizon)
            X, _, weight = self._training_data(X, by_horizon.astype(int), sample_weight)
            kept = checked_weights(sample_weight, len(time)) > 0
            self._fit_causes(self._centred(X, weight), status[kept], time[kept], weight, horizon)
        self.coef_ = self.cause_coefs_[:1]
        baseline = self.period_hazards_[0].sum() * _hazard_ratio(-self.centre_, self.coef_[0])
        self.terms_ = {"baseline_hazard": float(baseline)}
        return self

    def _centred(self, X: Floats, weight: Floats) -> Floats:
        self.centre_ = weight @ X / weight.sum()
        return X - self.centre_

    def _maximise(self, sums_at: Any) -> Floats:
        def counted(beta: Floats) -> NewtonSums:
            self.n_iter_ += 1
            return sums_at(beta)

        return newton_fit(counted, self.n_features_in_, self.C, self.max_iter)

    def _fit_causes(self, X: Floats, status: Ints, time: Floats, weight: Floats, horizon: float) -> None:
        in_time = (status > 0) & (time <= horizon)
        times = np.unique(time[in_time])
        coefs, hazards = [], []
        for cause in np.unique(status[in_time]):
            likelihood = PartialLikelihood(X, time, status == cause, weight, self.ties)
            coefs.append(self._maximise(likelihood.sums)[1:])
            hazards.append(likelihood.cumulative_hazard(coefs[-1], times))
        self.cause_coefs_, self.period_hazards_ = np.array(coefs), _by_period(np.array(hazards))

    def _risk(self, X: Floats) -> Floats:
        ratios = _hazard_ratio(X - self.centre_, self.cause_coefs_.T)
        risk, event_free = np.zeros(len(X)), np.ones(len(X))
        for hazards in self.period_hazards_.T:
            total = np.maximum(ratios @ hazards, np.finfo(float).tiny)
            leaving = -np.expm1(-total) * event_free
            risk += leaving * (ratios[:, 0] * hazards[0] / total)
            event_free -= leaving
        return np.minimum(risk, 1)


def _by_period(cumulative: Floats) -> Floats:
    """Each cause's hazard within periods that hold equal shares of all hazard. One cause needs one."""
    n_causes, n_times = cumulative.shape
    if n_causes == 1:
        cumulative = cumulative[:, -1:]
    elif n_times > _PERIODS:
        progress = (cumulative / cumulative[:, -1:]).mean(axis=0)
        ends = progress.searchsorted(np.arange(1, _PERIODS) / _PERIODS)
        cumulative = cumulative[:, np.unique(np.append(ends, n_times - 1))]
    return np.diff(cumulative, prepend=0)


def _hazard_ratio(X: Floats, coef: Floats) -> Floats:
    return np.exp(np.clip(X @ coef, -_LOG_LIMIT, _LOG_LIMIT))


def _weighted_gram(X: Floats, weight: Floats) -> Floats:
    scaled = X * np.sqrt(np.maximum(weight, 0))[:, None]
    return scaled.T @ scaled
