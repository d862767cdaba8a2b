"""What the forest and AdaBoost share: the settings of a tree, and the store of fitted trees."""

from collections.abc import Callable
from math import ceil, isqrt, log2
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from riskbench.arrays import Floats, Ints
from riskbench.errors import InputError
from riskbench.estimators.constraints import COUNT, FRACTION, Interval, StrOptions
from riskbench.estimators.learners.base import Learner
from riskbench.estimators.trees.bins import rank_into_bins, single_precision
from riskbench.estimators.trees.split import MOST_ROWS, new_search
from riskbench.estimators.trees.tree import (
    NODE,
    Grower,
    add_leaf_values,
    most_nodes,
    new_grower,
    new_travellers,
)

# A kernel can't be interrupted, so it returns after about this many rows × columns × trees.
_BATCH_WORK = 20_000_000
_BATCH_NODES = 32_768


class TreeEnsemble(Learner):
    """Trees whose leaf values are summed. `nodes_` holds them all, and `roots_` where each one starts."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_estimators": [COUNT],
        "max_depth": [COUNT, None],
        "min_samples_split": [Interval(Integral, 2, None, closed="left"), FRACTION],
        "min_samples_leaf": [COUNT, FRACTION],
        "max_features": [COUNT, FRACTION, StrOptions({"sqrt", "log2"}), None],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "random_state": ["random_state"],
    }
    n_estimators: int
    max_depth: int | None
    min_samples_split: float
    max_features: float | str | None
    class_weight: str | dict[Any, float] | None
    random_state: Any

    def _weighted_rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[Floats, Ints, Floats]:
        """A float32 matrix, labels, and weights that include `class_weight` and sum to one."""
        X, labels, weight = self._training_data(X, y, sample_weight)
        if len(labels) >= MOST_ROWS:
            raise InputError(f"Trees take under {MOST_ROWS:,} rows, not {len(labels):,}. Use a sample.")
        weight = weight / weight.max()
        if self.class_weight == "balanced":
            weight /= np.bincount(labels, weight)[labels]
        elif isinstance(self.class_weight, dict):
            weight *= self._class_factors(self.class_weight)[labels]
        return single_precision(X), labels, weight / weight.sum()

    def _class_factors(self, given: dict[Any, float]) -> Floats:
        # The keys of a TOML table are text.
        factors = {str(label): 1.0 for label in self.classes_}
        names = {label: str(label) for label in self.classes_}
        factors |= {names.get(label, str(label)): factor for label, factor in given.items()}
        positive = all(isinstance(factor, Real) and 0 < float(factor) < np.inf for factor in factors.values())
        if len(factors) != 2 or not positive:
            classes = " and ".join(names.values())
            raise InputError(f"class_weight is {given}. Give positive weights for the classes {classes}.")
        return np.array(list(factors.values()), float)

    def _grower(self, X: Floats, labels: Ints, min_samples_leaf: float) -> Grower:
        n_rows, n_columns = X.shape
        search = new_search(
            n_columns,
            min_leaf=_row_count(min_samples_leaf, n_rows),
            max_features=_column_count(self.max_features, n_columns),
            seed=check_random_state(self.random_state).randint(2**63, dtype=np.int64),
        )
        min_split = _row_count(self.min_samples_split, n_rows)
        return new_grower(rank_into_bins(X), search, labels, int(self.max_depth or n_rows), min_split)

    def _grow(self, grower: Grower, grow_batch: Callable[[np.ndarray, int, Ints], tuple[int, bool]]) -> None:
        """Collects the trees of `grow_batch(nodes, last_root, bounds)`.

        It writes trees to `nodes`, starting none past `last_root`, and their ends to `bounds[1:]`. It
        returns how many it grew, and whether more would be of use.
        """
        nodes = np.empty(_BATCH_NODES + most_nodes(grower), NODE)
        batch_size = max(1, _BATCH_WORK // (len(grower.labels) * grower.search.max_features))
        batches, sizes = [], []
        wanted, go_on = self.n_estimators, True
        while wanted and go_on:
            bounds = np.zeros(min(wanted, batch_size) + 1, np.int64)
            grown, go_on = grow_batch(nodes, _BATCH_NODES, bounds)
            # As plain bytes, because numpy copies records one field at a time.
            batches.append(nodes[: bounds[grown]].view(np.uint8).copy())
            sizes.append(np.diff(bounds[: grown + 1]))
            wanted -= grown
        self.nodes_ = np.concatenate(batches).view(NODE)
        self.roots_ = np.concatenate([[0], *sizes]).cumsum()[:-1]
        self.feature_importances_ = grower.splits / max(grower.splits.sum(), 1)

    def _leaf_sums(self, X: Floats) -> Floats:
        totals = np.zeros(len(X))
        add_leaf_values(single_precision(X), self.nodes_, self.roots_, new_travellers(), totals)
        return totals


def _row_count(setting: float, n_rows: int) -> int:
    return min(int(setting), n_rows + 1) if isinstance(setting, Integral) else ceil(setting * n_rows)


def _column_count(setting: float | str | None, n_columns: int) -> int:
    if setting is None:
        return n_columns
    if isinstance(setting, str):
        return isqrt(n_columns) if setting == "sqrt" else max(1, int(log2(n_columns)))
    return min(int(setting), n_columns) if isinstance(setting, Integral) else max(1, int(setting * n_columns))
