"""Filling in missing values, by rules learned from the training rows' predictors alone."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from riskbench.arrays import Bools, Floats, Ints
from riskbench.datasets.table import Column, Table

UNKNOWN = "(unknown)"


class Imputer(Protocol):
    @property
    def owners(self) -> Ints:
        """For each column of a completed table, the input column that it came from."""
        ...

    def complete(self, table: Table) -> list[Table]:
        """One table for each imputation."""
        ...


def level_counts(codes: Floats, column: Column) -> Ints:
    return np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=len(column.levels or ()))


@dataclass(frozen=True, eq=False)
class SeenLevels:
    """The categories that training rows had. Any other counts as missing."""

    absent: dict[int, Ints]

    @classmethod
    def fit(cls, table: Table) -> "SeenLevels":
        absent = {
            at: np.flatnonzero(level_counts(table.values[:, at], column) == 0)
            for at, column in enumerate(table.columns)
            if column.levels
        }
        return cls({at: codes for at, codes in absent.items() if len(codes)})

    def mask(self, table: Table) -> tuple[Table, dict[str, int]]:
        """The table with unseen categories made missing, and their number in each column."""
        values = table.values
        counts: dict[str, int] = {}
        for at, codes in self.absent.items():
            if (unseen := np.isin(values[:, at], codes)).any():
                values = values if counts else values.copy()
                values[unseen, at] = np.nan
                counts[table.columns[at].name] = int(unseen.sum())
        return (Table(values, table.columns) if counts else table), counts


@dataclass(frozen=True, eq=False)
class KeepMissing:
    """For a learner that deals with missing values itself."""

    owners: Ints

    def complete(self, table: Table) -> list[Table]:
        return [table]


@dataclass(frozen=True, eq=False)
class SimpleImputer:
    """The mean or the commonest category. With `mark`, being missing is itself a predictor."""

    fill: Floats
    columns: tuple[Column, ...]
    flagged: Ints
    """Numeric columns that gain a 0/1 column for being missing."""

    @classmethod
    def fit(cls, table: Table, mark: bool = False) -> "SimpleImputer":
        missing: Bools = np.isnan(table.values)
        n_missing = missing.sum(axis=0)
        fill = table.values.sum(axis=0, where=~missing) / np.maximum(len(table) - n_missing, 1)
        columns, flagged = list(table.columns), []
        for at, column in enumerate(table.columns):
            if column.levels and mark and n_missing[at]:
                fill[at], columns[at] = len(column.levels), Column(column.name, (*column.levels, UNKNOWN))
            elif column.levels:
                fill[at] = level_counts(table.values[:, at], column).argmax()
            elif mark and n_missing[at]:
                flagged.append(at)
                columns.append(Column(f"{column.name} {UNKNOWN}", ("no", "yes")))
        return cls(fill, tuple(columns), np.array(flagged, dtype=np.intp))

    @property
    def owners(self) -> Ints:
        return np.append(np.arange(len(self.fill)), self.flagged)

    def complete(self, table: Table) -> list[Table]:
        missing = np.isnan(table.values)
        values = np.where(missing, self.fill, table.values) if missing.any() else table.values
        if len(self.flagged):
            values = np.hstack([values, missing[:, self.flagged]])
        return [Table(values, self.columns)]
