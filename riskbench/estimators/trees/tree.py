"""Growing one tree, and sending rows down it."""

from typing import NamedTuple

import numpy as np

from riskbench.arrays import Floats, Ints
from riskbench.estimators.trees.bins import BINS, Bins
from riskbench.estimators.trees.machine import at, entry_point, inner
from riskbench.estimators.trees.split import (
    LOOK_AHEAD,
    LOW_BITS,
    WEIGHT_SHIFT,
    Search,
    best_split,
    row_of,
    tally_of,
)

# A row moves `jump` nodes on, and one more if its value is above the threshold. A leaf has no jump and
# an infinite threshold, so a row that has reached it stays there.
NODE = np.dtype([("column", "u4"), ("threshold", "f4"), ("jump", "u4"), ("value", "f4")], align=True)
# Rows go down a tree in blocks that stay in the processor's first cache.
_BLOCK = 512


class Grower(NamedTuple):
    """The training rows, the limits on a tree, and scratch space."""

    bins: Bins
    search: Search
    labels: Ints
    max_depth: int
    min_split: int
    entries: Ints
    """Room for every row twice: a node's rows are in one half, and its children's go to the other."""
    pending: Ints
    """A stack of nodes to split: number, start of entries, depth, tally of rows, tally of cases."""
    splits: Ints
    """How often each column has been split on."""


def new_grower(bins: Bins, search: Search, labels: Ints, max_depth: int, min_split: int) -> Grower:
    n_rows, n_columns = len(labels), len(search.columns)
    max_depth = min(max_depth, n_rows, n_columns * BINS)
    return Grower(
        bins,
        search,
        labels.astype(np.uint8),
        max_depth,
        max(min_split, 2 * search.min_leaf),
        entries=np.zeros(2 * n_rows + LOOK_AHEAD, np.int64),
        pending=np.empty((max_depth + 2, 5), np.int64),
        splits=np.zeros(n_columns, np.int64),
    )


def most_nodes(grower: Grower) -> int:
    leaves = min(len(grower.labels) // grower.search.min_leaf, 2 ** min(grower.max_depth, 32))
    return 2 * leaves + 1


@entry_point
def grow_tree(grower: Grower, n_entries: int, nodes: np.ndarray, root: int) -> int:
    """Grows a tree on the first `n_entries` entries, from `nodes[root]` on. Returns where it ends."""
    bins, entries, pending = grower.bins, grower.entries, grower.pending
    rows = cases = 0
    for place in range(n_entries):
        rows += tally_of(entries[place])
        cases += tally_of(entries[place]) * (entries[place] & 1)
    start = depth = np.int64(0)
    n_pending = _add_leaf(grower, nodes, np.int64(0), root, start, depth, rows, cases)
    end = root + 1
    while n_pending:
        n_pending -= 1
        top = at(n_pending)
        number, start, depth = pending[top, 0], pending[top, 1], pending[top, 2]
        rows, cases = pending[top, 3], pending[top, 4]
        column, last_left, first_right, left_rows, left_cases = best_split(
            bins, grower.search, entries, start, rows, cases
        )
        if column < 0:
            continue
        node = nodes[at(number)]
        node.column, node.jump = column, end - number
        node.threshold = _midpoint(
            bins.highest[at(column), at(last_left)], bins.lowest[at(column), at(first_right)]
        )
        grower.splits[at(column)] += 1

        left = start - len(grower.labels) if depth & 1 else start + len(grower.labels)
        right = left + (left_rows & LOW_BITS)
        right_rows, right_cases = rows - left_rows, cases - left_cases
        waiting = n_pending
        n_pending = _add_leaf(grower, nodes, n_pending, end + 1, right, depth + 1, right_rows, right_cases)
        n_pending = _add_leaf(grower, nodes, n_pending, end, left, depth + 1, left_rows, left_cases)
        end += 2
        if n_pending > waiting:
            for place in range(start, start + (rows & LOW_BITS)):
                entry = entries[at(place)]
                code = bins.codes[at(row_of(entry) * bins.row_step + column * bins.column_step)]
                goes_right = code > last_left
                entries[at(left + ((right - left) & -np.int64(goes_right)))] = entry
                left += 1 - goes_right
                right += goes_right
    return end


@inner
def _add_leaf(
    grower: Grower, nodes: np.ndarray, top: int, number: int, start: int, depth: int, rows: int, cases: int
) -> int:
    """Writes a leaf, and stacks it if it may be split. Returns the height of the stack."""
    node, waiting = nodes[at(number)], grower.pending
    node.column, node.threshold, node.jump = 0, np.inf, 0
    node.value = (cases >> WEIGHT_SHIFT) / (rows >> WEIGHT_SHIFT)
    waiting[at(top), 0], waiting[at(top), 1], waiting[at(top), 2] = number, start, depth
    waiting[at(top), 3], waiting[at(top), 4] = rows, cases
    mixed = (cases != 0) & (cases != rows)
    return top + (mixed & (depth < grower.max_depth) & (rows & LOW_BITS >= grower.min_split))


@inner
def _midpoint(low: np.float32, high: np.float32) -> np.float32:
    """The greatest float32 that is not above the exact midpoint."""
    exact = (np.float64(low) + np.float64(high)) / 2
    rounded = np.float32(exact)
    bits = np.float32(rounded).view(np.int32)
    downward = -1 if bits >= 0 else 1
    return np.int32(bits + downward * (rounded > exact)).view(np.float32)


def new_travellers() -> Ints:
    """Scratch space for `add_leaf_values`."""
    return np.empty(2 * _BLOCK, np.uint32)


@entry_point
def add_leaf_values(X: Floats, nodes: np.ndarray, roots: Ints, travellers: Ints, totals: Floats) -> None:
    """Adds to each row's total the value of its leaf in each tree.

    All rows of a block take two steps, and those that reach a leaf drop out. No branch depends on a row.
    """
    for first in range(0, len(X), _BLOCK):
        size = min(_BLOCK, len(X) - first)
        for root in roots:
            for row in range(size):
                travellers[row], travellers[_BLOCK + row] = row, root
            n_moving = size
            while n_moving:
                n_before, n_moving = n_moving, 0
                for place in range(n_before):
                    row = travellers[place]
                    number = travellers[at(_BLOCK + row)]
                    for _ in range(2):
                        node = nodes[at(number)]
                        number += node.jump + np.uint32(X[at(first + row), node.column] > node.threshold)
                    travellers[at(_BLOCK + row)] = number
                    travellers[at(n_moving)] = row
                    n_moving += nodes[at(number)].jump != 0
            for row in range(size):
                totals[at(first + row)] += nodes[travellers[_BLOCK + row]].value
