import numpy as np
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

from riskbench.estimators.enet.bagging import BaggedElasticNet
from tests.estimators.logistic_cohort import logistic_cohort


def test_is_a_scikit_learn_classifier():
    random_bags = {"check_sample_weight_equivalence_on_dense_data": "bags are drawn at random, as in Bagging"}
    check_estimator(BaggedElasticNet(10), expected_failed_checks=random_bags, on_skip=None)


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize(("n", "prevalence"), [(60_000, 0.0016), (3_000, 0.08), (2_000, 0.5), (3_000, 0.9)])
def test_risks_are_on_the_population_scale(n, prevalence, sampled):
    X, y, truth = logistic_cohort(n + 20_000, prevalence, strength=1.3, n_columns=20)
    rows, weight = np.arange(n), None
    if sampled:  # controls are kept less often, by a chance that depends on a predictor
        chance = np.where(y[:n], 1, np.where(X[:n, 0] > 0, 0.8, 0.3))
        rows = np.flatnonzero(np.random.default_rng(1).random(n) < chance)
        weight = 1 / chance[rows]
    risk = BaggedElasticNet(random_state=0).fit(X[rows], y[rows], weight).predict_proba(X[n:])[:, 1]

    # The training rows' own luck in the number of cases is no fault of the model's.
    assert risk.mean() == pytest.approx(np.average(y[rows], weights=weight), rel=0.06)
    assert np.polyfit(logit(risk), logit(truth[n:]), 1)[0] == pytest.approx(1, abs=0.2)


def test_noise_gives_nearly_flat_risks_that_are_never_turned_over():
    for seed in range(4):
        X, y, _ = logistic_cohort(600, 0.08, strength=0, n_columns=40, seed=seed)
        model = BaggedElasticNet(50, random_state=0).fit(X[:400], y[:400])
        risk = model.predict_proba(X[400:])[:, 1]
        assert model.scale_.slope > 0
        assert risk.mean() == pytest.approx(y[:400].mean(), rel=0.1)
        assert risk.std() < 0.03


@pytest.mark.parametrize("n_cases", [1, 2, 7])
def test_a_handful_of_cases_is_enough(n_cases):
    X, _, _ = logistic_cohort(400, 0.5)
    y = np.arange(200) < n_cases
    risk = BaggedElasticNet(random_state=0).fit(X[:200], y).predict_proba(X[200:])[:, 1]
    assert risk.mean() == pytest.approx(y.mean(), rel=0.2)


def test_a_fixed_penalty_on_large_bags_nears_the_fit_to_all_rows():
    X, y, _ = logistic_cohort(2_000, 0.5)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    model = BaggedElasticNet(alpha=0.02, random_state=0).fit(X, y)
    expected = LogisticRegression(C=1 / (2_000 * 0.02), l1_ratio=0.5, solver="saga", random_state=0).fit(X, y)
    assert (model.alphas_ == 0.02).all()
    assert model.coefs_.mean(axis=0) == pytest.approx(expected.coef_[0], abs=0.03)


def test_the_penalty_follows_the_strength_of_the_signal():
    weak, strong = (
        BaggedElasticNet(20, random_state=0).fit(*logistic_cohort(500, 0.3, strength)[:2])
        for strength in (0.5, 8)
    )
    assert np.median(strong.alphas_) < np.median(weak.alphas_) / 5


@pytest.mark.parametrize("alpha", [None, 0.05, 50.0])
@pytest.mark.parametrize("n_columns", [1, 8])
def test_glmnet_gives_the_same_ensemble(alpha, n_columns):
    pytest.importorskip("glmnet")
    X, y, _ = logistic_cohort(600, 0.1, strength=2)
    X = np.column_stack([X[:, :n_columns], np.ones(600)])
    ours, theirs = (
        BaggedElasticNet(10, alpha=alpha, solver=solver, tol=1e-10, random_state=0).fit(X, y)
        for solver in ("descent", "glmnet")
    )
    assert ours.coefs_ == pytest.approx(theirs.coefs_, abs=1e-3)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=1e-3)


def test_a_predictor_is_selected_when_any_of_its_columns_is():
    X, y, _ = logistic_cohort(500, 0.1, strength=2)
    model = BaggedElasticNet(50, random_state=0).fit(X, y)
    selected = model.coefs_ != 0
    importances = model.predictor_importances(np.array([0, 1, 2, 3, 4, 4, 4, 5]))
    assert model.feature_importances_[:4].min() > model.feature_importances_[4:].max()
    assert importances[4] == selected[:, 4:7].any(axis=1).mean() > selected[:, 4].mean()
    assert importances[5] == model.feature_importances_[7]


def test_units_and_neighbours_do_not_change_a_risk():
    X, y, _ = logistic_cohort(500, 0.2)
    model = BaggedElasticNet(20, random_state=0).fit(X, y)
    rescaled = BaggedElasticNet(20, random_state=0).fit(X * 1e3 + 1e9, y)
    assert rescaled.predict_proba(X * 1e3 + 1e9) == pytest.approx(model.predict_proba(X), abs=1e-3)
    assert (model.predict_proba(X[7:8]) == model.predict_proba(X)[7]).all()
