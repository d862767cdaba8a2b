"""Multiple imputation by chained equations, for numbers and categories. No outcome is used.

Numbers are regressed on their normal scores, so skewed and whole-number columns keep their shape.
Categories are drawn by discriminant analysis. Both need only the cross-products of the rows: a sweep
costs time for the incomplete rows alone, and a fitted imputer holds no patient.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pandas.util import hash_array
from scipy.special import ndtr, ndtri, softmax

from riskbench.arrays import Floats, Ints
from riskbench.datasets.table import Column, Table

_SWEEPS = 5
_FEW_VALUES = 6  # a numeric column with no more is drawn as a category
_QUANTILES = 200


@dataclass(frozen=True, eq=False)
class _Coding:
    """How one column stands in the design matrix."""

    values: Floats
    """Its categories, or a grid of its quantiles."""
    categorical: bool
    span: slice

    @classmethod
    def fit(cls, raw: Floats, column: Column, start: int) -> "_Coding":
        seen = np.sort(raw[~np.isnan(raw)])
        distinct = np.unique(seen) if len(seen) else np.zeros(1)
        if column.levels is not None or len(distinct) <= _FEW_VALUES:
            return cls(distinct, True, slice(start, start + len(distinct)))
        grid = seen[((np.arange(_QUANTILES) + 0.5) / _QUANTILES * len(seen)).astype(int)]
        return cls(grid, False, slice(start, start + 1))

    def encode(self, raw: Floats) -> Floats:
        if self.categorical:
            return (raw[:, None] == self.values).astype(float)
        rank = (np.searchsorted(self.values, raw, "left") + np.searchsorted(self.values, raw, "right")) / 2
        return ndtri((rank + 0.5) / (_QUANTILES + 1))[:, None]

    def draw(self, products: Floats, design: Floats, uniform: Floats) -> Floats:
        """A value for each row of `design`, given its other columns. Column 0 is the constant."""
        others = np.r_[1 : self.span.start, self.span.stop : len(products)]
        n, within = products[0, 0], products[np.ix_(others, others)]
        ridge = np.eye(len(others)) * (1 + len(others) / 10)
        if self.categorical:
            sizes = np.maximum(products[0, self.span], 1e-9)
            means = products[others, self.span] / sizes
            slopes = np.linalg.solve(within - (means * sizes) @ means.T + ridge, means) * n
            scores = design[:, others] @ slopes + np.log(sizes) - (means * slopes).sum(axis=0) / 2
            passed = softmax(scores, axis=1).cumsum(axis=1)[:, :-1] < uniform[:, None]
            return self.values[passed.sum(axis=1)]
        own = self.span.start
        means, mean = products[0, others] / n, products[0, own] / n
        cross = products[others, own] - n * means * mean
        slopes = np.linalg.solve(within - n * np.outer(means, means) + ridge, cross)
        residual = max(products[own, own] - n * mean**2 - cross @ slopes, 0) / max(n - len(others), n / 2)
        score = mean + (design[:, others] - means) @ slopes + np.sqrt(residual) * ndtri(uniform)
        return self.values[np.minimum(ndtr(score) * _QUANTILES, _QUANTILES - 1).astype(int)]


@dataclass(frozen=True, eq=False)
class ChainedImputer:
    codings: list[_Coding]
    chains: list[Floats]
    """For each imputation, the cross-products of the completed training rows."""
    seed: int

    @classmethod
    def fit(cls, table: Table, imputations: int, seed: int) -> tuple["ChainedImputer", list[Table]]:
        """The imputer, and the training rows completed by each chain."""
        codings: list[_Coding] = []
        for raw, column in zip(table.values.T, table.columns, strict=True):
            codings.append(_Coding.fit(raw, column, codings[-1].span.stop if codings else 1))
        imputer, rng = cls(codings, [], seed), np.random.default_rng(seed)
        completed = [imputer._learn_chain(table, rng) for _ in range(imputations)]
        return imputer, completed

    @property
    def owners(self) -> Ints:
        return np.arange(len(self.codings))

    def _learn_chain(self, table: Table, rng: np.random.Generator) -> Table:
        values, gaps = table.values.copy(), _gaps(table.values)
        for at, rows in gaps.items():
            seen = np.delete(values[:, at], rows)
            values[rows, at] = rng.choice(seen, len(rows)) if len(seen) else 0
        design = self._design(values)
        # A Bayesian bootstrap carries the uncertainty of the regressions into the draws.
        weight = rng.exponential(size=(len(values), 1))
        products = design.T @ (design * weight)
        for _ in range(_SWEEPS):
            for at, rows in gaps.items():
                if len(rows) == len(values):
                    continue
                coding, part = self.codings[at], design[rows]
                products -= part.T @ (part * weight[rows])
                values[rows, at] = coding.draw(products, part, rng.random(len(rows)))
                design[rows, coding.span] = part[:, coding.span] = coding.encode(values[rows, at])
                products += part.T @ (part * weight[rows])
        self.chains.append(products)
        return Table(values, table.columns)

    def complete(self, table: Table) -> list[Table]:
        if not (gaps := _gaps(table.values)):
            return [table] * len(self.chains)
        uniforms = _uniforms_by_row(table.values, self.seed)
        start = self._design(table.values)
        completed = []
        for chain, products in enumerate(self.chains):
            values, design = table.values.copy(), start.copy()
            for at, rows in gaps.items():
                span = self.codings[at].span
                design[rows, span] = products[0, span] / products[0, 0]
            for sweep in range(_SWEEPS):
                for at, rows in gaps.items():
                    coding, step = self.codings[at], (chain * _SWEEPS + sweep) * len(self.codings) + at
                    values[rows, at] = coding.draw(products, design[rows], uniforms(rows, step))
                    design[rows, coding.span] = coding.encode(values[rows, at])
            completed.append(Table(values, table.columns))
        return completed

    def _design(self, values: Floats) -> Floats:
        blocks = (coding.encode(raw) for coding, raw in zip(self.codings, values.T, strict=True))
        return np.hstack([np.ones((len(values), 1)), *blocks])


def _gaps(values: Floats) -> dict[int, Ints]:
    missing = np.isnan(values)
    return {int(at): np.flatnonzero(missing[:, at]) for at in np.flatnonzero(missing.any(axis=0))}


def _uniforms_by_row(values: Floats, seed: int) -> Callable[[Ints, int], Floats]:
    """Random numbers seeded by each row's own values, so that the rows scored with it don't matter."""
    state = np.full(len(values), seed, dtype=np.uint64)
    for raw in values.T:
        state = hash_array(state ^ hash_array(np.where(np.isnan(raw), np.inf, raw)))
    return lambda rows, step: ((hash_array(state[rows] + np.uint64(step)) >> 12) + 0.5) / 2**52
