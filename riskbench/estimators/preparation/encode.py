"""From a table to the float matrix that a learner takes."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from riskbench.arrays import Floats, Ints
from riskbench.datasets.table import Table
from riskbench.estimators.preparation.impute import level_counts

KNOT_QUANTILES = (0.05, 0.35, 0.65, 0.95)


@dataclass(frozen=True, eq=False)
class Encoder:
    """Numbers stay, a category becomes 0/1 columns, and a spline's terms follow its column."""

    names: list[str]
    sources: Ints
    """The table column behind each matrix column."""
    level: Floats
    """The category that a 0/1 column stands for; NaN for a number."""
    knots: dict[int, Floats]
    """By the matrix column of a spline's linear term."""
    centre: Floats
    spread: Floats

    @classmethod
    def fit(cls, table: Table, *, scale: bool, reference: bool, splines: Collection[str] = ()) -> "Encoder":
        """With `reference`, a category's first level has no column, as in a regression table."""
        terms: list[tuple[str, int, float]] = []
        knots = {}
        for at, column in enumerate(table.columns):
            if column.levels:
                seen = np.flatnonzero(level_counts(table.values[:, at], column))
                kept = seen[1:] if len(seen) == 2 or (reference and len(seen) > 2) else seen
                terms += [(f"{column.name}={column.levels[code]}", at, code) for code in kept]
                continue
            terms.append((column.name, at, np.nan))
            if column.name in splines:
                found = np.unique(np.nanquantile(table.values[:, at], KNOT_QUANTILES))
                if len(found) > 2:
                    knots[len(terms) - 1] = found
                    terms += [(column.name + "'" * order, at, np.nan) for order in range(1, len(found) - 1)]
        names, sources, level = (np.array(part) for part in zip(*terms, strict=True))
        encoder = cls(
            names.tolist(), sources, level.astype(float), knots, np.zeros(len(terms)), np.ones(len(terms))
        )
        if scale:
            numeric = np.flatnonzero(np.isnan(level))
            numbers = np.ma.masked_invalid(encoder._expanded(table)[:, numeric], copy=False).shrink_mask()
            spread = numbers.std(axis=0).filled(0)
            encoder.centre[numeric] = numbers.mean(axis=0).filled(0)
            encoder.spread[numeric] = np.where(spread > 1e-12 * np.abs(encoder.centre[numeric]), spread, 1)
        return encoder

    def matrix(self, table: Table) -> Floats:
        X = self._expanded(table)
        X -= self.centre
        X /= self.spread
        return X

    def _expanded(self, table: Table) -> Floats:
        X = table.values.take(self.sources, axis=1)
        np.equal(X, self.level, out=X, where=~(np.isnan(self.level) | np.isnan(X)), casting="unsafe")
        for at, knots in self.knots.items():
            X[:, at + 1 : at + len(knots) - 1] = _curved_terms(X[:, at], knots)
        return X


def _curved_terms(x: Floats, knots: Floats) -> Floats:
    """The nonlinear terms of a restricted cubic spline, scaled as Harrell does."""
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    inner, (penultimate, last) = knots[:-2], knots[-2:]
    tails = (cubes[:, -1:] * (penultimate - inner) - cubes[:, -2:-1] * (last - inner)) / (last - penultimate)
    return (cubes[:, :-2] + tails) / (last - knots[0]) ** 2
