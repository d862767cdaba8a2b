"""The support vector machine, with its margin turned into a risk."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.svm import SVC
from sklearn.utils import check_random_state

from riskbench.arrays import Floats, Ints
from riskbench.estimators.calibration import Sigmoid
from riskbench.estimators.folds import assign_folds, most_folds
from riskbench.estimators.learners.base import Learner
from riskbench.estimators.traits import declare

_MACHINE_SETTINGS = ("C", "kernel", "gamma", "degree")


@declare(
    keeps_rows=True,
    max_rows=10_000,
    space=lambda trial: {
        "C": trial.suggest_float("C", 1e-2, 1e2, log=True),
        "gamma": trial.suggest_float("gamma", 1e-3, 1, log=True),
    },
)
class SVM(Learner):
    """libsvm with Platt's scaling, learned on three inner folds that keep groups whole.

    The classes get equal weight: otherwise the best margin for a rare outcome ignores the cases.
    """

    _parameter_constraints: ClassVar = {
        name: SVC._parameter_constraints[name] for name in (*_MACHINE_SETTINGS, "random_state")
    }

    def __init__(
        self,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Ints | None = None) -> Self:
        X, y, weight = self._training_data(X, y, sample_weight)
        if groups is not None and sample_weight is not None:
            groups = np.asarray(groups)[np.asarray(sample_weight) > 0]
        self.machine_ = self._machine(X, y, weight)
        if (k := min(3, most_folds(y, groups))) < 2:
            margin = self.machine_.decision_function(X)
        else:
            rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
            fold, margin = assign_folds(y, groups, k, rng), np.empty(len(y))
            for held in (fold == number for number in range(k)):
                margin[held] = self._machine(X[~held], y[~held], weight[~held]).decision_function(X[held])
        self.link_ = Sigmoid.fit(margin, y, weight)
        return self

    def _machine(self, X: Floats, y: Ints, weight: Floats) -> SVC:
        balanced = weight * len(y) / (2 * np.bincount(y, weight))[y]
        return SVC(**{name: getattr(self, name) for name in _MACHINE_SETTINGS}).fit(X, y, balanced)

    def _risk(self, X: Floats) -> Floats:
        return self.link_(self.machine_.decision_function(X))
