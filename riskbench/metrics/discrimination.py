"""How well risks part cases from controls."""

import numpy as np

from riskbench.arrays import Floats
from riskbench.metrics.observed import Estimate, divide
from riskbench.metrics.outcome import sum_after
from riskbench.metrics.sample import Sample


def area_under_roc(sample: Sample) -> Estimate:
    """With DeLong's variance, which is that of two means: the cases' placements and the controls'."""
    observed = sample.observed
    cases, controls = sample.by_rank
    all_cases = cases.sum(-1, keepdims=True)
    beaten = (controls.cumsum(-1) - controls / 2) / controls.sum(-1, keepdims=True)
    value = np.vecdot(cases, beaten) / all_cases[:, 0]

    def derivative() -> Floats:
        placement = sample.at_rank(beaten, 1 - (cases.cumsum(-1) - cases / 2) / all_cases)
        sides = [observed.mean(placement, side, unbiased=True) for side in (observed.case, ~observed.case)]
        return sides[0].derivative() + sides[1].derivative()

    return Estimate(value, observed, derivative, size=observed.rarer_class)


def average_precision(sample: Sample) -> Estimate:
    cases, controls = sample.by_rank
    all_cases = np.where(controls.any(-1), cases.sum(-1), np.nan)
    found = sum_after(cases) + cases
    flagged = found + sum_after(controls) + controls
    precision = divide(found, flagged)
    value = np.vecdot(cases, precision) / all_cases

    def derivative() -> Floats:
        # A patient counts in the precision at her own rank and at every lower one.
        reach = divide(cases, flagged)
        if_control = -(reach * precision).cumsum(-1)
        if_case = if_control + reach.cumsum(-1) + precision - value[:, None]
        return sample.observed.weight * sample.at_rank(if_case, if_control) / all_cases[:, None]

    return Estimate(value, sample.observed, derivative)
