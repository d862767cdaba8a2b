"""The arithmetic of peeling. A node multiplies the messages that reach it, and answers its neighbours.

A couple's table is over the mother's and the father's states. A person's is a single row. Every message is
a vector that sums to 1, with its logarithmic scale kept beside it, or large families would underflow.
"""

import numpy as np

from riskbench.arrays import Floats, Ints
from riskbench.jit import kernel

COLUMNS, ROWS, CHILD = range(3)
"""How a message enters a table: a father's, and any that reaches a person; a mother's; a child's."""
Genes = tuple[Floats, Floats, Ints]
"""`gametes`, `gametes_by_row` and `child_state` of `Inheritance`."""
_SMALL = 1e-60
_kernel = kernel(fastmath={"reassoc", "contract"})


@_kernel
def _absorb(table: Floats, rows: int, role: int, message: Floats, genes: Genes, spare: Floats) -> float:
    """Multiply the table by a message. Returns the logarithm of what was divided out."""
    gametes, gametes_by_row, child_state = genes
    states, kinds = gametes.shape
    if role == CHILD:
        # Going through gametes avoids the states³ table of transmission.
        for maternal in range(kinds):
            for father in range(states):
                spare[maternal, father] = 0.0
            for paternal in range(kinds):
                weight = message[child_state[maternal, paternal]]
                for father in range(states):
                    spare[maternal, father] += weight * gametes_by_row[paternal, father]
    total = 0.0
    for mother in range(rows):
        if role == COLUMNS:
            for father in range(states):
                spare[kinds, father] = message[father]
        else:
            start = message[mother] if role == ROWS else 0.0
            for father in range(states):
                spare[kinds, father] = start
        if role == CHILD:
            for maternal in range(kinds):
                weight = gametes[mother, maternal]
                if weight > 0:
                    for father in range(states):
                        spare[kinds, father] += weight * spare[maternal, father]
        for father in range(states):
            table[mother, father] *= spare[kinds, father]
            total += table[mother, father]
    if total > _SMALL or total == 0:
        return 0.0
    for mother in range(rows):
        for father in range(states):
            table[mother, father] /= total
    return np.log(total)


@_kernel
def _project(table: Floats, rows: int, role: int, message: Floats, genes: Genes, spare: Floats) -> float:
    """Sum the table into a message. Returns its scale."""
    gametes, gametes_by_row, child_state = genes
    states, kinds = gametes.shape
    for state in range(states):
        message[state] = 0.0
    if role == CHILD:
        for maternal in range(kinds):
            for father in range(states):
                spare[0, father] = 0.0
            for mother in range(states):
                weight = gametes_by_row[maternal, mother]
                if weight > 0:
                    for father in range(states):
                        spare[0, father] += weight * table[mother, father]
            for paternal in range(kinds):
                both = 0.0
                for father in range(states):
                    both += spare[0, father] * gametes_by_row[paternal, father]
                message[child_state[maternal, paternal]] += both
    elif role == COLUMNS:
        for mother in range(rows):
            for father in range(states):
                message[father] += table[mother, father]
    else:
        for mother in range(rows):
            both = 0.0
            for father in range(states):
                both += table[mother, father]
            message[mother] = both
    total = 0.0
    for state in range(states):
        total += message[state]
    if total > 0:
        for state in range(states):
            message[state] /= total
    return np.log(total)


@_kernel
def sweep(
    nodes: Ints,
    sends: np.ndarray,
    graph: tuple[int, Ints, Ints, Ints],
    messages: Floats,
    scales: Floats,
    genes: Genes,
    work: tuple[Floats, Floats, Floats, Ints],
) -> None:
    """Visit the nodes in turn, and write each one's messages into the slots that `sends` marks.

    An answer leaves out what that neighbour said. It is put together from the products before and after it,
    never by division, so no trace of a woman's own record is in the message that she receives.
    """
    people, start, slots, roles = graph
    tables, table_scales, spare, asking = work
    states = messages.shape[1]
    for node in nodes:
        count = 0
        for port in range(start[node], start[node + 1]):
            if sends[slots[port] ^ 1]:
                asking[count] = port
                count += 1
        if count == 0:
            continue
        rows = 1 if node < people else states

        # Table k takes what all have said but the first k + 1 who ask. Table `count` gathers those in turn.
        last = count - 1
        for row in range(rows):
            for state in range(states):
                tables[last, row, state] = tables[count, row, state] = 1.0
        table_scales[last] = table_scales[count] = 0.0
        for port in range(start[node], start[node + 1]):
            slot, role = slots[port], roles[port]
            if not sends[slot ^ 1]:
                table_scales[last] += scales[slot] + _absorb(
                    tables[last], rows, role, messages[slot], genes, spare
                )
        for k in range(last, 0, -1):
            slot, role = slots[asking[k]], roles[asking[k]]
            for row in range(rows):
                for state in range(states):
                    tables[k - 1, row, state] = tables[k, row, state]
            scale = _absorb(tables[k - 1], rows, role, messages[slot], genes, spare)
            table_scales[k - 1] = table_scales[k] + scales[slot] + scale

        for k in range(count):
            slot, role = slots[asking[k]], roles[asking[k]]
            if k > 0:
                for row in range(rows):
                    for state in range(states):
                        tables[k, row, state] *= tables[count, row, state]
            scale = _project(tables[k], rows, role, messages[slot ^ 1], genes, spare)
            scales[slot ^ 1] = table_scales[count] + table_scales[k] + scale
            if k < last:
                table_scales[count] += scales[slot] + _absorb(
                    tables[count], rows, role, messages[slot], genes, spare
                )
