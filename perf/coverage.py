"""How often intervals cover the truth, and how often a true null is rejected: `python -m perf.coverage`.

Every cohort goes through the product's own folds, learners and intervals. docs/statistics.md has the method.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import sklearn
from scipy.special import expit
from threadpoolctl import threadpool_limits

from perf.timing import print_table
from riskbench.arrays import Floats, Ints
from riskbench.estimators.folds import assign_folds, strata_of
from riskbench.estimators.learners.logistic import Logistic
from riskbench.estimators.trees.forest import Forest
from riskbench.metrics.auc import auc
from riskbench.metrics.measures import GENERAL
from riskbench.metrics.observed import quietly
from riskbench.metrics.outcome import Outcome
from riskbench.results.records import Evaluation, ScoredSplit
from riskbench.results.tables.assessment import Assessment
from riskbench.results.tables.design import Design
from riskbench.results.tables.scored import Scored
from riskbench.seeds import derive_seed
from tests.results.tables.studies import make_cohort, make_model

PATIENTS, FOLDS, REPEATS, TREES = 200, 10, 20, 25
SIGNALS = {"none": 0.0, "weak": 0.3, "strong": 1.0}
"""The log odds ratio for one SD of each predictor."""
LEARNERS = {"logistic": lambda _: Logistic(), "forest": lambda seed: Forest(TREES, random_state=seed)}
FRESH_PATIENTS = 1000

unchecked = partial(sklearn.config_context, assume_finite=True, skip_parameter_validation=True)


def draw(signal: str, n: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Two panels of three predictors, and the outcome. The panels are equally good, and correlated."""
    panels = np.sqrt(0.5) * (rng.normal(size=(n, 3)) + rng.normal(size=(2, n, 3)))
    risk = expit(-0.85 + SIGNALS[signal] * panels.mean(0).sum(1))
    return panels, (rng.random(n) < risk).astype(np.int8)


def predict(learner: str, X: Floats, y: Ints, new: Floats, rng: np.random.Generator) -> Floats:
    return LEARNERS[learner](int(rng.integers(2**31))).fit(X, y).predict_proba(new)[:, 1]


def on_fresh_patients(signal: str, number: int) -> list[float]:
    """Each learner's AUC after training on as many new patients as a fold leaves."""
    rng = np.random.default_rng(derive_seed(number, signal, "truth"))
    (X, _), y = draw(signal, PATIENTS - PATIENTS // FOLDS, rng)
    (new, _), outcome = draw(signal, FRESH_PATIENTS, rng)
    with unchecked():
        return [auc(outcome, predict(learner, X, y, new, rng)) for learner in LEARNERS]


@quietly
def one_cohort(signal: str, number: int) -> list[list[float]]:
    """For each learner: its interval on the first panel, and the p-value of one panel against the other."""
    rng = np.random.default_rng(derive_seed(number, signal, "cohort"))
    panels, y = draw(signal, PATIENTS, rng)
    cohort = make_cohort(n=PATIENTS, outcome=Outcome(y), true_risk=None, subgroups={})
    folds = [assign_folds(strata_of(cohort.outcome), None, FOLDS, rng) for _ in range(REPEATS)]
    splits = [
        ScoredSplit(repeat, fold, int((member != fold).sum()), np.flatnonzero(member == fold))
        for repeat, member in enumerate(folds)
        for fold in range(FOLDS)
    ]
    design = Design(Evaluation(cohort, "cv", cohort.name, {}, splits, []))

    def assess(learner: str, X: Floats) -> Assessment:
        def risks(split: ScoredSplit) -> Floats:
            train, risk = folds[split.repeat] != split.fold, np.empty(PATIENTS)
            risk[split.rows] = predict(learner, X[train], y[train], X[split.rows], rng)
            return risk

        with unchecked():
            scored = Scored(design, make_model(learner, risks, splits))
        return Assessment(scored, scored.view())

    found = []
    for learner in LEARNERS:
        first, second = (assess(learner, X) for X in panels)
        own, paired = first.measure([GENERAL["auc"]])["auc"], first.compare(second, [GENERAL["auc"]])["auc"]
        found.append([own.lower, own.upper, paired.p])
    return found


def use_one_thread() -> None:
    threadpool_limits(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=500, help="for each strength of signal")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    start, rows = time.perf_counter(), []
    with ProcessPoolExecutor(options.jobs, initializer=use_one_thread) as pool:
        for signal in SIGNALS:
            fresh = pool.map(partial(on_fresh_patients, signal), range(4 * options.cohorts), chunksize=50)
            truths = np.mean(list(fresh), axis=0)
            found = np.array(list(pool.map(partial(one_cohort, signal), range(options.cohorts), chunksize=5)))
            for learner, truth, (lower, upper, p) in zip(
                LEARNERS, truths, found.transpose(1, 2, 0), strict=True
            ):
                covered = np.mean((lower <= truth) & (truth <= upper))
                rows.append([signal, learner, f"{truth:.3f}", f"{covered:.1%}", f"{np.mean(p < 0.05):.1%}"])
    print_table(["Signal", "Learner", "Expected AUC", "Coverage", "True null rejected"], rows)
    print(f"\n{options.cohorts} cohorts a row, in {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
