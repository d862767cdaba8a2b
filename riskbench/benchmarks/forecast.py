"""`--dry-run`: the plan, and how long it will take, measured by fitting one split of each dataset."""

import math
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from rich.console import Console

from riskbench.benchmarks.plan import PlannedDataset, make_plan
from riskbench.benchmarks.pool import LocalPool, Pool
from riskbench.benchmarks.progress import print_plan
from riskbench.benchmarks.suite_file import SuiteSource, read_suite
from riskbench.benchmarks.tasks import Task, Workload
from riskbench.benchmarks.workloads import missing_tasks, workload_of, write_workloads
from riskbench.results.cells import scan_cells
from riskbench.results.store import Store
from riskbench.results.terminal import printable

_TRIAL_ROWS = 20_000  # a larger cohort's time is extrapolated from this many rows, and from a quarter of them
# Measured on two cores: starting up and MLflow; then statistics and files, for each fit and each risk.
_FIXED_SECONDS, _SECONDS_PER_FIT, _SECONDS_PER_RISK = 4.0, 5e-4, 4e-7


def dry_run(source: SuiteSource, out: Path, pool: Pool, console: Console, quick: bool = False) -> float:
    """Prints the plan, and returns the estimate in seconds. Nothing is written to `out`."""
    start = time.perf_counter()
    plan = make_plan(*read_suite(source), quick)
    seconds = _FIXED_SECONDS + time.perf_counter() - start
    print_plan(console, plan)
    store = Store(out / plan.suite.name)
    store.previous_index()
    stored, _ = scan_cells(store.cells)
    tasks = missing_tasks(plan, {key for key, cell in stored.items() if cell.fit.error is None})
    by_label: defaultdict[str, float] = defaultdict(float)
    with closing(pool if isinstance(pool, LocalPool) else LocalPool(1)) as local:
        for dataset in plan.datasets:
            fits = len(dataset.models) * (len(dataset.design.splits) + 1)
            risks = len(dataset.models) * np.count_nonzero(dataset.design.membership >= 0)
            seconds += fits * _SECONDS_PER_FIT + risks * _SECONDS_PER_RISK
            if own := [task for task in tasks if task.dataset == dataset.cohort.name]:
                for number, spent in _fitting_seconds(dataset, plan.suite.seed, own, local, console).items():
                    by_label[dataset.models[number].recipe.label] += spent
    cores = max(1, min(pool.cores, len(tasks)))
    fitting = sum(by_label.values())
    seconds += fitting / cores
    summary = f"\n{sum(len(task.cells) for task in tasks):,} fits to do. Estimated time: {_spoken(seconds)}"
    console.print(printable(f"{summary} on {cores} core{'s' * (cores > 1)}."), soft_wrap=True)
    if fitting:
        shares = (
            f"{label} {spent / fitting:.0%}"
            for label, spent in sorted(by_label.items(), key=lambda pair: -pair[1])[:3]
        )
        console.print(printable(f"Most of the fitting: {', '.join(shares)}."), soft_wrap=True)
    return seconds


def _fitting_seconds(
    dataset: PlannedDataset, seed: int, tasks: list[Task], pool: LocalPool, console: Console
) -> dict[int, float]:
    """For each model, the time of all its missing cells on one core."""
    workload, n_rows = workload_of(dataset, seed), len(dataset.cohort)
    wanted = sorted({number for task in tasks for number in task.cells.values()})
    split = dataset.design.splits[0] if dataset.design.splits else None
    trial = Task("trial", split, {str(number): number for number in wanted}, dataset.validation.timeout)
    errors: dict[str, str] = {}

    def timed(rows: int, permutation: bool) -> np.ndarray:
        seconds = np.zeros(len(dataset.models))
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            pool.share(write_workloads({"trial": _sample(workload, rows, permutation)}, Path(folder)))
            attempt = pool.run(trial)
        errors.clear()
        for number, cell in zip(wanted, attempt.cells, strict=False):
            seconds[number] = cell.fit.seconds
            errors.update({dataset.models[number].recipe.label: cell.fit.error} if cell.fit.error else {})
        if attempt.loss:
            errors[dataset.models[wanted[len(attempt.cells)]].recipe.label] = attempt.loss
        return seconds

    rows = min(n_rows, _TRIAL_ROWS)
    timed(min(rows, 500), permutation=False)  # compiles and imports
    each, growth = timed(rows, permutation=False), np.ones(len(dataset.models))
    if n_rows > rows:
        power = np.log((each + 1e-4) / (timed(rows // 4, permutation=False) + 1e-4)) / np.log(4)
        growth = (n_rows / rows) ** power.clip(0.9, 2)
    permuting = np.maximum(timed(rows, permutation=True) - each, 0) if workload.permutation else 0 * each
    for label, error in errors.items():
        console.print(printable(f"Warning: {label} failed in a trial fit: {error}", "yellow"), soft_wrap=True)
    total = dict.fromkeys(wanted, 0.0)
    for task in tasks:
        is_first_repeat = task.split is not None and task.split.repeat == 0
        for number in task.cells.values():
            total[number] += each[number] * growth[number] + is_first_repeat * permuting[number]
    return total


def _sample(workload: Workload, n_rows: int, permutation: bool) -> Workload:
    """About `n_rows` rows at random, with enough cases to fit."""
    cohort, rng = workload.cohort, np.random.default_rng(0)
    some_cases = rng.permutation(np.flatnonzero(cohort.outcome.case))[:30]
    rows = np.union1d(rng.permutation(len(cohort))[:n_rows], some_cases)
    design = replace(workload.design, membership=workload.design.membership[:1, rows])
    return replace(workload, cohort=cohort.take(rows), externals=[], design=design, permutation=permutation)


def _spoken(seconds: float) -> str:
    for unit, length in (("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"about {seconds / length:.0f} {unit}"
    return f"about {math.ceil(seconds)} seconds"
