"""A network's arcs, the layout of its tables, and the order in which unknown nodes are summed out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from math import prod

import numpy as np

from riskbench.arrays import Floats
from riskbench.errors import InputError, suggest
from riskbench.estimators.network.nodes import Node

MAX_NETWORK_CELLS = 250_000

Parents = tuple[tuple[int, ...], ...]
"""Each node's parents, by position. The last node is the outcome."""


def named_parents(structure: str | Sequence[Sequence[str]], names: Sequence[str]) -> Parents:
    """`naive`, `into_outcome`, or arcs. A column that no arc names is a child of the outcome."""
    outcome = len(names) - 1
    if structure == "into_outcome":
        return (*[()] * outcome, tuple(range(outcome)))
    position = {name: j for j, name in enumerate(names)}
    arcs = set()
    for arc in () if structure == "naive" else structure:
        if not isinstance(arc, list | tuple) or len(arc) != 2:
            raise InputError(f'bayes_net: {arc!r} is no arc. Write each as a pair: ["age", "outcome"].')
        for name in map(str, arc):
            if name not in position:
                raise InputError(f"bayes_net: an arc names {name!r}, not a node. {suggest(name, names)}")
        arcs.add((position[str(arc[0])], position[str(arc[1])]))
    arcs |= {(outcome, j) for j in set(range(outcome)).difference(*arcs)}
    parents: list[list[int]] = [[] for _ in names]
    for tail, head in sorted(arcs):
        parents[head].append(tail)
    return tuple(map(tuple, parents))


@dataclass(frozen=True)
class Bucket:
    """One step of variable elimination: multiply these tables and messages, then sum over `node`."""

    node: int
    rest: tuple[int, ...]
    """The other nodes involved, which its own message is about."""
    tables: tuple[int, ...]
    messages: tuple[int, ...]
    """Positions of earlier buckets."""


class Graph:
    """All tables lie in one flat vector, each indexed by its parents and then by its own state."""

    def __init__(self, names: Sequence[str], sizes: Sequence[int], parents: Parents) -> None:
        self.names, self.sizes, self.parents = names, sizes, parents
        self.outcome = len(sizes) - 1
        self.families = [(*above, node) for node, above in enumerate(parents)]
        self.shapes = [tuple(sizes[member] for member in family) for family in self.families]
        try:
            self.downwards = list(TopologicalSorter(dict(enumerate(parents))).static_order())
        except CycleError as error:
            cycle = " → ".join(names[node] for node in error.args[1])
            raise InputError(f"bayes_net: the arcs form a cycle, {cycle}. Remove one.") from None
        for node, family in enumerate(self.families):
            self._refuse_large(family, f"the table of {names[node]!r}, with {len(family) - 1} parents,")
        self.starts = np.cumsum([0, *map(prod, self.shapes)])
        self.n_cells = int(self.starts[-1])
        self.buckets = self._buckets()
        self.most_entries = sum(self._cells((bucket.node, *bucket.rest)) for bucket in self.buckets)
        """The work of summing out a row of which nothing is known."""
        widths = np.repeat(np.array(sizes), [prod(shape[:-1]) for shape in self.shapes])
        self._table_row = np.repeat(np.arange(len(widths)), widths)

    def normalised(self, counts: Floats) -> Floats:
        return counts / np.bincount(self._table_row, counts)[self._table_row]

    def table(self, flat: Floats, node: int) -> Floats:
        """Combinations of the parents' states × the node's states."""
        return flat[self.starts[node] : self.starts[node + 1]].reshape(-1, self.sizes[node])

    def _buckets(self) -> list[Bucket]:
        """Smallest product first. The outcome is always given, so it is never summed over."""
        scopes = [set(family) - {self.outcome} for family in self.families]
        tables: list[set[int]] = [set() for _ in range(self.outcome)]
        messages: list[set[int]] = [set() for _ in range(self.outcome)]
        around = [{node} for node in range(self.outcome)]
        for table, scope in enumerate(scopes):
            for node in scope:
                tables[node].add(table)
                around[node] |= scope
        cost = {node: self._cells(around[node]) for node in range(self.outcome)}
        buckets: list[Bucket] = []
        while cost:
            node = min(cost, key=cost.__getitem__)
            del cost[node]
            self._refuse_large(around[node], f"inference around {self.names[node]!r}")
            rest = around[node] - {node}
            for other in rest:
                around[other] = (around[other] | rest) - {node}
                cost[other] = self._cells(around[other])
                tables[other] -= tables[node]
                messages[other] = (messages[other] - messages[node]) | {len(buckets)}
            buckets.append(Bucket(node, *(tuple(sorted(s)) for s in (rest, tables[node], messages[node]))))
        return buckets

    def _cells(self, nodes: Sequence[int] | set[int]) -> int:
        return prod(self.sizes[node] for node in nodes)

    def _refuse_large(self, nodes: Sequence[int] | set[int], what: str) -> None:
        if self._cells(nodes) > MAX_NETWORK_CELLS:
            raise InputError(
                f"bayes_net: {what} needs more than {MAX_NETWORK_CELLS:,} cells. "
                "Use fewer arcs, predictors or bins."
            )


def graph_of(nodes: Sequence[Node], parents: Parents) -> Graph:
    return _cached_graph(tuple(node.name for node in nodes), tuple(node.size for node in nodes), parents)


_cached_graph = lru_cache(maxsize=16)(Graph)
