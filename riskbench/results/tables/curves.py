"""The points behind the figures, averaged over repeats."""

import numpy as np

from riskbench.metrics.calibration import expit, smooth_curve
from riskbench.metrics.deciles import deciles
from riskbench.metrics.decisions import decision_curve
from riskbench.metrics.discrimination import roc_curve
from riskbench.metrics.intervals import Z, mean_of_finite, wilson
from riskbench.metrics.outcome import EVENT
from riskbench.metrics.survival import log_rank_test, survival_curve
from riskbench.results.tables.assessment import Assessment
from riskbench.results.tables.rows import Rows

POINTS = 100


def add_curves(rows: Rows, whole: Assessment, thresholds: list[float]) -> None:
    key, sample = whole.scored.key, whole.for_curves
    inflation = whole.view.inflation(whole.trained)
    rows.extend("roc", key, *roc_curve(sample, POINTS))

    risks = mean_of_finite(sample.observed.quantiles(sample.risk, (np.arange(POINTS) + 0.5) / POINTS))
    score, error = smooth_curve(sample, risks)
    band = [mean_of_finite(expit(score + side * Z * error * inflation**0.5)) for side in (0, -1, 1)]
    if np.isfinite(band[0]).all():
        rows.extend("calibration", key, risks, *band)

    tenths = deciles(sample)
    filled = tenths.n.any(0)
    n, events, risk, observed, size = (
        mean_of_finite(np.where(tenths.n > 0, values, np.nan))[filled]
        for values in (tenths.n, tenths.events, tenths.risk, tenths.observed, tenths.effective_n)
    )
    limits = wilson(observed, size / inflation)
    rows.extend("deciles", key, np.arange(len(n)) + 1, n, events, risk, observed, *limits)

    # Thresholds far above the prevalence are of no use, and would squeeze a rare outcome's curve.
    highest = min(max(5 * whole.design.cohort.outcome.prevalence, *(1.25 * cut for cut in thresholds), 0), 1)
    grid = np.union1d(np.round(np.arange(1, POINTS) / POINTS * highest, 12), thresholds)
    rows.extend("decision", key, grid, *map(mean_of_finite, decision_curve(sample, grid)))


def add_risk_groups(rows: Rows, whole: Assessment, cut: float) -> None:
    """Survival of the patients whose mean held-out risk is above `cut`, and of the rest."""
    cohort, key, patients = whole.design.cohort, whole.scored.key, whole.view.rows
    outcome = cohort.outcome.take(patients)
    high = whole.scored.mean_risks[patients] > cut
    if outcome.time is None or high.all() or not high.any():
        return
    group = None if cohort.group is None else cohort.group[patients]
    horizon = 0 if outcome.horizon is None else np.max(outcome.horizon)
    arms = {"low": ~high, "high": high}
    for name, members in arms.items():
        arm, followed = outcome.take(members), outcome.time[members]
        steps = np.unique(followed[arm.status == EVENT])
        if len(steps) > POINTS:
            steps = steps[np.linspace(0, len(steps) - 1, POINTS).astype(int)]
        times = np.union1d(steps, [0, min(horizon, followed.max()), followed.max()])
        curve = survival_curve(arm, times, None if group is None else group[members])
        rows.extend(
            "risk_groups", (*key, name), times, curve.survival, curve.lower, curve.upper, curve.at_risk
        )
    test = log_rank_test(outcome, high.astype(int), group)
    sizes = [int(members.sum()) for members in arms.values()]
    events = [int((outcome.status[members] == EVENT).sum()) for members in arms.values()]
    rows.add("log_rank", *key, cut, *sizes, *events, test.chi_square, test.p)
