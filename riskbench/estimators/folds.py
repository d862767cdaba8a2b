"""Dealing rows into folds that are stratified and keep groups whole. Outer and inner splits both use it."""

import heapq

import numpy as np

from riskbench.arrays import Ints
from riskbench.metrics.outcome import Outcome

CONTROL, CASE, CENSORED = 0, 1, 2


def strata_of(outcome: Outcome) -> Ints:
    return np.where(outcome.known, outcome.case, CENSORED).astype(np.int8)


def most_folds(strata: Ints, group: Ints | None) -> int:
    """The largest number of folds of which each can hold a case and a control."""
    units = np.arange(len(strata)) if group is None else group
    return min(len(np.unique(units[strata == stratum])) for stratum in (CONTROL, CASE))


def assign_folds(strata: Ints, group: Ints | None, k: int, rng: np.random.Generator) -> Ints:
    """Each row's fold, from 0 to k − 1."""
    if group is not None:
        codes = np.unique(group, return_inverse=True)[1]
        return _group_folds(strata, codes, k, rng)[codes]
    shuffled = rng.permutation(len(strata))
    fold = np.empty(len(strata), dtype=np.int16)
    fold[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata)) % k
    return fold


def _group_folds(strata: Ints, codes: Ints, k: int, rng: np.random.Generator) -> Ints:
    """Stratum by stratum, rarest first, each group joins the fold that has least of that stratum."""
    counts = {stratum: np.bincount(codes, strata == stratum) for stratum in (CONTROL, CASE, CENSORED)}
    fold = np.full(codes.max() + 1, -1, dtype=np.int16)
    rarer, commoner = sorted((CASE, CONTROL), key=lambda stratum: np.count_nonzero(counts[stratum]))
    for stratum, next_stratum in ((rarer, commoner), (commoner, CENSORED), (CENSORED, CENSORED)):
        count, placed = counts[stratum], fold >= 0
        held = np.bincount(fold[placed], count[placed], minlength=k).tolist()
        # Of folds that tie, the one with least of the next stratum goes first, so that each gets some.
        loads = sorted((load, 0.0, number) for number, load in enumerate(held))
        waiting = np.flatnonzero(~placed & (count > 0))
        # Large groups first, for balance; only roughly so, or every repeat would be the same.
        waiting = waiting[np.argsort(-count[waiting] * rng.lognormal(0, 0.5, len(waiting)))]
        chosen = []
        for size, next_size in zip(
            count[waiting].tolist(), counts[next_stratum][waiting].tolist(), strict=True
        ):
            load, next_load, number = loads[0]
            heapq.heapreplace(loads, (load + size, next_load + next_size, number))
            chosen.append(number)
        fold[waiting] = chosen
    return fold
