"""Bootstrap samples, at constant cost for each draw whatever the weights."""

import numpy as np

from riskbench.arrays import Floats, Ints
from riskbench.estimators.trees.machine import at, below, entry_point, inner, random_bits

_COIN = 1 << 32


def alias_table(weight: Floats) -> Ints:
    """Walker's table: for each row, the chance in 2³² to keep it when drawn, and the row to take instead."""
    share = weight / weight.mean()
    aliases = np.empty((len(weight), 2), np.uint32)
    # A stable sort gives the same table, and so the same forest, on every processor.
    _fill_aliases(share, np.argsort(share >= 1, kind="stable"), aliases)
    return aliases


@entry_point
def _fill_aliases(share: Floats, order: Ints, aliases: Ints) -> None:
    """`share` has mean one, and is used up. `order` lists the rows with a share under one first."""
    donor = len(order) - 1
    for row in order:
        aliases[row, 0], aliases[row, 1] = 0, row
    light = 0
    while light < donor:
        if share[order[donor]] < 1:  # it has given too much, and is topped up by the next
            row = order[donor]
            donor -= 1
        else:
            row = order[light]
            light += 1
        aliases[row, 0], aliases[row, 1] = min(max(share[row], 0.0) * _COIN, _COIN - 1), order[donor]
        share[order[donor]] -= 1 - share[row]


@inner
def draw_rows(random: Ints, n_draws: int, aliases: Ints, times_drawn: Ints) -> None:
    """With an empty alias table, all rows are equally likely."""
    for row in range(len(times_drawn)):
        times_drawn[row] = 0
    for _ in range(n_draws):
        bits = random_bits(random)
        row = below(bits, len(times_drawn))
        if len(aliases):
            replaced = np.int64(np.uint32(bits) >= aliases[at(row), 0])
            row ^= (row ^ aliases[at(row), 1]) & -replaced
        times_drawn[at(row)] += 1
