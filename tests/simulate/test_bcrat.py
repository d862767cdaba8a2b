import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from riskbench.estimators.clinical.bcrat import BCRAT
from riskbench.simulate.variants import simulate
from tests.estimators.clinical.scoring import score
from tests.simulate.agreement import assert_calibrated

SIGNALS = ["paper", "clinical", "nonlinear"]


def draw(variant="signal", n=30_000, **params):
    return simulate(f"bcrat/{variant}", {"n": n, **params}, seed=1).frame


def held_out_risks(learner, women):
    """Learned on the first half, for the second."""
    design = pd.get_dummies(
        women[simulate("bcrat").settings["predictors"]], columns=["race", "hyperplasia", "age_first_birth"]
    )
    half = len(women) // 2
    return women[half:], learner.fit(design[:half], women.cancer[:half]).predict_proba(design[half:])[:, 1]


@pytest.mark.parametrize("prevalence", [None, 0.05])
@pytest.mark.parametrize("signal", SIGNALS)
def test_outcomes_agree_with_the_true_risk(signal, prevalence):
    women = draw(signal=signal, prevalence=prevalence)
    assert_calibrated(women.cancer, women.true_risk)
    assert prevalence is None or women.true_risk.mean() == pytest.approx(prevalence)


def test_the_true_risk_is_that_of_the_published_recipe():
    women = draw()
    noise = np.random.default_rng(0).normal(3, 1, len(women))
    total = women.eval("0.3 * age_start + 0.2 * n_biopsies + 0.1 * n_relatives + 0.1 * age_menarche")
    assert_calibrated(total + 0.3 * noise > 17.911, women.true_risk)


def test_logistic_regression_on_the_papers_signal_and_on_none():
    logistic = LogisticRegression(solver="newton-cholesky")
    women, risk = held_out_risks(logistic, draw())
    assert roc_auc_score(women.cancer, risk) == pytest.approx(0.988, abs=0.002)
    assert ((risk > 0.5) == women.cancer).mean() == pytest.approx(0.938, abs=0.006)
    women, risk = held_out_risks(logistic, draw("null"))
    assert roc_auc_score(women.cancer, risk) == pytest.approx(0.5, abs=0.015)
    assert (women.true_risk == 0.5).all()


def test_the_clinical_signal_is_the_score():
    women = draw(signal="clinical")
    np.testing.assert_allclose(score(BCRAT(), women).value, women.true_risk)
    assert women.true_risk.mean() == pytest.approx(0.14, abs=0.005)
    assert roc_auc_score(women.cancer, women.true_risk) == pytest.approx(0.665, abs=0.012)
    assert len(simulate("bcrat", {"signal": "clinical"}).frame) == 5_000


def test_the_nonlinear_signal_needs_a_flexible_learner():
    cohort = draw(signal="nonlinear", n=10_000)
    women, boosted = held_out_risks(HistGradientBoostingClassifier(max_depth=3, random_state=0), cohort)
    _, linear = held_out_risks(LogisticRegression(solver="newton-cholesky"), cohort)
    for rival in (linear, score(BCRAT(), women).value):
        assert roc_auc_score(women.cancer, boosted) > roc_auc_score(women.cancer, rival) + 0.05


def test_not_applicable_is_neither_a_gap_nor_a_number():
    women = draw()
    assert women.notna().all(axis=None) and women.select_dtypes("number").max(axis=None) < 98
    assert (women.hyperplasia == "no biopsy").equals(women.n_biopsies == 0)
    assert (women.age_first_birth == "no birth").mean() == pytest.approx(0.2, abs=0.01)


def test_the_score_covers_every_masked_row():
    women = draw("missing")
    assert women.n_biopsies.isna().any() and score(BCRAT(), women).note is None
