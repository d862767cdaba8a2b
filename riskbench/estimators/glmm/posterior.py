"""The posterior of a logistic model with random intercepts, in coordinates that make it nearly N(0, I).

With θ the coefficients followed by log σ, a point (q, z) stands for

    θ = mean + root q        u_g = s_g² (pull_g − coupling_g · (β − mean β)) + s_g z_g

where 1 / s_g² = information_g + 1 / σ². That is each intercept's distribution given θ, were its group's
likelihood Gaussian: centred for a large group and non-centred for a small one. The change of variables is
exact, so a poor `Frame` costs time and never correctness.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from riskbench.arrays import Floats, Ints
from riskbench.estimators.sigmoid import sigmoids, softplus
from riskbench.jit import kernel

_BLOCK = 1024
"""Rows that stay in the processor's cache between the two passes over them."""


class Problem(NamedTuple):
    """The data, sorted by group, and the priors."""

    columns: Floats
    """Coefficients × rows, single precision like `y` and `weight`."""
    y: Floats
    weight: Floats
    groups: Ints
    """Codes from 0. Empty for a model without random intercepts."""
    prior_precision: Floats
    """Of the coefficients, which are normal around zero."""
    shape: float
    scale: float
    """With `shape`, the inverse-gamma prior of the variance."""


class Frame(NamedTuple):
    mean: Floats
    root: Floats
    information: Floats
    pull: Floats
    coupling: Floats
    """Coefficients × groups."""


@kernel(fastmath=True)
def parameters(frame: Frame, point: Floats) -> Floats:
    theta = np.empty(len(frame.mean))
    for j in range(len(theta)):
        value = frame.mean[j]
        for k in range(len(theta)):
            value += frame.root[j, k] * point[k]
        theta[j] = value
    return theta


@kernel(fastmath={"reassoc", "contract", "nsz", "arcp"})
def log_density(problem: Problem, frame: Frame, point: Floats, gradient: Floats) -> float:
    """Up to a constant. Writes its gradient to `gradient`."""
    p, d, n_groups = len(problem.columns), len(frame.mean), len(frame.pull)
    theta = parameters(frame, point)
    precision = np.exp(-2 * theta[p]) if n_groups else 0.0
    sd, middle, effects = np.empty(n_groups), np.zeros(n_groups), np.empty(n_groups)
    for j in range(p):
        offset = theta[j] - frame.mean[j]
        for g in range(n_groups):
            middle[g] -= frame.coupling[j, g] * offset
    z, by_z = point[d:], gradient[d:]
    for g in range(n_groups):
        sd[g] = 1 / np.sqrt(frame.information[g] + precision)
        middle[g] = (middle[g] + frame.pull[g]) * sd[g] * sd[g]
        effects[g] = middle[g] + sd[g] * z[g]

    by_theta, by_effect = np.zeros(d), np.zeros(n_groups)
    total = _log_likelihood(problem, theta, effects, by_theta, by_effect)
    if n_groups:
        total -= 2 * problem.shape * theta[p] + problem.scale * precision
        by_log_sd = 2 * (problem.scale * precision - problem.shape)
        for g in range(n_groups):
            shrinkage = sd[g] * sd[g] * precision
            squared = effects[g] * effects[g] * precision
            slope = by_effect[g] - effects[g] * precision
            total -= squared / 2
            by_log_sd += squared - 1 + shrinkage * (1 + slope * (middle[g] + effects[g]))
            by_z[g] = slope * sd[g]
            by_effect[g] = slope * sd[g] * sd[g]
        for g in range(n_groups):
            total += np.log(sd[g])  # the Jacobian
        total -= n_groups * theta[p]
        by_theta[p] = by_log_sd
    for j in range(p):
        prior = through_effects = 0.0
        for k in range(p):
            prior += problem.prior_precision[j, k] * theta[k]
        for g in range(n_groups):
            through_effects += frame.coupling[j, g] * by_effect[g]
        total -= theta[j] * prior / 2
        by_theta[j] -= prior + through_effects
    for k in range(d):
        gradient[k] = 0
    for j in range(d):
        for k in range(d):
            gradient[k] += frame.root[j, k] * by_theta[j]
    return total


@kernel(fastmath=True)
def _log_likelihood(
    problem: Problem, coefs: Floats, effects: Floats, by_coef: Floats, by_effect: Floats
) -> float:
    total = 0.0
    work = np.empty(_BLOCK, f32)  # log-odds, then residuals
    for start in range(0, len(problem.y), _BLOCK):
        stop = start + _BLOCK
        y, weight, groups = problem.y[start:stop], problem.weight[start:stop], problem.groups[start:stop]
        n = len(y)
        for i in range(n):
            work[i] = 0
        for i in range(len(groups)):
            work[i] = effects[groups[i]]
        for j in range(len(problem.columns)):
            column, coef = problem.columns[j, start:stop], f32(coefs[j])
            for i in range(n):
                work[i] += coef * column[i]
        loss = f32(0)
        for i in range(n):
            sign = f32(1) - f32(2) * y[i]
            against = sign * work[i]
            loss += weight[i] * softplus(against)
            work[i] = -sign * weight[i] * sigmoids(against)[0]
        total -= float(loss)
        for j in range(len(problem.columns)):
            column, slope = problem.columns[j, start:stop], f32(0)
            for i in range(n):
                slope += work[i] * column[i]
            by_coef[j] += slope
        for i in range(len(groups)):
            by_effect[groups[i]] += work[i]
    return total
