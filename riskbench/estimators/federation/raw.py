"""The base of learners that take categories and missing values as they are."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from riskbench.arrays import Floats
from riskbench.datasets.table import Column, Table
from riskbench.errors import InputError
from riskbench.estimators.federation.sites import Rows
from riskbench.estimators.learners.base import Learner


class RawLearner(Learner):
    """Takes a DataFrame, or an array whose columns are numbers named x0, x1, ..."""

    columns_: tuple[Column, ...]

    def _table_risk(self, table: Table) -> Floats:
        raise NotImplementedError

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            table = Table.from_frame(X).select([column.name for column in self.columns_])
            self._check_kinds(table)
        else:
            table = Table(self._scoring_data(X), self.columns_)
        risk = self._table_risk(table)
        return np.column_stack([1 - risk, risk])

    def _training_rows(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        if isinstance(X, pd.DataFrame):
            table = Table.from_frame(X)
            values, labels, weight = self._training_data(table.values, y, sample_weight)
            self.columns_ = table.columns
            self.feature_names_in_ = np.array([column.name for column in table.columns], dtype=object)
        else:
            values, labels, weight = self._training_data(X, y, sample_weight)
            self.columns_ = tuple(Column(f"x{j}") for j in range(values.shape[1]))
        return Rows(Table(values, self.columns_), labels, weight)

    def _check_kinds(self, table: Table) -> None:
        for given, fitted, values in zip(table.columns, self.columns_, table.values.T, strict=True):
            if (given.levels is None) != (fitted.levels is None) and not np.isnan(values).all():
                kind = "numbers" if fitted.levels is None else "categories"
                raise InputError(f"Column {fitted.name!r} held {kind} in training, and must do so here.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
