"""Freund and Schapire's AdaBoost, read as an additive logistic model."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from riskbench.arrays import Floats, Ints
from riskbench.estimators.constraints import POSITIVE, StrOptions
from riskbench.estimators.traits import declare
from riskbench.estimators.trees.ensemble import TreeEnsemble
from riskbench.estimators.trees.machine import entry_point
from riskbench.estimators.trees.split import WEIGHT_UNITS, entry_of
from riskbench.estimators.trees.tree import Grower, add_leaf_values, grow_tree, new_travellers

# Less than this would overflow the odds.
_NO_ERROR = 1e-300


def _space(trial: Any) -> dict[str, Any]:
    return {
        "n_estimators": trial.suggest_int("n_estimators", 50, 800, log=True),
        "learning_rate": trial.suggest_float("learning_rate", 0.05, 1.0, log=True),
        "max_depth": trial.suggest_int("max_depth", 1, 3),
    }


@declare(inputs="encoded", importance="split frequency", space=_space)
class AdaBoost(TreeEnsemble):
    """Grows the trees of scikit-learn's `AdaBoostClassifier`, and takes their weighted vote as log-odds.

    That is the scale on which the exponential loss is least. scikit-learn divides by the sum of the
    weights, which squeezes every risk towards one half.

    With few events the vote alone understates risk, so `fit_intercept` adds the constant that makes the
    mean training risk right. `learning_rate="auto"` grows with the square root of the number of events.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TreeEnsemble._parameter_constraints,
        "learning_rate": [POSITIVE, StrOptions({"auto"})],
        "fit_intercept": ["boolean"],
    }

    def __init__(
        self,
        n_estimators: int = 200,
        *,
        learning_rate: float | str = "auto",
        fit_intercept: bool = True,
        max_depth: int | None = 1,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_features: float | str | None = None,
        class_weight: str | dict[Any, float] | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.fit_intercept = fit_intercept
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, labels, weight = self._weighted_rows(X, y, sample_weight)
        grower = self._grower(X, labels, self.min_samples_leaf)
        rate = self.learning_rate
        self.learning_rate_ = _learning_rate(labels) if isinstance(rate, str) else float(rate)
        margin, scratch = np.zeros(len(labels)), (np.empty(len(labels)), new_travellers())
        self._grow(
            grower, partial(_boost_batch, grower, X, self.learning_rate_, weight.copy(), margin, *scratch)
        )
        self.offset_ = _offset(margin, labels, weight) if self.fit_intercept else 0.0
        return self

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of the event."""
        return self._leaf_sums(self._scoring_data(X)) + self.offset_

    def _risk(self, X: Floats) -> Floats:
        return expit(self._leaf_sums(X) + self.offset_)


def _learning_rate(labels: Ints) -> float:
    """Over 200 stumps, this keeps the calibration slope near one on simulated cohorts."""
    return min(float(np.bincount(labels).min()) ** 0.5 / 40, 1.0)


def _offset(margin: Floats, labels: Ints, weight: Floats) -> float:
    prevalence = np.clip(weight @ labels, 1e-12, 1 - 1e-12)
    low, high = logit(prevalence) - margin.max() - 1, logit(prevalence) - margin.min() + 1
    return brentq(lambda offset: weight @ expit(margin + offset) - prevalence, low, high, xtol=1e-9)


@entry_point
def _boost_batch(
    grower: Grower,
    X: Floats,
    learning_rate: float,
    weight: Floats,
    margin: Floats,
    shares: Floats,
    travellers: Ints,
    nodes: np.ndarray,
    last_root: int,
    bounds: Ints,
) -> tuple[int, bool]:
    """Updates `weight`, which sums to one, and `margin`. A leaf's value becomes its tree's signed vote."""
    labels, n_rows = grower.labels, len(weight)
    grown, go_on = 0, True
    while go_on and grown + 1 < len(bounds) and bounds[grown] <= last_root:
        for row in range(n_rows):
            grower.entries[row] = entry_of(row, labels[row], np.int64(weight[row] * WEIGHT_UNITS) + 1)
            shares[row] = 0
        bounds[grown + 1] = grow_tree(grower, n_rows, nodes, bounds[grown])
        add_leaf_values(X, nodes, bounds[grown : grown + 1], travellers, shares)

        error = total = 0.0
        for row in range(n_rows):
            error += weight[row] * ((shares[row] > 0.5) != labels[row])
            total += weight[row]
        go_on = _NO_ERROR < error < total / 2
        if error <= _NO_ERROR:  # a perfect tree ends the fit, with the odds of half a mistake
            vote = np.log(2 * n_rows + 1)
        else:
            vote = learning_rate * max(np.log((total - error) / error), 0.0)
        for number in range(bounds[grown], bounds[grown + 1]):
            nodes[number].value = vote if nodes[number].value > 0.5 else -vote

        relief = np.exp(-vote)
        if_wrong = 1 / (error + (total - error) * relief)
        for row in range(n_rows):
            weight[row] *= if_wrong if (shares[row] > 0.5) != labels[row] else if_wrong * relief
            margin[row] += vote if shares[row] > 0.5 else -vote
        grown += 1
    return grown, go_on
