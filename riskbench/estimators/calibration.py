"""Maps from a model's log-odds to better risks."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from riskbench.arrays import Floats
from riskbench.estimators.learners.logistic import newton_fit, newton_sums

LEARNED_BOUND = 1e-6
"""A learned map sees risks no nearer to 0 or 1, or the few that are exactly 0 would decide its slope."""
_LEAST_SLOPE = 0.01  # for each standard deviation of the score


class Calibration(Protocol):
    def __call__(self, score: Floats, /) -> Floats: ...


def log_odds(risk: Floats, bound: float = 1e-12) -> Floats:
    return logit(np.clip(risk, bound, 1 - bound))


@dataclass(frozen=True)
class Sigmoid:
    intercept: float
    slope: float = 1.0

    def __call__(self, score: Floats) -> Floats:
        return expit(self.intercept + self.slope * score)

    @classmethod
    def fit(cls, score: Floats, case: np.ndarray, weight: Floats, steepest: float = np.inf) -> "Sigmoid":
        """Logistic regression on the score. A faint ridge keeps the slope finite if it separates.

        The slope stays positive: a chance result on a few rows must not turn a model's ranking over.
        """
        centre, spread = score.mean(), score.std() or 1.0
        X, weight = ((score - centre) / spread)[:, None], weight / weight.mean()
        intercept, slope = newton_fit(lambda beta: newton_sums(X, case, weight, beta), 1, C=100)
        if _LEAST_SLOPE <= slope <= steepest * spread:
            return cls(float(intercept - slope * centre / spread), float(slope / spread))
        slope = min(max(slope, _LEAST_SLOPE) / spread, steepest)
        offset = cls.with_mean(slope * (score - centre), weight, np.average(case, weights=weight)).intercept
        return cls(float(offset - slope * centre), float(slope))

    @classmethod
    def with_mean(cls, score: Floats, weight: Floats, target: float) -> "Sigmoid":
        """The offset alone that makes the mean risk equal `target`."""
        share = weight / weight.sum()
        return cls(brentq(lambda offset: share @ expit(score + offset) - target, -80, 80, xtol=1e-10))


@dataclass(frozen=True, eq=False)
class Isotonic:
    scores: Floats
    risks: Floats

    def __call__(self, score: Floats) -> Floats:
        return np.interp(score, self.scores, self.risks)

    @classmethod
    def fit(cls, score: Floats, case: np.ndarray, weight: Floats) -> "Isotonic":
        from sklearn.isotonic import IsotonicRegression

        # An end step of one class is no proof of a risk of 0 or 1, so each gets half a row of the other.
        steps = IsotonicRegression().fit(
            np.append(score, [score.min(), score.max()]),
            np.append(case, [1.0, 0.0]),
            np.append(weight, [weight[case].mean() / 2, weight[~case].mean() / 2]),
        )
        return cls(steps.X_thresholds_, steps.y_thresholds_)


CALIBRATIONS: dict[str, type[Sigmoid] | type[Isotonic]] = {"sigmoid": Sigmoid, "isotonic": Isotonic}
