"""Breiman's random forest, with leaves large enough to hold a risk."""

from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from riskbench.arrays import Floats, Ints
from riskbench.errors import InputError
from riskbench.estimators.constraints import COUNT, FRACTION, Interval, StrOptions
from riskbench.estimators.traits import declare
from riskbench.estimators.trees.draws import alias_table, draw_rows
from riskbench.estimators.trees.ensemble import TreeEnsemble
from riskbench.estimators.trees.machine import at, entry_point
from riskbench.estimators.trees.split import MOST_ROWS, WEIGHT_UNITS, entry_of
from riskbench.estimators.trees.tree import Grower, grow_tree


def _space(trial: Any) -> dict[str, Any]:
    return {
        "min_samples_leaf": trial.suggest_int("min_samples_leaf", 1, 200, log=True),
        "max_features": trial.suggest_float("max_features", 0.1, 0.9),
    }


@declare(inputs="encoded", importance="split frequency", space=_space)
class Forest(TreeEnsemble):
    """The risk is the mean, over trees, of the share of cases in the patient's leaf.

    Parameters are those of scikit-learn's `RandomForestClassifier`. `min_samples_leaf="auto"` grows with
    the square root of the number of rows, and is larger where events are rare.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TreeEnsemble._parameter_constraints,
        "min_samples_leaf": [COUNT, FRACTION, StrOptions({"auto"})],
        "bootstrap": ["boolean"],
        "max_samples": [Interval(Integral, 1, MOST_ROWS, closed="both"), FRACTION, None],
    }

    def __init__(
        self,
        n_estimators: int = 500,
        *,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = "auto",
        max_features: float | str | None = "sqrt",
        bootstrap: bool = True,
        max_samples: float | None = None,
        class_weight: str | dict[Any, float] | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, labels, weight = self._weighted_rows(X, y, sample_weight)
        n_draws = self._n_draws(len(labels))
        leaf = self.min_samples_leaf
        grower = self._grower(X, labels, _leaf_size(labels) if isinstance(leaf, str) else leaf)
        self.min_samples_leaf_ = grower.search.min_leaf
        aliases = alias_table(weight) if n_draws and np.ptp(weight) else np.empty((0, 2), np.uint32)
        units = (weight * WEIGHT_UNITS).astype(np.int64) + 1
        self._grow(grower, partial(_grow_batch, grower, n_draws, aliases, units))
        return self

    def _n_draws(self, n_rows: int) -> int:
        """The size of a bootstrap sample; 0 for none."""
        if self.max_samples is None:
            return n_rows if self.bootstrap else 0
        if not self.bootstrap:
            raise InputError(f"max_samples is {self.max_samples}, but bootstrap is off. Remove one of them.")
        if isinstance(self.max_samples, Integral):
            return int(self.max_samples)
        return max(1, int(self.max_samples * n_rows))

    def _risk(self, X: Floats) -> Floats:
        return self._leaf_sums(X) / len(self.roots_)


def _leaf_size(labels: Ints) -> int:
    """Rows enough for a leaf to expect √events / 7 events.

    At most 1,000 leaves a tree keep time linear in the rows, and the fitted forest small.
    """
    n_leaves = min(7 * np.bincount(labels).min() ** 0.5, 1000)
    return max(1, round(len(labels) / n_leaves))


@entry_point
def _grow_batch(
    grower: Grower, n_draws: int, aliases: Ints, units: Ints, nodes: np.ndarray, last_root: int, bounds: Ints
) -> tuple[int, bool]:
    """`units` holds each row's weight in a tree: fixed, or else the number of times that it is drawn."""
    grown = 0
    while grown + 1 < len(bounds) and bounds[grown] <= last_root:
        if n_draws:
            draw_rows(grower.search.random, n_draws, aliases, units)
        n_entries = 0
        for row in range(len(units)):
            grower.entries[at(n_entries)] = entry_of(row, grower.labels[row], units[row])
            n_entries += units[row] > 0
        bounds[grown + 1] = grow_tree(grower, n_entries, nodes, bounds[grown])
        grown += 1
    return grown, True
