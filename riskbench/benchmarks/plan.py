"""The plan of a run: cohorts loaded and audited, splits drawn, models checked. Nothing is fitted."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from riskbench.benchmarks.cohorts import Sources, external_settings, load_cohort, require_other_patients
from riskbench.benchmarks.inheritance import Resolved, given_keys, resolve_datasets
from riskbench.benchmarks.keys import CohortHashes, columns_used, model_keys
from riskbench.benchmarks.recipes import Entrant, load_entrants, recipes_for
from riskbench.benchmarks.schema import DatasetSettings, Suite, Validation
from riskbench.benchmarks.splits import Design, Split, count_splits, draw_design, fewest_of_a_class
from riskbench.datasets.audit import audit
from riskbench.datasets.cohort import Cohort
from riskbench.datasets.source import Source
from riskbench.errors import InputError, located, suggest
from riskbench.estimators.calibration import CALIBRATIONS
from riskbench.estimators.published import Published
from riskbench.estimators.recipe import Recipe, ScoreRecipe
from riskbench.limits import MAX_SUITE_FITS
from riskbench.results.cells import cell_key

_QUICK_REPEATS = {"cv": 1, "holdout": 5, "bootstrap": 20}
_FEWEST_TO_SPLIT_AGAIN = 4


@dataclass(frozen=True, eq=False)
class PlannedModel:
    entrant: Entrant
    recipe: Recipe | ScoreRecipe
    key: str
    final_key: str

    def cell_key(self, split: Split | None) -> str:
        return self.final_key if split is None else cell_key(self.key, *split)


@dataclass(frozen=True, eq=False)
class PlannedCohort:
    cohort: Cohort
    settings: DatasetSettings
    digest: str


@dataclass(frozen=True, eq=False)
class PlannedDataset:
    development: PlannedCohort
    externals: list[PlannedCohort]
    validation: Validation
    design: Design
    models: list[PlannedModel]

    @property
    def cohort(self) -> Cohort:
        return self.development.cohort


@dataclass(frozen=True, eq=False)
class Plan:
    suite: Suite
    folder: Path
    quick: bool
    datasets: list[PlannedDataset] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def make_plan(suite: Suite, folder: Path, quick: bool = False, only: str | None = None) -> Plan:
    """With `only`, that dataset alone is planned."""
    resolved = resolve_datasets(suite, folder)
    developed = [name for name, each in resolved.items() if not each.settings.validates]
    _check_labels(suite, developed)
    entrants, sources, plan = load_entrants(suite, folder), Sources(suite.seed), Plan(suite, folder, quick)
    for name in developed if only is None else [only]:
        running = [entrant for entrant in entrants if entrant.runs_on(name)]
        externals = {label: each for label, each in resolved.items() if each.settings.validates == name}
        plan.datasets.append(_plan_dataset(plan, name, resolved[name].settings, externals, running, sources))
    columns = {name for dataset in plan.datasets for name in dataset.cohort.patients.table.positions}
    for name in suite.report.subgroups if only is None else ():
        if name not in columns:
            usable = [column for column in columns if column.isprintable()]
            raise InputError(f"report.subgroups: no dataset has a column {name!r}. {suggest(name, usable)}")
    return plan


def _check_labels(suite: Suite, developed: list[str]) -> None:
    for name in suite.report.reference:
        if name not in suite.estimators:
            raise InputError(
                f"report.reference: there is no estimator {name!r}. {suggest(name, suite.estimators)}"
            )
    for label, settings in suite.estimators.items():
        for name in settings.datasets or ():
            if name not in developed:
                raise InputError(
                    f"estimators.{label}.datasets: {name!r} is no development dataset. "
                    + suggest(name, developed)
                )
    for name in developed:
        if all(each.datasets is not None and name not in each.datasets for each in suite.estimators.values()):
            raise InputError(f"datasets.{name}: no estimator runs on it. Add it to one's `datasets`.")


def _plan_dataset(
    plan: Plan,
    name: str,
    settings: DatasetSettings,
    externals: dict[str, Resolved],
    entrants: list[Entrant],
    sources: Sources,
) -> PlannedDataset:
    needed = set(plan.suite.report.subgroups).union(*(entrant.columns() for entrant in entrants))
    with located(f"datasets.{name}"):
        source = sources.of(settings)
        validation = _validation(plan, settings, source)
        cohort = load_cohort(name, settings, source, needed, validation.impute == "complete-case")
    recipes = []
    for entrant in entrants:
        with located(f"estimators.{entrant.label} on {name}"):
            recipes += [(entrant, recipe) for recipe in recipes_for(entrant, cohort, validation)]
    with located(f"datasets.{name}"):
        learners = [recipe for _, recipe in recipes if isinstance(recipe, Recipe)]
        learned_from = list(dict.fromkeys(column for recipe in learners for column in recipe.predictors))
        cohort.about["remarks"] += audit(cohort, learned_from, settings.over(source.settings).accept or ())
        design = _design(plan, cohort, validation, learners, len(recipes))
    cohorts = [(cohort, settings)]
    for label, external in externals.items():
        with located(f"datasets.{label}"):
            own_settings, own_source = external_settings(
                external, sources.of(external.settings), cohort, source
            )
            other = load_cohort(label, own_settings, own_source, needed, validation.impute == "complete-case")
            if sources.of(external.settings) is source:
                require_other_patients(other, cohort)
            _check_comparable(other, cohort, [recipe for _, recipe in recipes])
            cohorts.append((other, external.settings))
    hashes = [CohortHashes(each) for each, _ in cohorts]
    models = [
        PlannedModel(entrant, recipe, *model_keys(recipe, hashes[0], hashes[1:], validation, plan.suite.seed))
        for entrant, recipe in recipes
    ]
    scores = {score.label: score for _, recipe in recipes for score in recipe.scores}
    planned = [
        PlannedCohort(_with_scores(each, list(scores.values())), own, digest.of(each.predictors))
        for (each, own), digest in zip(cohorts, hashes, strict=True)
    ]
    return PlannedDataset(planned[0], planned[1:], validation, design, models)


def _validation(plan: Plan, settings: DatasetSettings, source: Source) -> Validation:
    """The suite's keys, under those that the data calls for, under the dataset's own."""
    validation = Validation(
        **given_keys(plan.suite.validation) | source.validation | given_keys(settings.validation)
    )
    repeats = validation.repeats or (200 if validation.scheme == "bootstrap" else 20)
    if plan.quick or validation.scheme not in _QUICK_REPEATS:
        repeats = min(repeats, _QUICK_REPEATS.get(validation.scheme, 1))
    return validation.model_copy(update={"repeats": repeats})


def _design(
    plan: Plan, cohort: Cohort, validation: Validation, learners: list[Recipe], n_models: int
) -> Design:
    planned = sum(len(dataset.models) * len(dataset.design.splits) for dataset in plan.datasets)
    if (fits := planned + n_models * count_splits(cohort, validation)) > MAX_SUITE_FITS:
        raise InputError(
            f"The suite asks for {fits:,} fits or more; the limit is {MAX_SUITE_FITS:,}. Lower `repeats`."
        )
    design = draw_design(cohort, validation, plan.suite.seed)
    _require_cases(cohort, design, learners)
    for recipe in learners:
        limit = recipe.traits.max_rows
        warning = f"{recipe.label} is slow past {limit or 0:,} rows, and {cohort.name} has {len(cohort):,}."
        if limit and len(cohort) > limit and warning not in plan.warnings:
            plan.warnings.append(warning)
    return design


def _require_cases(cohort: Cohort, design: Design, learners: list[Recipe]) -> None:
    fewest = fewest_of_a_class(cohort, design)
    if learners and not fewest:
        raise InputError("One training set has no case, or no control. Choose another `scheme`.")
    if not (splitting := [recipe.label for recipe in learners if recipe.splits_again]):
        return
    remedy = 'Set `rebalance` and `calibrate` to "none", without tuning.'
    if fewest < _FEWEST_TO_SPLIT_AGAIN:
        raise InputError(
            f"One training set has only {fewest} cases or controls; {splitting[0]} needs "
            f"{_FEWEST_TO_SPLIT_AGAIN}. {remedy}"
        )
    if cohort.group is not None and fewest_of_a_class(cohort, design, cohort.group) < 2:
        raise InputError(
            f"One training set has all its cases or controls in one group; {splitting[0]} needs two. {remedy}"
        )


def _check_comparable(external: Cohort, development: Cohort, recipes: list[Recipe | ScoreRecipe]) -> None:
    fitted = [each for each in recipes if isinstance(each, Recipe) or each.calibrate in CALIBRATIONS]
    ours, theirs = development.patients.horizon_years, external.patients.horizon_years
    if (
        fitted
        and ours is not None
        and theirs is not None
        and not np.isclose(ours.max(), theirs.max(), rtol=0.01)
    ):
        raise InputError(
            f"Its horizon is {theirs.max():g} years, but models fitted on {development.name!r} predict "
            f"{ours.max():g}. Validate a dataset that `extends` it with the same horizon."
        )
    table = development.patients.table
    for recipe in recipes:
        if isinstance(recipe, Recipe):
            external.patients.table.conform(table.select(recipe.predictors).columns)
        elif recipe.imputations:
            external.patients.table.conform(table.select(columns_used(recipe, development)).columns)


def _with_scores(cohort: Cohort, scores: list[Published]) -> Cohort:
    for score in scores:
        with located(f"estimators.{score.label} on {cohort.name}"):
            risks = score.risk(cohort.patients)
            if risks.note is not None and np.isnan(risks.value).all():
                raise InputError(f"No row gets a risk. The first has the reason: {risks.note[0]}")
        cohort.about["remarks"] += [
            f"{score.label}: {remark} ({rows:,} rows)." for remark, rows in risks.remarks.items()
        ]
        cohort = replace(cohort, patients=score.attach(cohort.patients, risks))
    return cohort
