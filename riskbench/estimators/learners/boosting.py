"""XGBoost, with defaults for clinical tables."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import xgboost
from sklearn.utils import check_random_state

from riskbench.arrays import Floats
from riskbench.estimators.constraints import COUNT, NOT_NEGATIVE, POSITIVE, Interval
from riskbench.estimators.learners.base import Learner
from riskbench.estimators.traits import declare


def _space(trial: Any) -> dict[str, Any]:
    return {
        "max_depth": trial.suggest_int("max_depth", 1, 6),
        "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.3, log=True),
        "min_child_weight": trial.suggest_float("min_child_weight", 0.5, 30, log=True),
        "colsample_bytree": trial.suggest_float("colsample_bytree", 0.4, 1),
        "reg_lambda": trial.suggest_float("reg_lambda", 0.1, 100, log=True),
    }


@declare(inputs="encoded", importance="split frequency", space=_space)
class XGBoost(Learner):
    """Shallow trees and a low learning rate: the library's own defaults overfit a few thousand rows."""

    _parameter_constraints: ClassVar = {
        **{name: [COUNT] for name in ("n_estimators", "max_depth")},
        **{name: [Interval(Real, 0, 1, closed="right")] for name in ("subsample", "colsample_bytree")},
        **{name: [NOT_NEGATIVE] for name in ("min_child_weight", "gamma", "reg_alpha", "reg_lambda")},
        "learning_rate": [POSITIVE],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        max_depth: int = 3,
        learning_rate: float = 0.05,
        min_child_weight: float = 2.0,
        subsample: float = 0.8,
        colsample_bytree: float = 1.0,
        gamma: float = 0.0,
        reg_alpha: float = 0.0,
        reg_lambda: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.min_child_weight = min_child_weight
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.gamma = gamma
        self.reg_alpha = reg_alpha
        self.reg_lambda = reg_lambda
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y, weight = self._training_data(X, y, sample_weight)
        settings = self.get_params() | {
            "objective": "binary:logistic",
            "base_score": float(np.average(y, weights=weight)),
            "random_state": check_random_state(self.random_state).randint(2**31),
        }
        rounds = settings.pop("n_estimators")
        self.booster_ = xgboost.train(settings, xgboost.QuantileDMatrix(X, y, weight=weight), rounds)
        return self

    def _risk(self, X: Floats) -> Floats:
        return self.booster_.inplace_predict(X).astype(float)

    @property
    def feature_importances_(self) -> Floats:
        splits = self.booster_.get_score(importance_type="weight")
        counts = np.array([splits.get(f"f{column}", 0.0) for column in range(self.n_features_in_)])
        return counts / max(counts.sum(), 1)
