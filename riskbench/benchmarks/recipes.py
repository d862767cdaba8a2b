"""From a suite's estimator tables to recipes, refusing what could not be fitted."""

import inspect
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from riskbench.benchmarks.schema import EstimatorSettings, Range, Suite, Validation
from riskbench.datasets.cohort import Cohort
from riskbench.datasets.readers.layout import check_size
from riskbench.datasets.table import Table
from riskbench.errors import InputError, located, suggest
from riskbench.estimators.calibration import CALIBRATIONS
from riskbench.estimators.loading import load_estimator
from riskbench.estimators.published import Published
from riskbench.estimators.recipe import Recipe, ScoreRecipe, Tuning
from riskbench.estimators.score import is_score
from riskbench.results.tables.schema import TRUTH

_SCORE_KEYS = ("columns", "constants", "recode")
_LEARNER_KEYS = ("predictors", "scores", "splines", "tune", "rebalance", "federate")


@dataclass(frozen=True, eq=False)
class Entrant:
    """An estimator table, loaded and checked as far as it can be without data."""

    settings: EstimatorSettings
    use: str
    template: Recipe | ScoreRecipe

    @property
    def label(self) -> str:
        return self.template.label

    def runs_on(self, dataset: str) -> bool:
        return self.settings.datasets is None or dataset in self.settings.datasets

    def columns(self) -> set[str]:
        """What it may read beyond a dataset's default predictors."""
        own = {*(self.settings.predictors or ()), *self.settings.splines}
        return own.union(*(score.sources.values() for score in self.template.scores))


def load_entrants(suite: Suite, folder: Path) -> list[Entrant]:
    entrants = {}
    for label, settings in suite.estimators.items():
        with located(f"estimators.{label}"):
            entrants[label] = _load(label, settings, folder)
    scores = {
        label: each.template.published
        for label, each in entrants.items()
        if isinstance(each.template, ScoreRecipe)
    }
    for label, entrant in entrants.items():
        for name in entrant.settings.scores:
            if name not in scores:
                raise InputError(
                    f"estimators.{label}.scores: {name!r} is no score in this suite. {suggest(name, scores)}"
                )
        if isinstance(entrant.template, Recipe):
            template = replace(
                entrant.template, scores=tuple(scores[name] for name in entrant.settings.scores)
            )
            entrants[label] = replace(entrant, template=template)
    return list(entrants.values())


def _load(label: str, settings: EstimatorSettings, folder: Path) -> Entrant:
    if label == TRUTH:
        raise InputError(f"{TRUTH!r} stands for a simulated cohort's true risks. Choose another label.")
    use = label if settings.use is None else settings.use
    estimator = load_estimator(use, folder)
    kind = estimator if isinstance(estimator, type) else type(estimator)
    name = use if isinstance(use, str) else f"{kind.__module__}:{kind.__qualname__}"
    is_published = is_score(estimator)
    for key in _LEARNER_KEYS if is_published else _SCORE_KEYS:
        if getattr(settings, key):
            what = "a score, which fits nothing" if is_published else "a learner, not a published score"
            raise InputError(f"`{key}` does not apply: {name} is {what}.")
    if not is_published:
        return Entrant(settings, name, _learner_template(label, name, estimator, settings))
    _require_known(settings.params, estimator, "params")
    try:
        with chdir(folder):  # a file among its params is relative to the suite
            score = estimator(**settings.params) if estimator is kind else estimator
    except TypeError as error:
        raise InputError(f"{name} can't be made from these `params`: {error}") from error
    published = Published(label, score, settings.columns, settings.constants, settings.recode)
    return Entrant(settings, name, ScoreRecipe(label, published, calibrate=settings.calibrate or "none"))


def _learner_template(label: str, name: str, estimator: Any, settings: EstimatorSettings) -> Recipe:
    if not hasattr(estimator, "fit"):
        raise InputError(f"{name} has no `fit`. `use` must name a scikit-learn classifier.")
    _require_known(settings.params, estimator, "params")
    recipe = Recipe(label, estimator, settings.params, splines=tuple(settings.splines))
    try:
        learner = recipe.learner(seed=0)
        if hasattr(learner, "_parameter_constraints"):
            learner._validate_params()
    except Exception as error:
        raise InputError(f"{name} can't be made from these `params`: {error}") from error
    if not hasattr(learner, "predict_proba"):
        raise InputError(
            f"{name} has no `predict_proba`, so it gives no risks. Wrap it in CalibratedClassifierCV."
        )
    if settings.splines and recipe.traits.inputs == "raw":
        raise InputError(f"`splines` does not apply: {name} takes its columns raw.")
    if not recipe.can_rebalance and set(settings.rebalance or ()) - {"none"}:
        raise InputError(f"`rebalance` does not apply: {name} takes times, or balances the classes itself.")
    if settings.tune:
        space = {
            key: dict(each) if isinstance(each, Range) else each for key, each in settings.tune.space.items()
        }
        _require_known(space, estimator, "tune.space")
        if not (space or recipe.traits.space):
            raise InputError(
                f"{name} declares no tuning space. Give one: `tune = {{ space = {{ C = [0.1, 1] }} }}`."
            )
        for key, each in settings.tune.space.items():
            if isinstance(each, Range) and (each.low > each.high or (each.log and each.low <= 0)):
                raise InputError(
                    f"tune.space.{key}: `low` must not be above `high`, and with `log` must be above 0."
                )
        recipe = replace(recipe, tune=Tuning(settings.tune.trials, settings.tune.metric, space))
    return _federated(recipe, name, settings) if settings.federate else recipe


def _federated(recipe: Recipe, name: str, settings: EstimatorSettings) -> Recipe:
    from riskbench.estimators.federation.learner import Federated, federable

    federable(name, settings.params)
    if settings.tune or settings.splines or settings.scores or set(settings.rebalance or ()) - {"none"}:
        raise InputError(
            "`federate` works from sums alone, so without `tune`, `splines`, `scores` or `rebalance`."
        )
    return Recipe(
        recipe.label, Federated, {"learner": name, "rule": settings.federate, "params": settings.params}
    )


def _require_known(params: dict[str, Any], estimator: Any, key: str) -> None:
    if not isinstance(estimator, type):
        known = list(estimator.get_params()) if hasattr(estimator, "get_params") else []
    else:
        parameters = inspect.signature(estimator).parameters
        if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            return
        known = list(parameters)
    for name in params:
        if name not in known:
            raise InputError(
                f"`{key}` has {name!r}, which the estimator does not take. {suggest(name, known)}"
            )


def recipes_for(entrant: Entrant, cohort: Cohort, validation: Validation) -> list[Recipe | ScoreRecipe]:
    """One for each rebalancing."""
    template, settings, table = entrant.template, entrant.settings, cohort.patients.table
    if isinstance(template, ScoreRecipe):
        if validation.scheme == "fixed" and template.calibrate in CALIBRATIONS:
            raise InputError('Recalibrating is fitting, which `scheme = "fixed"` rules out. Use "cv".')
        imputed = validation.impute == "multiple" and template.published.columns_in(table)
        return [replace(template, imputations=validation.imputations if imputed else 0)]
    if validation.scheme == "fixed":
        raise InputError(
            'A learner must be fitted, which `scheme = "fixed"` rules out. Limit it with `datasets`.'
        )
    if isinstance(cohort.outcome.horizon, np.ndarray):
        raise InputError(
            'A learner predicts at one horizon, but `follow_up = "potential"` gives each patient her own. '
            "Limit it with `datasets`."
        )
    predictors = tuple(
        dict.fromkeys(cohort.predictors if settings.predictors is None else settings.predictors)
    )
    _check_columns(predictors, template, table)
    calibrate = settings.calibrate or validation.calibrate
    if settings.federate:
        _check_federation(cohort, validation, calibrate)
    recipe = replace(
        template,
        predictors=predictors,
        impute=validation.impute,
        imputations=validation.imputations if validation.impute == "multiple" else 1,
        calibrate=calibrate,
    )
    if hasattr(learner := recipe.learner(seed=0), "check_cohort"):
        learner.check_cohort(
            [*predictors, *(score.predictor_name for score in recipe.scores)],
            timed=cohort.outcome.time is not None,
        )
    methods = dict.fromkeys(settings.rebalance or validation.rebalance) if recipe.can_rebalance else ["none"]
    racers = tuple(dict.fromkeys(validation.racers))
    return [
        replace(recipe, rebalance=method, racers=racers if method == "race" else ()) for method in methods
    ]


def _check_columns(predictors: tuple[str, ...], template: Recipe, table: Table) -> None:
    if not (predictors or template.scores):
        raise InputError("It has no predictors.")
    for name in predictors:
        if name not in table.positions:
            raise InputError(
                f"{name!r} is not a column, or is one that no model may see (the outcome, a time, the ID). "
                + suggest(name, table.positions)
            )
    if template.traits.inputs != "raw":
        width = sum(len(table.columns[table.position(name)].levels or "1") for name in predictors)
        with located("once its categories are 0/1 columns"):
            check_size(len(table), width)
    for name in template.splines:
        if name not in predictors:
            raise InputError(f"`splines` has {name!r}, which is not a predictor. {suggest(name, predictors)}")
        if table.columns[table.position(name)].levels is not None:
            raise InputError(f"`splines` has {name!r}, which is categorical. A spline needs a number.")


def _check_federation(cohort: Cohort, validation: Validation, calibrate: str) -> None:
    if cohort.site is None or len(np.unique(cohort.site)) < 2:
        raise InputError("`federate` needs a `site` column with at least two sites.")
    if validation.impute in ("multiple", "unknown") or calibrate in CALIBRATIONS:
        raise InputError(
            'Only `impute = "simple"` works from sums, with no recalibration. Change that, or `federate`.'
        )
