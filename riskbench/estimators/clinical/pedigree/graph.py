"""A family as a graph of people and couples, and the order in which messages cross it.

Nodes 0 … n − 1 are people, identical twins sharing the first one's; couples follow. Edge e has two slots for
messages: 2e towards its person, and 2e + 1 away from her. Edge i leads from person i to her own record, and
edge n + i to her parents or, for a founder, to the population. The rest join couples to their partners.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from riskbench.arrays import Bools, Ints
from riskbench.datasets.pedigree.family import NOBODY, Records
from riskbench.estimators.clinical.pedigree.messages import CHILD, COLUMNS, ROWS


class Plan(NamedTuple):
    """For one connected part of a family. Nodes are listed from the root outwards."""

    targets: list[int]
    free: Ints
    tied: Ints
    """The nodes whose inward messages depend on a cut."""
    cuts: list[int]
    """For each loop, an edge to take out. Its person's state is fixed at both ends, and summed over."""
    inward: Bools
    outward: Bools
    """The slots that are written on the way in and out."""
    exits: list[int]
    """The outward slots that lead off the tied nodes."""


class Graph:
    """Flat lists of integers: an object for each node would have Python's collector outweigh the peeling."""

    def __init__(self, records: Records, matters: Bools) -> None:
        """Only those who matter, and their ancestors, are joined up."""
        self.people = count = len(records)
        node_of: list[int] = records["twin"].tolist()
        fathers, mothers = records["father"].tolist(), records["mother"].tolist()
        recorded: list[int] = np.flatnonzero(matters).tolist()
        reader = [NOBODY] * (4 * count)  # the node that reads each slot
        for person in recorded:
            reader[2 * person] = node_of[person]

        couples: dict[int, int] = {}
        kept = recorded.copy()
        for person in kept:  # grows by the ancestors
            node = node_of[person]
            birth = 2 * (count + node)
            if reader[birth] != NOBODY:
                continue
            reader[birth] = node
            if mothers[node] != NOBODY:
                mother, father = node_of[mothers[node]], node_of[fathers[node]]
                if (couple := couples.get(mother * count + father)) is None:
                    couple = couples[mother * count + father] = count + len(couples)
                    reader += mother, couple, father, couple
                    kept += mother, father
                reader[birth + 1] = couple

        self.reader = np.array(reader, np.int64)
        self.degree = np.bincount(self.reader + 1, minlength=1 + count + len(couples))[1:]
        self.start = np.concatenate([[0], self.degree.cumsum()])
        self.slots = np.argsort(self.reader, kind="stable")[-self.start[-1] :]
        """The slots that each node reads, from its `start` on."""
        roles = np.full(len(reader), COLUMNS, np.int64)
        roles[2 * count + 1 : 4 * count : 2], roles[4 * count + 1 :: 4] = CHILD, ROWS
        self.roles = roles[self.slots]
        self._node_of, self._recorded, self._reader = node_of, recorded, reader
        self._start, self._slots = self.start.tolist(), self.slots.tolist()

    def plans(self, targets: list[int]) -> Iterator[Plan]:
        """One pass in and one out serve all the targets of a part. Without any, someone stands in."""
        targets_at: dict[int, list[int]] = {}
        for target in targets:
            targets_at.setdefault(self._node_of[target], []).append(target)
        done: set[int] = set()
        for person in (*targets, *self._recorded):
            if self._node_of[person] in done:
                continue
            tree, cuts = self._span(self._node_of[person])
            if cuts:  # a root on a loop ties the fewest nodes, and this one is the same for any targets
                _, cuts = self._span(min(tree))
                tree, cuts = self._span(self._reader[2 * min(cuts)])
            done.update(tree)
            here = [target for node in tree.keys() & targets_at.keys() for target in targets_at[node]]
            yield self._plan(tree, cuts, here or [person])

    def _span(self, root: int) -> tuple[dict[int, int], set[int]]:
        """Node → the slot that it writes towards the root; and the edges that close a loop."""
        reader, start, slots = self._reader, self._start, self._slots
        tree, cuts, queue = {root: NOBODY}, set(), [root]
        for node in queue:
            back = tree[node] ^ 1
            for slot in slots[start[node] : start[node + 1]]:
                neighbour = reader[slot ^ 1]
                if neighbour == NOBODY or slot == back:
                    continue
                if neighbour in tree:
                    cuts.add(slot // 2)
                else:
                    tree[neighbour] = slot
                    queue.append(neighbour)
        return tree, cuts

    def _plan(self, tree: dict[int, int], cuts: set[int], targets: list[int]) -> Plan:
        reader = self._reader

        def with_way_to_root(nodes: list[int]) -> set[int]:
            found: set[int] = set()
            for node in nodes:
                while node not in found:
                    found.add(node)
                    node = node if tree[node] == NOBODY else reader[tree[node]]
            return found

        tied = with_way_to_root([reader[2 * edge + end] for edge in cuts for end in (0, 1)])
        asking = with_way_to_root([self._node_of[target] for target in targets])
        answers = [2 * target + 1 for target in targets] + [
            tree[node] ^ 1 for node in asking if tree[node] != NOBODY
        ]
        inward, outward = np.zeros((2, len(reader)), bool)
        inward[list(tree.values())[1:]] = outward[answers] = True
        return Plan(
            targets,
            np.array([node for node in tree if node not in tied], np.int64),
            np.array([node for node in tree if node in tied], np.int64),
            sorted(cuts),
            inward,
            outward,
            [slot for slot in answers if reader[slot ^ 1] in tied and reader[slot] not in tied],
        )
