"""Prints the tables of docs/performance.md: `python -m perf`, or `python -m perf trees command` for some."""

import subprocess
import sys

BENCHMARKS = (
    "command",
    "learners",
    "scaling",
    "trees",
    "enet",
    "glmm",
    "scores",
    "pedigree",
    "metrics",
    "reading",
    "imputation",
)

for name in sys.argv[1:] or BENCHMARKS:
    print(f"## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"perf.{name}"], check=True)
