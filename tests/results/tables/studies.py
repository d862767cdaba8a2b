"""In-memory studies, for the tests of everything that reads one.

    cohort = make_cohort(timed=True, sites=3)
    study = make_study(make_evaluation(cohort, "cv"), thresholds=[0.2], subgroups=["grade"])

A model here is its risks: an array with one for each patient (or imputations × patients), or a function
from a split to such an array, or to None for a fit that failed.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from riskbench.metrics.outcome import Outcome
from riskbench.results.records import Evaluation, Fit, ScoredSplit, StoredCohort, StoredModel, Study

PREDICTORS = ("age", "size", "grade")


def make_cohort(
    name="clinic",
    n=400,
    *,
    seed=0,
    intercept=-1.0,
    signal=1.2,
    timed=False,
    competing=False,
    sites=0,
    **fields,
):
    """A simulated cohort with a `grade` subgroup. `fields` replace those of `StoredCohort`."""
    rng = np.random.default_rng(seed)
    risk = expit(intercept + signal * rng.normal(size=n))
    outcome = Outcome((rng.random(n) < risk).astype(np.int8))
    if timed or competing:
        event = np.where(outcome.case, rng.uniform(0, 5, n), 5 + rng.exponential(8, n))
        other = np.where(~outcome.case & competing, rng.exponential(12, n), np.inf)
        times = np.array([rng.exponential(12, n), event, other])
        outcome = Outcome(times.argmin(0).astype(np.int8), times.min(0), 5.0)
    defaults = {
        "outcome": outcome,
        "row": np.arange(n),
        "id": None,
        "group": None,
        "site": pd.Categorical.from_codes(np.arange(n) % sites, [f"s{at}" for at in range(sites)])
        if sites
        else None,
        "subgroups": {"grade": pd.Categorical(rng.choice(["1", "2", "3"], n))},
        "true_risk": risk,
        "years_per_unit": None if outcome.time is None else 1.0,
        "digest": name,
        "about": {},
    }
    return StoredCohort(name=name, **defaults | fields)


def make_splits(cohort, scheme="cv", folds=5, repeats=3, seed=0):
    rng, n = np.random.default_rng(seed), len(cohort.outcome)
    everyone = np.arange(n)
    if scheme in ("fixed", "external"):
        return [ScoredSplit(0, 0, 0, everyone)]
    if scheme == "bootstrap":
        draws = [np.bincount(rng.integers(n, size=n), minlength=n) for _ in range(repeats)]
        return [ScoredSplit(repeat, 0, n, everyone, drawn) for repeat, drawn in enumerate(draws)]
    if scheme == "leave-site-out":
        tests = {
            (0, site): np.flatnonzero(cohort.site.codes == site)
            for site in range(len(cohort.site.categories))
        }
    else:
        orders = [np.lexsort((rng.random(n), cohort.outcome.case)) for _ in range(repeats)]
        tests = {
            (repeat, fold): np.sort(order[everyone % 10 < 3] if scheme == "holdout" else order[fold::folds])
            for repeat, order in enumerate(orders)
            for fold in range(1 if scheme == "holdout" else folds)
        }
    return [ScoredSplit(*place, n - len(rows), rows) for place, rows in tests.items()]


def make_model(estimator, risks, splits, *, rebalance="none", apparent=None, fit=Fit, final=None, **recipe):
    """`fit` makes the record of each split that finishes."""
    found = [risks(split) if callable(risks) else risks for split in splits]
    stored = [None if r is None else np.atleast_2d(r)[:, s.rows] for r, s in zip(found, splits, strict=True)]
    recipe = {"use": estimator, "params": {}, "predictors": list(PREDICTORS), "parameters": 4} | recipe
    fits = [Fit(error="ValueError: it broke") if r is None else fit() for r in stored]
    apparent = found[0] if apparent is None else apparent
    return StoredModel(estimator, rebalance, recipe, fits, lambda: stored, final, lambda: apparent)


def blurred(risk, error, seed=0, shift=0.0):
    """Risks that miss `risk` by a lasting error in the log-odds, and by a little more in each split."""
    rng = np.random.default_rng([seed, 1])  # never the stream of a cohort with that seed
    score = logit(risk) + shift + error * rng.normal(size=len(risk))
    return lambda split: expit(score + 0.1 * rng.normal(size=len(risk)))


def usual_models(cohort, splits):
    """A clinical `score`, `logistic`, and `rf` with and without SMOTE."""
    risk = cohort.true_risk

    def learned(**diagnostics):
        importance = {"permutation": dict(zip(PREDICTORS, (0.1, 0.03, 0.0), strict=True))}
        return lambda: Fit(seconds=0.01, importance=importance, diagnostics=diagnostics)

    smote = learned(cases_before=90, controls_before=230, cases_after=230, controls_after=230, offset=-0.9)
    final = Fit(coefficients={"intercept": -1.0, "age": 0.04, "size": 0.3})
    return [
        make_model("score", blurred(risk, 1.5, 1)(None), splits, fixed=True),
        make_model("logistic", blurred(risk, 0.2, 2), splits, fit=learned(), final=final, regression=True),
        make_model("rf", blurred(risk, 0.6, 3), splits, fit=learned()),
        make_model("rf", blurred(risk, 0.8, 4), splits, fit=smote, rebalance="smote"),
    ]


def make_evaluation(cohort=None, scheme="cv", models=usual_models, *, developed_on=None, folds=5, repeats=3):
    """`models` makes the `StoredModel`s from the cohort and its splits."""
    cohort = cohort or make_cohort()
    splits = make_splits(cohort, scheme, folds, repeats)
    validation = {"scheme": "cv" if scheme == "external" else scheme, "folds": folds, "repeats": repeats}
    return Evaluation(cohort, scheme, developed_on or cohort.name, validation, splits, models(cohort, splits))


def make_study(*evaluations, name="study", **report):
    evaluations = list(evaluations) or [make_evaluation()]
    data = {evaluation.cohort.name: evaluation.cohort.digest for evaluation in evaluations}
    manifest = {
        "suite": {"name": name},
        "seed": 1,
        "quick": False,
        "data": data,
        "versions": {},
        "timings": {},
    }
    report = {"title": None, "reference": [], "thresholds": [], "subgroups": []} | report
    return Study(name, evaluations, report, manifest)
