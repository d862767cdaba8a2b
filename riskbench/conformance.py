"""The checks that every estimator should pass: `riskbench plugin check`, for pytest."""

from pathlib import Path
from typing import Any

import pandas as pd

from riskbench.benchmarks.conformance.findings import Finding, run_checks
from riskbench.benchmarks.conformance.learners import LEARNER_CHECKS, learner_subject
from riskbench.benchmarks.conformance.scores import SCORE_CHECKS, score_subject
from riskbench.estimators.loading import load_estimator
from riskbench.estimators.score import is_score

__all__ = ["Finding", "assert_conforms", "check"]


def check(
    estimator: Any, params: dict[str, Any] | None = None, data: pd.DataFrame | str | Path | None = None
) -> list[Finding]:
    """A finding for each check. `estimator` is anything that a suite's `use` takes.

    A learner is tried on simulated rows. A score of your own needs `data`: some rows of its inputs.
    """
    loaded, name = load_estimator(estimator, Path.cwd()), estimator if isinstance(estimator, str) else ""
    if is_score(loaded):
        return run_checks(SCORE_CHECKS, score_subject(name, loaded, params or {}, data))
    return run_checks(LEARNER_CHECKS, learner_subject(loaded, params or {}, data))


def assert_conforms(
    estimator: Any, params: dict[str, Any] | None = None, data: pd.DataFrame | str | Path | None = None
) -> None:
    """Raises AssertionError, with what to change, if any check fails."""
    __tracebackhide__ = True
    if failed := [str(finding) for finding in check(estimator, params, data) if finding.status == "failed"]:
        raise AssertionError("\n".join(failed))
