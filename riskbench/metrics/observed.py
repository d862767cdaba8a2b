"""Sets of patients with their outcomes, and estimates from them that carry their influence values.

Arrays here are sets × patients, so that all the splits or repeats of a study are measured at once.
A short set is padded with patients who weigh nothing. A patient's influence is the derivative of an
estimate in the log of her sampling weight. Variances, paired differences, clustering and the
uncertainty of censoring weights all follow from it, in the same way for every measure.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from riskbench.arrays import Bools, Floats, Ints
from riskbench.metrics.outcome import COMPETING, Outcome, reweight_for_censoring, sum_after

quietly = np.errstate(all="ignore")
"""Decorates entry points: inside them, what can't be estimated becomes NaN without a warning."""

_MOST_UNFOLLOWED = 0.05


def divide(top: Floats | float, bottom: Floats) -> Floats:
    """The quotient, or 0 where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.inf)


def add_up(codes: Ints, values: Floats | Bools, length: int = 0) -> Floats:
    """The sum of `values` at each code."""
    return np.asarray(np.bincount(codes, values, length), dtype=float)


def sum_by(codes: Ints, values: Floats | Bools, width: int) -> Floats:
    """For each set, the sum of `values` at each code below `width`."""
    flat = codes + width * np.arange(len(codes))[:, None] if len(codes) > 1 else codes
    return add_up(flat.ravel(), values.ravel(), len(codes) * width).reshape(-1, width)


@dataclass(frozen=True, eq=False)
class Observed:
    """The outcomes of several sets of patients. With a timed outcome, each set is in order of exit."""

    case: Bools
    sampling: Floats
    """Sampling weights, and 0 for padding."""
    equal_weights: bool = True
    censored: Bools | None = None
    time: Floats | None = None
    competing: Bools | None = None
    group: Ints | None = None
    """Cluster codes, below the sets' width."""
    given_weight: Floats | None = None
    """Censoring weights from a larger set, to use in place of each set's own."""

    @classmethod
    def of(
        cls, outcome: Outcome, rows: Ints, present: Bools | None = None, group: Ints | None = None
    ) -> "Observed":
        """`rows` is sets × patients, each set sorted as in `outcome.exit_order`."""
        sampling = np.ones(rows.shape) if outcome.weight is None else outcome.weight[rows].astype(float)
        observed = cls(
            outcome.case[rows],
            sampling if present is None else sampling * present,
            equal_weights=outcome.weight is None,
        )
        if group is not None:
            codes = [np.unique(one_set, return_inverse=True)[1] for one_set in group[rows]]
            observed = replace(observed, group=np.array(codes))
        if outcome.exit_time is None:
            return observed
        time = outcome.exit_time[rows]
        competing = (outcome.status == COMPETING)[rows]
        return replace(
            observed,
            time=time,
            censored=None if outcome.known.all() else ~outcome.known[rows],
            competing=competing if competing.any() else None,
        )

    def among(self, chosen: Bools | Floats) -> "Observed":
        """These patients alone, or each so many times over, with censoring weights of their own."""
        return replace(self, sampling=self.sampling * chosen, given_weight=None)

    @cached_property
    def with_fixed_censoring(self) -> "Observed":
        """For estimates whose variance takes the censoring weights as known."""
        return replace(self, censored=None, given_weight=self.weight)

    @property
    def plain(self) -> bool:
        """Independent patients who all count the same, so that textbook variances hold."""
        return self.equal_weights and self.censored is None and self.group is None

    @cached_property
    def present(self) -> Bools:
        return self.sampling > 0

    @cached_property
    def count(self) -> Ints:
        return np.count_nonzero(self.present, axis=-1)

    @cached_property
    def events(self) -> Ints:
        return np.count_nonzero(self.present & self.case, axis=-1)

    @property
    def rarer_class(self) -> Floats:
        """The number of cases, or of the others if they are fewer: the independent pairs behind an AUC."""
        return np.minimum(self.events, self.count - self.events).astype(float)

    @cached_property
    def size(self) -> Floats:
        return self.sampling.sum(-1)

    @cached_property
    def weight(self) -> Floats:
        """Sampling weight times inverse probability of censoring."""
        if self.given_weight is not None:
            return self.given_weight
        if self.censored is None:
            return self.sampling
        return reweight_for_censoring(self.sampling, self.censored)

    @cached_property
    def case_weight(self) -> Floats:
        return self.weight * self.case

    @cached_property
    def control_weight(self) -> Floats:
        return self.weight - self.case_weight

    @cached_property
    def followed(self) -> Bools:
        """Whether follow-up reaches the horizon. If not, the last of the censored have no one to stand in."""
        if self.given_weight is not None:
            return self.count > 0
        return self.weight.sum(-1) > (1 - _MOST_UNFOLLOWED) * self.size

    def mean(self, values: Floats | Bools, among: Bools | None = None, unbiased: bool = False) -> "Estimate":
        """A weighted mean. With `unbiased`, its variance divides by n − 1 and not by n."""
        weight = self.weight if among is None else self.weight * among
        total = weight.sum(-1)
        value = np.vecdot(weight, values) / total

        def derivative() -> Floats:
            scale = 1 / total
            if unbiased:
                known = np.count_nonzero(weight, axis=-1)
                count = known if self.censored is None else self.count
                scale = np.where(known > 1, scale * np.sqrt(count / (count - 1)), np.nan)
            return weight * (values - value[:, None]) * scale[:, None]

        return Estimate(value, self, derivative, size=total**2 / np.vecdot(weight, weight))

    def mean_of_all(self, values: Floats) -> Floats:
        """The mean of something that is known for the censored too."""
        return np.vecdot(self.sampling, values) / self.size

    @cached_property
    def incidence(self) -> tuple[Floats, Floats]:
        """The observed risk (Kaplan-Meier's or Aalen-Johansen's), and its variance."""
        risk = self.case_weight.sum(-1) / self.size
        influence = self.allow_for_censoring(self.case_weight) - self.sampling * risk[:, None]
        return risk, self.variance(influence) / self.size**2

    def quantiles(self, values: Floats, levels: Floats) -> Floats:
        """Sets × levels. Linear between neighbours, which with equal weights is R's type 7."""
        found = np.full((len(values), len(levels)), np.nan)
        if self.equal_weights:
            ordered = np.sort(np.where(self.present, values, np.inf), axis=-1)
            last = np.maximum(self.count - 1, 0)[:, None]
            place = np.round(levels * last, 9)
            below = place.astype(int)
            low, high = (np.take_along_axis(ordered, at, -1) for at in (below, np.minimum(below + 1, last)))
            return low + (place - below) * (high - low)
        for at in np.flatnonzero(self.count):
            kept, weight = values[at, self.present[at]], self.sampling[at, self.present[at]]
            order = kept.argsort()
            middle = weight[order].cumsum() - weight[order] / 2
            found[at] = np.interp(middle[0] + levels * (middle[-1] - middle[0]), middle, kept[order])
        return found

    def allow_for_censoring(self, derivative: Floats) -> Floats:
        """Influence, from the derivative with censoring weights held fixed."""
        if self.censored is None:
            return derivative
        remaining = sum_after(self.sampling)
        later = sum_after(derivative) * self.censored
        own = divide(later, remaining + self.sampling)
        diluted = divide(later, remaining) - own
        return derivative + self.sampling * (own - (diluted.cumsum(-1) - diluted))

    @cached_property
    def clusters(self) -> Ints:
        if self.group is None:
            return self.count
        return np.count_nonzero(sum_by(self.group, self.present, self.group.shape[1]), axis=-1)

    @property
    def df(self) -> float:
        """Degrees of freedom of a variance: few clusters make it uncertain."""
        return np.inf if self.group is None else float(self.clusters.mean() - 1)

    def by_cluster(self, influence: Floats) -> Floats:
        """Independent terms, whose squares add up to the variance."""
        if self.group is None:
            return influence
        small_sample = np.sqrt(self.clusters / (self.clusters - 1) * (self.count - 1) / self.count)
        return sum_by(self.group, influence, self.group.shape[1]) * small_sample[:, None]

    def variance(self, influence: Floats) -> Floats:
        terms = self.by_cluster(influence)
        return np.vecdot(terms, terms)


def _without_influence() -> Floats:
    raise NotImplementedError("This measure has a variance of its own, and can't be paired.")


@dataclass(frozen=True, eq=False)
class Estimate:
    """One value for each set. Its variance is worked out only when asked for."""

    value: Floats
    observed: Observed
    derivative: Callable[[], Floats] = _without_influence
    """In each patient's log weight, with censoring weights held fixed."""
    given_variance: Floats | None = None
    """For a measure that has no influence values, and so is never paired."""
    size: Floats | None = None
    """The effective number of patients behind a proportion."""

    def variance(self) -> Floats:
        if self.given_variance is not None:
            return self.given_variance
        return self.observed.variance(self.observed.allow_for_censoring(self.derivative()))

    def __sub__(self, other: "Estimate") -> "Estimate":
        return chain(self.value - other.value, (1.0, self), (-1.0, other))


def chain(value: Floats, *terms: tuple[Floats | float, Estimate]) -> Estimate:
    """A function of estimates on the same patients, given its slope in each."""

    def derivative() -> Floats:
        parts = [np.reshape(slope, (-1, 1)) * estimate.derivative() for slope, estimate in terms]
        return sum(parts[1:], parts[0])

    return Estimate(value, terms[0][1].observed, derivative)
