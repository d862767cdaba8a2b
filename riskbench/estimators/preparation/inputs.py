"""From raw patients to complete tables of predictors."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from riskbench.datasets.cohort import Patients
from riskbench.datasets.table import Column, Table
from riskbench.estimators.preparation.chained import ChainedImputer
from riskbench.estimators.preparation.impute import Imputer, KeepMissing, SeenLevels, SimpleImputer
from riskbench.estimators.published import Published
from riskbench.estimators.training import Training
from riskbench.seeds import derive_seed

Completed = tuple[list[Table], dict[str, int]]
"""A table for each imputation, and remarks with the number of rows that they concern."""

# The models of a fold share its imputed test rows. Held out here, rows are never pickled with a model.
_completed: WeakKeyDictionary[Patients, dict["Inputs", Completed]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Inputs:
    predictors: tuple[str, ...]
    scores: tuple[Published, ...]
    columns: tuple[Column, ...]
    seen: SeenLevels
    imputer: Imputer

    def complete(self, patients: Patients) -> Completed:
        known = _completed.setdefault(patients, {})
        if self not in known:
            table, new = _raw(patients, self.predictors, self.scores).conform(self.columns)
            table, unseen = self.seen.mask(table)
            remarks = {
                f"a category of {name} that training did not have was taken as missing": count
                for name in new | unseen
                if (count := new.get(name, 0) + unseen.get(name, 0))
            }
            known[self] = self.imputer.complete(table), remarks
        return known[self]


def learn_inputs(
    training: Training,
    predictors: tuple[str, ...],
    scores: tuple[Published, ...],
    impute: str,
    imputations: int,
) -> Inputs:
    """`impute` is `multiple`, `unknown`, `keep` (missing values stay) or anything else for simple rules."""

    def learn() -> Inputs:
        patients = training.cohort.patients
        table = _raw(patients, predictors, scores)
        imputer: Imputer
        if impute == "multiple" and np.isnan(table.values).any():
            imputer, tables = ChainedImputer.fit(table, imputations, derive_seed(training.seed, "impute"))
        else:
            whole = KeepMissing(np.arange(len(table.columns)))
            imputer = whole if impute == "keep" else SimpleImputer.fit(table, mark=impute == "unknown")
            tables = imputer.complete(table)
        inputs = Inputs(predictors, scores, table.columns, SeenLevels.fit(table), imputer)
        _completed.setdefault(patients, {})[inputs] = tables, {}
        return inputs

    labels = tuple(score.label for score in scores)
    return training.shared(("inputs", predictors, labels, impute, imputations), learn)


def _raw(patients: Patients, predictors: tuple[str, ...], scores: tuple[Published, ...]) -> Table:
    table = patients.table.select(predictors)
    for score in scores:
        table = table.beside(score.as_predictor(patients))
    return table
