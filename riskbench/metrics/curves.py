"""The points behind the figures, as columns, averaged over a sample's sets.

`inflation` multiplies the variance of one set, where the sets are repeats of a resampling.
"""

import numpy as np

from riskbench.arrays import Floats
from riskbench.metrics.calibration import expit, smooth_curve
from riskbench.metrics.deciles import deciles
from riskbench.metrics.intervals import Z, mean_of_finite, wilson
from riskbench.metrics.observed import sum_by
from riskbench.metrics.outcome import sum_after
from riskbench.metrics.sample import Sample

POINTS = 100


def roc(sample: Sample) -> dict[str, Floats]:
    rates = np.linspace(0, 1, POINTS) ** 1.5  # closer together where the curve is steep
    by_set = []
    for cases, controls in zip(*sample.by_rank, strict=True):
        found, false = (np.append(0, weight[::-1].cumsum()) for weight in (cases, controls))
        if found[-1] > 0 and false[-1] > 0:
            by_set.append(np.interp(rates, false / false[-1], found / found[-1]))
    sensitivity = np.append(0, np.mean(by_set, axis=0)) if by_set else np.full(POINTS + 1, np.nan)
    return {"false_positive_rate": np.append(0, rates), "sensitivity": sensitivity}


def calibration(sample: Sample, inflation: float = 1.0) -> dict[str, Floats]:
    risks = mean_of_finite(sample.observed.quantiles(sample.risk, (np.arange(POINTS) + 0.5) / POINTS))
    score, error = smooth_curve(sample, risks)
    sides = {"observed": 0, "lower": -Z * inflation**0.5, "upper": Z * inflation**0.5}
    return {"risk": risks} | {name: mean_of_finite(expit(score + z * error)) for name, z in sides.items()}


def by_decile(sample: Sample, inflation: float = 1.0) -> dict[str, Floats]:
    tenths = deciles(sample)
    n, events, risk, observed, size = (
        mean_of_finite(np.where(tenths.n > 0, values, np.nan))[tenths.n.any(0)]
        for values in (tenths.n, tenths.events, tenths.risk, tenths.observed, tenths.effective_n)
    )
    lower, upper = wilson(observed, size / inflation)
    counts: dict[str, np.ndarray] = {"decile": np.arange(len(n)) + 1, "n": n, "events": events}
    return {**counts, "risk": risk, "observed": observed, "lower": lower, "upper": upper}


def decision(sample: Sample, thresholds: Floats) -> dict[str, Floats]:
    """`thresholds` ascend."""
    observed, odds = sample.observed, thresholds / (1 - thresholds)
    passed = np.searchsorted(thresholds, sample.risk, side="right")
    total = observed.weight.sum(-1, keepdims=True)
    cases, controls = (
        mean_of_finite(sum_by(passed, weight, len(thresholds) + 1) / total)
        for weight in (observed.case_weight, observed.control_weight)
    )
    return {
        "threshold": thresholds,
        "net_benefit": sum_after(cases)[:-1] - odds * sum_after(controls)[:-1],
        "treat_all": cases.sum() - odds * controls.sum(),
    }
