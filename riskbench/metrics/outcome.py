"""What happened to each patient, and how much she counts once censoring is allowed for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from riskbench.arrays import Bools, Floats, Ints

NO_EVENT, EVENT, COMPETING = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Outcome:
    """A binary outcome, or a timed one judged at a horizon."""

    status: Ints
    """0 for a control or a censored patient, 1 for the event, 2 for a competing event."""
    time: Floats | None = None
    horizon: float | Floats | None = None
    """In the unit of `time`; an array gives each patient her own."""
    weight: Floats | None = None
    """Sampling weights, for a sample that is not a cohort."""

    def __len__(self) -> int:
        return len(self.status)

    def take(self, rows: Ints | Bools) -> "Outcome":
        """These rows alone. Censoring weights are estimated afresh from them."""
        arrays = {name: getattr(self, name) for name in ("status", "time", "horizon", "weight")}
        return replace(self, **{name: array[rows] for name, array in arrays.items() if np.ndim(array)})

    @cached_property
    def case(self) -> Bools:
        """Had the event by the horizon."""
        if self.time is None or self.horizon is None:
            return self.status == EVENT
        return (self.status == EVENT) & (self.time <= self.horizon)

    @cached_property
    def known(self) -> Bools:
        """Known to be a case or not."""
        if self.time is None or self.horizon is None:
            return np.ones(len(self), dtype=bool)
        return (self.status != NO_EVENT) | (self.time >= self._end)

    @cached_property
    def _end(self) -> float | Floats:
        """How long a control must be followed.

        Follow-up that ends on the horizon itself counts as censored, as in R's riskRegression, unless
        that is where follow-up was closed: at each patient's own horizon, or at one that most do not
        pass. The few who pass it would otherwise stand for all the controls.
        """
        assert self.time is not None and self.horizon is not None
        ending_on_it = (self.time == self.horizon) & (self.status == NO_EVENT)
        if np.ndim(self.horizon) or ending_on_it.sum() >= (self.time > self.horizon).sum():
            return self.horizon
        return np.nextafter(float(self.horizon), np.inf)

    @cached_property
    def exit_time(self) -> Floats | None:
        """Follow-up, cut off at the horizon."""
        return None if self.time is None or self.horizon is None else np.minimum(self.time, self._end)

    @cached_property
    def exit_order(self) -> Ints:
        """The rows as they leave follow-up. At a tie, cases leave first and the censored last."""
        if self.exit_time is None:
            return np.arange(len(self))
        return np.lexsort((~self.case, ~self.known, self.exit_time))

    @cached_property
    def sampling_weight(self) -> Floats:
        return np.ones(len(self)) if self.weight is None else self.weight

    @cached_property
    def total_weight(self) -> Floats:
        """Sampling weight times inverse probability of censoring; 0 where the outcome is not known."""
        if self.known.all():
            return self.sampling_weight
        order, weight = self.exit_order, np.empty(len(self))
        weight[order] = reweight_for_censoring(self.sampling_weight[order], ~self.known[order])
        return weight

    @cached_property
    def prevalence(self) -> float:
        """The observed risk by the horizon: Kaplan-Meier's, or Aalen-Johansen's with competing events."""
        return float(self.total_weight[self.case].sum() / self.sampling_weight.sum())


def sum_after(values: Floats) -> Floats:
    """For each position along the last axis, the sum of the later ones."""
    sums = np.zeros(values.shape)
    np.cumsum(values[..., :0:-1], axis=-1, out=sums[..., -2::-1])
    return sums


def reweight_for_censoring(weight: Floats, censored: Bools) -> Floats:
    """With rows in order of exit, each censored patient hands her weight on to those who remain.

    That equals dividing by the Kaplan-Meier curve of censoring, ties included.
    """
    remaining = sum_after(weight)
    handed_on = np.divide(weight, remaining, out=np.zeros(weight.shape), where=censored & (remaining > 0))
    return weight * ~censored * np.cumprod(1 + handed_on, axis=-1)
