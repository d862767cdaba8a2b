"""One answer from several: over imputations by Rubin's rules, and over sites with random effects."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from riskbench.arrays import Floats
from riskbench.errors import InputError
from riskbench.metrics.intervals import Result, critical_value, t_interval


def rubin(estimates: ArrayLike, variances: ArrayLike, df_complete: float = math.inf) -> Result:
    """With Barnard and Rubin's degrees of freedom."""
    values, within = _checked(estimates, variances, "imputations")
    count, between = len(values), float(values.var(ddof=1))
    added = (1 + 1 / count) * between
    total = float(within.mean()) + added
    missing = added / total if total else 0.0
    inverse_df = missing**2 / (count - 1)
    if math.isfinite(df_complete) and df_complete > 0 and missing < 1:
        inverse_df += (df_complete + 3) / (df_complete * (df_complete + 1) * (1 - missing))
    return t_interval(values.mean(), total, 1 / inverse_df if inverse_df > 1e-12 else math.inf, between**0.5)


@dataclass(frozen=True)
class RandomEffects:
    mean: Result
    prediction: tuple[float, float]
    """Where a new site's value would lie; NaN with fewer than three sites."""
    tau2: float
    i2: float
    """In percent."""
    q: float


def random_effects(estimates: ArrayLike, variances: ArrayLike) -> RandomEffects:
    """REML, with Hartung and Knapp's interval and a prediction interval on sites − 2 degrees of freedom."""
    values, within = _checked(estimates, variances, "sites")
    if not (within > 0).all():
        raise InputError("Every site's variance must be above 0. Leave out the sites that have none.")
    count, tau2 = len(values), _reml(values, within)
    weight, precision = 1 / (within + tau2), 1 / within
    mean = weight @ values / weight.sum()
    pooled = t_interval(mean, weight @ (values - mean) ** 2 / (count - 1) / weight.sum(), count - 1)
    half = critical_value(count - 2) * math.sqrt(tau2 + pooled.se**2) if count > 2 else math.nan
    typical = (count - 1) * precision.sum() / (precision.sum() ** 2 - precision @ precision)
    q = precision @ (values - precision @ values / precision.sum()) ** 2
    prediction = (pooled.value - half, pooled.value + half)
    return RandomEffects(pooled, prediction, tau2, float(100 * tau2 / (tau2 + typical)), float(q))


def _reml(values: Floats, within: Floats) -> float:
    """The variance between sites, by bisection on the restricted likelihood's slope."""

    def rising(tau2: float) -> bool:
        weight = 1 / (within + tau2)
        residual = values - weight @ values / weight.sum()
        return bool(weight**2 @ residual**2 > weight.sum() - weight @ weight / weight.sum())

    if not rising(0):
        return 0.0
    low, high = 0.0, float(np.ptp(values) ** 2 + within.max())
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) else (low, middle)
    return low


def _checked(estimates: ArrayLike, variances: ArrayLike, noun: str) -> tuple[Floats, Floats]:
    values, within = np.asarray(estimates, dtype=float), np.asarray(variances, dtype=float)
    if values.ndim != 1 or values.shape != within.shape or len(values) < 2:
        raise InputError(
            f"Give an estimate and a variance for each of two {noun} or more; "
            f"there are {values.size} estimates and {within.size} variances."
        )
    return values, within
