import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import expit, logit
from scipy.stats import norm

from riskbench.estimators.sigmoid import Mixture, sigmoids, softplus


@given(st.floats(-60, 60, width=32))
def test_polynomials_keep_their_relative_precision_in_both_tails(x):
    assert sigmoids(np.float32(x)) == pytest.approx((expit(x), expit(-x)), rel=1e-5, abs=0)
    assert softplus(np.float32(x)) == pytest.approx(np.logaddexp(0, x), rel=1e-5, abs=0)


def test_mixture_averages_the_risks_of_the_models_that_vote():
    rng = np.random.default_rng(0)
    X, coefs, intercepts = rng.normal(size=(9, 3)), rng.normal(size=(20, 3)), rng.normal(size=20)
    voters = rng.random((9, 20)) < 0.5
    risks = expit(intercepts + (X - 1) @ coefs.T)
    mixture = Mixture(np.ones(3), intercepts, coefs)
    assert mixture.log_odds(X) == pytest.approx(logit(risks.mean(axis=1)), abs=1e-5)
    assert mixture.log_odds(X, voters) == pytest.approx(logit(risks.mean(axis=1, where=voters)), abs=1e-5)


@pytest.mark.parametrize(("log_odds", "spread"), [(-6, 1), (-2, 0.3), (1, 2.5)])
def test_mixture_integrates_over_a_normal_intercept(log_odds, spread):
    mixture = Mixture(np.zeros(1), np.array([log_odds]), np.zeros((1, 1)), np.array([spread]))
    exact, _ = quad(lambda z: expit(log_odds + spread * z) * norm.pdf(z), -10, 10)
    assert expit(mixture.log_odds(np.zeros((1, 1)))) == pytest.approx(exact, rel=1e-3)


def test_extreme_rows_get_finite_log_odds():
    mixture = Mixture(np.zeros(1), np.zeros(2), np.ones((2, 1)))
    assert expit(mixture.log_odds(np.array([[-1e30], [1e30]]))) == pytest.approx([0, 1])
