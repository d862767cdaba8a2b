"""Choosing on inner folds: a learner's parameters, or a rebalancer."""

from dataclasses import replace
from typing import Any

import numpy as np

from riskbench.estimators.calibration import LEARNED_BOUND, log_odds
from riskbench.estimators.learning import fit_learner
from riskbench.estimators.mending import mending, needs_mending
from riskbench.estimators.recipe import Recipe, Tuning
from riskbench.estimators.training import Training
from riskbench.metrics.auc import auc
from riskbench.seeds import derive_seed

_FOLDS = 3


def race(recipe: Recipe, training: Training) -> str:
    """The rebalancer with the best AUC. After each inner fold the worse half drops out."""
    k = training.inner_folds(_FOLDS)
    losses = dict.fromkeys(recipe.racers, 0.0)
    for number in range(k):
        if len(losses) == 1:
            break
        for method in losses:
            losses[method] += _loss(replace(recipe, rebalance=method), training, k, number, "auc")
        ranked = sorted(losses, key=losses.__getitem__)
        losses = {method: losses[method] for method in ranked[: (len(ranked) + 1) // 2]}
    return next(iter(losses))


def tune(recipe: Recipe, tuning: Tuning, training: Training) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The best parameters of a seeded search, and its trials. Those set under `params` stay as they are."""
    import optuna

    k = training.inner_folds(_FOLDS)

    def objective(trial: optuna.Trial) -> float:
        if tuning.space or recipe.traits.space is None:
            offered = {name: _suggest(trial, name, values) for name, values in tuning.space.items()}
        else:
            offered = {
                name: value for name, value in recipe.traits.space(trial).items() if name not in recipe.params
            }
        trial.set_user_attr("params", offered)
        candidate, losses = replace(recipe, params=recipe.params | offered), []
        for number in range(k):
            losses.append(_loss(candidate, training, k, number, tuning.metric))
            trial.report(float(np.mean(losses)), number)
            if number < k - 1 and trial.should_prune():
                raise optuna.TrialPruned
        return float(np.mean(losses))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    seed = derive_seed(training.seed, recipe.label, "tune")
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=min(10, max(tuning.trials // 2, 1)))
    study = optuna.create_study(sampler=sampler, pruner=optuna.pruners.MedianPruner(n_startup_trials=3))
    study.optimize(objective, n_trials=tuning.trials)
    sign = -1 if tuning.metric == "auc" else 1
    trials = [
        {
            "number": trial.number,
            "state": trial.state.name.lower(),
            "value": None if trial.value is None else sign * trial.value,
            "params": trial.user_attrs["params"],
        }
        for trial in study.trials
    ]
    return study.best_trial.user_attrs["params"], trials


def _suggest(trial: Any, name: str, values: Any) -> Any:
    if isinstance(values, list):
        return values[trial.suggest_categorical(name, range(len(values)))]
    whole = isinstance(values["low"], int) and isinstance(values["high"], int)
    return (trial.suggest_int if whole else trial.suggest_float)(name, **values)


def _loss(recipe: Recipe, training: Training, k: int, number: int, metric: str) -> float:
    inner, held = training.inner(k, number)
    model = fit_learner(recipe, inner)
    risk, outcome = model.risk(held.patients).value, held.outcome
    if metric == "auc":
        return -auc(outcome.case, risk, outcome.total_weight)
    if needs_mending(recipe, model):
        # The final model is mended too; without that the search would only fight the inflated risks.
        risk = mending(recipe, risk, outcome, outcome.prevalence)(log_odds(risk))
    score = log_odds(risk, LEARNED_BOUND)
    return float(np.average(np.logaddexp(0, score) - outcome.case * score, weights=outcome.total_weight))
