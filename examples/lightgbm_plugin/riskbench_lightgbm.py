"""LightGBM as a riskbench estimator.

Install this folder with pip to get the name `lightgbm`, or write `use = "riskbench_lightgbm.py:LightGBM"`.
"""

from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, ClassifierMixin

import riskbench


def space(trial):
    return {
        "n_estimators": trial.suggest_int("n_estimators", 50, 500, log=True),
        "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.2, log=True),
        "num_leaves": trial.suggest_int("num_leaves", 2, 32, log=True),
        "min_child_samples": trial.suggest_int("min_child_samples", 5, 60, log=True),
    }


@riskbench.declare(inputs="raw", missing=True, importance="gain", space=space)
class LightGBM(ClassifierMixin, BaseEstimator):
    """LightGBM with small trees, taking categories and missing values as they are."""

    def __init__(
        self, n_estimators=150, learning_rate=0.03, num_leaves=6, min_child_samples=20, random_state=None
    ):
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.min_child_samples = min_child_samples
        self.random_state = random_state

    def fit(self, X, y, sample_weight=None):
        # One thread: riskbench shares the cores out among its workers.
        self.model_ = LGBMClassifier(**self.get_params(), importance_type="gain", n_jobs=1, verbose=-1)
        self.model_.fit(_numbered(X), y, sample_weight=sample_weight)
        self.classes_ = self.model_.classes_
        self.feature_importances_ = self.model_.feature_importances_
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(_numbered(X))

    def predict(self, X):
        return self.model_.predict(_numbered(X))


def _numbered(X):
    """LightGBM refuses column names that hold commas, colons or brackets, as clinical ones do."""
    return X.set_axis([f"x{number}" for number in range(X.shape[1])], axis=1)
