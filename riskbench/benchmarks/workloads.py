"""What is left to fit, packed for the workers."""

from collections.abc import Container
from pathlib import Path

import cloudpickle
import joblib

from riskbench.benchmarks.plan import Plan, PlannedDataset, PlannedModel
from riskbench.benchmarks.tasks import Task, Workload
from riskbench.errors import InputError


def missing_tasks(plan: Plan, done: Container[str]) -> list[Task]:
    tasks = []
    for dataset in plan.datasets:
        # Cells that share a rebalanced sample run one after another.
        order = sorted(enumerate(dataset.models), key=lambda pair: pair[1].recipe.rebalance)
        for split in (None, *dataset.design.splits):
            # Neighbouring tasks start at opposite ends, so a first run compiles two kernels at once.
            order.reverse()
            cells = {key: number for number, model in order if (key := model.cell_key(split)) not in done}
            if cells:
                tasks.append(Task(dataset.cohort.name, split, cells, dataset.validation.timeout))
    return tasks


def workload_of(dataset: PlannedDataset, seed: int) -> Workload:
    externals = [external.cohort for external in dataset.externals]
    recipes = [_pickled(model) for model in dataset.models]
    return Workload(dataset.cohort, externals, dataset.design, recipes, seed, dataset.validation.permutation)


def write_workloads(workloads: dict[str, Workload], folder: Path) -> dict[str, Path]:
    paths = {name: folder / f"{number}.workload" for number, name in enumerate(workloads)}
    for name, workload in workloads.items():
        joblib.dump(workload, paths[name])
    return paths


def _pickled(model: PlannedModel) -> bytes:
    try:
        return cloudpickle.dumps(model.recipe)
    except Exception as error:
        raise InputError(
            f"estimators.{model.recipe.label} can't be sent to a worker, since it does not pickle: {error}. "
            "Open files, locks and connections in `fit`, not before."
        ) from error
