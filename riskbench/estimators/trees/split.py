"""The search for a node's best split, by Gini impurity.

A row in a tree is one word, its *entry*: from the top, a weight in whole units, the row's number and its
label. A *tally* is a word with a sum of weights in the same place and a count of rows below it, so one
integer addition keeps both, and sums don't depend on the order of the rows.
"""

from typing import NamedTuple

import numpy as np

from riskbench.arrays import Ints
from riskbench.estimators.trees.bins import BINS, Bins
from riskbench.estimators.trees.machine import (
    at,
    below,
    count_bits,
    float_bits,
    inner,
    lowest_bit,
    prefetch,
    random_bits,
    take_flags,
)

WEIGHT_SHIFT = 26
LOW_BITS = (1 << WEIGHT_SHIFT) - 1
# Real weights are scaled to this sum, which leaves room for rounding each of them up.
WEIGHT_UNITS = 1 << 36
MOST_ROWS = 1 << (WEIGHT_SHIFT - 1)
# A large table outgrows the caches, so codes are fetched this many entries early.
LOOK_AHEAD = 32

# Columns are tallied three at a time, in one pass over the rows. A slot is a bin of one of the three.
_LANES = 3
_SLOTS = _LANES * BINS
_PLACE_BITS = 1023


class Search(NamedTuple):
    """The search's settings and its scratch space."""

    min_leaf: int
    max_features: int
    random: Ints
    columns: Ints
    """All column numbers, shuffled further at each node."""
    histogram: Ints
    """A tally for each slot and label; all zero between searches."""
    seen: Ints
    occupied: Ints
    """The slots that hold rows, in order."""
    left_rows: Ints
    """For each occupied slot, the tally of a split just after it."""
    left_cases: Ints


def new_search(n_columns: int, min_leaf: int, max_features: int, seed: int) -> Search:
    return Search(
        min_leaf,
        max_features,
        random=np.array([seed], np.uint64),
        columns=np.arange(n_columns),
        histogram=np.zeros(2 * _SLOTS, np.int64),
        seen=np.zeros(_SLOTS, np.uint8),
        occupied=np.zeros(_SLOTS + 8, np.int64),
        left_rows=np.zeros(_SLOTS, np.int64),
        left_cases=np.zeros(_SLOTS, np.int64),
    )


@inner
def entry_of(row: int, label: int, weight: int) -> int:
    return weight << WEIGHT_SHIFT | row << 1 | label


@inner
def row_of(entry: int) -> int:
    return (entry & LOW_BITS) >> 1


@inner
def tally_of(entry: int) -> int:
    return entry & ~LOW_BITS | 1


@inner
def best_split(
    bins: Bins, search: Search, entries: Ints, start: int, rows: int, cases: int
) -> tuple[int, int, int, int, int]:
    """Takes a node: where its entries start, and the tallies of its rows and of its cases.

    Returns the column (-1 if no split is allowed), the last occupied bin on the left, the first on the
    right, and the left side's two tallies. As in scikit-learn, the search goes past `max_features`
    columns only while all that it has tried are constant.
    """
    columns = search.columns
    best, best_gain = (-1, 0, 0, 0, 0), 0
    tried, varied = 0, False
    while tried < search.max_features or (not varied and tried < len(columns)):
        lanes = min(max(search.max_features - tried, 1), _LANES)
        for place in range(tried, tried + lanes):
            other = at(place + below(random_bits(search.random), len(columns) - place))
            columns[at(place)], columns[other] = columns[other], columns[at(place)]
        _fill_histogram(bins, search, entries, start, start + (rows & LOW_BITS), tried, lanes)
        n_occupied = _list_occupied(search, lanes)
        varied |= n_occupied > lanes
        gain, place = _best_place(search, n_occupied, rows, cases)
        if gain > best_gain:
            slot, following = search.occupied[at(place)], search.occupied[at(place + 1)]
            best_gain = gain
            best = (
                columns[at(tried + slot // BINS)],
                slot % BINS,
                following % BINS,
                search.left_rows[at(place)],
                search.left_cases[at(place)],
            )
        tried += lanes
    return best


@inner
def _fill_histogram(
    bins: Bins, search: Search, entries: Ints, start: int, stop: int, first: int, lanes: int
) -> None:
    last = first + lanes - 1
    offsets = (
        search.columns[at(first)] * bins.column_step,
        search.columns[at(min(first + 1, last))] * bins.column_step,
        search.columns[at(last)] * bins.column_step,
    )
    for place in range(start, stop):
        entry = entries[at(place)]
        row_start = row_of(entry) * bins.row_step
        prefetch(bins.codes, row_of(entries[at(place + LOOK_AHEAD)]) * bins.row_step + offsets[0])
        for lane in range(_LANES):
            if lane < lanes:
                slot = lane * BINS + bins.codes[at(row_start + offsets[lane])]
                search.histogram[at(2 * slot + (entry & 1))] += tally_of(entry)
                search.seen[at(slot)] = 1


@inner
def _list_occupied(search: Search, lanes: int) -> int:
    """Most nodes are small, and would spend their time on empty bins."""
    n_occupied = 0
    for start in range(0, lanes * BINS, 64):
        flags = take_flags(search.seen, start)
        place = n_occupied
        n_occupied += count_bits(flags)
        # Writing a few too many costs less than a mispredicted loop. The next round overwrites them.
        while True:
            for ahead in range(8):
                search.occupied[at(place + ahead)] = start + lowest_bit(flags)
                flags &= flags - 1
            place += 8
            if flags == 0:
                break
    return n_occupied


@inner
def _best_place(search: Search, n_occupied: int, rows: int, cases: int) -> tuple[int, int]:
    """Empties the histogram. Returns the best gain (0 for none, else only its order counts) and its place."""
    rows_so_far = cases_so_far = 0
    for place in range(n_occupied):
        slot = search.occupied[at(place)]
        of_controls, of_cases = search.histogram[at(2 * slot)], search.histogram[at(2 * slot + 1)]
        search.histogram[at(2 * slot)] = search.histogram[at(2 * slot + 1)] = 0
        rows_so_far += of_controls + of_cases
        cases_so_far += of_cases
        # Each earlier lane has added the whole node once.
        search.left_rows[at(place)] = rows_so_far - (slot >> 8) * rows
        search.left_cases[at(place)] = cases_so_far - (slot >> 8) * cases

    weight, case_weight = float(rows >> WEIGHT_SHIFT), float(cases >> WEIGHT_SHIFT)
    most_left = (rows & LOW_BITS) - search.min_leaf
    best = 0
    for place in range(n_occupied):
        left_rows = search.left_rows[at(place)]
        left = float(left_rows >> WEIGHT_SHIFT)
        excess = float(search.left_cases[at(place)] >> WEIGHT_SHIFT) * weight - case_weight * left
        gain = excess * excess / (left * (weight - left))
        # With the place in its last bits, a plain maximum finds the first best gain without a branch.
        key = (float_bits(gain) | _PLACE_BITS) - place
        allowed = (left_rows & LOW_BITS >= search.min_leaf) & (left_rows & LOW_BITS <= most_left)
        best = max(best, key if allowed else 0)
    return (best | _PLACE_BITS if best else 0), _PLACE_BITS - (best & _PLACE_BITS)
