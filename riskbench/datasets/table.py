"""Raw columns as one float matrix, so that a fold is a single slice."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from riskbench.arrays import Bools, Floats, Ints
from riskbench.errors import InputError, suggest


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
        values = np.empty(frame.shape)
        columns = []
        for position, (name, series) in enumerate(frame.items()):
            if pd.api.types.is_numeric_dtype(series):
                values[:, position] = series.to_numpy(float, na_value=np.nan)
                columns.append(Column(str(name)))
            else:
                categories = series.astype("category").cat
                values[:, position] = np.where(categories.codes < 0, np.nan, categories.codes)
                columns.append(Column(str(name), tuple(map(str, categories.categories))))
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

    def series(self, name: str) -> pd.Series:
        position = self.position(name)
        values, levels = self.values[:, position], self.columns[position].levels
        if levels is None:
            return pd.Series(values, name=name)
        codes = np.nan_to_num(values, nan=-1).astype(int)
        return pd.Series(pd.Categorical.from_codes(codes, list(levels)), name=name)

    def frame(self) -> pd.DataFrame:
        """Floats and pandas categories."""
        return pd.DataFrame({name: self.series(name) for name in self.positions}, index=range(len(self)))
