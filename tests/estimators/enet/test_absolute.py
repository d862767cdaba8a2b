import pickle

import numpy as np
import pytest

from riskbench.errors import InputError
from riskbench.estimators.enet.absolute import EPLT

NAMES = ["age", "marker", "ages_with_her"]
MORTALITY = 0.03
RATES = {"ages": [40, 60, 80], "incidence": [1000, 2000], "mortality": [500, 3000], "per": 100_000}


def cohort(n, log_ratio=0.7, seed=0):
    """The event is common, and four times as likely from age 60. Returns the true five-year risk too."""
    rng = np.random.default_rng(seed)
    age = rng.choice([40, 45, 50, 60, 65, 70], n) + rng.uniform(0, 5, n)
    X = np.column_stack([age, rng.normal(size=n), age / 10 + rng.normal(size=n)])
    hazard = np.where(age < 60, 0.02, 0.08) * np.exp(log_ratio * X[:, 1])
    ends = rng.exponential(size=(3, n)) / [np.full(n, 0.1), hazard, np.full(n, MORTALITY)]
    truth = hazard / (hazard + MORTALITY) * -np.expm1(-5 * (hazard + MORTALITY))
    return X, ends.argmin(axis=0), ends.min(axis=0), truth


def fitted(X, status, time, weight=None, horizon=5.0, **params):
    return EPLT(n_estimators=30, random_state=0, **params).fit(X, status, weight, time, horizon, NAMES)


@pytest.mark.parametrize("sampled", [False, True])
def test_recovers_the_true_risk_despite_censoring_and_competing_death(sampled):
    X, status, time, truth = cohort(20_000)
    weight = np.where(status == 1, 1, 2 * (np.arange(20_000) % 2)) if sampled else None
    model = pickle.loads(pickle.dumps(fitted(X, status, time, weight)))
    risk = model.predict_proba(X)[:, 1]
    for rows in np.array_split(np.argsort(truth), 5):
        assert risk[rows].mean() == pytest.approx(truth[rows].mean(), rel=0.1)
    assert np.median(model.details_["rates"]["mortality"]) == pytest.approx(MORTALITY, rel=0.1)
    assert model.predictor_importances(np.arange(3))[1] == 1


def test_without_relative_risks_it_is_the_integral_of_the_given_rates():
    X, status, time, _ = cohort(500)
    model = fitted(X, status, time, rates=RATES, alpha=100.0)
    at_58 = 1 / 1.5 * -np.expm1(-0.03) + np.exp(-0.03) * 2 / 5 * -np.expm1(-0.15)
    past_the_table = 2 / 5 * -np.expm1(-0.25)
    risk = model.predict_proba(np.array([[58.0, 0, 0], [85.0, 0, 0]]))[:, 1]
    assert risk == pytest.approx([at_58, past_the_table])


def test_given_rates_are_those_of_the_average_patient():
    X, status, time, _ = cohort(5_000)
    rates = {"ages": [0, 100], "incidence": [1e-4], "mortality": [0]}
    risk = fitted(X, status, time, rates=rates).predict_proba(X)[:, 1]
    assert np.average(risk, weights=time.clip(0, 5)) == pytest.approx(5e-4, rel=0.01)
    assert risk.max() > 10 * risk.min()


def test_outlying_relative_risks_leave_the_mean_risk_right():
    X, status, time, truth = cohort(10_000)
    X[:, 1] = np.exp(X[:, 1])  # skewed, like a laboratory value whose effect is in its logarithm
    assert fitted(X, status, time).predict_proba(X)[:, 1].mean() == pytest.approx(truth.mean(), rel=0.05)


def test_ages_without_events_still_have_a_risk():
    X, status, time, _ = cohort(500)
    model = fitted(X, np.where(X[:, 0] < 60, 0, status), time)
    assert 0 < model.predict_proba(np.array([[41.0, 0, 4]]))[0, 1] < 0.05


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": None, "horizon": None}, "needs follow-up.*use bagged_enet"),
        ({"time": np.full(200, -1.0)}, "none negative"),
        ({"horizon": 1826.0}, "horizon of 1826 years"),
        ({"status": np.full(200, 3)}, "status is 3"),
        ({"age": "Age"}, "none named 'Age'.*Did you mean 'age'"),
        ({"age": "marker"}, "ages in years, but 'marker'"),
        ({"rates": RATES | {"per": 1}}, "Set `per`"),
        ({"rates": RATES | {"incidence": [1]}}, "need 2 rates"),
        ({"rates": RATES | {"ages": [0, 5, 10]}}, "cover ages 0 to 10"),
    ],
)
def test_refuses_what_it_cannot_use(change, message):
    X, status, time, _ = cohort(200)
    with pytest.raises(InputError, match=message):
        fitted(X, **{"status": status, "time": time} | change)
