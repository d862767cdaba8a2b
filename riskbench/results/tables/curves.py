"""The points behind the figures, averaged over repeats."""

import numpy as np

from riskbench.arrays import Floats
from riskbench.metrics import curves
from riskbench.metrics.curves import POINTS
from riskbench.metrics.outcome import EVENT
from riskbench.metrics.survival import log_rank_test, survival_curve
from riskbench.results.tables.assessment import Assessment
from riskbench.results.tables.rows import Rows


def add_calibration_curves(rows: Rows, whole: Assessment) -> None:
    sample, inflation = whole.for_curves, whole.view.inflation(whole.trained)
    _add_curve(rows, "calibration", whole, curves.calibration(sample, inflation))
    _add_curve(rows, "deciles", whole, curves.by_decile(sample, inflation))


def add_shared_curves(rows: Rows, whole: Assessment, thresholds: list[float]) -> None:
    """Those that models draw in one figure."""
    # Thresholds far above the prevalence are of no use, and would squeeze a rare outcome's curve.
    highest = min(max([5 * whole.design.cohort.outcome.prevalence, *(1.25 * cut for cut in thresholds)]), 1)
    grid = np.union1d(np.round(np.arange(1, POINTS) / POINTS * highest, 12), thresholds)
    _add_curve(rows, "roc", whole, curves.roc(whole.for_curves))
    _add_curve(rows, "decision", whole, curves.decision(whole.for_curves, grid))


def withdraw_shared_curves(rows: Rows, whole: Assessment) -> None:
    for table in ("roc", "decision"):
        rows.withdraw(table, whole.scored.key)


def _add_curve(rows: Rows, table: str, whole: Assessment, columns: dict[str, Floats]) -> None:
    if all(np.isfinite(column).any() for column in columns.values()):
        rows.extend(table, whole.scored.key, *columns.values())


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
