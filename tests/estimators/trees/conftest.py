import numpy as np
import pytest
from scipy.special import expit


@pytest.fixture(scope="session")
def cohort():
    """Makes predictors, outcomes, weights and true risks. Rounded predictors have a bin for each value."""

    def make(n_rows, seed=0, rounded=False, intercept=-1.5):
        rng = np.random.default_rng(seed)
        X = np.column_stack(
            [rng.normal(size=(n_rows, 4)), rng.poisson(2, n_rows), rng.random((n_rows, 2)) < [0.5, 0.1]]
        )
        X = X.round(1) if rounded else X
        truth = expit(intercept + 0.8 * X[:, 0] - 0.5 * X[:, 1] + 0.6 * X[:, 5])
        y = (rng.random(n_rows) < truth).astype(int)
        return X, y, rng.uniform(0.2, 3, n_rows) * (1 + y), truth

    return make
