"""Exact inference for many rows at once, by variable elimination over the unknown values alone.

A bucket has an entry for each row and each way to complete that row's unknown values within the bucket. So
the work grows with what is missing, and never past the size of the buckets.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from riskbench.arrays import Bools, Floats, Ints
from riskbench.estimators.federation.sites import weight_by
from riskbench.estimators.network.graph import Bucket, Graph
from riskbench.estimators.network.nodes import UNKNOWN

_BATCH_ENTRIES = 2_000_000


@dataclass(frozen=True, eq=False)
class _Entries:
    row: Ints
    cells: list[Ints]
    """For each of the bucket's tables, the cell that each entry reads."""
    incoming: list[tuple[int, Ints]]
    """For each message, its bucket and the slot that each entry reads."""
    outgoing: Ints


class Evidence:
    """Rows whose outcome is given, indexed once so that each pass is a few array operations.

    An unknown node with no known descendant sums to one, so `prune` leaves it out. That changes neither a
    risk nor the tables that EM converges to, and naive Bayes then needs a single step.
    """

    def __init__(self, graph: Graph, states: Ints, prune: bool = True) -> None:
        self.graph = graph
        unknown = states == UNKNOWN
        skipped = _barren(graph, unknown) if prune else np.zeros_like(unknown)
        hidden = unknown & ~skipped
        self.open = hidden.any(axis=0)
        self.n_open = int(self.open.sum())
        """Rows that need any summing."""
        states = np.maximum(states, 0)
        self._plain = states[:, ~self.open], skipped[:, ~self.open]
        self._entries: list[_Entries] = []
        if self.n_open:
            self._states, self._skipped = states[:, self.open], skipped[:, self.open]
            self._options = np.where(hidden[:, self.open], np.array(graph.sizes)[:, None], 1)
            self._entries = [self._index(bucket) for bucket in graph.buckets]
            if not graph.parents[graph.outcome]:  # then no bucket holds the outcome's own table
                self._entries.append(self._index(Bucket(graph.outcome, (), (graph.outcome,), ())))

    def log_likelihood(self, tables: Floats) -> Floats:
        """The log-probability of each row's known values."""
        padded = np.append(tables, 1.0)
        logs, result = np.log(padded), np.empty(len(self.open))
        result[~self.open] = sum(logs[cells] for cells in self._plain_cells())
        result[self.open] = self._upwards(padded)[2]
        return result

    def plain_counts(self, weight: Floats) -> Floats:
        """What the rows that need no summing add to each cell, whatever the tables."""
        counts, weight = np.zeros(self.graph.n_cells + 1), weight[~self.open]
        for cells in self._plain_cells():
            counts += weight_by(cells, weight, len(counts))
        return counts[:-1]

    def expected_counts(self, tables: Floats, weight: Floats) -> Floats:
        """What the other rows add, each shared among its completions by their probability."""
        products, messages, _ = self._upwards(np.append(tables, 1.0))
        counts, weight = np.zeros(self.graph.n_cells + 1), weight[self.open]
        beliefs: dict[int, Floats] = {}
        for position in reversed(range(len(self._entries))):
            entries = self._entries[position]
            share = (
                products[position] * (beliefs.pop(position, weight) / messages[position])[entries.outgoing]
            )
            for cells in entries.cells:
                counts += weight_by(cells, share, len(counts))
            for source, slots in entries.incoming:
                beliefs[source] = weight_by(slots, share)
        return counts[:-1]

    def _upwards(self, padded: Floats) -> tuple[list[Floats], list[Floats], Floats]:
        products: list[Floats] = []
        messages: list[Floats] = []
        log_likelihood = np.zeros(self.n_open)
        for entries in self._entries:
            factors = [padded[cells] for cells in entries.cells]
            factors += [messages[source][slots] for source, slots in entries.incoming]
            product = factors[0]
            for count, factor in enumerate(factors[1:], 1):
                product *= factor
                if count % 16 == 0:
                    log_likelihood += _rescale(product, entries.row)
            log_likelihood += _rescale(product, entries.row)
            products.append(product)
            messages.append(weight_by(entries.outgoing, product))
        return products, messages, log_likelihood

    def _plain_cells(self) -> Iterator[Ints]:
        states, skipped = self._plain
        for node, family in enumerate(self.graph.families):
            yield self._cells(node, [states[member] for member in family], skipped[node])

    def _cells(self, node: int, family_states: Sequence[Ints], skipped: Bools) -> Ints:
        """A skipped node reads the cell past the last, which holds 1."""
        cells = family_states[0].astype(np.intp)
        for states, size in zip(family_states[1:], self.graph.shapes[node][1:], strict=True):
            cells = cells * size + states
        return np.where(skipped, self.graph.n_cells, cells + self.graph.starts[node])

    def _index(self, bucket: Bucket) -> _Entries:
        members = (bucket.node, *bucket.rest)
        per_row = self._options[list(members)].prod(axis=0)
        row = np.repeat(np.arange(self.n_open), per_row)
        number = np.arange(len(row)) - (per_row.cumsum() - per_row)[row]
        digits = {}
        for member in members:
            number, digits[member] = np.divmod(number, self._options[member][row])

        def slots(nodes: Sequence[int]) -> Ints:
            width, slot = np.ones(self.n_open, dtype=np.intp), np.zeros(len(row), dtype=np.intp)
            for node in nodes:
                slot += digits[node] * width[row]
                width *= self._options[node]
            return slot + (width.cumsum() - width)[row]

        def cells(table: int) -> Ints:
            family = [self._states[node][row] + digits.get(node, 0) for node in self.graph.families[table]]
            return self._cells(table, family, self._skipped[table][row])

        incoming = [(source, slots(self.graph.buckets[source].rest)) for source in bucket.messages]
        return _Entries(row, [cells(table) for table in bucket.tables], incoming, slots(bucket.rest))


def entries_per_row(graph: Graph, states: Ints) -> Floats:
    """A bound on the memory that each row takes, in entries."""
    unknown = states == UNKNOWN
    hidden = unknown & ~_barren(graph, unknown)
    entries, open_rows = np.zeros(states.shape[1]), hidden.any(axis=0)
    if open_rows.any():
        options = np.where(hidden[:, open_rows], np.array(graph.sizes)[:, None], 1)
        entries[open_rows] = sum(options[[each.node, *each.rest]].prod(axis=0) for each in graph.buckets)
    return entries


def batches(graph: Graph, states: Ints) -> list[slice]:
    """Runs of rows that fit in memory together."""
    n_rows = states.shape[1]
    if n_rows * graph.most_entries <= _BATCH_ENTRIES:
        return [slice(n_rows)]
    batch = entries_per_row(graph, states).cumsum() // _BATCH_ENTRIES
    starts = [0, *np.flatnonzero(np.diff(batch)) + 1]
    return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], n_rows], strict=True)]


def _barren(graph: Graph, unknown: Bools) -> Bools:
    barren = unknown.copy()
    for node in reversed(graph.downwards):
        for parent in graph.parents[node]:
            barren[parent] &= barren[node]
    return barren


def _rescale(product: Floats, row: Ints) -> Floats:
    """Makes each row's entries sum to one, against underflow, and returns the log of what they summed to."""
    totals = weight_by(row, product)
    product /= totals[row]
    return np.log(totals)
