"""The hidden state, and how it passes from parents to child.

The major genes are alleles of one locus, 0 being the normal one. A state is a pair of them with a count of
high-risk alleles among six polygenic ones; a gamete is one of them with a count among three.
"""

from itertools import combinations_with_replacement
from math import comb

import numpy as np

from riskbench.arrays import Floats

LEVELS = 7
GAMETE_LEVELS = 4
POLYGENE_PRIOR = np.array([comb(6, level) for level in range(LEVELS)]) / 64
POLYGENE_VALUE = (np.arange(LEVELS) - 3) / np.sqrt(1.5)
POLYGENE_GAMETES = np.array(
    [
        [comb(level, got) * comb(6 - level, 3 - got) / 20 for got in range(GAMETE_LEVELS)]
        for level in range(LEVELS)
    ]
)


class Inheritance:
    """State = genotype × `LEVELS` + polygenic level. Gamete = allele × `GAMETE_LEVELS` + its level."""

    def __init__(self, genes: int) -> None:
        self.pairs = np.array(list(combinations_with_replacement(range(genes + 1), 2)))
        low, high = self.pairs.T
        self.classes = np.where(low > 0, low, high)
        """Each genotype's gene of highest rank, which alone decides its risks."""
        self.copies = np.eye(genes + 1)[self.pairs].sum(axis=1)
        """Genotypes × alleles."""
        self.states = len(self.pairs) * LEVELS
        self.gametes = np.kron(self.copies / 2, POLYGENE_GAMETES)
        """States × gametes: the chance of passing each one on."""
        self.gametes_by_row = np.ascontiguousarray(self.gametes.T)

        genotype = np.empty((genes + 1, genes + 1), np.int64)
        genotype[low, high] = genotype[high, low] = np.arange(len(low))
        allele, level = np.divmod(np.arange((genes + 1) * GAMETE_LEVELS), GAMETE_LEVELS)
        self.child_state = genotype[np.ix_(allele, allele)] * LEVELS + level[:, None] + level
        """The mother's gamete × the father's."""

    def founders(self, frequencies: Floats) -> Floats:
        """The chance of each state, by Hardy and Weinberg."""
        first, second = np.r_[1 - frequencies.sum(), frequencies][self.pairs].T
        return np.kron(first * second * (1 + (self.pairs[:, 0] != self.pairs[:, 1])), POLYGENE_PRIOR)

    def by_class(self, chances: Floats) -> Floats:
        """... × states → ... × classes × levels."""
        member = np.eye(self.copies.shape[1])[self.classes].T
        return member @ chances.reshape(*chances.shape[:-1], len(self.pairs), LEVELS)
