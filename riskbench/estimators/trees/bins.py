"""Predictors ranked once into at most 256 bins, so that no node has to sort."""

from typing import NamedTuple

import numpy as np

from riskbench.arrays import Floats, Ints
from riskbench.estimators.trees.machine import at, entry_point

BINS = 256
# Up to this many columns a row's codes share a cache line or two, so they are stored side by side.
_NARROW = 64
# Where bins end, as quantiles. They are finest in the tails, which is where rare events are found.
_QUANTILES = (1 - np.cos(np.linspace(0, np.pi, BINS + 1)[1:-1])) / 2
_LARGEST = float(np.finfo(np.float32).max)


class Bins(NamedTuple):
    codes: Ints
    """The bin of each value, at `row * row_step + column * column_step`."""
    row_step: int
    column_step: int
    lowest: Floats
    """The least training value, by column and bin."""
    highest: Floats


def single_precision(X: Floats) -> Floats:
    """Trees compare in float32, as scikit-learn's do."""
    return np.clip(X, -_LARGEST, _LARGEST, out=np.empty(X.shape, np.float32))


def rank_into_bins(X: Floats) -> Bins:
    """`X` is float32. A column with up to 256 distinct values loses nothing."""
    n_rows, n_columns = X.shape
    row_step, column_step = (n_columns, 1) if n_columns <= _NARROW else (1, n_rows)
    lowest, highest = np.full((2, n_columns, BINS), np.inf, np.float32)
    bins = Bins(np.empty(X.size, np.uint8), row_step, column_step, lowest, highest)
    for column in range(n_columns):
        values = np.ascontiguousarray(X[:, column])
        distinct, counts = np.unique(values, return_counts=True)
        ends = _bin_ends(counts)
        highest[column, : len(ends)] = distinct[ends]
        lowest[column, : len(ends)] = distinct[np.append(0, ends[:-1] + 1)]
        _encode(values, highest[column], bins.codes[column * bins.column_step :], bins.row_step)
    return bins


def _bin_ends(counts: Ints) -> Ints:
    """Which of the distinct values are the last in their bins."""
    if len(counts) <= BINS:
        return np.arange(len(counts))
    # Uncapped, a value that most rows share would use up the bins that the others need.
    mass = np.minimum(counts, 2 * len(counts) // BINS).cumsum()
    return np.unique(np.append(mass.searchsorted(_QUANTILES * mass[-1]), len(counts) - 1))


@entry_point
def _encode(values: Floats, highest: Floats, codes: Ints, step: int) -> None:
    for row in range(len(values)):
        code = 0
        for level in range(8):
            half = BINS >> (level + 1)
            code += half * (values[row] > highest[at(code + half - 1)])
        codes[at(row * step)] = code
