"""The saved view that makes an experiment open as a leaderboard.

Left alone, MLflow opens on an empty tracing page, and its run table shows no metric. The view's format is
MLflow's own and undocumented, so a browser test holds it in place.
"""

import json
from collections.abc import Collection

SUITE_TAG = "riskbench.suite"
"""Marks the experiments that riskbench made."""
DIGEST_TAG = "riskbench.digest"
"""The hash of all that a run holds. Runs without it are the user's own, and are never touched."""

_VIEW = "leaderboard"
_METRICS = ("auc", "auc_lower", "auc_upper", "brier", "oe_ratio", "calibration_slope")


def leaderboard_tags(suite: str, metrics: Collection[str]) -> dict[str, str]:
    """Experiment tags for a table of those of the main metrics that were logged, best AUC first."""
    view = {
        "selectedColumns": [f"metrics.`{name}`" for name in _METRICS if name in metrics]
        + [f"params.`{name}`" for name in ("dataset", "estimator", "rebalance")],
        "orderByKey": "metrics.`auc`",
        "orderByAsc": False,
    }
    return {
        SUITE_TAG: suite,
        "mlflow.experimentKind": "custom_model_development",
        f"mlflow.sharedViewState.{_VIEW}": json.dumps(view),
    }


def leaderboard_link(server: str, experiment_id: str) -> str:
    return (
        f"{server}/#/experiments/{experiment_id}/runs?workflowType=machine_learning&viewStateShareKey={_VIEW}"
    )
