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
    """The mean of three libsvm machines, each with Platt's scaling learned on the third that it did not see.

    One scaling can't serve a machine fitted to all rows: with a small C, each has an intercept of its own.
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, units: Ints | None = None) -> Self:
        """Rows that share a code in `units` stay in one fold: relatives, or copies of one patient."""
        X, y, weight = self._training_data(X, y, sample_weight)
        if units is not None and sample_weight is not None:
            units = np.asarray(units)[np.asarray(sample_weight) > 0]
        if (k := min(3, most_folds(y, units))) < 2:
            splits = [(np.ones(len(y), bool),) * 2]
        else:
            rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
            fold = assign_folds(y, units, k, rng)
            splits = [(fold != number, fold == number) for number in range(k)]
        self.machines_, self.links_ = [], []
        for fitted, held in splits:
            self.machines_.append(machine := self._machine(X[fitted], y[fitted], weight[fitted]))
            self.links_.append(Sigmoid.fit(machine.decision_function(X[held]), y[held], weight[held]))
        return self

    def _machine(self, X: Floats, y: Ints, weight: Floats) -> SVC:
        balanced = weight * len(y) / (2 * np.bincount(y, weight))[y]
        return SVC(**{name: getattr(self, name) for name in _MACHINE_SETTINGS}).fit(X, y, balanced)

    def _risk(self, X: Floats) -> Floats:
        pairs = zip(self.machines_, self.links_, strict=True)
        return np.mean([link(machine.decision_function(X)) for machine, link in pairs], axis=0)
