"""Small made-up cohorts and suites, and the command line as a real process."""

import subprocess
import sys

import numpy as np
import pandas as pd
from scipy.special import expit

from riskbench.benchmarks.plan import make_plan
from riskbench.benchmarks.suite_file import read_suite
from riskbench.benchmarks.tasks import run_task
from riskbench.benchmarks.workloads import missing_tasks, workload_of
from riskbench.metrics.auc import auc

COMMAND = [sys.executable, "-m", "riskbench"]


def riskbench_cli(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)


def clinic(n=300, strength=1.0, intercept=-1.0, seed=0, missing=0.0):
    """Two numbers, a category and a flag; `age` matters most, and `noise` not at all."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.normal(60, 10, n).round(1),
            "noise": rng.normal(size=n).round(3),
            "stage": rng.choice(["I", "II", "III"], n),
            "smoker": rng.integers(0, 2, n),
        }
    )
    effect = (frame.age - 60) / 10 + 0.6 * (frame.stage == "III") + 0.4 * frame.smoker
    dead = (rng.random(n) < expit(intercept + strength * effect)).astype(int)
    return frame.mask(rng.random(frame.shape) < missing).assign(dead=dead)


def suite_for(frame, estimators=("logistic",), dataset=None, **validation):
    return {
        "name": "study",
        "datasets": {"clinic": {"data": frame, "outcome": "dead", **(dataset or {})}},
        "validation": {"folds": 3, "repeats": 1, "rebalance": "none", "permutation": False, **validation},
        "estimators": estimators if isinstance(estimators, dict) else {name: {} for name in estimators},
    }


def plan_for(suite):
    return make_plan(*read_suite(suite))


def fit_here(suite):
    """The first dataset, and for each model its cells by split, fitted in this process and not stored."""
    plan = plan_for(suite)
    dataset = plan.datasets[0]
    workload = workload_of(dataset, plan.suite.seed)
    cells = {(model.recipe.label, model.recipe.rebalance): {} for model in dataset.models}
    for task in missing_tasks(plan, ()):
        for number, cell in zip(task.cells.values(), run_task(workload, task), strict=True):
            assert cell.fit.error is None, cell.fit.error
            cells[list(cells)[number]][task.split] = cell
    return dataset, cells


def cross_validated(suite):
    """For each model, the mean AUC over splits and observed/expected."""
    dataset, cells = fit_here(suite)
    outcome, measures = dataset.cohort.outcome, {}
    for model, by_split in cells.items():
        areas, observed, expected = [], 0, 0
        for split in dataset.design.splits:
            rows = dataset.design.held_out_rows(split)
            risk, weight = by_split[split].risks[dataset.cohort.name].mean(axis=0), outcome.total_weight[rows]
            areas.append(auc(outcome.case[rows], risk, weight))
            observed, expected = observed + weight @ outcome.case[rows], expected + weight @ risk
        measures[model] = {"auc": np.mean(areas), "oe": observed / expected}
    return pd.DataFrame(measures).T
