"""The PC algorithm of Spirtes and Glymour, in the order-independent form of Colombo and Maathuis."""

from collections.abc import Callable, Sequence
from itertools import combinations
from math import comb, prod

import numpy as np
from scipy.special import chdtrc, xlogy

from riskbench.arrays import Bools, Floats, Ints
from riskbench.errors import InputError
from riskbench.estimators.federation.sites import weight_by
from riskbench.estimators.network.graph import MAX_NETWORK_CELLS, Parents

MAX_TESTS = 200_000
_MAX_GIVEN = 3

Separators = dict[tuple[int, int], tuple[int, ...]]


def pc_parents(states: Ints, weight: Floats, sizes: Sequence[int], significance: float) -> Parents:
    known = states >= 0
    states = np.maximum(states, 0).astype(np.intp)

    def independent(a: int, b: int, given: tuple[int, ...]) -> bool:
        members = [*given, a, b]
        n_cells = prod(sizes[node] for node in members)
        if n_cells > MAX_NETWORK_CELLS:
            return False
        cells = states[members[0]]
        for node in members[1:]:
            cells = cells * sizes[node] + states[node]
        counts = weight_by(cells, weight * known[members].all(axis=0), n_cells)
        return g_test(counts.reshape(-1, sizes[a], sizes[b])) > significance

    arcs = orient(*skeleton(len(sizes), independent))
    return tuple(tuple(np.flatnonzero(into).tolist()) for into in arcs.T)


def g_test(counts: Floats) -> float:
    """The p-value for independence within strata (strata × a × b). Empty margins give no freedom."""
    of_a, of_b = counts.sum(axis=2), counts.sum(axis=1)
    freedom = np.maximum((of_a > 0).sum(axis=1) - 1, 0) @ np.maximum((of_b > 0).sum(axis=1) - 1, 0)
    whole, by_a, by_b, by_stratum = (xlogy(n, n).sum() for n in (counts, of_a, of_b, of_a.sum(axis=1)))
    return float(chdtrc(freedom, max(2 * (whole - by_a - by_b + by_stratum), 0.0))) if freedom else 1.0


def skeleton(
    n_nodes: int, independent: Callable[[int, int, tuple[int, ...]], bool]
) -> tuple[Bools, Separators]:
    """Which nodes stay linked, and what separates the others."""
    linked = ~np.eye(n_nodes, dtype=bool)
    separators: Separators = {}
    for depth in range(_MAX_GIVEN + 1):
        if (
            sum(degree * comb(degree - 1, depth) for degree in linked.sum(axis=1).tolist() if degree)
            > MAX_TESTS
        ):
            raise InputError(
                f'bayes_net: structure = "pc" could need over {MAX_TESTS:,} tests here. Use fewer predictors.'
            )
        neighbours = [np.flatnonzero(row).tolist() for row in linked]
        for a, b in np.argwhere(np.triu(linked)).tolist():
            tried = set()
            for here, there in ((a, b), (b, a)):
                for given in combinations([node for node in neighbours[here] if node != there], depth):
                    if given not in tried and linked[a, b] and independent(a, b, given):
                        linked[a, b] = linked[b, a] = False
                        separators[a, b] = given
                    if not linked[a, b]:
                        break
                    tried.add(given)
    return linked, separators


def orient(linked: Bools, separators: Separators) -> Bools:
    """Arcs (tail × head): colliders first, then the remaining links so as to make no new collider.

    Tests on a sample can contradict one another. The first direction then stands, and none may close a cycle.
    """
    arcs, reaches = np.zeros_like(linked), np.eye(len(linked), dtype=bool)

    def point(tail: int, head: int) -> None:
        if not reaches[head, tail]:
            arcs[tail, head] = True
            reaches[np.ix_(reaches[:, tail], reaches[head])] = True

    for (a, b), given in separators.items():
        for middle in np.flatnonzero(linked[a] & linked[b]).tolist():
            if middle not in given:
                point(a, middle)
                point(b, middle)

    # Dor and Tarsi's extension: take away, one by one, a node that can be the head of all its open links.
    left = list(range(len(linked)))
    while left:
        among = linked[np.ix_(left, left)] | np.eye(len(left), dtype=bool)
        fixed = arcs[np.ix_(left, left)]
        sinks = np.flatnonzero(~fixed.any(axis=1))
        harmless = (at for at in sinks if among[np.ix_(among[at] & ~fixed[:, at], among[at])].all())
        head = left.pop(next(harmless, sinks[0]))
        arcs[left, head] = linked[left, head]
    return arcs
