"""How far risks lie from the outcomes, or from the true risks."""

from collections.abc import Callable

import numpy as np

from riskbench.arrays import Bools, Floats
from riskbench.metrics.observed import Estimate, chain
from riskbench.metrics.sample import Sample

Score = Callable[[Bools, Floats], Floats | Bools]
"""What one patient adds to a mean, from her outcome and her risk."""


def squared_error(case: Bools, risk: Floats) -> Floats:
    return (case - risk) ** 2


def surprise(case: Bools, risk: Floats) -> Floats:
    return -np.log(np.maximum(np.where(case, risk, 1 - risk), np.finfo(float).eps))


def correct(case: Bools, risk: Floats, threshold: float = 0.5) -> Bools:
    return case == (risk >= threshold)


def mean_score(sample: Sample, score: Score, unbiased: bool = True) -> Estimate:
    return sample.observed.mean(score(sample.observed.case, sample.risk), unbiased=unbiased)


def score_by_chance(sample: Sample, score: Score) -> Floats:
    """The mean score if these risks were dealt out to the patients at random."""
    observed = sample.observed
    prevalence = observed.mean(observed.case).value
    as_case, as_control = (
        observed.mean_of_all(score(np.full(sample.risk.shape, side), sample.risk).astype(float))
        for side in (True, False)
    )
    return prevalence * as_case + (1 - prevalence) * as_control


def scaled_brier(sample: Sample) -> Estimate:
    brier = mean_score(sample, squared_error)
    prevalence = sample.observed.mean(sample.observed.case, unbiased=True)
    null = prevalence.value * (1 - prevalence.value)
    null = np.where(null > 1e-14, null, np.nan)
    return chain(
        1 - brier.value / null,
        (-1 / null, brier),
        (brier.value * (1 - 2 * prevalence.value) / null**2, prevalence),
    )


def distance_from_truth(sample: Sample, power: int) -> Estimate:
    """The mean absolute (power 1) or root mean square (2) difference from the true risks."""
    assert sample.true_risk is not None
    has_truth = np.isfinite(sample.true_risk)
    observed = sample.observed.among(has_truth)
    gap = np.where(has_truth, np.abs(sample.risk - sample.true_risk), 0) ** power
    mean = observed.mean_of_all(gap)
    variance = observed.variance(observed.sampling * (gap - mean[:, None])) / observed.size**2
    slope = np.where(mean > 0, mean ** (1 / power - 1) / power, 0)
    return Estimate(mean ** (1 / power), observed, given_variance=variance * slope**2)
