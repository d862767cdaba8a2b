"""Rebalancing a training sample through imbalanced-learn, with every category left whole.

The samplers work on standardised numbers and 0/1 columns. A synthetic row lies between two real ones;
each of its categories is then drawn from those two, the nearer being likelier. That serves any mix of
column types and every SMOTE variant, and it keeps rare levels, which SMOTENC's majority vote erases.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from riskbench.arrays import Floats, Ints
from riskbench.datasets.table import Table
from riskbench.estimators.folds import assign_folds

NEIGHBOURS = 5
RANDOM = ("oversample", "undersample")
SYNTHETIC = ("smote", "borderline", "adasyn")
REBALANCERS = ("none", *SYNTHETIC, *RANDOM, "tomek", "enn")
_SEARCH_ROWS = 10_000  # neighbours are sought within random blocks of this size, so that time stays linear


@dataclass(frozen=True, eq=False)
class Sample:
    """Training rows whose outcome is known, as a learner is given them."""

    table: Table
    y: Ints
    weight: Floats
    origin: Ints
    """The cohort row behind each row. For a synthetic one, the nearest real row of its class."""
    diagnostics: dict[str, float] = field(default_factory=dict)


def rebalance(sample: Sample, method: str, seed: int, *, trace: bool) -> Sample:
    """Without `trace`, nothing depends on a synthetic row's origin, and it is not sought."""
    rng = np.random.default_rng(seed)
    before = np.bincount(sample.y, minlength=2)
    searched = 0 if method in RANDOM else before.min() if method == "smote" else len(sample.y)
    n_blocks = max(1, min(-(-searched // _SEARCH_ROWS), before.min() // (2 * NEIGHBOURS)))
    block = assign_folds(sample.y, None, n_blocks, rng)
    neighbours = min(NEIGHBOURS, before.min() - 1)
    space = _Space.fit(sample.table)
    values, real = [], []
    for rows in (np.flatnonzero(block == number) for number in range(n_blocks)):
        sampler = _sampler(method, neighbours, int(rng.integers(2**31)))
        X, y = space.embed(sample.table.values[rows]), sample.y[rows]
        if method in SYNTHETIC:
            made, nearest = _synthesise(sampler, X, y, trace)
            values += [sample.table.values[rows], space.restore(made, rng)]
            real += [rows, rows[nearest]]
        else:
            sampler.fit_resample(X, y)
            kept = rows[sampler.sample_indices_]
            # Cleaning can take a whole class where the two overlap.
            real.append(kept if len(np.unique(sample.y[kept])) == 2 else rows)
            values.append(sample.table.values[real[-1]])
    source = np.concatenate(real)
    after = np.bincount(sample.y[source], minlength=2)
    counts = {"controls_before": before[0], "cases_before": before[1]}
    counts |= {"controls_after": after[0], "cases_after": after[1]}
    counts |= {"neighbours": neighbours} if method in SYNTHETIC else {}
    growth = np.bincount(sample.y[source], sample.weight[source]) / np.bincount(sample.y, sample.weight)
    counts["shift"] = np.log(growth[1] / growth[0])
    return Sample(
        Table(np.vstack(values), sample.table.columns),
        sample.y[source],
        sample.weight[source],
        sample.origin[source],
        {name: float(count) for name, count in counts.items()},
    )


def _sampler(method: str, neighbours: int, seed: int) -> Any:
    from imblearn import over_sampling, under_sampling

    return {
        "smote": lambda: over_sampling.SMOTE(k_neighbors=neighbours, random_state=seed),
        "borderline": lambda: over_sampling.BorderlineSMOTE(
            k_neighbors=neighbours, m_neighbors=2 * neighbours, random_state=seed
        ),
        "adasyn": lambda: over_sampling.ADASYN(n_neighbors=neighbours, random_state=seed),
        "oversample": lambda: over_sampling.RandomOverSampler(random_state=seed),
        "undersample": lambda: under_sampling.RandomUnderSampler(random_state=seed),
        "tomek": under_sampling.TomekLinks,
        "enn": under_sampling.EditedNearestNeighbours,
    }[method]()


def _synthesise(sampler: Any, X: Floats, y: Ints, trace: bool) -> tuple[Floats, Ints]:
    """The new rows, and for each a real row of its class: the nearest, if traced."""
    from sklearn.metrics import pairwise_distances_argmin

    minority = np.flatnonzero(y == np.bincount(y).argmin())
    try:
        made = sampler.fit_resample(X, y)[0][len(y) :] if len(minority) > 1 else X[:0]
    except (ValueError, RuntimeError) as error:
        # ADASYN raises where it finds nothing to add: the classes are even already, or lie apart.
        # Only the wording tells that from a real failure, which must not pass for a rebalanced fit.
        if "No samples will be generated" not in str(error) and "Not any neigbours" not in str(error):
            raise
        made = X[:0]
    if trace and len(made):
        return made, minority[pairwise_distances_argmin(made, X[minority])]
    return made, np.full(len(made), minority[0])


@dataclass(frozen=True, eq=False)
class _Space:
    """Where neighbours are sought. A different category is as far as one standard deviation."""

    numeric: Ints
    centre: Floats
    spread: Floats
    levels: dict[int, Floats]
    """The values of each categorical column. A number with two values is a flag, and counts as one."""

    @classmethod
    def fit(cls, table: Table) -> "_Space":
        values = table.values
        low, high = values.min(axis=0), values.max(axis=0)
        flag = ((values == low) | (values == high)).all(axis=0)
        whole = flag | [column.levels is not None for column in table.columns]
        levels = {int(at): np.unique(values[:, at]) for at in np.flatnonzero(whole)}
        numeric = np.flatnonzero(~whole)
        return cls(numeric, values.mean(axis=0)[numeric], values.std(axis=0)[numeric], levels)

    def embed(self, values: Floats) -> Floats:
        flags = ((values[:, at, None] == levels) * 0.5**0.5 for at, levels in self.levels.items())
        return np.hstack([(values[:, self.numeric] - self.centre) / self.spread, *flags])

    def restore(self, X: Floats, rng: np.random.Generator) -> Floats:
        start = len(self.numeric)
        values = np.empty((len(X), start + len(self.levels)))
        values[:, self.numeric] = X[:, :start] * self.spread + self.centre
        for at, levels in self.levels.items():
            shares = X[:, start : start + len(levels)].cumsum(axis=1)
            values[:, at] = levels[(shares <= rng.random((len(X), 1)) * shares[:, -1:]).sum(axis=1)]
            start += len(levels)
        return values
