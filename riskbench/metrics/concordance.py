"""Harrell's and Uno's c, up to the horizon, in n log n time."""

import numpy as np

from riskbench.arrays import Floats, Ints
from riskbench.jit import kernel
from riskbench.metrics.observed import Estimate, divide
from riskbench.metrics.sample import Sample


def concordance(sample: Sample, uno: bool) -> Estimate:
    """A case is compared with all who outlast her, and with all who have a competing event (Wolbers).

    Uno's c weights each pair by its inverse chance of being uncensored.
    """
    observed, rank = sample.observed, sample.rank
    assert observed.time is not None
    case, time = observed.case, observed.time
    # Cases at the same time are not compared with each other, so they share a block.
    block = np.zeros(rank.shape, dtype=np.intp)
    np.cumsum(~(case[:, 1:] & case[:, :-1] & (time[:, 1:] == time[:, :-1])), axis=-1, out=block[:, 1:])

    sampling = observed.sampling
    weight = observed.weight if uno else sampling
    as_case = case * (weight * divide(weight, sampling) if uno else sampling)
    # Each kind of pair: the case's weight, the other's, and whether the other leaves later.
    kinds = [(as_case, sampling, True)]
    if observed.competing is not None:
        kinds.append((weight * case, weight * observed.competing, False))

    won, pairs = np.zeros(rank.shape), np.zeros(rank.shape)
    for own, other, later in kinds:
        lower, total = _count_lower(rank, block, other, own, later)
        won += own * lower
        pairs += own * total
    all_pairs = pairs.sum(-1)
    value = won.sum(-1) / all_pairs

    def derivative() -> Floats:
        excess = won - value[:, None] * pairs
        for own, other, later in kinds:
            lower, total = _count_lower(rank, block, own, other, not later)
            excess += other * (total * (1 - value[:, None]) - lower)
        return excess / np.where(observed.events > 1, all_pairs, np.nan)[:, None]

    return Estimate(value, observed.with_fixed_censoring, derivative, size=observed.rarer_class)


@kernel()
def _count_lower(
    rank: Ints, block: Ints, weight: Floats, wanted: Floats, later: bool
) -> tuple[Floats, Floats]:
    """The weight in later (or earlier) blocks: that of lower rank, ties counting half, and all of it."""
    sets, width = rank.shape
    lower, total = np.zeros((sets, width)), np.zeros((sets, width))
    for s in range(sets):
        tree, tied = np.zeros(width + 1), np.zeros(width)  # a Fenwick tree over ranks
        entered, so_far = 0, 0.0
        for step in range(width):
            i = width - 1 - step if later else step
            while True:
                j = width - 1 - entered if later else entered
                if block[s, j] == block[s, i]:
                    break
                entered += 1
                if weight[s, j] > 0:
                    so_far += weight[s, j]
                    tied[rank[s, j]] += weight[s, j]
                    node = rank[s, j] + 1
                    while node <= width:
                        tree[node] += weight[s, j]
                        node += node & -node
            if wanted[s, i] > 0:
                node, below = rank[s, i], tied[rank[s, i]] / 2
                while node > 0:
                    below += tree[node]
                    node -= node & -node
                lower[s, i], total[s, i] = below, so_far
    return lower, total
