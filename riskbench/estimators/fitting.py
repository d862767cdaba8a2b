"""`fit(recipe, training)`: choose, fit, recalibrate. Every step sees raw training rows and no others."""

from dataclasses import replace
from typing import Any

import numpy as np

from riskbench.arrays import Floats
from riskbench.estimators.calibration import CALIBRATIONS, LEARNED_BOUND, Sigmoid, log_odds
from riskbench.estimators.learning import fit_learner
from riskbench.estimators.mending import mending, needs_mending
from riskbench.estimators.model import LearnedModel, Model, ScoreModel
from riskbench.estimators.preparation.inputs import learn_inputs
from riskbench.estimators.preparation.rebalance import RANDOM
from riskbench.estimators.recipe import Recipe, ScoreRecipe
from riskbench.estimators.selection import race, tune
from riskbench.estimators.training import Training
from riskbench.metrics.outcome import Outcome

_CALIBRATION_FOLDS = 5
_SLIGHT_SHIFT = 0.15  # in log-odds: even if the textbook shift misses by half, risks are under 8% off


def fit(recipe: Recipe | ScoreRecipe, training: Training) -> Model:
    if isinstance(recipe, ScoreRecipe):
        return _fit_score(recipe, training)
    chosen: dict[str, Any] = {}
    trials: list[dict[str, Any]] = []
    if recipe.rebalance == "race":
        recipe = replace(recipe, rebalance=race(recipe, training))
        chosen["rebalance"] = recipe.rebalance
    if recipe.tune:
        best, trials = tune(recipe, recipe.tune, training)
        recipe = replace(recipe, params=recipe.params | best)
        chosen |= best
    model = fit_learner(recipe, training)
    model.chosen, model.trials = chosen, trials
    shift = model.diagnostics.pop("shift", 0.0)
    if recipe.calibrate in CALIBRATIONS:
        k = training.inner_folds(_CALIBRATION_FOLDS)
        folds = [_held_out_risks(recipe, training, k, number) for number in range(k)]
        _recalibrate(model, recipe.calibrate, folds)
    elif recipe.calibrate == "auto" and needs_mending(recipe, model):
        model.calibration = curve = _automatic(recipe, training, model, shift)
        model.diagnostics["offset"] = curve.intercept
        if recipe.traits.overconfident:
            model.diagnostics["flattening"] = curve.slope
    return model


def _automatic(recipe: Recipe, training: Training, model: LearnedModel, shift: float) -> Sigmoid:
    """Mends the model by the cheapest rows that will do. Rebalancing moved its log-odds by `shift`."""
    if abs(shift) + abs(model.prior_shift) < _SLIGHT_SHIFT and not recipe.traits.overconfident:
        return Sigmoid(-shift)
    if recipe.traits.exact_shift and recipe.rebalance in ("none", *RANDOM):
        # -shift is exact only in a large sample, which undersampling seldom leaves.
        risk, outcome = model.risk(training.cohort.patients).value, training.cohort.outcome
    else:
        risk, outcome = _held_out_risks(recipe, training, training.inner_folds(_CALIBRATION_FOLDS), 0)
    return mending(recipe, risk, outcome, training.cohort.outcome.prevalence)


def _held_out_risks(recipe: Recipe, training: Training, k: int, number: int) -> tuple[Floats, Outcome]:
    inner, held = training.inner(k, number)
    return fit_learner(recipe, inner).risk(held.patients).value, held.outcome


def _recalibrate(model: Model, method: str, folds: list[tuple[Floats, Outcome]]) -> None:
    risk, case, weight = map(
        np.concatenate, zip(*((risk, each.case, each.total_weight) for risk, each in folds), strict=True)
    )
    usable = (weight > 0) & ~np.isnan(risk)
    if len(np.unique(case[usable])) < 2:
        raise ValueError("Recalibration needs a case and a control with a risk among the training rows.")
    model.bound = LEARNED_BOUND
    model.calibration = CALIBRATIONS[method].fit(
        log_odds(risk[usable], model.bound), case[usable], weight[usable]
    )


def _fit_score(recipe: ScoreRecipe, training: Training) -> Model:
    model, cohort = ScoreModel(recipe.published), training.cohort
    if recipe.imputations:
        columns = recipe.published.columns_in(cohort.patients.table)
        helpers = tuple(dict.fromkeys([*cohort.predictors, *columns]))
        model.inputs = learn_inputs(training, helpers, (), "multiple", recipe.imputations)
    if recipe.calibrate in CALIBRATIONS:
        # The score never saw these rows, so it needs no inner folds.
        _recalibrate(model, recipe.calibrate, [(model.risk(cohort.patients).value, cohort.outcome)])
    return model
