"""Rows on their way into `Tables`."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from riskbench.results.tables.schema import COLUMNS, Tables


class Rows:
    """Values are given in the order of the schema's columns."""

    def __init__(self) -> None:
        self._rows: dict[str, list[tuple[Any, ...]]] = defaultdict(list)

    def add(self, table: str, *values: Any) -> None:
        assert len(values) == len(COLUMNS[table]), table
        self._rows[table].append(values)

    def extend(self, table: str, key: tuple[Any, ...], *columns: Any) -> None:
        """Several rows that begin with the same values."""
        assert len(key) + len(columns) == len(COLUMNS[table]), table
        lists = [column.tolist() if isinstance(column, np.ndarray) else column for column in columns]
        self._rows[table] += [key + values for values in zip(*lists, strict=True)]

    def withdraw(self, table: str, key: tuple[Any, ...]) -> None:
        """The rows that begin with these values."""
        self._rows[table] = [row for row in self._rows[table] if row[: len(key)] != key]

    def tables(self) -> Tables:
        return Tables(**{name: pd.DataFrame(self._rows[name], columns=COLUMNS[name]) for name in COLUMNS})
