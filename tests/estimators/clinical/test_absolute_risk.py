import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskbench.estimators.clinical.absolute_risk import Rates, absolute_risk

RATES = Rates(
    np.array([20.0, 40, 45, 60, 90]), np.array([0, 0.002, 0, 0.01]), np.array([0, 0.001, 0.004, 0.05])
)


@given(st.floats(20, 90), st.floats(20, 90), st.floats(0.1, 20))
def test_matches_numerical_integration(one, other, ratio):
    start, end = sorted([one, other])
    ages, step = np.linspace(start, end, 50_000, endpoint=False, retstep=True)
    band = np.digitize(ages, RATES.ages[1:-1])
    hazard = RATES.incidence[band] * ratio
    expected = (hazard * np.exp(-np.cumsum(hazard + RATES.mortality[band]) * step)).sum() * step
    risk = absolute_risk(RATES, np.array([start]), np.array([end]), np.array([ratio]))
    assert risk[0] == pytest.approx(expected, abs=5e-4)


def test_ages_outside_the_rates_have_no_risk():
    risk = absolute_risk(RATES, np.array([19, 50, 50, np.nan, 50]), np.array([30, 91, 40, 60, 50.0]))
    np.testing.assert_array_equal(risk, [np.nan] * 4 + [0])
