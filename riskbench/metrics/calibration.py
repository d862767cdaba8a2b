"""Whether risks can be taken at face value: observed/expected, the calibration line and a smooth curve."""

from dataclasses import dataclass

import numpy as np

from riskbench.arrays import Bools, Floats
from riskbench.metrics.intervals import Z
from riskbench.metrics.observed import Estimate, Observed, divide
from riskbench.metrics.sample import Sample, log_odds, once

_KNOT_LEVELS = np.array([0.05, 0.35, 0.65, 0.95])
_GAP_LEVELS = {"e50": 0.5, "e90": 0.9, "emax": 1.0}
_MOST_STEPS = 60
_LOWEST_SCORE = -500.0
"""Keeps the log of a fitted risk finite."""


def observed_over_expected(sample: Sample) -> Estimate:
    """The variance is that of the observed risk: the predictions are what is being judged."""
    risk, variance = sample.observed.incidence
    expected = sample.observed.mean_of_all(sample.risk)
    variance = np.where(risk < 1 - 1e-9, variance, np.nan)  # if all are cases, it is 0 but not certain
    return Estimate(risk / expected, sample.observed, given_variance=variance / expected**2)


def calibration_intercept(sample: Sample) -> Estimate:
    fit = _regress(sample.observed, np.ones_like(sample.risk)[:, None], offset=sample.log_odds)
    value = np.where(fit.finite, fit.coefficients[:, 0], np.nan)
    return Estimate(value, sample.observed, given_variance=fit.covariance[:, 0, 0])


def calibration_slope(sample: Sample) -> Estimate:
    centre, scale = _centre_and_scale(sample)
    score = divide(sample.log_odds - centre, scale)
    fit = _regress(sample.observed, np.stack([np.ones_like(score), score], axis=1))
    value = np.where(fit.finite, fit.coefficients[:, 1] / scale[:, 0], np.nan)
    return Estimate(value, sample.observed, given_variance=fit.covariance[:, 1, 1] / scale[:, 0] ** 2)


def calibration_error(sample: Sample, name: str) -> Estimate:
    """`ici`, `e50`, `e90` or `emax`: a summary of the gaps between the smooth curve and the risks.

    These are not smooth in the data where calibration is good, so their error is taken as the change
    on moving the curve to the far edge of its confidence band.
    """
    value, widened = _gap_summaries(sample)[name]
    return Estimate(value, sample.observed, given_variance=((widened - value) / Z) ** 2)


def smooth_curve(sample: Sample, risks: Floats) -> tuple[Floats, Floats]:
    """Sets × risks: the observed log-odds at these risks, and its standard error."""
    spline = _spline(sample)
    return spline.predict(spline.basis(np.tile(log_odds(risks), (len(sample.risk), 1))))


def expit(score: Floats) -> Floats:
    return 1 / (1 + np.exp(-score))


@dataclass(frozen=True)
class _Regression:
    coefficients: Floats
    covariance: Floats
    settled: Bools
    """The fitted risks have converged, as they do even where cases and controls are separated."""
    finite: Bools
    """The coefficients have too."""


def _regress(observed: Observed, terms: Floats, offset: Floats | None = None) -> _Regression:
    """Logistic regression of each set on its terms (sets × terms × patients), the first of them 1."""
    weight = observed.weight
    total = weight.sum(-1)
    prevalence = observed.case_weight.sum(-1) / total
    spread = prevalence * (1 - prevalence)
    usable = spread > 0
    coefficients = np.zeros(terms.shape[:2])
    coefficients[:, 0] = log_odds(prevalence)
    if offset is not None:
        coefficients[:, 0] -= log_odds(observed.mean_of_all(expit(offset)))
    coefficients[~usable] = 0
    # Keeps the steps solvable when terms are collinear; it does not move the solution.
    ridge = (
        1e-13
        * np.maximum(total * np.where(usable, spread, 1), 1e-100)[:, None, None]
        * np.eye(terms.shape[1])
    )
    step, least = np.zeros(coefficients.shape), np.full(len(total), np.inf)
    for _ in range(_MOST_STEPS):
        score = (coefficients[:, None] @ terms)[:, 0]
        score = np.maximum(score if offset is None else score + offset, _LOWEST_SCORE)
        fitted = expit(score)
        # With a rare event and a strong score, a full step lands far beyond the solution.
        loss = np.vecdot(observed.control_weight, score) - np.vecdot(weight, np.log(fitted))
        if (overshot := loss > least + 1e-9 * total).any():
            step[overshot] /= 2
            coefficients[overshot] -= step[overshot]
            continue
        least = loss
        expected = weight * fitted
        residual = observed.case_weight - expected
        gradient = (terms @ residual[..., None])[..., 0]
        information = (terms * (expected * (1 - fitted))[:, None]) @ terms.transpose(0, 2, 1) + ridge
        step = np.linalg.solve(information, gradient[..., None])[..., 0] * usable[:, None]
        if offset is not None:  # where all risks are near 0 or 1, it would take too many halvings
            step = np.clip(step, -2, 2)
        coefficients += step
        gain = np.vecdot(step, gradient) / (total * spread)
        if not (gain > 1e-13).any():
            break
    covariance = np.linalg.inv(information)
    if not observed.plain:
        by_term = residual * terms.transpose(1, 0, 2)
        scores = np.stack([observed.by_cluster(term) for term in observed.allow_for_censoring(by_term)], 1)
        influence = covariance @ scores
        covariance = influence @ influence.transpose(0, 2, 1)
    settled = usable & (gain < 1e-4)
    return _Regression(coefficients, covariance, settled, settled & (np.abs(step).max(-1) < 1e-4))


@once
def _centre_and_scale(sample: Sample) -> tuple[Floats, Floats]:
    """Of the log-odds. The scale is NaN where all risks are equal."""
    centre = sample.observed.mean_of_all(sample.log_odds)[:, None]
    scale = np.sqrt(sample.observed.mean_of_all((sample.log_odds - centre) ** 2))[:, None]
    return np.nan_to_num(centre), np.where(scale > 1e-9, scale, np.nan)


@dataclass
class _Spline:
    """A natural cubic spline of the log-odds, with four knots."""

    centre: Floats
    scale: Floats
    knots: Floats
    fit: _Regression | None = None

    def basis(self, score: Floats) -> Floats:
        score = divide(score - self.centre, self.scale)
        knots = np.nan_to_num(divide(self.knots - self.centre, self.scale)).T[..., None]
        past = np.maximum(score - knots, 0)
        cubes = past * past * past
        first, third, last = knots[0], knots[2], knots[3]
        bends = [
            cubes[at] * (last - third) - cubes[2] * (last - knots[at]) + cubes[3] * (third - knots[at])
            for at in (0, 1)
        ]
        bends = [divide(bend, (last - third) * (last - first) ** 2) for bend in bends]
        return np.stack([np.ones_like(score), score, *bends], axis=1)

    def predict(self, basis: Floats) -> tuple[Floats, Floats]:
        assert self.fit is not None
        coefficients = np.where(self.fit.settled[:, None], self.fit.coefficients, np.nan)
        variance = ((self.fit.covariance @ basis) * basis).sum(1)
        return (coefficients[:, None] @ basis)[:, 0], np.sqrt(np.maximum(variance, 0))


@once
def _spline(sample: Sample) -> _Spline:
    spline = _Spline(*_centre_and_scale(sample), sample.observed.quantiles(sample.log_odds, _KNOT_LEVELS))
    spline.fit = _regress(sample.observed, spline.basis(sample.log_odds))
    return spline


@once
def _gap_summaries(sample: Sample) -> dict[str, tuple[Floats, Floats]]:
    observed, spline = sample.observed, _spline(sample)
    score, error = spline.predict(spline.basis(sample.log_odds))
    fitted = expit(score)
    gap = np.abs(fitted - sample.risk)
    both = (gap, gap + Z * error * fitted * (1 - fitted))
    levels = np.array(list(_GAP_LEVELS.values()))
    near, far = (observed.quantiles(gaps, levels) for gaps in both)
    summaries = {name: (near[:, at], far[:, at]) for at, name in enumerate(_GAP_LEVELS)}
    return summaries | {"ici": (observed.mean_of_all(both[0]), observed.mean_of_all(both[1]))}
