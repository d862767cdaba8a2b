"""Calibration by tenths of risk: the table, Hosmer and Lemeshow's test, and r²."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from riskbench.arrays import Floats
from riskbench.metrics.intervals import Result
from riskbench.metrics.observed import Estimate, sum_by
from riskbench.metrics.sample import Sample, once

_TENTHS = 10


@dataclass(frozen=True)
class Deciles:
    """Sets × tenths. Where ties leave a tenth empty, `n` is 0 and the risks are NaN."""

    n: Floats
    events: Floats
    risk: Floats
    observed: Floats
    variance: Floats
    effective_n: Floats
    """The size of a plain sample that would give the observed risk as precisely."""


@once
def deciles(sample: Sample) -> Deciles:
    observed = sample.observed
    breaks = observed.quantiles(sample.risk, np.arange(1, _TENTHS) / _TENTHS)
    tenth = (sample.risk > breaks.T[..., None]).sum(0, dtype=np.uint8)
    n, events, size, expected = (
        sum_by(tenth, values, _TENTHS)
        for values in (
            observed.present,
            observed.present & observed.case,
            observed.sampling,
            observed.sampling * sample.risk,
        )
    )
    if observed.plain:
        share = events / n
        return Deciles(n, events, expected / size, share, share * (1 - share) / n, n)
    # Censoring may go with risk, so each tenth gets its own Kaplan-Meier estimate.
    share, variance = np.stack([observed.among(tenth == at).incidence for at in range(_TENTHS)], axis=-1)
    kish = size**2 / sum_by(tenth, observed.sampling**2, _TENTHS)
    varies = (variance > 1e-20) & np.isfinite(variance)
    effective_n = np.where(varies, share * (1 - share) / variance, kish)
    return Deciles(n, events, expected / size, share, variance, effective_n)


def hosmer_lemeshow(sample: Sample) -> Estimate:
    """With censoring this is Nam and D'Agostino's form, each tenth counted at its effective size."""
    table = deciles(sample)
    miss = (table.observed - table.risk) ** 2
    terms = np.where(miss > 0, table.effective_n * miss / (table.risk * (1 - table.risk)), 0)
    return _statistic(sample, terms.sum(-1))


def tenths_filled(sample: Sample) -> Estimate:
    """The test's degrees of freedom, since risks are judged on patients that the model has not seen."""
    return _statistic(sample, (deciles(sample).n > 0).sum(-1))


def with_p_value(statistic: Result, tenths: Result) -> Result:
    return replace(statistic, df=tenths.value, p=float(chdtrc(tenths.value, statistic.value)))


def _statistic(sample: Sample, value: Floats) -> Estimate:
    return Estimate(value, sample.observed, given_variance=np.full(len(value), np.nan))


def calibration_r2(sample: Sample) -> Estimate:
    """The squared correlation of observed with predicted risk across the tenths."""
    table = deciles(sample)
    filled = table.n > 0
    count = filled.sum(-1, keepdims=True)
    risk, observed = (
        np.where(filled, values - np.nansum(values, axis=-1, keepdims=True) / count, 0)
        for values in (table.risk, table.observed)
    )
    cross, spread = np.vecdot(risk, observed), np.vecdot(observed, observed)
    value = np.where(count[:, 0] > 2, cross**2 / (np.vecdot(risk, risk) * spread), np.nan)
    slopes = 2 * value[:, None] * (risk / cross[:, None] - observed / spread[:, None])
    variance = np.vecdot(slopes**2, np.where(filled, table.variance, 0))
    return Estimate(value, sample.observed, given_variance=variance)
