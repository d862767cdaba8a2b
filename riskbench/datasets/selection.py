"""Which rows are in the study, and which belong together."""

import numpy as np
import pandas as pd

from riskbench.arrays import Bools, Ints
from riskbench.datasets.about import Exclusion, Flow
from riskbench.errors import InputError


class Selection:
    """The rows that remain, and the flow of exclusions that led to them."""

    def __init__(self, rows: int) -> None:
        self.kept = np.ones(rows, dtype=bool)
        self.flow = Flow(rows=rows, steps=[])

    def exclude(self, reason: str, applies: Bools, *, always: bool = False) -> None:
        """`always` records the step even if it meets no row."""
        excluded = int(np.count_nonzero(self.kept & applies))
        if excluded or always:
            self.kept &= ~applies
            self.flow["steps"].append(
                Exclusion(reason=reason, excluded=excluded, remaining=int(self.kept.sum()))
            )
        if not self.kept.any():
            steps = "; ".join(f"{step['reason']}: {step['excluded']:,}" for step in self.flow["steps"])
            raise InputError(f"None of the {self.flow['rows']:,} rows is left. Excluded were: {steps}.")

    def keep_only(self, rows: Ints, left_out: dict[str, int]) -> None:
        """For a step that counted its own reasons."""
        remaining = int(self.kept.sum())
        for reason, excluded in left_out.items():
            remaining -= excluded
            self.flow["steps"].append(Exclusion(reason=reason, excluded=excluded, remaining=remaining))
        self.kept = np.isin(np.arange(len(self.kept)), rows)


def first_copies(columns: list[pd.Series], kept: Bools) -> Ints:
    """For each row, the first kept row that equals it in every column: itself, unless it is a duplicate."""
    first = np.arange(len(kept))
    rows, key = first[kept], np.zeros(kept.sum(), dtype=np.int64)
    for column in columns:
        codes, distinct = pd.factorize(column if len(rows) == len(column) else column.iloc[rows])
        key = pd.factorize(key * (len(distinct) + 1) + codes + 1)[0]
        # Rows that differ from all others need no further look, and most do within a few columns.
        shared = np.bincount(key)[key] > 1
        rows, key = rows[shared], key[shared]
        if not len(rows):
            return first
    _, earliest, inverse = np.unique(key, return_index=True, return_inverse=True)
    first[rows] = rows[earliest][inverse]
    return first


def repeat_by_chance(columns: list[pd.Series], rows: int) -> bool:
    """Whether two patients could well agree in every column, as they do in a table of a few categories."""
    pairs = rows**2 / 2
    for column in columns:
        pairs *= (column.iloc[:5_000].value_counts(normalize=True, dropna=False) ** 2).sum()
    return pairs > 0.01


def join_groups(keys: list[Ints]) -> Ints | None:
    """Codes from 0 that rows share if any key links them, or None if none does. -1 links nothing."""
    linking = []
    for key in keys:
        alone = key < 0
        codes = pd.factorize(np.where(alone, key.max() + np.cumsum(alone), key))[0]
        if codes.max() + 1 < len(codes):
            linking.append(codes)
    if len(linking) < 2:
        return linking[0] if linking else None

    from scipy.sparse import coo_array, csgraph

    size = len(linking[0])
    firsts = np.concatenate([np.unique(codes, return_index=True)[1][codes] for codes in linking])
    links = coo_array((np.ones(len(firsts)), (np.tile(np.arange(size), len(linking)), firsts)), (size, size))
    return csgraph.connected_components(links, directed=False)[1].astype(int)
