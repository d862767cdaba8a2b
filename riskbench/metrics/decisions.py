"""What follows from acting on a risk: a patient is positive at or above the threshold."""

from collections.abc import Sequence

import numpy as np

from riskbench.arrays import Floats
from riskbench.metrics.observed import Estimate
from riskbench.metrics.sample import Sample


def sensitivity(sample: Sample, threshold: float) -> Estimate:
    return sample.observed.mean(sample.risk >= threshold, sample.observed.case)


def specificity(sample: Sample, threshold: float) -> Estimate:
    return sample.observed.mean(sample.risk < threshold, ~sample.observed.case)


def positive_predictive_value(sample: Sample, threshold: float) -> Estimate:
    return sample.observed.mean(sample.observed.case, sample.risk >= threshold)


def negative_predictive_value(sample: Sample, threshold: float) -> Estimate:
    return sample.observed.mean(~sample.observed.case, sample.risk < threshold)


def net_benefit(sample: Sample, threshold: float) -> Estimate:
    gain = (sample.observed.case - threshold) / (1 - threshold)
    return sample.observed.mean(gain * (sample.risk >= threshold), unbiased=True)


def discrimination_improvement(new: Sample, old: Sample) -> Estimate:
    """IDI."""
    observed, change = new.observed, new.risk - old.risk
    in_cases = observed.mean(change, observed.case, unbiased=True)
    return in_cases - observed.mean(change, ~observed.case, unbiased=True)


def net_moved_up_in_cases(new: Sample, old: Sample, cuts: Sequence[float] = ()) -> Estimate:
    return new.observed.mean(_moves(new, old, cuts), new.observed.case)


def net_moved_down_in_controls(new: Sample, old: Sample, cuts: Sequence[float] = ()) -> Estimate:
    return new.observed.mean(_moves(old, new, cuts), ~new.observed.case)


def reclassification_improvement(new: Sample, old: Sample, cuts: Sequence[float] = ()) -> Estimate:
    """NRI: among the categories that `cuts` bound, or continuous without them."""
    observed, moves = new.observed, _moves(new, old, cuts)
    return observed.mean(moves, observed.case) - observed.mean(moves, ~observed.case)


def _moves(new: Sample, old: Sample, cuts: Sequence[float]) -> Floats:
    if not len(cuts):
        return np.sign(new.risk - old.risk)
    return np.sign(sum((new.risk >= cut).astype(float) - (old.risk >= cut) for cut in cuts))
