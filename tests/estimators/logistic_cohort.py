import numpy as np

from riskbench.simulate.prevalence import logistic_risk


def logistic_cohort(n, prevalence, strength=1.0, n_columns=8, seed=0):
    """X, y and the true risk. The first four columns matter, and the log-odds have SD `strength`."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, n_columns))
    risk = logistic_risk(X[:, :4].sum(axis=1) * strength / 2, prevalence)
    return X, (rng.random(n) < risk).astype(int), risk
