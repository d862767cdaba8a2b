"""Fitting one model of a finished run on all its development rows, to take away."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from riskbench.benchmarks.cohorts import Sources
from riskbench.benchmarks.inheritance import resolve_datasets
from riskbench.benchmarks.keys import columns_used
from riskbench.benchmarks.plan import PlannedDataset, PlannedModel, make_plan
from riskbench.benchmarks.schema import Suite
from riskbench.benchmarks.suite_file import SuiteSource, read_suite
from riskbench.benchmarks.tasks import training_for
from riskbench.errors import InputError, suggest
from riskbench.estimators.contents import why_it_holds_rows
from riskbench.estimators.fitting import fit
from riskbench.estimators.model import Model
from riskbench.results.exports.card import model_card
from riskbench.results.exports.folder import require_room, write_export
from riskbench.results.exports.model import Exported, Reading
from riskbench.results.publishing import Results
from riskbench.results.settings import ReportSettings
from riskbench.results.store import Store

_FROM_PYTHON = " If the suite was a dict in Python, call riskbench.export(..., suite=that dict)."


def export_model(
    folder: Path,
    estimator: str,
    out: Path,
    *,
    dataset: str | None = None,
    rebalance: str | None = None,
    suite: SuiteSource | None = None,
    include_rows: bool = False,
) -> Path:
    """It is the model that external validation used, or else it is refused."""
    require_room(out := out.expanduser().resolve())
    index = Store(folder).index()
    stored, entry = _choose(index, estimator, dataset, rebalance)
    name, results = stored["cohort"]["name"], Results(folder)
    if not _rows_of(results.leaderboard, entry, [name]).complete.all():
        raise InputError(f"{estimator} has fits that failed or were not run, so it is not validated.")

    planned, chosen, seed = _plan_again(index["manifest"], stored, entry, suite)
    cohort = planned.cohort
    if cohort.patients.families is not None:
        raise InputError(f"{name} is family data, and an exported model takes single rows, not pedigrees.")
    training = training_for(cohort, planned.design, None, seed)
    with threadpool_limits(1):  # as in a worker, so that sums come out the same
        model = fit(chosen.recipe, training)
    if (holds_rows := why_it_holds_rows(model, training.cohort.patients)) and not include_rows:
        raise InputError(
            f"{estimator} would carry patients' rows with it: {holds_rows}. To export it all the same, "
            "add --include-rows (in Python, include_rows=True), and guard it as you guard the data."
        )

    exported = _exported(model, planned, chosen, seed)
    cohorts = [name, *(each["name"] for each in stored["externals"])]
    summary = _rows_of(results.summary[results.summary.subgroup == ""], entry, cohorts)
    card = model_card(exported, entry, stored, summary, index["manifest"]["quick"], bool(holds_rows))
    about = {"suite": index["name"], "dataset": name, "estimator": estimator, "rebalance": entry["rebalance"]}
    write_export(exported, card, about | {"horizon_years": exported.horizon_years}, out)
    return out


def _rows_of(table: pd.DataFrame, entry: dict[str, Any], cohorts: list[str]) -> pd.DataFrame:
    is_model = (table.estimator == entry["estimator"]) & (table.rebalance == entry["rebalance"])
    return table[is_model & table.dataset.isin(cohorts)]


def _choose(
    index: dict[str, Any], estimator: str, dataset: str | None, rebalance: str | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The index's entries for the dataset and the model."""
    models: dict[str, dict[str, dict[str, Any]]] = {}
    for stored in index["datasets"]:
        for entry in stored["models"]:
            by_dataset = models.setdefault(entry["estimator"], {})
            by_dataset.setdefault(stored["cohort"]["name"], {})[entry["rebalance"]] = stored, entry
    by_dataset = models[_one_of("estimator", estimator, models)]
    by_rebalance = by_dataset[_one_of("dataset", dataset, by_dataset)]
    if rebalance is None and "none" in by_rebalance:
        rebalance = "none"
    return by_rebalance[_one_of("rebalance", rebalance, by_rebalance)]


def _one_of(what: str, given: str | None, known: Collection[str]) -> str:
    if given is None and len(known) > 1:
        raise InputError(f"Name one with --{what}: {', '.join(known)}.")
    if given is not None and given not in known:
        raise InputError(f"The run has no model with the {what} {given!r}. {suggest(given, known)}")
    return next(iter(known)) if given is None else given


def _plan_again(
    manifest: dict[str, Any], stored: dict[str, Any], entry: dict[str, Any], source: SuiteSource | None
) -> tuple[PlannedDataset, PlannedModel, int]:
    name, label = stored["cohort"]["name"], entry["estimator"]
    suite, folder = read_suite(manifest["suite"] if source is None else source)
    folder, hint = (Path(manifest["folder"]), _FROM_PYTHON) if source is None else (folder, "")
    try:
        (planned,) = make_plan(
            _narrowed(suite, folder, stored, entry), folder, manifest["quick"], name
        ).datasets
    except InputError as error:
        raise InputError(f"{error}{hint}") from error
    if planned.development.digest != manifest["data"][name]:
        raise InputError(f"The data of {name} have changed since the run. Run the suite again, then export.")
    same = [model for model in planned.models if model.key == entry["key"]]
    if not same:
        raise InputError(
            f"{label} is no longer the model that was validated: its columns, settings, code or libraries "
            f"have changed. Run the suite again, then export.{hint}"
        )
    return planned, same[0], suite.seed


def _narrowed(suite: Suite, folder: Path, stored: dict[str, Any], entry: dict[str, Any]) -> Suite:
    """Without other datasets and estimators, whose files and packages need not be at hand."""
    datasets = resolve_datasets(suite, folder)
    name = _one_of("dataset", stored["cohort"]["name"], datasets)
    label = _one_of("estimator", entry["estimator"], suite.estimators)
    labels = [each for each in suite.estimators if each in (label, *suite.estimators[label].scores)]
    # Another estimator may have respelled a header by naming it. Subgroups name columns likewise.
    spelled = [*stored["cohort"]["about"]["predictors"], *entry["recipe"]["predictors"]]
    return suite.model_copy(
        update={
            "datasets": {name: datasets[name].settings},
            "estimators": {
                each: suite.estimators[each].model_copy(update={"datasets": None}) for each in labels
            },
            "report": ReportSettings(subgroups=spelled),
        }
    )


def _exported(model: Model, planned: PlannedDataset, chosen: PlannedModel, seed: int) -> Exported:
    cohort, settings = planned.cohort, planned.development.settings
    source, columns = Sources(seed).of(settings), columns_used(chosen.recipe, cohort)
    horizons, complete = cohort.patients.horizon_years, planned.validation.impute == "complete-case"
    return Exported(
        model,
        Reading.of(columns, settings.over(source.settings), source),
        None if horizons is None else float(horizons.max()),
        tuple(name for name in columns if complete and name in cohort.predictors),
    )
