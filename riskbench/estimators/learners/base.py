"""What our learners share: scikit-learn's contract, around one method that gives risks."""

from typing import Any, ClassVar

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from riskbench.arrays import Floats, Ints
from riskbench.errors import InputError


class Learner(ClassifierMixin, BaseEstimator):
    """A binary classifier. A subclass's `fit` starts with `_training_data`, and it writes `_risk`.

    Allowed parameter values are declared in `_parameter_constraints`, as scikit-learn does. A suite is
    checked against them before any fit.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    def _risk(self, X: Floats) -> Floats:
        raise NotImplementedError

    def predict_proba(self, X: Any) -> Floats:
        risk = self._risk(self._scoring_data(X))
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> np.ndarray:
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def _training_data(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Floats, Ints, Floats]:
        """A C-ordered float64 matrix, 0/1 labels and weights, without the rows of weight zero."""
        if not get_config()["skip_parameter_validation"]:
            self._validate_params()
        if _is_prepared(X):
            self.n_features_in_ = X.shape[1]
        else:
            X, y = validate_data(self, X, y, **self._array_rules())
            check_classification_targets(y)
            if (target := type_of_target(y, input_name="y", raise_unknown=True)) != "binary":
                raise ValueError(f"Only binary classification is supported. The target is {target}.")
        self.classes_, labels = np.unique(y, return_inverse=True)
        weight = checked_weights(sample_weight, len(labels))
        if not weight.all():
            X, labels, weight = X[weight > 0], labels[weight > 0], weight[weight > 0]
        if labels.min() == labels.max():
            raise ValueError("The training rows hold only one class; both cases and controls are needed.")
        return X, labels, weight

    def _scoring_data(self, X: Any) -> Floats:
        if _is_prepared(X) and X.shape[1] == getattr(self, "n_features_in_", None):
            return X
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **self._array_rules())

    def _array_rules(self) -> dict[str, Any]:
        finite = "allow-nan" if self.__sklearn_tags__().input_tags.allow_nan else True
        return {"dtype": np.float64, "order": "C", "ensure_all_finite": finite}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def checked_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weight = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weight.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weight.shape}; expected ({n_rows},).")
    if weight.min() < 0 or not weight.any():
        raise ValueError("Sample weights must not be negative, and must not all be zero.")
    return weight


def scaled_weights(weight: Floats, y: Ints) -> Floats:
    """The lighter class averages 1. At a mean of 1 over all rows, the 250 cases of a case-control sample
    could weigh as much as one, and every penalty or least leaf size would drown them."""
    counts = np.bincount(y[weight > 0])
    return weight / (np.bincount(y, weight)[: len(counts)][counts > 0] / counts[counts > 0]).min()


def checked_follow_up(status: Any, time: Any, horizon: Any) -> tuple[Ints, Floats, float]:
    status, time = np.asarray(status), np.asarray(time, float)
    if time.shape != status.shape or not np.isfinite(time).all():
        raise InputError(
            "There must be one finite follow-up time for each row. Remove the rows that have none."
        )
    if not (known := np.isin(status, [0, 1, 2])).all():
        raise InputError(f"A status is {status[~known][0]}. Use 0 (censored), 1 (event) or 2 (competing).")
    if horizon is None or np.isnan(horizon).all():
        raise InputError("There are times but no horizon. Give the time by which the risk is wanted.")
    return status.astype(int), time, float(np.nanmax(horizon))


def weighted_moments(X: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The mean, and the covariance with the weights' sum as divisor."""
    share = weight / weight.sum()
    mean = share @ X
    centred = X - mean
    centred *= np.sqrt(share)[:, None]
    return mean, centred.T @ centred


def _is_prepared(X: Any) -> bool:
    """The harness's own matrices need no second check, which would cost more than a small fit."""
    return (
        get_config()["assume_finite"]
        and type(X) is np.ndarray
        and X.ndim == 2
        and X.dtype == np.float64
        and X.flags.c_contiguous
    )
