"""Split Hamiltonian Monte Carlo.

Under N(0, I) a trajectory is a rotation, and a quarter turn gives an independent draw. So only the
posterior's departure from N(0, I) is integrated numerically, and a draw takes few gradients. A Metropolis
test removes the integration error.
"""

from typing import NamedTuple

import numpy as np

from riskbench.arrays import Floats
from riskbench.estimators.glmm.approximation import approximate, refined
from riskbench.estimators.glmm.diagnostics import convergence
from riskbench.estimators.glmm.posterior import Frame, Problem, log_density, parameters
from riskbench.jit import kernel

MAX_R_HAT = 1.05
_MAX_DOUBLINGS = 3
_WARM_UP = 25
_ACCEPTANCE = 0.85
_LONGEST_STEP = 2.0
_SHORTEST_STEP = 0.02


class Sample(NamedTuple):
    draws: Floats
    """Chains × draws × θ."""
    r_hat: float
    ess: float
    """Like `r_hat`, that of the worst parameter."""


def sample(problem: Problem, n_chains: int, n_draws: int, min_ess: float, rng: np.random.Generator) -> Sample:
    """A run that falls short serves as the warm-up of one twice as long, in coordinates fitted to it."""
    frame = approximate(problem)
    points = rng.standard_normal((n_chains, len(frame.mean) + len(frame.pull)))
    step = 1.0
    for doubling in range(_MAX_DOUBLINGS + 1):
        steps = [_run(problem, frame, point, step, _WARM_UP, True, rng)[1] for point in points]
        step = float(np.exp(np.log(steps).mean()))
        length = n_draws << doubling
        draws = np.stack([_run(problem, frame, point, step, length, False, rng)[0] for point in points])
        r_hat, ess = convergence(draws)
        if doubling == _MAX_DOUBLINGS or (ess.min() >= min_ess and r_hat.max() <= MAX_R_HAT):
            break
        frame = refined(problem, frame, np.concatenate(draws), float(np.median(ess)))
        points[:, : len(frame.mean)] = np.linalg.solve(frame.root, (draws[:, -1] - frame.mean).T).T
    return Sample(draws, float(r_hat.max()), float(ess.min()))


def _run(
    problem: Problem, frame: Frame, point: Floats, step: float, n: int, adapt: bool, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Moves `point` n times. Returns the draws of θ, and the step size that adaptation ends with."""
    draws = np.empty((n, len(frame.mean)))
    batch = max(1, 2**20 // len(point))  # bounds the memory that the momenta take
    for start in range(0, n, batch):
        part = draws[start : start + batch]
        momenta, uniforms = rng.standard_normal((len(part), len(point))), rng.random((len(part), 3))
        step = _transitions(problem, frame, point, step, adapt, momenta, uniforms, part)
    return draws, step


@kernel()
def _transitions(
    problem: Problem,
    frame: Frame,
    point: Floats,
    step: float,
    adapt: bool,
    momenta: Floats,
    uniforms: Floats,
    draws: Floats,
) -> float:
    size = len(point)
    gradient, moved, moved_gradient = np.empty(size), np.empty(size), np.empty(size)
    density = log_density(problem, frame, point, gradient)
    for draw in range(len(draws)):
        momentum = momenta[draw]
        angle = 1.3 + 0.6 * uniforms[draw, 0]
        # Now and then the steps are far shorter, which frees a chain from a steep wall of the posterior.
        n_steps = int(np.ceil(angle / step)) * (4 if uniforms[draw, 1] < 0.05 else 1)
        turn = angle / n_steps
        cos, sin = np.cos(turn), np.sin(turn)
        log_ratio, moved_density = -density, density
        for k in range(size):
            moved[k], moved_gradient[k] = point[k], gradient[k]
            log_ratio += momentum[k] * momentum[k] / 2
        for _ in range(n_steps):
            for k in range(size):
                kicked = momentum[k] + turn / 2 * (moved_gradient[k] + moved[k])
                moved[k], momentum[k] = cos * moved[k] + sin * kicked, cos * kicked - sin * moved[k]
            moved_density = log_density(problem, frame, moved, moved_gradient)
            for k in range(size):
                momentum[k] += turn / 2 * (moved_gradient[k] + moved[k])
        log_ratio += moved_density
        for k in range(size):
            log_ratio -= momentum[k] * momentum[k] / 2

        acceptance = np.exp(min(log_ratio, 0.0)) if np.isfinite(log_ratio) else 0.0
        if uniforms[draw, 2] < acceptance:
            density = moved_density
            for k in range(size):
                point[k], gradient[k] = moved[k], moved_gradient[k]
        if adapt:
            step *= np.exp((acceptance - _ACCEPTANCE) * 2 / np.sqrt(draw + 4))
            step = min(max(step, _SHORTEST_STEP), _LONGEST_STEP)
        theta = parameters(frame, point)
        for j in range(len(theta)):
            draws[draw, j] = theta[j]
    return step
