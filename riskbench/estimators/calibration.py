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
    def fit(cls, score: Floats, case: np.ndarray, weight: Floats) -> "Sigmoid":
        """Logistic regression on the score. A faint ridge keeps the slope finite if it separates."""
        centre, spread = score.mean(), score.std() or 1.0
        X, weight = ((score - centre) / spread)[:, None], weight / weight.mean()
        intercept, slope = newton_fit(lambda beta: newton_sums(X, case, weight, beta), 1, C=100)
        return cls(float(intercept - slope * centre / spread), float(slope / spread))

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

        steps = IsotonicRegression().fit(score, case.astype(float), weight)
        # An end step without cases is no proof of a risk of zero.
        margin = 0.5 * min(np.average(case, weights=weight), 1 / len(score))
        return cls(steps.X_thresholds_, np.clip(steps.y_thresholds_, margin, 1 - margin))


CALIBRATIONS: dict[str, type[Sigmoid] | type[Isotonic]] = {"sigmoid": Sigmoid, "isotonic": Isotonic}
