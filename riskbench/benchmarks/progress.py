"""Telling the user what a run is about to do, and how far it is."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from riskbench.benchmarks.plan import Plan, PlannedDataset
from riskbench.datasets.cohort import Cohort
from riskbench.results.report.wording import count
from riskbench.results.terminal import printable


def print_plan(console: Console, plan: Plan) -> None:
    for dataset in plan.datasets:
        _print_cohort(console, dataset.cohort, f"{count(len(dataset.models), 'model')}, {_scheme(dataset)}")
        scores = {model.recipe.label: getattr(model.recipe, "published", None) for model in dataset.models}
        for label, published in scores.items():
            if published is not None:
                console.print(
                    printable(f"  {label} predicts: {published.score.describe()}", "dim"), soft_wrap=True
                )
        for external in dataset.externals:
            _print_cohort(console, external.cohort, f"external validation of {dataset.cohort.name}")
    for warning in plan.warnings:
        console.print(printable(f"Warning: {warning}", "yellow"), soft_wrap=True)


def _print_cohort(console: Console, cohort: Cohort, use: str) -> None:
    about = cohort.about
    counts = f"{about['n']:,} rows, {about['events']:,} events"
    if about["follow_up"]:
        counts += f" and {about['censored']:,} censored by {about['horizon']:g} {about['time_unit']}"
    console.print(printable(cohort.name, "bold") + printable(f": {counts}; {use}"), soft_wrap=True)
    values = ", ".join(
        f"{each['label']} = {each['meaning'].replace('censored', 'no event seen')} ({each['n']:,})"
        for each in about["outcome"]["values"]
    )
    excluded = (f"excluded {step['excluded']:,}: {step['reason']}" for step in about["flow"]["steps"])
    for line in (f"{about['outcome']['column']}: {values}", *excluded, *about["remarks"]):
        console.print(printable(f"  {line}", "dim"), soft_wrap=True)


def _scheme(dataset: PlannedDataset) -> str:
    validation = dataset.validation
    return {
        "cv": f"{validation.folds} folds × {validation.repeats}",
        "holdout": count(len(dataset.design.splits), "holdout split"),
        "bootstrap": count(len(dataset.design.splits), "bootstrap sample"),
        "leave-site-out": f"each of {len(dataset.design.splits)} sites left out",
        "fixed": "nothing fitted",
    }[validation.scheme]


@contextmanager
def progress_bar(console: Console, total: int, done: int) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each number of fits that end. A log gets a line for every quarter."""
    is_live = console.is_terminal and not console.is_jupyter
    columns = ("Fitting", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn())
    with Progress(
        *columns, console=console, transient=True, refresh_per_second=4, disable=not is_live
    ) as bar:
        task, lock = bar.add_task("", total=total, completed=done), threading.Lock()

        def advance(fits: int) -> None:
            nonlocal done
            with lock:
                before, done = done, done + fits
                bar.update(task, completed=done)
                if not is_live and 4 * done // total > 4 * before // total:
                    console.print(f"{done:,} of {total:,} fits done", highlight=False)

        yield advance
