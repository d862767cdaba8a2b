"""The result tables as plain rows, found by dataset or by model."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from riskbench.arrays import Floats
from riskbench.results.tables.schema import Tables


class ModelKey(NamedTuple):
    dataset: str
    estimator: str
    rebalance: str

    @property
    def label(self) -> str:
        return model_label(self.estimator, self.rebalance)


def model_label(estimator: str, rebalance: str) -> str:
    return estimator if rebalance == "none" else f"{estimator} + {rebalance}"


def key_of(row: Any) -> ModelKey:
    return ModelKey(row.dataset, row.estimator, row.rebalance)


class Lookup:
    """Each table is grouped once, when first asked for: filtering a DataFrame for every cell is too slow."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._groups: dict[tuple[str, int], dict[tuple[str, ...], list[Any]]] = {}

    def rows(self, table: str, *key: str) -> list[Any]:
        """The named tuples whose first columns equal `key`: nothing, a dataset, or a `ModelKey`."""
        if (table, len(key)) not in self._groups:
            groups = self._groups[table, len(key)] = defaultdict(list)
            for row in getattr(self._tables, table).itertuples(index=False):
                groups[row[: len(key)]].append(row)
        return self._groups[table, len(key)].get(key, [])


def numbers(rows: list[Any], *names: str) -> list[Floats]:
    """These columns of the rows, as arrays."""
    return [np.array([getattr(row, name) for row in rows], float) for name in names]
