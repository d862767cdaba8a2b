"""bagged_enet against a loop over glmnet with a cross-validated penalty: fit and predict, one thread."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from perf.timing import cpu_seconds, print_table
from riskbench.estimators.enet.bagging import BaggedElasticNet
from riskbench.simulate.variants import simulate

BAGS = 200
TIMED_BAGS = 10
"""The loop is timed on this many bags, which are alike, and scaled up."""


def split(family: str, **params: object) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Training rows and their outcomes (70%), and test rows."""
    source = simulate(family, params)
    table = pd.get_dummies(source.frame[source.settings["predictors"]], dtype=float)
    X = np.ascontiguousarray(table.fillna(table.mean()), dtype=float)
    cut = int(0.7 * len(X))
    return X[:cut], source.frame[source.settings["outcome"]].to_numpy()[:cut], X[cut:]


def ours(X: np.ndarray, y: np.ndarray, test: np.ndarray, **params: object) -> np.ndarray:
    return BaggedElasticNet(BAGS, random_state=0).set_params(**params).fit(X, y).predict_proba(test)


def glmnet_loop(X: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    """As R's cv.glmnet does: 100 penalties, ten folds, the least deviance.

    python-glmnet's own cross-validation spends most of its time in scoring, which would flatter us.
    """
    from glmnet import LogitNet

    rng = np.random.default_rng(0)
    risks = []
    for _ in range(TIMED_BAGS):
        bag = np.concatenate([rng.choice(np.flatnonzero(y == label), y.sum()) for label in (0, 1)])
        net = LogitNet(alpha=0.5, n_splits=0).fit(X[bag], y[bag])
        losses = []
        for fold in range(10):
            held, rest = bag[fold::10], np.delete(bag, slice(fold, None, 10))
            inner = LogitNet(alpha=0.5, n_splits=0, lambda_path=net.lambda_path_).fit(X[rest], y[rest])
            eta = X[held] @ inner.coef_path_[0] + inner.intercept_path_
            losses.append((np.logaddexp(0, eta) - y[held, None] * eta).sum(axis=0))
        best = np.sum(list(zip(*losses, strict=False)), axis=1).argmin()  # glmnet may end a path early
        risks.append(expit(test @ net.coef_path_[0, :, best] + net.intercept_path_[0, best]))
    return np.mean(risks, axis=0)


def main() -> None:
    cohorts = {
        "screening, 60,000 × 72": split("screening", n=60_000),
        "bcrat, 1,200 rows, 50% cases": split("bcrat", n=1_200, prevalence=0.5),
        "bcrat, 3,000 rows, 25% cases": split("bcrat", n=3_000, prevalence=0.25),
    }
    rows = []
    for name, data in cohorts.items():
        for solver in ("descent", "glmnet"):
            ours(*data, n_estimators=2, solver=solver)
        seconds = cpu_seconds(partial(ours, *data))
        loop = cpu_seconds(partial(glmnet_loop, *data), repeats=1) * BAGS / TIMED_BAGS
        engine = cpu_seconds(partial(ours, *data, solver="glmnet"), repeats=1)
        rows.append([name, f"{seconds:.3f}", f"{loop / seconds:.0f}×", f"{engine / seconds:.1f}×"])
    print_table(["200 bags", "CPU s", "Against the glmnet loop", 'Against solver = "glmnet"'], rows)


if __name__ == "__main__":
    main()
