"""From estimates and their variances to 95% intervals and p-values."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from riskbench.arrays import Floats

Z = 1.959963984540054


@dataclass(frozen=True)
class Result:
    """A value with its 95% interval. What can't be estimated is NaN, and `note` says why."""

    value: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    se: float = math.nan
    df: float = math.inf
    p: float = math.nan
    """Two-sided, against 0, for a difference."""
    sd: float = math.nan
    """Over splits, repeats or imputations."""
    note: str = ""

    def noted(self, *notes: str) -> "Result":
        return replace(self, note="; ".join(filter(None, (self.note, *notes))))


def not_estimable(reason: str) -> Result:
    return Result(note=f"not estimable: {reason}")


def critical_value(df: float) -> float:
    return Z if df == math.inf else float(stdtrit(df, 0.975))


def two_sided_p(value: float, se: float, df: float) -> float:
    if se == 0:
        return float(abs(value) < 1e-12)
    return float(2 * stdtr(df, -abs(value / se)))


def t_interval(value: float, variance: float, df: float = math.inf, sd: float = math.nan) -> Result:
    """No interval where rounding has left a variance below zero, as it can with a handful of patients."""
    value, se = float(value), math.sqrt(variance) if variance >= 0 else math.nan
    half = critical_value(df) * se
    return Result(value, value - half, value + half, se, float(df), two_sided_p(value, se, df), float(sd))


def on_log_scale(result: Result) -> Result:
    """The interval of a ratio, by the delta method."""
    if not result.value > 0:
        return replace(result, lower=math.nan, upper=math.nan)
    factor = float(np.exp((result.upper - result.value) / result.value))
    return replace(result, lower=result.value / factor, upper=result.value * factor)


def wilson(share: Floats, size: Floats, critical: float = Z) -> tuple[Floats, Floats]:
    """Wilson's interval for a proportion out of `size`, which need not be whole."""
    share = np.clip(share, 0, 1)
    pull = critical**2 / size
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    lower, upper = ((share + pull / 2 + side * half) / (1 + pull) for side in (-1, 1))
    return np.clip(lower, 0, share), np.clip(upper, share, 1)


def mean_of_finite(values: Floats) -> Floats:
    """Along the first axis; NaN where there is none."""
    finite = np.isfinite(values)
    return np.where(finite, values, 0).sum(0) / finite.sum(0)
