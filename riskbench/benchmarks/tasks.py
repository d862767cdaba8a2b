"""A task fits the missing cells of one dataset and split. This is what runs in a worker."""

import time
import traceback
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cloudpickle
import numpy as np

from riskbench.benchmarks.splits import Design, Split
from riskbench.datasets.cohort import Cohort
from riskbench.errors import InputError
from riskbench.estimators import explaining
from riskbench.estimators.fitting import fit
from riskbench.estimators.model import LearnedModel, count_notes
from riskbench.estimators.recipe import Recipe, ScoreRecipe
from riskbench.estimators.training import Training
from riskbench.results.cells import Cell
from riskbench.results.records import Fit
from riskbench.seeds import derive_seed

_LARGE = 3_000_000  # values in a table, past which prepared copies are dropped as soon as they can be


@dataclass(frozen=True, eq=False)
class Workload:
    """All that a worker needs for one dataset. It gets it once."""

    cohort: Cohort
    externals: list[Cohort]
    design: Design
    recipes: list[bytes]
    """Pickled one by one, so that a plugin which a worker can't import fails only its own cells."""
    seed: int
    permutation: bool


class Task(NamedTuple):
    dataset: str
    split: Split | None
    """None trains on all rows."""
    cells: dict[str, int]
    """Key → the number of its recipe."""
    timeout: float


def training_for(cohort: Cohort, design: Design, split: Split | None, seed: int) -> Training:
    rows = np.arange(len(cohort)) if split is None else design.training_rows(split)
    return Training(cohort.take(rows), derive_seed(seed, cohort.name, *(split or ())))


def run_task(workload: Workload, task: Task) -> Iterator[Cell]:
    cohort, design, split = workload.cohort, workload.design, task.split
    training = training_for(cohort, design, split, workload.seed)
    held_out = None if split is None else cohort.take(design.held_out_rows(split))
    scored = list(workload.externals) if split is None else []
    if design.scheme in ("fixed", "bootstrap"):
        scored.append(training.cohort if split is None else cohort.take(np.arange(len(cohort))))
    elif held_out is not None:
        scored.append(held_out)
    permuted = held_out if workload.permutation and split is not None and split.repeat == 0 else None
    rebalance = None
    for key, number in task.cells.items():
        start = time.perf_counter()
        try:
            recipe = cloudpickle.loads(workload.recipes[number])
            if recipe.rebalance != rebalance and cohort.patients.table.values.size > _LARGE:
                training.forget()
            rebalance = recipe.rebalance
            with warnings.catch_warnings(record=True) as caught:
                cell = _fit_cell(key, recipe, training, scored, permuted, final=split is None)
            cell.fit.warnings = sorted({_first_line(each.message) for each in caught})[:5]
        except (Exception, SystemExit) as error:
            cell = Cell(key, Fit(error=describe_failure(error)))
        cell.fit.seconds = time.perf_counter() - start
        yield cell


def _fit_cell(
    key: str,
    recipe: Recipe | ScoreRecipe,
    training: Training,
    scored: list[Cohort],
    permuted: Cohort | None,
    final: bool,
) -> Cell:
    model = fit(recipe, training)
    cell = Cell(key, Fit(diagnostics=model.diagnostics, chosen=model.chosen, trials=model.trials))
    for cohort in scored:
        imputations = model.risk_by_imputation(cohort.patients)
        cell.risks[cohort.name] = np.array([risks.value for risks in imputations])
        if notes := count_notes(imputations[0]):
            cell.fit.notes[cohort.name] = notes
    cell.fit.importance = explaining.own_importance(model, training.cohort)
    if permuted is not None and (falls := explaining.permutation_importance(model, permuted, training.seed)):
        cell.fit.importance["permutation"] = falls
    if final:
        cell.fit.coefficients = explaining.coefficients(model)
        if isinstance(model, LearnedModel):
            cell.fit.details = getattr(model.members[0].learner, "details_", {})
    return cell


def describe_failure(error: BaseException) -> str:
    if isinstance(error, InputError):
        return _first_line(error)
    where = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {_first_line(error)} (in {where.name}, line {where.lineno})"


def _first_line(message: object) -> str:
    """Later lines are where libraries print arrays, which may be patients' rows."""
    return str(message).strip().partition("\n")[0][:500].rstrip(":")
