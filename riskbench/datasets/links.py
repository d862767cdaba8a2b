"""Rows that belong together, by group, by ID, or because one is a copy of another."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from riskbench.arrays import Bools, Ints, Objects
from riskbench.datasets.readers.numbers import parse_plain
from riskbench.datasets.variables import Variables


class Links:
    def __init__(self, variables: Variables, typed: Mapping[str, pd.Series], kept: Bools) -> None:
        self.variables = variables
        spec = variables.spec
        self._ids = variables.identifiers(spec.id) if spec.id else None
        # In a pedigree, IDs need only differ within a family.
        self._patient = None if self._ids is None or spec.pedigree else _codes(self._ids)

        candidates = kept
        if self._patient is not None:
            candidates = kept & (np.bincount(self._patient + 1)[self._patient + 1] > 1)
        columns = [
            typed[name] if name in typed and name not in (spec.bins or ()) else _hashable(cells)
            for name, cells in variables.reader.frame.items()
        ]
        self._original = _first_copies(columns, candidates)
        self.is_duplicate: Bools = self._original != np.arange(len(kept))
        self._are_copies = self.is_duplicate.any() and not _repeat_by_chance(columns)

    def ids(self, rows: Ints) -> Objects | None:
        return None if self._ids is None else self._ids.to_numpy(object, na_value=None)[rows]

    def repeated_ids(self, rows: Ints) -> int:
        if self._patient is None:
            return 0
        return int(np.maximum(np.bincount(self._patient[rows] + 1)[1:] - 1, 0).sum())

    def groups(self, rows: Ints) -> Ints | None:
        keys = []
        if group := self.variables.spec.group:
            keys.append(pd.factorize(self.variables.identifiers(group).str.lower())[0][rows])
        if self._patient is not None and self.repeated_ids(rows):
            keys.append(self._patient[rows])
        if self._are_copies:
            keys.append(self._original[rows])
        return _join(keys)

    def remarks(self, rows: Ints) -> list[str]:
        remarks = []
        if repeated := self.repeated_ids(rows):
            remarks.append(
                f"{repeated:,} of the rows repeat an ID. Rows that share one stay in the same fold."
            )
        if self._are_copies and (copies := self.is_duplicate[rows].sum()):
            remarks.append(
                f"{copies:,} of the rows repeat an earlier one in every column. Copies stay in the same "
                'fold; `duplicates = "drop"` removes them.'
            )
        return remarks


def _codes(ids: pd.Series) -> Ints:
    """-1 for none. Most IDs are distinct whole numbers, and a sort shows that sooner than hashing text."""
    if not ids.hasnans and ids.iloc[:100].str.isdecimal().all():
        numbers = parse_plain(ids, [], None)
        if numbers is not None and np.diff(np.sort(numbers)).all():
            return np.arange(len(ids))
    return pd.factorize(ids)[0]


def _hashable(cells: pd.Series) -> pd.Series:
    return cells.astype(str) if cells.dtype == object else cells


def _first_copies(columns: list[pd.Series], kept: Bools) -> Ints:
    """For each row, the first kept row that equals it in every column: itself, unless it is a duplicate."""
    first = np.arange(len(kept))
    rows, key = first[kept], np.zeros(kept.sum(), dtype=np.int64)
    # The most varied columns tell rows apart soonest.
    for column in sorted(columns, key=lambda column: -len(column.iloc[:200].unique())):
        if not len(rows):
            return first
        codes, distinct = pd.factorize(column if len(rows) == len(column) else column.iloc[rows])
        key = pd.factorize(key * (len(distinct) + 1) + codes + 1)[0]
        # Rows that differ from all others need no further look, and most do within a few columns.
        shared = np.bincount(key)[key] > 1
        rows, key = rows[shared], key[shared]
    _, earliest, inverse = np.unique(key, return_index=True, return_inverse=True)
    first[rows] = rows[earliest][inverse]
    return first


def _repeat_by_chance(columns: list[pd.Series]) -> bool:
    """Whether two patients could well agree in every column, as they do in a table of a few categories."""
    pairs = len(columns[0]) ** 2 / 2
    for column in columns:
        pairs *= (column.iloc[:5_000].value_counts(normalize=True, dropna=False) ** 2).sum()
    return pairs > 0.01


def _join(keys: list[Ints]) -> Ints | None:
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
