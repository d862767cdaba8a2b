"""How a column's values become the states of a node."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from riskbench.arrays import Ints
from riskbench.datasets.table import Table
from riskbench.estimators.federation.sites import codes_among

UNKNOWN = -1


@dataclass(frozen=True)
class Node:
    name: str
    levels: tuple[str, ...] = ()
    """A categorical column's labels. Any other label counts as unknown."""
    cuts: tuple[float, ...] = ()
    """A numeric column's bin edges. A value on an edge is in the lower bin."""

    @property
    def size(self) -> int:
        return len(self.levels) or len(self.cuts) + 1

    @property
    def labels(self) -> list[str]:
        if not self.cuts:
            return list(self.levels) or ["any"]
        edges = [f"{cut:.12g}" for cut in self.cuts]
        return [f"≤ {edges[0]}", *(f"({low}, {high}]" for low, high in pairwise(edges)), f"> {edges[-1]}"]


def states_of(table: Table, nodes: Sequence[Node]) -> Ints:
    """Nodes × rows. The last node is the outcome, which is left at 0."""
    states = np.zeros((len(nodes), len(table)), dtype=np.min_scalar_type(-max(node.size for node in nodes)))
    for j, (node, column) in enumerate(zip(nodes[:-1], table.columns, strict=True)):
        values = table.values[:, j]
        if node.levels:
            states[j] = codes_among(values, column.levels or (), node.levels)
        elif node.cuts:
            states[j] = np.where(np.isnan(values), UNKNOWN, np.searchsorted(node.cuts, values))
    return states


def distinct(states: Ints, sizes: Sequence[int]) -> tuple[Ints, Ints]:
    """The distinct rows, and each row's position among them. Wide rows rarely repeat, and stay as given."""
    if np.log2(np.add(sizes, 1)).sum() > 62:
        return states, np.arange(states.shape[1])
    keys = np.zeros(states.shape[1], dtype=np.int64)
    for column, size in zip(states, sizes, strict=True):
        keys = keys * (size + 1) + column
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return states[:, first], inverse
