"""A run from start to end: plan, fit what the store lacks, publish."""

import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console

from riskbench.benchmarks.dispatch import dispatch
from riskbench.benchmarks.indexing import write_plan
from riskbench.benchmarks.plan import Plan, make_plan
from riskbench.benchmarks.pool import Pool
from riskbench.benchmarks.progress import print_plan, progress_bar
from riskbench.benchmarks.suite_file import SuiteSource, read_suite
from riskbench.benchmarks.workloads import missing_tasks, workload_of, write_workloads
from riskbench.errors import RunError
from riskbench.results.cells import Cell, scan_cells, write_cells
from riskbench.results.publishing import Results
from riskbench.results.store import Store
from riskbench.results.terminal import printable
from riskbench.results.tracking.tracker import Tracker, TrackingError


def run_suite(
    source: SuiteSource,
    out: Path,
    pool: Pool,
    console: Console,
    quick: bool = False,
    tracking_uri: str | None = None,
) -> Results:
    plan = make_plan(*read_suite(source), quick)
    print_plan(console, plan)
    store = Store(out / plan.suite.name)
    tracker = Tracker(out, tracking_uri)
    with _writing(store, console):
        _fit_missing(plan, store, pool, console, tracker)
        results = Results(store.folder)
        results.publish(tracker)
    return results


def rebuild(folder: Path, console: Console, tracking_uri: str | None = None) -> Results:
    """Every view, from the store alone."""
    store, results = Store(folder), Results(folder)
    store.index()
    with _writing(store, console):
        results.publish(Tracker(folder.resolve().parent, tracking_uri))
    return results


@contextmanager
def _writing(store: Store, console: Console) -> Iterator[None]:
    waiting = printable(f"Another command is using {store.folder}. Waiting for it to finish.")
    with store.locked(on_wait=lambda: console.print(waiting, soft_wrap=True)):
        try:
            yield
        except OSError as error:
            raise RunError(
                f"Can't write to {store.folder}: {error.strerror or error}. "
                "The fits that were stored are safe. Make room, and run the same command again."
            ) from error


def _fit_missing(plan: Plan, store: Store, pool: Pool, console: Console, tracker: Tracker) -> None:
    previous = store.previous_index()
    stored, damaged = scan_cells(store.cells)
    for path in damaged:
        console.print(printable(f"{path} is damaged, so its fits are done again.", "yellow"), soft_wrap=True)
        path.unlink()
    tasks = missing_tasks(plan, {key for key, cell in stored.items() if cell.fit.error is None})
    unfinished = {task.dataset for task in tasks}
    workloads = {
        each.cohort.name: workload_of(each, plan.suite.seed)
        for each in plan.datasets
        if each.cohort.name in unfinished
    }
    index = write_plan(plan, store)
    timings = index["manifest"]["timings"]
    if not tasks and previous:
        timings |= previous["manifest"]["timings"]
    store.write_index(index)
    total = sum(len(dataset.models) * (len(dataset.design.splits) + 1) for dataset in plan.datasets)
    if done := total - sum(len(task.cells) for task in tasks):
        console.print(f"{done:,} of {total:,} fits are already in the store.", highlight=False)
    if not tasks:
        pool.close()
        return

    threading.Thread(target=_prepare_quietly, args=(tracker,), daemon=True).start()
    start = time.perf_counter()
    with _scratch(store) as scratch, progress_bar(console, total, done) as advance:

        def save(cells: list[Cell]) -> None:
            write_cells(cells, store.cells)
            advance(len(cells))

        pool.share(write_workloads(workloads, scratch))
        dispatch(tasks, pool, save)
    timings |= {
        "fits": total,
        "fits_in_last_run": total - done,
        "last_run_seconds": round(time.perf_counter() - start, 2),
    }
    store.write_index(index)


@contextmanager
def _scratch(store: Store) -> Iterator[Path]:
    """Inside the store, since it holds patients' rows; the next run clears what a killed one left."""
    folder = store.root / "scratch"
    folder.mkdir(exist_ok=True)
    try:
        yield folder.resolve()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _prepare_quietly(tracker: Tracker) -> None:
    """MLflow is slow to start, so it does while the fits run. Logging meets any failure again."""
    with suppress(TrackingError):
        tracker.prepare()
