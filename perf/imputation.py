"""Chained equations against scikit-learn's IterativeImputer: five imputations of five sweeps, one thread."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from perf.timing import cpu_seconds, print_table
from riskbench.datasets.table import Table
from riskbench.estimators.preparation.chained import ChainedImputer


def ours(training, test):
    ChainedImputer.fit(Table.from_frame(training), 5, seed=0)[0].complete(Table.from_frame(test))


def theirs(training, test):
    for seed in range(5):
        IterativeImputer(max_iter=5, sample_posterior=True, random_state=seed).fit(training).transform(test)


def compare(n_rows, n_columns):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    frame = pd.DataFrame(values).mask(rng.random(values.shape) < 0.2)
    parts = frame.iloc[n_rows // 10 :], frame.iloc[: n_rows // 10]
    peer, own = (cpu_seconds(partial(impute, *parts), repeats=1) for impute in (theirs, ours))
    return f"{n_rows:,} × {n_columns}", f"{peer:.2f} s", f"{own:.2f} s", f"{peer / own:.1f}×"


def main() -> None:
    sizes = ((1_200, 9), (2_000, 50), (50_000, 15))
    print_table(["Table", "IterativeImputer", "riskbench", "Ratio"], (compare(*size) for size in sizes))


if __name__ == "__main__":
    main()
