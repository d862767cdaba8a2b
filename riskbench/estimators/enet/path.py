"""One bag's elastic net: coordinate descent down a path of penalties, stopped by rows outside the bag.

The objective is glmnet's. On standardised columns, with weights w that sum to one, it is
Σ w (log(1 + exp η) − y η) + λ (l1_ratio ‖β‖₁ + (1 − l1_ratio) ‖β‖₂² / 2).
Matrices are columns × rows, in single precision. A model is its slopes followed by its intercept.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from riskbench.arrays import Floats, Ints
from riskbench.estimators.sigmoid import sigmoids, softplus
from riskbench.jit import kernel

PATIENCE = 3
"""The path ends when this many penalties in a row have failed to beat the best."""
_MAX_NEWTON_STEPS = 50
_MAX_SWEEPS = 1_000
_MIN_VARIANCE = 1e-5


class Bag(NamedTuple):
    columns: Floats
    """Standardised. A constant column is all zeros."""
    y: Floats
    weight: Floats
    mean: Floats
    inverse_sd: Floats


class Judges(NamedTuple):
    """The rows whose deviance chooses the penalty."""

    columns: Floats
    """Less the centre."""
    y: Floats
    weight: Floats


def make_bag(X: Floats, y: Ints, rows: Ints, counts: Ints, centre: Floats) -> Bag:
    """`rows` of X, each taken `counts` times. The bag's `mean` is measured from `centre`."""
    weight = counts / counts.sum()
    columns, mean, inverse_sd = _standardise(X, rows, weight)
    return Bag(columns, y[rows].astype(f32), weight.astype(f32), mean - centre, inverse_sd)


def largest_penalty(bag: Bag, l1_ratio: float) -> float:
    """The least penalty that keeps every slope at zero. A ridge has none, and gets glmnet's stand-in."""
    pull = np.abs(bag.columns @ (bag.weight * (bag.y - bag.y @ bag.weight))).max()
    return max(float(pull), 1e-6) * (1 + 1e-5) / max(l1_ratio, 1e-3)


def glmnet_path(bag: Bag, penalties: Floats, l1_ratio: float, tol: float) -> Floats:
    """The models that python-glmnet finds for the penalties."""
    from glmnet import LogitNet

    if not bag.inverse_sd.any():  # glmnet refuses a bag without any variation
        return np.zeros((1, len(bag.columns) + 1))
    net = LogitNet(alpha=l1_ratio, lambda_path=penalties, standardize=False, n_splits=0, tol=tol)
    net.fit(bag.columns.T.astype(float), bag.y, sample_weight=bag.weight.astype(float))
    return np.ascontiguousarray(np.vstack([net.coef_path_[0], net.intercept_path_]).T)


@kernel(fastmath=True)
def _standardise(X: Floats, rows: Ints, weight: Floats) -> tuple[Floats, Floats, Floats]:
    n, p = len(rows), X.shape[1]
    mean, inverse_sd = np.zeros(p), np.zeros(p)
    first = X[rows[0]]
    for i in range(n):
        row = X[rows[i]]
        for j in range(p):
            offset = row[j] - first[j]  # so that a constant column has a variance of exactly zero
            mean[j] += weight[i] * offset
            inverse_sd[j] += weight[i] * offset * offset
    for j in range(p):
        variance = inverse_sd[j] - mean[j] * mean[j]
        inverse_sd[j] = 1 / np.sqrt(variance) if variance > 0 else 0.0
        mean[j] += first[j]
    columns = np.empty((p, n), f32)
    for i in range(n):
        row = X[rows[i]]
        for j in range(p):
            columns[j, i] = (row[j] - mean[j]) * inverse_sd[j]
    return columns, mean, inverse_sd


@kernel()
def best_on_path(
    bag: Bag, judges: Judges, penalties: Floats, l1_ratio: float, tol: float, solved: Floats
) -> tuple[Floats, float]:
    """The model that the judges like best, for centred but unscaled columns, and its penalty.

    Without judges it is the path's last. `solved` holds another solver's path, or has no rows.
    """
    p = len(bag.columns)
    model, candidate, best = np.zeros(p + 1), np.zeros(p + 1), np.zeros(p + 1)
    best_step, least = 0, np.inf
    for step in range(len(solved) or len(penalties)):
        if len(solved):
            model = solved[step]
        else:
            descend(bag, penalties[step], l1_ratio, tol, model)
        candidate[p] = model[p]
        for j in range(p):
            candidate[j] = model[j] * bag.inverse_sd[j]
            candidate[p] -= candidate[j] * bag.mean[j]
        loss = _log_loss(judges, candidate)
        if loss <= least:
            best, candidate, best_step, least = candidate, best, step, loss
        elif step - best_step >= PATIENCE:
            break
    return best, penalties[best_step]


@kernel(fastmath=True)
def _linear_predictor(columns: Floats, model: Floats) -> Floats:
    p, n = columns.shape
    eta = np.empty(n, f32)
    intercept = f32(model[p])
    for i in range(n):
        eta[i] = intercept
    for j in range(p):
        slope = f32(model[j])
        if slope != 0:
            for i in range(n):
                eta[i] += slope * columns[j, i]
    return eta


@kernel(fastmath=True)
def _log_loss(judges: Judges, model: Floats) -> float:
    eta = _linear_predictor(judges.columns, model)
    total = f32(0)
    for i in range(len(eta)):
        total += judges.weight[i] * (softplus(eta[i]) - judges.y[i] * eta[i])
    return float(total)


@kernel(fastmath=True)
def descend(bag: Bag, penalty: float, l1_ratio: float, tol: float, model: Floats) -> None:
    """Moves `model` to the minimum, by Newton steps whose quadratics are minimised a slope at a time.

    Each slope moves together with the intercept, which spares the slow zigzag between the two.
    `tol` bounds the last sweep's largest curvature × change², as glmnet's threshold does.
    """
    Z, y, weight = bag.columns, bag.y, bag.weight
    p, n = Z.shape
    lasso, ridge = penalty * l1_ratio, penalty * (1 - l1_ratio)
    residual, variance = np.empty(n, f32), np.empty(n, f32)
    active, middle, curvature, before = np.empty(p, np.int64), np.empty(p, f32), np.empty(p), np.empty(p)
    for _ in range(_MAX_NEWTON_STEPS):
        eta = _linear_predictor(Z, model)
        total_residual = total_variance = f32(0)
        for i in range(n):
            risk, complement = sigmoids(eta[i])
            residual[i] = weight[i] * (y[i] - risk)
            variance[i] = weight[i] * max(risk * complement, f32(_MIN_VARIANCE))
            total_residual += residual[i]
            total_variance += variance[i]
        shift = total_residual / total_variance
        model[p] += shift
        for i in range(n):
            residual[i] -= shift * variance[i]

        n_active = 0
        for j in range(p):
            if model[j] != 0 or abs(_dot(Z, j, residual)) > lasso:
                centre, squares = _dot(Z, j, variance) / total_variance, f32(0)
                for i in range(n):
                    squares += variance[i] * (Z[j, i] - centre) * (Z[j, i] - centre)
                active[n_active], middle[j], curvature[j], before[j] = j, centre, squares, model[j]
                n_active += 1

        for _ in range(_MAX_SWEEPS):
            largest = 0.0
            for k in range(n_active):
                j = active[k]
                pull = _dot(Z, j, residual) + curvature[j] * model[j]
                slope = np.copysign(max(abs(pull) - lasso, 0.0), pull) / (curvature[j] + ridge)
                change, centre = f32(slope - model[j]), middle[j]
                if change != 0:
                    for i in range(n):
                        residual[i] -= change * variance[i] * (Z[j, i] - centre)
                    model[j] = slope
                    model[p] -= change * centre
                    largest = max(largest, curvature[j] * change * change)
            if largest < tol:
                break

        moved = float(total_variance * shift * shift)
        for k in range(n_active):
            j = active[k]
            moved = max(moved, curvature[j] * (model[j] - before[j]) ** 2)
        if moved < 100 * tol:  # what a Newton step leaves undone is far smaller than the step
            return


@kernel(fastmath=True, inline="always")
def _dot(columns: Floats, j: int, values: Floats) -> f32:
    total = f32(0)
    for i in range(len(values)):
        total += columns[j, i] * values[i]
    return total
