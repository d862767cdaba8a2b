"""Whole pipelines find the signal that is there, and no other, with risks of the right size."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import riskbench
from tests.cohorts import clinic, cross_validated, fit_here, suite_for

LEARNERS = "logistic linear lda qda knn svm xgboost rf adaboost bagged_enet mcmc_glmm bayes_net cox".split()  # noqa: SIM905
REBALANCERS = ["smote", "borderline", "adasyn", "oversample", "undersample", "tomek", "enn", "race"]


def simulated(name, **validation):
    return suite_for(None, LEARNERS, rebalance=["none", "smote"], **validation) | {
        "datasets": {"d": {"simulate": name}}
    }


def value(results, estimator, metric):
    rows = results.summary.query("estimator == @estimator and metric == @metric and subgroup == ''")
    return rows.iloc[0]


def test_every_learner_finds_the_published_signal():
    measures = cross_validated(simulated("bcrat/signal", folds=5))
    assert measures.auc.min() > 0.9
    assert measures.auc["logistic"].to_list() == pytest.approx([0.988, 0.988], abs=0.005)


def test_logistic_regression_has_the_published_accuracy():
    dataset, cells = fit_here(simulated("bcrat/signal", folds=10) | {"estimators": {"logistic": {}}})
    case, design = dataset.cohort.outcome.case, dataset.design
    for by_split in cells.values():
        right = [
            (by_split[each].risks["d"][0] > 0.5) == case[design.held_out_rows(each)] for each in design.splits
        ]
        assert np.concatenate(right).mean() == pytest.approx(0.94, abs=0.015)


def test_no_learner_finds_signal_in_null_data():
    assert cross_validated(simulated("bcrat/null", folds=5)).auc.between(0.44, 0.56).all()


def test_logistic_regression_on_rotterdam():
    suite = suite_for(None, folds=10) | {"datasets": {"rotterdam": {"builtin": "rotterdam"}}}
    assert cross_validated(suite).auc.item() == pytest.approx(0.74, abs=0.01)


@pytest.mark.parametrize("strength", [0.0, 1.0])
def test_smote_leaves_the_mean_risk_right_for_every_learner(strength):
    frame = clinic(2000, strength, intercept=-2.45 - 0.8 * strength)
    assert frame.dead.mean() == pytest.approx(0.08, abs=0.01)
    measures = cross_validated(suite_for(frame, LEARNERS, folds=5, rebalance="smote"))
    assert measures.oe.between(0.8, 1.25).all(), measures


def test_smote_inflates_risks_when_left_uncorrected():
    suite = suite_for(clinic(2000, intercept=-3.25), rebalance="smote", calibrate="none")
    assert cross_validated(suite).oe.item() < 0.3


def test_every_rebalancer_leaves_the_mean_risk_right():
    estimators = {"logistic": {}, "rf": {"params": {"n_estimators": 50}}}
    measures = cross_validated(suite_for(clinic(2000, intercept=-3.25), estimators, rebalance=REBALANCERS))
    assert measures.oe.between(0.8, 1.25).all(), measures


@pytest.mark.parametrize("calibrate", ["sigmoid", "isotonic"])
def test_recalibration_mends_a_learner_with_inflated_risks(calibrate):
    inflated = {"use": "sklearn.linear_model:LogisticRegression", "params": {"class_weight": "balanced"}}
    suite = suite_for(clinic(1500, intercept=-3), {"inflated": inflated}, calibrate=calibrate)
    assert cross_validated(suite).oe.item() == pytest.approx(1, abs=0.1)


def test_a_few_cases_and_many_columns_leave_the_mean_risk_right():
    noise = pd.DataFrame(np.random.default_rng(5).normal(size=(1000, 30))).add_prefix("x")
    frame = clinic(1000, intercept=-4).join(noise)
    suite = suite_for(frame, ["logistic", "lda", "qda"], folds=5, rebalance=["none", "undersample"])
    measures = cross_validated(suite)
    assert measures.oe.between(0.8, 1.25).all(), measures


def test_qda_has_the_right_mean_risk_of_a_rare_cancer_death():
    suite = suite_for(None, ["qda"]) | {"datasets": {"d": {"builtin": "flchain_cancer"}}}
    assert cross_validated(suite).oe.item() == pytest.approx(1, abs=0.1)


def test_an_svm_with_a_soft_margin_still_gives_risks():
    soft = {"svm": {"params": {"C": 0.01, "gamma": 0.001}}}
    measures = cross_validated(suite_for(clinic(600, intercept=-2), soft))
    assert measures.oe.item() == pytest.approx(1, abs=0.1)
    assert measures.auc.item() > 0.7


def test_isotonic_recalibration_of_a_case_control_sample_promises_no_certain_event():
    suite = suite_for(clinic(600, intercept=-2), dataset={"prevalence": 0.01}, calibrate="isotonic")
    assert 0.8 < cross_validated(suite).oe.item() < 1.25


def test_hundreds_of_noise_columns_and_few_cases_stay_at_chance():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(1500, 200))).add_prefix("x").assign(dead=rng.random(1500) < 0.05)
    estimators = {"logistic": {}, "knn": {}, "rf": {"params": {"n_estimators": 50}}}
    assert cross_validated(suite_for(frame, estimators, rebalance="smote")).auc.between(0.39, 0.61).all()


def test_null_data_stays_at_chance_through_tuning_racing_imputation_and_grouping():
    """Relatives are near-copies with one outcome, so a split through a family would be richly rewarded."""
    rng = np.random.default_rng(2)
    families = clinic(500, strength=0, intercept=-1.5).rename_axis("family").reset_index()
    frame = families.loc[families.index.repeat(3)].reset_index(drop=True)
    frame["noise"] += rng.normal(0, 1e-3, len(frame))
    frame["age"] = frame.age.mask(rng.random(len(frame)) < 0.2)
    estimators = {
        "knn": {"tune": {"trials": 4, "space": {"n_neighbors": [1, 25]}}},
        "rf": {"params": {"n_estimators": 20}, "tune": {"trials": 4}},
    }
    everything = {"rebalance": "race", "impute": "multiple", "imputations": 2}
    assert (
        cross_validated(suite_for(frame, estimators, {"group": "family"}, **everything))
        .auc.between(0.42, 0.58)
        .all()
    )
    assert cross_validated(suite_for(frame.drop(columns="family"), estimators, **everything)).auc.min() > 0.65


def test_a_forest_under_the_bootstrap_is_not_called_better_than_chance(tmp_path):
    forest = {"rf": {"params": {"n_estimators": 100, "min_samples_leaf": 1}}}
    results = riskbench.run(
        suite_for(clinic(400, strength=0), forest, scheme="bootstrap", repeats=30), tmp_path, 1
    )
    area = value(results, "rf", "auc")
    assert area.lower < 0.5 < area.upper


def test_half_of_the_patients_censored_leaves_observed_over_expected_at_one(tmp_path):
    rng, n = np.random.default_rng(3), 50_000
    x = rng.normal(size=n)
    risk = expit(x - 1)
    event_at, censored_at = rng.exponential(5 / -np.log1p(-risk)), rng.exponential(5.6, n)
    frame = pd.DataFrame(
        {"x": x, "risk": risk, "dead": event_at < censored_at, "years": np.minimum(event_at, censored_at)}
    )
    estimators = {
        "logistic": {},
        "correct": {"use": "column"},
        "takes_no_weights": {"use": "sklearn.discriminant_analysis:LinearDiscriminantAnalysis"},
    }
    dataset = {"time": "years", "time_unit": "years", "horizon": 5, "predictors": ["x"]}
    results = riskbench.run(suite_for(frame, estimators, dataset), tmp_path, 1)
    assert results.predictions.observed.isna().mean() == pytest.approx(0.5, abs=0.02)
    for estimator in estimators:
        assert value(results, estimator, "oe_ratio").value == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("prevalence", [0.05, 0.002])
def test_a_case_control_sample_gives_the_populations_risks_with_every_learner(prevalence):
    estimators = {name: {} for name in LEARNERS} | {
        "no weights": {"use": "sklearn.neighbors:KNeighborsClassifier", "params": {"n_neighbors": 25}}
    }
    suite = suite_for(clinic(1000, intercept=-0.4), estimators, {"prevalence": prevalence}, folds=5)
    measures = cross_validated(suite)
    assert measures.oe.between(0.8, 1.25).all(), measures
    assert measures.auc.min() > 0.68


def test_recalibrating_in_an_external_cohort_gives_rows_of_its_own(tmp_path):
    suite = suite_for(clinic(1000))
    suite["datasets"]["abroad"] = {
        "validates": "clinic",
        "data": clinic(1000, intercept=0.5, seed=1),
        "recalibrate": "intercept",
    }
    board = riskbench.run(suite, tmp_path, 1).leaderboard.query("dataset == 'abroad'").set_index("estimator")
    assert board.oe_ratio["logistic"] > 1.5
    assert board.oe_ratio["logistic (recalibrated)"] == pytest.approx(1, abs=0.01)
