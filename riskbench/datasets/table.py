"""Raw columns as one float matrix, so that a fold is a single slice."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from riskbench.arrays import Bools, Floats, Ints
from riskbench.datasets.labels import label_key, label_text
from riskbench.errors import InputError, suggest

_BLOCK_ROWS = 1_024


@dataclass(frozen=True)
class Column:
    name: str
    levels: tuple[str, ...] | None = None
    """A categorical column's labels, which its values index. None for a numeric one."""


@dataclass(frozen=True, eq=False)
class Table:
    """Rows × columns. A category is stored as its code, and a missing value as NaN."""

    values: Floats
    columns: tuple[Column, ...]

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "Table":
        """Numbers and booleans become numeric columns, and all else categorical ones."""
        arrays, columns = [], []
        for name, series in frame.items():
            if pd.api.types.is_numeric_dtype(series):
                arrays.append(
                    series.to_numpy() if series.dtype == float else series.to_numpy(float, na_value=np.nan)
                )
                columns.append(Column(str(name)))
            else:
                codes, levels = category_codes(series)
                arrays.append(codes)
                columns.append(Column(str(name), levels))
        values = np.empty(frame.shape)
        # In blocks that fit the cache, where turning columns into rows is cheap.
        for start in range(0, len(values) if arrays else 0, _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            values[block] = np.array([array[block] for array in arrays]).T
        return cls(values, tuple(columns))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {column.name: position for position, column in enumerate(self.columns)}

    def position(self, name: str) -> int:
        if name not in self.positions:
            raise InputError(f"There is no column {name!r}. {suggest(name, self.positions)}")
        return self.positions[name]

    def take(self, rows: Ints | Bools) -> "Table":
        return Table(self.values[rows], self.columns)

    def select(self, names: Sequence[str]) -> "Table":
        positions = [self.position(name) for name in names]
        if positions == list(range(len(self.columns))):
            return self
        return Table(self.values.take(positions, axis=1), tuple(self.columns[at] for at in positions))

    def beside(self, other: "Table") -> "Table":
        return Table(np.hstack([self.values, other.values]), self.columns + other.columns)

    def conform(
        self, columns: Sequence[Column], *, keep_unseen: bool = False
    ) -> tuple["Table", dict[str, int]]:
        """These columns, coded as another table codes them, and for each the rows with a level that it lacks.

        Such a level becomes missing, or with `keep_unseen` a further level.
        """
        table = self.select([column.name for column in columns])
        if table.columns == tuple(columns):
            return table, {}
        values, conformed, unseen = table.values.copy(), list(columns), {}
        for position, (ours, theirs) in enumerate(zip(table.columns, columns, strict=True)):
            if ours == theirs:
                continue
            present = ~np.isnan(values[:, position])
            distinct, codes = np.unique(values[present, position], return_inverse=True)
            labels = [ours.levels[int(value)] if ours.levels else label_text(value) for value in distinct]
            if theirs.levels is None:
                values[present, position] = _as_numbers(ours.name, labels)[codes]
                continue
            recoded = _level_codes(labels, theirs.levels)
            is_new = np.isnan(recoded)
            if is_new.any():
                unseen[ours.name] = int(is_new[codes].sum())
            if keep_unseen:
                recoded[is_new] = len(theirs.levels) + np.arange(is_new.sum())
                conformed[position] = Column(ours.name, (*theirs.levels, *compress(labels, is_new)))
            values[present, position] = recoded[codes]
        return Table(values, tuple(conformed)), unseen

    def series(self, name: str) -> pd.Series:
        return pd.Series(self._cells(self.position(name)), name=name)

    def frame(self) -> pd.DataFrame:
        """Floats and pandas categories."""
        return pd.DataFrame({name: self._cells(at) for name, at in self.positions.items()}, range(len(self)))

    def _cells(self, position: int) -> Floats | pd.Categorical:
        values, levels = self.values[:, position], self.columns[position].levels
        if levels is None:
            return values
        return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), list(levels))


def category_codes(series: pd.Series) -> tuple[Floats, tuple[str, ...]]:
    """Each row's code, or NaN, and the labels that the codes stand for."""
    categories = series.astype("category").cat
    codes, labels = categories.codes.to_numpy(), tuple(map(str, categories.categories))
    return np.append(np.arange(len(labels)), np.nan)[codes], labels


def _level_codes(labels: Sequence[str], levels: Sequence[str]) -> Floats:
    exact = {level: code for code, level in enumerate(levels)}
    alike = {label_key(level): code for level, code in exact.items()}
    return np.array([exact.get(label, alike.get(label_key(label), np.nan)) for label in labels], dtype=float)


def _as_numbers(name: str, labels: Sequence[str]) -> Floats:
    numbers = pd.to_numeric(pd.Series([label_key(label) for label in labels]), errors="coerce").to_numpy(
        float
    )
    for label in compress(labels, ~np.isfinite(numbers)):
        raise InputError(
            f"Column {name!r} holds numbers in the development data, but {label!r} here. "
            "Declare that under `missing`, or give it a number under `recode`."
        )
    return numbers
