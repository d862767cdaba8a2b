"""From a CSV file to an audited cohort, against pandas.read_csv alone.

Run `python -m perf.reading [ROWS]`.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from perf.timing import cpu_seconds, print_table
from riskbench.datasets.audit import audit
from riskbench.datasets.build import build_cohort, load_source
from riskbench.datasets.spec import DatasetSpec


def write_registry(path: Path, rows: int) -> None:
    """An ID, an outcome, 16 measurements with gaps, 8 counts and 4 categories."""
    rng = np.random.default_rng(0)
    columns = {"id": pa.array(np.arange(rows)), "died": pa.array(rng.binomial(1, 0.1, rows))}
    for at in range(16):
        columns[f"measure{at}"] = pa.array(rng.normal(50, 10, rows).round(2), mask=rng.random(rows) < 0.05)
    for at in range(8):
        columns[f"count{at}"] = pa.array(rng.poisson(2, rows))
    for at in range(4):
        columns[f"class{at}"] = pa.array(["low", "middle", "high"]).take(rng.integers(0, 3, rows))
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))


def read_and_audit(path: Path) -> None:
    spec = DatasetSpec(file=path, outcome="died", id="id")
    cohort = build_cohort("registry", spec, load_source(spec))
    audit(cohort, cohort.predictors)


def peak_memory() -> str:
    if sys.platform != "linux":
        return "not measured"
    import resource

    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB"


def main(largest: int = 1_000_000) -> None:
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "registry.csv"
        for rows in (largest // 10, largest):
            write_registry(path, rows)
            ours = cpu_seconds(partial(read_and_audit, path))
            theirs = cpu_seconds(partial(pd.read_csv, path))
            lines.append(
                (f"{rows:,} × 30", f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.2f}×", peak_memory())
            )
    print_table(
        ("Table", "pandas.read_csv (s)", "Read, type and audit (s)", "Time taken", "Peak memory"), lines
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
