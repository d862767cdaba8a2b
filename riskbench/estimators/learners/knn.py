"""Nearest neighbours."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_random_state, gen_batches

from riskbench.arrays import Floats
from riskbench.estimators.constraints import COUNT, NOT_NEGATIVE
from riskbench.estimators.learners.base import Learner
from riskbench.estimators.traits import declare


@declare(
    keeps_rows=True,
    max_rows=100_000,
    space=lambda trial: {"n_neighbors": trial.suggest_int("n_neighbors", 5, 300, log=True)},
)
class KNN(Learner):
    """The share of cases among a row's neighbours, by default √n of them.

    `prior` imaginary neighbours at the prevalence keep a risk from being exactly 0 or 1.
    """

    _parameter_constraints: ClassVar = {
        "n_neighbors": [COUNT, None],
        "prior": [NOT_NEGATIVE],
        "random_state": ["random_state"],
    }

    def __init__(self, n_neighbors: int | None = None, prior: float = 1.0, random_state: Any = None) -> None:
        self.n_neighbors = n_neighbors
        self.prior = prior
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y, weight = self._training_data(X, y, sample_weight)
        # Equally near rows are taken in order, which in a file sorted by outcome would bias every risk.
        order = check_random_state(self.random_state).permutation(len(y))
        self.weight_ = weight[order] / weight.mean()
        self.case_weight_ = self.weight_ * y[order]
        k = min(self.n_neighbors or round(len(y) ** 0.5), len(y))
        self.index_ = NearestNeighbors(n_neighbors=k, algorithm="brute" if X.shape[1] > 5 else "kd_tree")
        self.index_.fit(X[order])
        return self

    def _risk(self, X: Floats) -> Floats:
        risk = np.empty(len(X))
        for rows in gen_batches(len(X), 10_000):
            near = self.index_.kneighbors(X[rows], return_distance=False)
            cases = self.case_weight_[near].sum(axis=1) + self.prior * self.case_weight_.mean()
            risk[rows] = cases / (self.weight_[near].sum(axis=1) + self.prior)
        return risk
