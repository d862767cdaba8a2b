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
        """Known to be a case or not. Follow-up that ends on the horizon itself does not tell."""
        if self.time is None or self.horizon is None:
            return np.ones(len(self), dtype=bool)
        return (self.status != NO_EVENT) | (self.time > self.horizon)

    @cached_property
    def sampling_weight(self) -> Floats:
        return np.ones(len(self)) if self.weight is None else self.weight

    @cached_property
    def total_weight(self) -> Floats:
        """Sampling weight times inverse probability of censoring; 0 where the outcome is not known."""
        if self.time is None or self.horizon is None or self.known.all():
            return self.sampling_weight
        times, uncensored = censoring_curve(self.time, self.status, self.sampling_weight)
        steps = np.where(
            self.time <= self.horizon,
            np.searchsorted(times, self.time, side="left"),
            np.searchsorted(times, self.horizon, side="right"),
        )
        chance = np.append(1.0, uncensored)[steps]
        return np.divide(self.sampling_weight, chance, out=np.zeros(len(self)), where=self.known)

    @cached_property
    def prevalence(self) -> float:
        """The observed risk by the horizon: Kaplan-Meier's, or Aalen-Johansen's with competing events."""
        return float(self.total_weight[self.case].sum() / self.sampling_weight.sum())


def censoring_curve(time: Floats, status: Ints, weight: Floats) -> tuple[Floats, Floats]:
    """Distinct times, and the chance of being uncensored after each. At a tie, events leave first."""
    times, step = np.unique(time, return_inverse=True)
    leaving = np.bincount(step, weight)
    censored = np.bincount(step, weight * (status == NO_EVENT))
    at_risk = np.append(np.cumsum(leaving[:0:-1])[::-1], 0.0) + censored
    hazard = np.divide(censored, at_risk, out=np.zeros(len(times)), where=at_risk > 0)
    return times, np.cumprod(1 - hazard)
