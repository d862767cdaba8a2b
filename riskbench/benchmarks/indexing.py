"""Writing a plan into the store, so that every view can be rebuilt without the input files."""

import platform
from importlib.metadata import version
from typing import Any

from riskbench.benchmarks.cohorts import subgroups_of
from riskbench.benchmarks.keys import columns_used, hashed
from riskbench.benchmarks.plan import Plan, PlannedCohort, PlannedDataset, PlannedModel
from riskbench.datasets.about import compare_cohorts, describe
from riskbench.estimators.fingerprint import library_versions
from riskbench.estimators.recipe import ScoreRecipe
from riskbench.results.store import Store


def write_plan(plan: Plan, store: Store) -> dict[str, Any]:
    """Stores rows and splits, and returns the index that names them."""
    cohorts = [each for dataset in plan.datasets for each in (dataset.development, *dataset.externals)]
    manifest = {
        "suite": resolved_suite(plan),
        "folder": str(plan.folder),
        "seed": plan.suite.seed,
        "quick": plan.quick,
        "data": {each.cohort.name: each.digest for each in cohorts},
        "versions": {"python": platform.python_version(), **library_versions(), "mlflow": version("mlflow")},
        "timings": {},
    }
    return {
        "name": plan.suite.name,
        "report": plan.suite.report.model_dump(),
        "manifest": manifest,
        "datasets": [_dataset_entry(plan, dataset, store) for dataset in plan.datasets],
    }


def resolved_suite(plan: Plan) -> dict[str, Any]:
    """A suite that plans the same fits, with what each dataset inherits written out. It holds no rows."""
    suite = plan.suite.model_dump(exclude_none=True, exclude={"datasets", "estimators"})
    suite["datasets"], suite["estimators"] = {}, {}
    for dataset in plan.datasets:
        for each in (dataset.development, *dataset.externals):
            settings = each.settings.model_dump(exclude_none=True, exclude={"data", "validation"})
            suite["datasets"][each.cohort.name] = settings
        suite["datasets"][dataset.cohort.name]["validation"] = dataset.validation.model_dump()
        for entrant in (model.entrant for model in dataset.models):
            settings = entrant.settings.model_dump(exclude_defaults=True, exclude={"use"})
            suite["estimators"][entrant.label] = {"use": entrant.use, **settings}
    return suite


def _dataset_entry(plan: Plan, dataset: PlannedDataset, store: Store) -> dict[str, Any]:
    design = dataset.design
    store.write_membership(membership := hashed(design.membership), design.membership)
    for external in dataset.externals:
        external.cohort.about["table_one_by_cohort"] = compare_cohorts(dataset.cohort, external.cohort)
    return {
        "cohort": _cohort_entry(plan, dataset.development, store),
        "externals": [_cohort_entry(plan, external, store) for external in dataset.externals],
        "validation": dataset.validation.model_dump(),
        "membership": membership,
        "splits": [(*split, len(design.training_rows(split))) for split in design.splits],
        "models": [_model_entry(model, dataset) for model in dataset.models],
    }


def _cohort_entry(plan: Plan, planned: PlannedCohort, store: Store) -> dict[str, Any]:
    cohort = planned.cohort
    subgroups = subgroups_of(cohort, plan.suite.report.subgroups)
    # Named by the dataset and its data, so that an index never points at another cohort's rows.
    store.write_rows(key := hashed(planned.digest), cohort, subgroups)
    return {
        "name": cohort.name,
        "rows": key,
        "digest": planned.digest,
        "years_per_unit": cohort.years_per_unit,
        "recalibrate": planned.settings.recalibrate,
        "about": describe(cohort),
    }


def _model_entry(model: PlannedModel, dataset: PlannedDataset) -> dict[str, Any]:
    recipe, settings, table = model.recipe, model.entrant.settings, dataset.cohort.patients.table
    described: dict[str, Any] = {
        "use": model.entrant.use,
        "params": settings.params,
        "calibrate": recipe.calibrate,
    }
    described |= {
        "splines": settings.splines,
        "federate": settings.federate,
        "imputations": recipe.imputations or 1,
    }
    if isinstance(recipe, ScoreRecipe):
        described |= {
            "predictors": recipe.published.columns_in(table),
            "parameters": 0,
            "impute": "multiple" if recipe.imputations else None,
            "tune": None,
            "regression": False,
            "score": True,
            "fixed": recipe.calibrate in ("none", "auto"),
            "describes": recipe.published.score.describe(),
        }
    else:
        levels = (column.levels for column in table.select(recipe.predictors).columns)
        widths = sum(1 if each is None else max(len(each) - 1, 1) for each in levels)
        described |= {
            "predictors": columns_used(recipe, dataset.cohort),
            "scores": settings.scores,
            "parameters": widths + len(recipe.scores) + 2 * len(recipe.splines),
            "impute": recipe.impute,
            "tune": recipe.tune and vars(recipe.tune),
            "regression": recipe.traits.regression and model.entrant.use != "bayes_net",
            "score": False,
            "fixed": False,
            "describes": "",
        }
    keys = {"key": model.key, "final": model.final_key}
    return {"estimator": recipe.label, "rebalance": recipe.rebalance, "recipe": described, **keys}
