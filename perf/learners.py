"""Each learner through riskbench's cells, against the same model under `cross_validate`. One thread.

Where scikit-learn has no such model, ours goes under `cross_validate`. Start-up is left out of both sides.
"""

from functools import partial

from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC
from xgboost import XGBClassifier

import riskbench
from perf import yardstick
from perf.cohorts import cohort
from perf.timing import cpu_seconds, print_table
from tests.cohorts import fit_here, suite_for

SETTINGS = yardstick.SETTINGS | {"rf": {"n_estimators": 50, "min_samples_leaf": 1}}
REPEATS = 3
SHAPES = {
    "1,200 rows": {"n_rows": 1_200},
    "5,000 rows": {"n_rows": 5_000},
    "600 × 100": {"n_rows": 600, "n_numbers": 100, "prevalence": 0.4},
}


def peers():
    models = {name: model(**SETTINGS[name]) for name, model in yardstick.MODELS.items()}
    boosting = riskbench.estimator("xgboost").get_params()
    return models | {
        "svm": CalibratedClassifierCV(SVC(class_weight="balanced"), cv=3, ensemble=False),
        "xgboost": XGBClassifier(**boosting, n_jobs=1),
        **{name: riskbench.estimator(name) for name in ("bagged_enet", "mcmc_glmm", "bayes_net", "cox")},
    }


def ratio(name, peer, shape):
    frame, dataset = cohort(**shape)
    suite = suite_for(frame, {name: {"params": SETTINGS.get(name, {})}}, dataset, folds=10, repeats=REPEATS)
    # riskbench also fits on all rows; that is counted against it.
    ours = cpu_seconds(partial(fit_here, suite), repeats=2)
    theirs = cpu_seconds(partial(yardstick.mean_auc, frame, peer, REPEATS, jobs=1, smote=False), repeats=1)
    return f"{theirs / ours:.1f}×"


def main() -> None:
    rows = (
        [name, *(ratio(name, peer, shape) for shape in SHAPES.values())] for name, peer in peers().items()
    )
    print_table(["Learner", *SHAPES], rows)


if __name__ == "__main__":
    main()
