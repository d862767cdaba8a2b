"""The whole command as rows and cores grow, and on tables of other shapes, with default settings."""

import os
import re
import tempfile
import time
from pathlib import Path

import riskbench
from perf.cohorts import SHAPES, cohort
from perf.processes import run_suite, warm_up, write_suite
from perf.timing import print_table
from riskbench.results.report import write_report
from riskbench.results.tables import write_predictions

LEARNERS = {name: {} for name in ("logistic", "lda", "qda", "rf", "adaboost", "xgboost")}


def by_rows(folder: Path):
    estimators, first = LEARNERS | {"rf": {"n_estimators": 50}, "adaboost": {"n_estimators": 50}}, None
    for n_rows in (100_000, 1_000_000):
        suite = write_suite(folder / str(n_rows), *cohort(n_rows), estimators, folds=5, repeats=1)
        run = run_suite(suite)
        first = first or run
        again = run_suite(suite).seconds
        yield (
            f"{n_rows:,}",
            f"{run.seconds:.0f} s",
            f"{run.seconds / first.seconds:.1f}×",
            f"{run.peak_gib:.2f} GiB",
            f"{again:.0f} s",
        )


def by_cores(folder: Path):
    suite = write_suite(folder / "cores", *cohort(2_500), LEARNERS)
    cores, seconds = sorted(os.sched_getaffinity(0)), []
    for count in (1, 2):
        os.sched_setaffinity(0, cores[:count])
        seconds.append(run_suite(suite, f"out{count}").seconds)
    one, two = seconds
    os.sched_setaffinity(0, cores)
    results, start = riskbench.load(suite.parent / "out2" / "suite"), time.perf_counter()
    write_report(results.study, results.tables, results.folder)
    write_predictions(results.study, results.folder / "predictions.parquet")
    views = time.perf_counter() - start
    yield f"{one:.0f} s", f"{two:.0f} s", f"{one / two:.2f}×", f"{views / two:.0%}"


def by_shape(folder: Path):
    for name, shape in SHAPES.items():
        frame, dataset = cohort(**shape)
        suite = write_suite(folder / name, frame, dataset, LEARNERS, repeats=1)
        amount, unit = re.search(r"about (\d+) (\w+)", run_suite(suite, "out", "--dry-run").output).groups()
        forecast = int(amount) * {"seconds": 1, "minutes": 60}[unit]
        run = run_suite(suite)
        size = f"{len(frame):,} × {frame.shape[1]}"
        yield name, size, f"{run.seconds:.0f} s", f"{run.peak_gib:.2f} GiB", f"{forecast / run.seconds:.2f}"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        warm_up(folder := Path(scratch), LEARNERS)
        print_table(["Rows", "Time", "Growth", "Largest process", "Run again"], by_rows(folder))
        print_table(["One core", "Two cores", "Gain", "Statistics and report"], by_cores(folder))
        print_table(["Shape", "Size", "Time", "Largest process", "Forecast / time"], by_shape(folder))


if __name__ == "__main__":
    main()
