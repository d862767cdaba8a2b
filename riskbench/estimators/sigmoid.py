"""The logistic function in single precision, for kernels that need it millions of times.

A loop that calls the C library's `exp` runs one value at a time. These polynomials let the compiler use
vector instructions, and are right to a few parts in a million.
"""

import numpy as np
from numpy import float32 as f32

from riskbench.arrays import Bools, Floats
from riskbench.jit import kernel


@kernel(fastmath=True)
def _decay(x: f32) -> f32:
    """exp(−|x|), as a power of two times a Taylor series. It stops falling at about 1e-30."""
    exponent = max(-abs(x) * f32(1.442695041), f32(-100))
    whole = np.floor(exponent + f32(0.5))
    r = (exponent - whole) * f32(0.6931471806)
    tail = f32(1 / 6) + r * (f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720)))
    power = np.int32((np.int32(whole) + np.int32(127)) << np.int32(23)).view(np.float32)
    return power * (f32(1) + r * (f32(1) + r * (f32(0.5) + r * tail)))


@kernel(fastmath=True)
def sigmoids(x: f32) -> tuple[f32, f32]:
    """The risk at log-odds x, and its complement, which keeps its precision as the risk nears 1."""
    odds = _decay(x)
    larger = f32(1) / (f32(1) + odds)
    smaller = odds * larger
    return (larger if x > 0 else smaller), (smaller if x > 0 else larger)


@kernel(fastmath=True)
def softplus(x: f32) -> f32:
    """log(1 + exp(x)), by the series of the inverse hyperbolic tangent."""
    odds = _decay(x)
    s = odds / (f32(2) + odds)
    r = s * s
    tail = f32(2 / 7) + r * (f32(2 / 9) + r * (f32(2 / 11) + r * f32(2 / 13)))
    return max(x, f32(0)) + s * (f32(2) + r * (f32(2 / 3) + r * (f32(2 / 5) + r * tail)))


class Mixture:
    """Many logistic models whose risks are averaged: the bags of an ensemble, or posterior draws.

    Model m has log-odds `intercepts[m] + (x − centre) · coefs[m] + spreads[m] × z`, with z standard normal.
    """

    def __init__(self, centre: Floats, intercepts: Floats, coefs: Floats, spreads: Floats | None = None):
        self.centre = centre
        self.table = np.ascontiguousarray(np.vstack([coefs.T, intercepts]), dtype=f32)
        nodes, masses = np.polynomial.hermite_e.hermegauss(1 if spreads is None else 20)
        self.shifts = np.outer(nodes, np.zeros(len(coefs)) if spreads is None else spreads).astype(f32)
        self.masses = masses.astype(f32)

    def log_odds(self, X: Floats, voters: Bools | None = None) -> Floats:
        """Of the mean risk. `voters` (rows × models) limits each row's mean to some of the models."""
        voters = np.ones((0, 0), bool) if voters is None else voters
        return _mean_log_odds(X, self.centre, self.table, self.shifts, self.masses, voters)


@kernel(fastmath=True)
def _mean_log_odds(
    X: Floats, centre: Floats, table: Floats, shifts: Floats, masses: Floats, voters: Bools
) -> Floats:
    # Row by row: a matrix product would round a row differently according to its neighbours.
    n_columns, n_models = X.shape[1], table.shape[1]
    result = np.empty(len(X))
    eta, votes = np.empty(n_models, f32), np.empty(n_models, f32)
    for m in range(n_models):
        votes[m] = 1
    for i in range(len(X)):
        for m in range(n_models):
            eta[m] = table[n_columns, m]
        for j in range(n_columns):
            value = f32(X[i, j] - centre[j])
            for m in range(n_models):
                eta[m] += value * table[j, m]
        if len(voters):
            for m in range(n_models):
                votes[m] = voters[i, m]
        for_event = against = f32(0)
        for node in range(len(masses)):
            for m in range(n_models):
                risk, complement = sigmoids(eta[m] + shifts[node, m])
                for_event += masses[node] * votes[m] * risk
                against += masses[node] * votes[m] * complement
        result[i] = np.log(np.float64(for_event) / against)
    return result
