"""Whole commands, timed from outside."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Measured(NamedTuple):
    seconds: float
    peak_gib: float
    """Of the largest process."""
    output: str


def measure(*arguments: object) -> Measured:
    """Runs Python with these arguments."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        while True:
            try:
                output = process.communicate(timeout=0.25)[0]
                break
            except subprocess.TimeoutExpired:
                with suppress(psutil.Error):
                    peak = max(peak, *(each.memory_info().rss for each in (process, *process.children())))
    if process.returncode:
        raise RuntimeError(output)
    return Measured(time.perf_counter() - start, peak / 2**30, output)


def write_suite(folder: Path, frame, dataset: dict, estimators: dict, **validation) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    frame.to_csv(folder / "cohort.csv", index=False)
    tables = {"datasets.cohort": {"file": "cohort.csv", **dataset}, "validation": validation}
    tables |= {f"estimators.{name}.params": params for name, params in estimators.items()}
    lines = []
    for title, keys in tables.items():
        lines += [f"[{title}]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]
    (suite := folder / "suite.toml").write_text("\n".join(lines))
    return suite


def run_suite(suite: Path, out: str = "out", *options: object) -> Measured:
    return measure("-m", "riskbench", "run", suite, "--out", suite.parent / out, *options)


def warm_up(folder: Path, estimators: dict) -> None:
    """Compiles the kernels, which happens once after installing."""
    from perf.cohorts import cohort

    for shape in ({}, {"censored": True, "grouped": True}):
        run_suite(write_suite(folder / "warm", *cohort(400, **shape), estimators, folds=2, repeats=1))
