import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from riskbench.estimators.glmm.approximation import approximate
from riskbench.estimators.glmm.diagnostics import convergence
from riskbench.estimators.glmm.posterior import Problem, log_density


@given(st.integers(0, 999), st.sampled_from([0, 2, 15]))
def test_gradient_is_that_of_the_density(seed, n_groups):
    rng = np.random.default_rng(seed)
    columns, y, weight = rng.normal(size=(3, 60)), rng.random(60) < 0.4, rng.uniform(0.5, 2, 60)
    groups = np.repeat(np.arange(n_groups, dtype=np.uint32), 60 // max(n_groups, 1))
    problem = Problem(
        *(part.astype(np.float32) for part in (columns, y, weight)), groups, np.eye(3), 1.5, 0.7
    )
    frame = approximate(problem)
    point = rng.normal(size=len(frame.mean) + n_groups)
    gradient, unused = np.empty((2, len(point)))
    log_density(problem, frame, point, gradient)
    differences = [
        log_density(problem, frame, point + step, unused) - log_density(problem, frame, point - step, unused)
        for step in 0.01 * np.eye(len(point))
    ]
    assert gradient == pytest.approx(np.divide(differences, 0.02), abs=5e-3)


@pytest.mark.parametrize("correlation", [-0.3, 0, 0.8])
def test_effective_size_of_an_autoregression(correlation):
    draws = lfilter([1], [1, -correlation], np.random.default_rng(0).normal(size=(4, 10_000, 2)), axis=1)
    r_hat, ess = convergence(draws)
    assert r_hat.max() < 1.01
    assert ess == pytest.approx(40_000 * (1 - correlation) / (1 + correlation), rel=0.1)


def test_chains_that_disagree_drift_or_stick_are_found_out():
    draws = np.random.default_rng(0).normal(size=(4, 200, 3))
    draws[0, :, 0] += 2
    draws[:, :, 1] += np.linspace(0, 4, 200)
    draws[:, :, 2] = np.arange(4)[:, None]
    r_hat, ess = convergence(draws)
    assert r_hat.min() > 1.2
    assert ess.max() < 30
