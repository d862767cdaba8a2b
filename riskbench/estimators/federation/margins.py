"""Each column's mean, spread and level counts over all sites, in two rounds."""

from dataclasses import dataclass

import numpy as np

from riskbench.arrays import Bools, Floats
from riskbench.datasets.table import Column
from riskbench.errors import InputError
from riskbench.estimators.federation.sites import Question, Rows, Sites, Sums, weight_by


@dataclass(frozen=True)
class Totals(Question):
    """The weight of each outcome and of each level, and each column's sum over its known values."""

    weighted: bool

    def sums(self, rows: Rows, at: Floats) -> Sums:
        values, weight = rows.table.values, _weight(rows, self.weighted)
        known = ~np.isnan(values)
        filled = np.where(known, values, 0.0)
        levels = [
            weight_by(filled[:, j].astype(np.intp), weight * known[:, j], len(column.levels))
            for j, column in enumerate(rows.table.columns)
            if column.levels
        ]
        return {
            "outcomes": weight_by(rows.y, rows.weight, 2),
            "all": weight.sum(keepdims=True),
            "known": weight @ known,
            "sum": weight @ filled,
            "fractional": (weight @ (filled != np.round(filled)) > 0).astype(float),
            "levels": np.concatenate([np.empty(0), *levels]),
        }


@dataclass(frozen=True)
class Squares(Question):
    """Squared distances from the common means. Raw squares would save a round, and lose the digits."""

    weighted: bool

    def sums(self, rows: Rows, at: Floats) -> Sums:
        squares = (rows.table.values - at) ** 2
        return {"squares": _weight(rows, self.weighted) @ np.where(np.isnan(squares), 0.0, squares)}


@dataclass(frozen=True, eq=False)
class Margins:
    columns: tuple[Column, ...]
    outcomes: Floats
    """The weight of controls and of cases."""
    all: float
    known: Floats
    mean: Floats
    squares: Floats
    whole: Bools
    """The column holds whole numbers only."""
    levels: dict[int, Floats]
    """A categorical column's position → the weight of each level."""


def agree_margins(sites: Sites, *, weighted: bool) -> Margins:
    totals = sites.total(Totals(weighted))
    if not totals["outcomes"].all():
        raise InputError("The training rows hold only one class; both cases and controls are needed.")
    mean = totals["sum"] / np.where(totals["known"] > 0, totals["known"], 1.0)
    levels, start = {}, 0
    for j, column in enumerate(sites.columns):
        if column.levels is not None:
            levels[j] = totals["levels"][start : start + len(column.levels)]
            start += len(column.levels)
    squares = sites.total(Squares(weighted), mean)["squares"]
    whole = totals["fractional"] == 0
    return Margins(
        sites.columns, totals["outcomes"], totals["all"][0], totals["known"], mean, squares, whole, levels
    )


def _weight(rows: Rows, weighted: bool) -> Floats:
    return rows.weight if weighted else np.ones(len(rows))
