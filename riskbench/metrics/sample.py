"""One model's risks beside the outcomes, with the work that several measures share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np

from riskbench.arrays import Floats, Ints
from riskbench.metrics.observed import Observed, sum_by

Shared = TypeVar("Shared")

_NEAREST_TO_CERTAIN = 1e-6


@dataclass(frozen=True, eq=False)
class Sample:
    observed: Observed
    risk: Floats
    """Sets × patients; finite in the padding too."""
    true_risk: Floats | None = None
    memo: dict[Any, Any] = field(default_factory=dict)

    @cached_property
    def rank(self) -> Ints:
        """Each risk's place among the distinct risks of its set, from 0."""
        order = self.risk.argsort(-1)
        order += self._offset
        ordered = self.risk.take(order)
        places = np.zeros(order.shape, dtype=np.intp)
        np.cumsum(ordered[:, 1:] != ordered[:, :-1], axis=-1, out=places[:, 1:])
        rank = np.empty(order.size, dtype=np.intp)
        rank[order.ravel()] = places.ravel()
        return rank.reshape(order.shape)

    @cached_property
    def _offset(self) -> Ints:
        return self.risk.shape[1] * np.arange(len(self.risk))[:, None]

    @cached_property
    def by_rank(self) -> tuple[Floats, Floats]:
        """The weight of cases, and of controls, at each rank."""
        width = self.risk.shape[1]
        return (
            sum_by(self.rank, self.observed.case_weight, width),
            sum_by(self.rank, self.observed.control_weight, width),
        )

    def at_rank(self, if_case: Floats, if_control: Floats) -> Floats:
        """Each patient's entry in the table by rank for her class."""
        place = self.rank + self._offset
        return np.where(self.observed.case, if_case.take(place), if_control.take(place))

    @cached_property
    def log_odds(self) -> Floats:
        return log_odds(self.risk)


def log_odds(risk: Floats) -> Floats:
    risk = np.clip(risk, _NEAREST_TO_CERTAIN, 1 - _NEAREST_TO_CERTAIN)
    return np.log(risk / (1 - risk))


def once(work: Callable[[Sample], Shared]) -> Callable[[Sample], Shared]:
    """Keeps the result with the sample."""

    @wraps(work)
    def remembered(sample: Sample) -> Shared:
        if work not in sample.memo:
            sample.memo[work] = work(sample)
        return sample.memo[work]

    return remembered
