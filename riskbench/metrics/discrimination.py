"""How well risks part cases from controls."""

import numpy as np

from riskbench.arrays import Floats
from riskbench.metrics.observed import Estimate, chain, divide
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
        both = chain(value, *((1.0, side) for side in sides))
        assert both.derivative is not None
        return both.derivative()

    return Estimate(value, observed, derivative)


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


def roc_curve(sample: Sample, points: int = 100) -> tuple[Floats, Floats]:
    """False positive rates, closer together near 0, and the sets' mean sensitivity at each."""
    rates = np.linspace(0, 1, points) ** 1.5
    curves = []
    for cases, controls in zip(*sample.by_rank, strict=True):
        found, false = (np.append(0, weight[::-1].cumsum()) for weight in (cases, controls))
        if found[-1] > 0 and false[-1] > 0:
            curves.append(np.interp(rates, false / false[-1], found / found[-1]))
    if not curves:
        return rates[:0], rates[:0]
    return np.append(0, rates), np.append(0, np.mean(curves, axis=0))
