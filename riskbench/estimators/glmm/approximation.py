"""A normal approximation of the posterior, which gives the sampler its coordinates."""

import numpy as np
from scipy.special import expit

from riskbench.arrays import Floats
from riskbench.estimators.glmm.posterior import Frame, Problem

_MAX_STEPS = 60


def approximate(problem: Problem, variance: float | None = None) -> Frame:
    """Newton's method on coefficients and intercepts, with MacKay's update of the variance unless given.

    Without groups this is Laplace's approximation. With them, each row's risk is averaged over what is
    unknown of its intercept, since the mode alone understates the variance when groups are small.
    """
    X, y, weight = (part.astype(float) for part in (problem.columns, problem.y, problem.weight))
    groups, prior = problem.groups.astype(np.intp), problem.prior_precision
    n_groups = int(groups[-1]) + 1 if len(groups) else 0
    starts = np.searchsorted(groups, np.arange(n_groups))

    def by_group(values: Floats) -> Floats:
        return np.add.reduceat(values, starts, axis=-1) if n_groups else values[..., :0]

    def by_row(values: Floats) -> Floats | float:
        return values[groups] if n_groups else 0.0

    def loss(coefs: Floats, effects: Floats) -> float:
        eta = coefs @ X + by_row(effects)
        misfit = weight @ (blur * np.logaddexp(0, eta / blur) - y * eta)
        return misfit + (coefs @ prior @ coefs + effects @ effects / sigma2) / 2

    coefs, effects, unknown = np.zeros(len(X)), np.zeros(n_groups), np.zeros(n_groups)
    sigma2 = variance or 1.0
    for _ in range(_MAX_STEPS):
        blur = np.sqrt(1 + np.pi / 8 * by_row(unknown))
        risk = expit((coefs @ X + by_row(effects)) / blur)
        residual, curvature = weight * (y - risk), weight * risk * (1 - risk) / blur
        weighted = X * curvature
        information, coupling = by_group(curvature), by_group(weighted)
        unknown = 1 / (information + 1 / sigma2)
        root = _inverse_root(weighted @ X.T + prior - (coupling * unknown) @ coupling.T)

        by_coef, by_effect = X @ residual - prior @ coefs, by_group(residual) - effects / sigma2
        step = root @ (root.T @ (by_coef - coupling @ (unknown * by_effect)))
        effect_step = unknown * (by_effect - step @ coupling)
        gain = step @ by_coef + effect_step @ by_effect
        if gain > 1:  # far from the top, a full step may overshoot
            now = loss(coefs, effects)
            while loss(coefs + step, effects + effect_step) > now:
                step, effect_step = step / 2, effect_step / 2
        coefs, effects = coefs + step, effects + effect_step

        learned = 1 - unknown / sigma2
        log_sd_precision = 2 * learned @ learned + 4 * problem.scale / sigma2
        if n_groups and variance is None:
            updated = (effects @ effects + 2 * problem.scale) / (learned.sum() + 2 * problem.shape)
            gain += log_sd_precision * np.log(updated / sigma2) ** 2 / 4
            sigma2 = updated
        if gain < 0.01:
            break

    pull = effects / unknown
    if n_groups:
        coefs, root = np.append(coefs, np.log(sigma2) / 2), np.pad(root, (0, 1))
        root[-1, -1] = log_sd_precision**-0.5
    return Frame(coefs, np.ascontiguousarray(root), information, pull, np.ascontiguousarray(coupling))


def refined(problem: Problem, frame: Frame, draws: Floats, worth: float) -> Frame:
    """The frame moved toward draws of θ (rows) that are worth so many independent ones."""
    p, d = len(problem.columns), len(frame.mean)
    mean = draws.mean(axis=0)
    if d > p:
        frame = approximate(problem, np.exp(2 * mean[p]))
    trust = worth / (worth + 2 * d)
    whitened = np.linalg.solve(frame.root, (draws - mean).T)
    covariance = trust * whitened @ whitened.T / len(draws) + (1 - trust) * np.eye(d)
    pull = frame.pull - (mean - frame.mean)[:p] @ frame.coupling
    return frame._replace(mean=mean, root=frame.root @ np.linalg.cholesky(covariance), pull=pull)


def _inverse_root(precision: Floats) -> Floats:
    """R with R Rᵀ the inverse. Unlike Cholesky's method, it survives large collinear columns."""
    unit = np.abs(np.diag(precision)) ** -0.5
    values, vectors = np.linalg.eigh(precision * np.outer(unit, unit))
    return unit[:, None] * vectors / np.sqrt(values.clip(1e-14))
