"""Many comparisons at once: Holm's adjustment, and Friedman's and Nemenyi's tests across datasets."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtr

from riskbench.arrays import Floats
from riskbench.errors import InputError


def holm(p_values: ArrayLike) -> Floats:
    """Adjusted p-values. A NaN stays NaN, and is not counted as a test."""
    p = np.asarray(p_values, dtype=float)
    if ((p < 0) | (p > 1)).any():
        raise InputError(f"A p-value lies between 0 and 1, but {p[(p < 0) | (p > 1)][0]} was given.")
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


@dataclass(frozen=True)
class Friedman:
    mean_rank: Floats
    """1 is the highest score."""
    chi_square: float
    p: float
    critical_difference: float
    """Nemenyi's: mean ranks further apart than this differ at the 5% level."""
    pairwise_p: Floats
    """Nemenyi's, models × models."""


def friedman(scores: ArrayLike) -> Friedman:
    """From datasets × models, corrected for ties."""
    scores = np.asarray(scores, dtype=float)
    if scores.ndim != 2 or min(scores.shape) < 2 or not np.isfinite(scores).all():
        raise InputError(
            f"Friedman's test needs datasets × models, 2 × 2 at least and without gaps, not {scores.shape}."
        )
    datasets, models = scores.shape
    ranks = (models + 1) / 2 + np.sign(scores[:, None, :] - scores[:, :, None]).sum(-1) / 2
    centred = ranks - (models + 1) / 2
    spread = (centred**2).sum()
    chi_square = (models - 1) * (centred.sum(0) ** 2).sum() / spread if spread else 0.0
    mean_rank, error = ranks.mean(0), np.sqrt(models * (models + 1) / (12 * datasets))
    low, high = 0.0, 12.0
    for _ in range(45):
        middle = (low + high) / 2
        low, high = (middle, high) if _range_exceeds(np.array(middle), models) > 0.05 else (low, middle)
    pairwise = _range_exceeds(np.abs(mean_rank[:, None] - mean_rank) / error, models)
    return Friedman(
        mean_rank, float(chi_square), float(chdtrc(models - 1, chi_square)), low * error, pairwise
    )


def _range_exceeds(width: Floats, count: int) -> Floats:
    """The chance that `count` standard normals span more than `width`. Spares us importing scipy.stats."""
    top, step = np.linspace(-9, 9, 241, retstep=True)
    density = count * np.exp(-(top**2) / 2) / np.sqrt(2 * np.pi)
    within = (ndtr(top) - ndtr(top - width[..., None])) ** (count - 1) @ density * step
    return np.clip(1 - within, 0, 1)
