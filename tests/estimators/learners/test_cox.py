import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.utils.estimator_checks import check_estimator

from riskbench.errors import InputError
from riskbench.estimators.learners.cox import Cox

PREDICTORS = ["x1", "x2", "x3"]


def cohort(n_rows, seed=0, competing=0.0):
    """Constant hazards, so the true risk by time 5 has a closed form."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    own, other = 0.1 * np.exp(X @ [0.7, -0.4]), competing * np.exp(X @ [0.5, 0.6]) + 1e-12
    times = rng.exponential(1 / np.array([np.full(n_rows, 0.08), own, other]))
    return X, times.argmin(axis=0), times.min(axis=0), -np.expm1(-5 * (own + other)) * own / (own + other)


def risks(model, X):
    return model.predict_proba(X)[:, 1]


def test_follows_scikit_learns_contract():
    check_estimator(Cox(), on_skip=None)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_matches_r(reference, ties):
    expected = json.loads((reference / "survival.json").read_text())["cox"][ties]
    table = pd.read_csv(reference / "survival.csv")
    X = table[PREDICTORS]
    model = Cox(C=np.inf, ties=ties).fit(X, table.status, time=table.time, horizon=5)
    assert model.coef_[0] == pytest.approx([expected["coef"][name] for name in PREDICTORS], abs=1e-6)
    assert model.terms_["baseline_hazard"] == pytest.approx(expected["cumhaz_at_x_zero"], abs=1e-6)
    assert risks(model, X[:10]) == pytest.approx(expected["risk_first_10"], abs=1e-6)
    with_ridge = Cox(ties=ties).fit(X, table.status, time=table.time, horizon=5)
    assert with_ridge.coef_ == pytest.approx(model.coef_, abs=1e-3)


def test_weighted_efron_maximises_the_likelihood_written_out():
    X, status, time, _ = cohort(80)
    time, weight = np.ceil(time), np.random.default_rng(1).uniform(0.2, 3, 80)

    def loss(beta):
        ratio, total = weight * np.exp(X @ beta), -(weight * status) @ X @ beta
        for moment in np.unique(time[status == 1]):
            tied = (time == moment) & (status == 1)
            fading = np.arange(tied.sum()) / tied.sum() * ratio[tied].sum()
            total += weight[tied].mean() * np.log(ratio[time >= moment].sum() - fading).sum()
        return total

    model = Cox(C=np.inf).fit(X, status, weight, time, 5)
    assert model.coef_[0] == pytest.approx(minimize(loss, [0, 0]).x, abs=1e-5)
    assert model.n_iter_ < 8


@given(st.integers(0, 1000))
def test_whole_weights_repeat_rows_under_breslow(seed):
    X, status, time, _ = cohort(100, seed, competing=0.1)
    weight = np.random.default_rng(seed).integers(0, 4, 100)
    rows = np.repeat(np.arange(100), weight)[::-1]
    weighted = Cox(ties="breslow").fit(X, status, weight, time, 5)
    repeated = Cox(ties="breslow").fit(X[rows], status[rows], None, time[rows], 5)
    assert risks(weighted, X) == pytest.approx(risks(repeated, X), abs=1e-7)


@pytest.mark.parametrize("competing", [0, 0.15])
def test_recovers_the_true_cumulative_incidence(competing):
    X, status, time, truth = cohort(30_000, competing=competing)
    model = Cox().fit(X, status, time=time, horizon=5)
    assert np.abs(risks(model, X) - truth).mean() < 0.006


def test_periods_agree_with_a_sum_over_every_event():
    X, status, time, _ = cohort(1_500, competing=0.15)
    model = Cox().fit(X, status, time=time, horizon=5)
    ratios = np.exp(X @ model.cause_coefs_.T)
    risk, event_free = np.zeros(len(X)), np.ones(len(X))
    for row in np.argsort(time):
        if status[row] and time[row] <= 5:
            ratio = ratios[:, status[row] - 1]
            survives = np.exp(-ratio / ratio[time >= time[row]].sum())
            risk += (status[row] == 1) * event_free * (1 - survives)
            event_free *= survives
    assert risks(model, X) == pytest.approx(risk, abs=2e-3)


def test_a_binary_outcome_gives_the_same_model_without_times():
    X, _, _, truth = cohort(30_000)
    model = Cox().fit(X, np.random.default_rng(1).random(len(X)) < truth)
    assert model.coef_[0] == pytest.approx([0.7, -0.4], abs=0.03)
    assert model.terms_["baseline_hazard"] == pytest.approx(0.5, abs=0.02)
    assert np.abs(risks(model, X) - truth).mean() < 0.006


def test_uses_the_latest_of_the_patients_horizons():
    X, status, time, _ = cohort(200)
    by_patient = Cox().fit(X, status, time=time, horizon=np.linspace(1, 5, 200))
    assert by_patient.terms_ == Cox().fit(X, status, time=time, horizon=5).terms_


def test_a_predictor_far_from_zero_changes_no_risk():
    X, status, time, _ = cohort(200)
    near, far = (risks(Cox().fit(X + by, status, None, time, 5), X + by) for by in (0, 2020))
    assert far == pytest.approx(near, abs=1e-8)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("C", [100, np.inf])
@pytest.mark.parametrize("timed", [True, False])
def test_collinear_and_separated_data_stay_finite(C, timed):
    X, status, time, _ = cohort(200, competing=0.1)
    X = np.column_stack([X, X[:, 0], np.ones(200), status == 1, -time])
    model = Cox(C=C).fit(X, status, None, time, 5) if timed else Cox(C=C).fit(X, status == 1)
    risk = risks(model, np.vstack([X, X * 1e4]))
    assert np.isfinite(model.coef_).all()
    assert ((risk >= 0) & (risk <= 1)).all()
    assert risk[:200][(status == 1) & (time < 4)].mean() > 0.8


@pytest.mark.parametrize(
    ("status", "time", "horizon", "message"),
    [
        ([0, 1, 3], [1, 2, 3], 2, "status is 3"),
        ([0, 1, 1], [1, np.nan, 3], 2, "finite follow-up time"),
        ([0, 1, 1], [1, 2, 3], None, "no horizon"),
    ],
)
def test_refuses_bad_follow_up(status, time, horizon, message):
    with pytest.raises(InputError, match=message):
        Cox().fit([[0.0], [1.0], [2.0]], status, time=time, horizon=horizon)
