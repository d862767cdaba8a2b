"""`rf` and `adaboost` against scikit-learn: fit and predict, one thread, the same settings."""

from functools import partial

import numpy as np
from imblearn.over_sampling import SMOTE
from scipy.special import expit
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.metrics import roc_auc_score

from perf.timing import cpu_seconds, print_table
from riskbench.estimators.trees.adaboost import AdaBoost
from riskbench.estimators.trees.forest import Forest


def mixed(n_rows, rng, intercept=-1.8):
    """Nine predictors: four continuous, an age in years, two counts and two flags."""
    X = np.column_stack(
        [
            rng.normal(size=(n_rows, 3)),
            rng.lognormal(size=n_rows),
            rng.integers(30, 85, n_rows),
            rng.poisson(1.5, (n_rows, 2)),
            rng.random((n_rows, 2)) < [0.5, 0.15],
        ]
    )
    log_odds = 0.7 * X[:, 0] - 0.5 * X[:, 1] * X[:, 7] + 0.03 * (X[:, 4] - 57) + 0.2 * X[:, 5] + 0.8 * X[:, 8]
    return X, (rng.random(n_rows) < expit(intercept + log_odds)).astype(int)


def wide(n_rows, rng):
    X = rng.normal(size=(n_rows, 500))
    return X, (rng.random(n_rows) < expit(X[:, :5].sum(axis=1) - 1)).astype(int)


def flags(n_rows, rng):
    X = np.column_stack(
        [rng.normal(size=(n_rows, 2)), rng.random((n_rows, 58)) < np.geomspace(0.5, 0.01, 58)]
    )
    return X, (rng.random(n_rows) < expit(0.6 * X[:, :8].sum(axis=1) - 3)).astype(int)


DATA = {
    "mixed": mixed,
    "mixed, SMOTE": mixed,
    "mixed, weighted": mixed,
    "500 columns": wide,
    "58 flags in 60 columns": flags,
    "0.1% events": partial(mixed, intercept=-7.8),
}
MODELS = {"rf": (Forest, RandomForestClassifier), "adaboost": (AdaBoost, AdaBoostClassifier)}
STUMPS = {"n_estimators": 200, "learning_rate": 1.0}
CASES = [
    ("rf", "mixed", 1_200, {"n_estimators": 500, "min_samples_leaf": 1}),
    ("rf", "mixed", 1_200, {"n_estimators": 500, "min_samples_leaf": 10}),
    ("rf", "mixed, SMOTE", 1_200, {"n_estimators": 500, "min_samples_leaf": 1}),
    ("rf", "mixed, weighted", 1_200, {"n_estimators": 500, "min_samples_leaf": 1}),
    ("rf", "mixed", 30_000, {"n_estimators": 50, "min_samples_leaf": 1}),
    ("rf", "500 columns", 1_200, {"n_estimators": 100, "min_samples_leaf": 1}),
    ("rf", "58 flags in 60 columns", 5_000, {"n_estimators": 100, "min_samples_leaf": 1}),
    ("rf", "0.1% events", 30_000, {"n_estimators": 50, "min_samples_leaf": 1}),
    ("adaboost", "mixed", 1_200, STUMPS),
    ("adaboost", "mixed, weighted", 1_200, STUMPS),
    ("adaboost", "mixed", 30_000, STUMPS),
    ("adaboost", "58 flags in 60 columns", 5_000, STUMPS),
]


def make_job(data, n_rows):
    """Training rows with their weights, and as many rows again to predict."""
    rng = np.random.default_rng(1)
    X, y = DATA[data](n_rows, rng)
    if data.endswith("SMOTE"):
        X, y = SMOTE(random_state=1).fit_resample(X, y)
    weight = rng.uniform(1, 3, len(y)) if data.endswith("weighted") else None
    return (X, y, weight), DATA[data](n_rows, rng)


def measure(model, job, repeats):
    """Seconds to fit and predict, and the test AUC."""
    training, (X, y) = job
    risks = []
    seconds = cpu_seconds(lambda: risks.append(model.fit(*training).predict_proba(X)[:, 1]), repeats)
    return seconds, roc_auc_score(y, risks[0])


def growth_row(name):
    """Default settings, from 100,000 rows to a million."""
    model = MODELS[name][0](random_state=1)
    small, large = (measure(model, make_job("mixed, weighted", n_rows), 1)[0] for n_rows in (10**5, 10**6))
    return [name, f"{small:.2f}", f"{large:.1f}", f"{large / small:.1f}×"]


def main():
    rows = []
    for name, data, n_rows, settings in CASES:
        job = make_job(data, n_rows)
        ours, theirs = (model(**settings, random_state=1) for model in MODELS[name])
        (fast, our_auc), (slow, their_auc) = measure(ours, job, 5), measure(theirs, job, 1)
        described = ", ".join(f"{key}={value}" for key, value in settings.items())
        figures = f"{slow:.2f}", f"{fast:.3f}", f"{slow / fast:.0f}×", f"{their_auc:.3f}", f"{our_auc:.3f}"
        rows.append([name, data, f"{n_rows:,}", described, *figures])
    header = ["Model", "Data", "Rows", "Settings", "scikit-learn, s", "Ours, s", "Ratio"]
    print_table([*header, "scikit-learn's AUC", "Our AUC"], rows)
    print()
    print_table(["Model", "100,000 rows, s", "1,000,000 rows, s", "Growth"], [*map(growth_row, MODELS)])


if __name__ == "__main__":
    main()
