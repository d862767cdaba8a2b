"""A learner's checks. It is fitted as in a run, on simulated rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from riskbench.arrays import Floats
from riskbench.benchmarks.conformance.findings import (
    Skipped,
    alike,
    attempt,
    pickles,
    require,
    rows_are_independent,
)
from riskbench.benchmarks.recipes import load_entrants
from riskbench.benchmarks.suite_file import read_suite
from riskbench.datasets.cohort import Cohort, Patients
from riskbench.datasets.table import Table
from riskbench.errors import InputError
from riskbench.estimators import explaining
from riskbench.estimators.calibration import LEARNED_BOUND, log_odds
from riskbench.estimators.contents import why_it_holds_rows
from riskbench.estimators.learning import fit_learner
from riskbench.estimators.model import LearnedModel
from riskbench.estimators.recipe import Recipe
from riskbench.estimators.training import Training
from riskbench.metrics.auc import auc
from riskbench.metrics.outcome import Outcome

_ROWS = 400
_PREDICTORS = ("age", "size", "marker", "stage")
_HORIZON = 5.0
_SIGNAL_AUC = 0.7  # the true risks reach about 0.87
_NULL_MARGIN = 0.13  # four standard errors of an AUC on these rows


def _simulated(seed: int, timed: bool, signal: float = 1.0) -> Cohort:
    """About 30% have the event, more of them with a large `size` or a late `stage`."""
    rng = np.random.default_rng(seed)
    age, size, marker = rng.normal(size=(3, _ROWS))
    stage = rng.integers(3, size=_ROWS)
    risk = expit(signal * (0.3 * age + 1.8 * size + 0.7 * (stage - 1)) - 0.9 - 0.4 * signal)
    status = (rng.random(_ROWS) < risk).astype(np.intp)
    outcome = Outcome(status)
    if timed:
        years = rng.uniform(0.01, 1, _ROWS) * _HORIZON + np.where(status, 0, _HORIZON)
        outcome = Outcome(status, years, _HORIZON)
    columns = (60 + 8 * age, 30 + 6 * size, marker, pd.Categorical.from_codes(stage, ["I", "II", "III"]))
    table = Table.from_frame(pd.DataFrame(dict(zip(_PREDICTORS, columns, strict=True))))
    return Cohort("check", Patients(table), outcome, _PREDICTORS, np.arange(_ROWS), years_per_unit=1.0)


@dataclass
class LearnerSubject:
    recipe: Recipe

    def cohort(self, seed: int, signal: float = 1.0) -> Cohort:
        return _simulated(seed, "time" in self.recipe.asks_for, signal)

    @cached_property
    def training(self) -> Cohort:
        return self.cohort(1)

    @cached_property
    def unseen(self) -> Cohort:
        return self.cohort(2)

    @property
    def patients(self) -> Patients:
        return self.unseen.patients

    @cached_property
    def model(self) -> LearnedModel:
        return self.fit(self.training)

    @cached_property
    def risk(self) -> Floats:
        return self.model.risk(self.patients).value

    def fit(self, cohort: Cohort, **changes: Any) -> LearnedModel:
        return fit_learner(replace(self.recipe, **changes), Training(cohort, seed=1))

    def risk_after(self, cohort: Cohort, **changes: Any) -> Floats:
        return self.fit(cohort, **changes).risk(self.patients).value


def learner_subject(estimator: Any, params: dict[str, Any], data: object) -> LearnerSubject:
    """Refuses what a suite would."""
    if data is not None:
        raise InputError("`data` is for a score. A learner is checked on simulated rows.")
    label = getattr(estimator, "__name__", type(estimator).__name__)
    suite = {"datasets": {"none": {}}, "estimators": {label: {"use": estimator, "params": params}}}
    (entrant,) = load_entrants(*read_suite(suite))
    assert isinstance(entrant.template, Recipe)
    return LearnerSubject(replace(entrant.template, predictors=_PREDICTORS))


def _gives_risks(subject: LearnerSubject) -> None:
    kind = subject.recipe.traits.inputs
    require(
        kind in ("scaled", "encoded", "raw"), f"Declare `inputs` as scaled, encoded or raw, not {kind!r}."
    )
    given = "a DataFrame of floats and categories" if kind == "raw" else "a matrix of floats"
    attempt(lambda: subject.model, f"`fit` must take {given}, as `inputs` declares.")
    attempt(lambda: subject.risk, "`predict_proba` must return two columns, 1 − risk and risk, from 0 to 1.")


def _repeats(subject: LearnerSubject) -> None:
    require(
        alike(subject.risk_after(subject.training), subject.risk),
        "Two fits with one seed differ. Take a `random_state` in the constructor, and draw every random "
        "number from it.",
    )


def _finds_nothing_in_noise(subject: LearnerSubject) -> None:
    # Each half is judged after the other was fitted on, as in cross-validation.
    one, other = subject.cohort(3, signal=0), subject.cohort(4, signal=0)
    for training, unseen in ((one, other), (other, one)):
        area = auc(unseen.outcome.case, subject.fit(training).risk(unseen.patients).value, np.ones(_ROWS))
        require(
            abs(area - 0.5) < _NULL_MARGIN,
            f"Its AUC is {area:.2f} where the outcome is pure chance, so it remembers an earlier fit. "
            "Keep what `fit` learns on `self`, not in the class, a global or a file.",
        )


def _finds_the_signal(subject: LearnerSubject) -> None:
    area = auc(subject.unseen.outcome.case, subject.risk, np.ones(_ROWS))
    remedy = (
        "The second column of `predict_proba` must be the risk of y = 1: swap them."
        if area < 1 - _SIGNAL_AUC
        else f"See that `fit` learns from X and y, and that its defaults suit {_ROWS} rows."
    )
    require(area > _SIGNAL_AUC, f"Its AUC is {area:.2f}, where {_SIGNAL_AUC} is easy to reach. {remedy}")


def _applies(declared: object, what: str) -> None:
    if not declared:
        raise Skipped(f"it has no {what}")


def _takes_missing_values(subject: LearnerSubject) -> None:
    _applies(subject.recipe.traits.missing, "missing=True")
    table = subject.training.patients.table
    gaps = np.random.default_rng(0).random(table.values.shape) < 0.1
    patients = Patients(Table(np.where(gaps, np.nan, table.values), table.columns))
    attempt(
        lambda: subject.fit(replace(subject.training, patients=patients)).risk(patients),
        "Handle NaN in `fit` and `predict_proba`, or drop missing=True to have values imputed.",
    )


def _uses_weights(subject: LearnerSubject) -> None:
    _applies("sample_weight" in subject.recipe.asks_for, "`sample_weight` in `fit`")
    weight = np.random.default_rng(0).choice([1.0, 5.0], _ROWS)
    weighted = replace(subject.training, outcome=replace(subject.training.outcome, weight=weight))
    require(
        not alike(subject.risk_after(weighted), subject.risk),
        "Weights change nothing, so censoring would bias its risks. Use `sample_weight`, or remove it "
        "from `fit` to get a weighted resample.",
    )


def _takes_groups(subject: LearnerSubject) -> None:
    _applies({"groups", "sites"} & subject.recipe.asks_for, "`groups` or `sites` in `fit`")
    rows = np.arange(_ROWS)
    grouped = replace(subject.training, group=rows // 4, site=rows // (_ROWS // 2), site_names=("a", "b"))
    attempt(lambda: subject.risk_after(grouped), "`groups` and `sites` are whole-number codes, or None.")


def _follows_the_horizon(subject: LearnerSubject) -> None:
    _applies("time" in subject.recipe.asks_for, "`time` in `fit`")
    sooner = replace(subject.training, outcome=replace(subject.training.outcome, horizon=_HORIZON / 3))
    require(
        subject.risk_after(sooner).mean() < 0.9 * subject.risk.mean(),
        "A shorter horizon does not lower its risks. Take `horizon` in `fit`, and predict the event by then.",
    )


def _can_be_tuned(subject: LearnerSubject) -> None:
    _applies(space := subject.recipe.traits.space, "`space`")
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study, given = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0)), subject.recipe.params
    for _ in range(2):
        attempt(
            lambda: subject.risk_after(subject.training, params=space(study.ask()) | given),  # type: ignore[misc]
            "`space` must take an Optuna trial, and return a dict of the constructor's parameters.",
        )


def _has_coefficients(subject: LearnerSubject) -> None:
    _applies(subject.recipe.traits.regression, "regression=True")
    advice = "Set `coef_` in `fit`, with a value for each column, or drop regression=True."
    require(attempt(lambda: explaining.coefficients(subject.model), advice), advice)


def _has_importances(subject: LearnerSubject) -> None:
    _applies(method := subject.recipe.traits.importance, "`importance`")
    advice = "Set `feature_importances_` in `fit`, with a value for each column, or drop `importance`."
    require(
        method in attempt(lambda: explaining.own_importance(subject.model, subject.training), advice), advice
    )


def _shifts_exactly(subject: LearnerSubject) -> None:
    _applies(subject.recipe.traits.exact_shift, "exact_shift=True")
    balanced = subject.fit(subject.training, rebalance="oversample")
    moved = log_odds(balanced.risk(subject.patients).value, LEARNED_BOUND) - log_odds(
        subject.risk, LEARNED_BOUND
    )
    miss = float(np.abs(moved - balanced.diagnostics["shift"]).mean())
    require(miss < 0.4, f"Oversampling moves its log-odds by {miss:.1f} more or less. Drop exact_shift=True.")


def _admits_to_rows(subject: LearnerSubject) -> None:
    if not subject.recipe.traits.keeps_rows:
        try:
            reason = why_it_holds_rows(subject.model, subject.training.patients)
        except Exception:
            raise Skipped("it must pickle") from None
        require(not reason, f"It keeps patients' rows: {reason}. Declare keeps_rows=True, or drop them.")


LEARNER_CHECKS = {
    "risks from 0 to 1": _gives_risks,
    "same seed, same result": _repeats,
    "no signal in null data": _finds_nothing_in_noise,
    "signal in signal data": _finds_the_signal,
    "rows are scored independently": rows_are_independent,
    "pickles": pickles,
    "takes missing values": _takes_missing_values,
    "uses weights": _uses_weights,
    "takes groups and sites": _takes_groups,
    "follows the horizon": _follows_the_horizon,
    "can be tuned": _can_be_tuned,
    "has coefficients": _has_coefficients,
    "has importances": _has_importances,
    "shifts exactly": _shifts_exactly,
    "keeps no rows undeclared": _admits_to_rows,
}
