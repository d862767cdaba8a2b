"""What the store holds, as the views read it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from riskbench.arrays import Floats, Ints, Objects
from riskbench.metrics.outcome import Outcome


@dataclass
class Fit:
    """All that one cell (a model on a split) leaves behind, apart from its risks."""

    error: str | None = None
    seconds: float = 0.0
    warnings: list[str] = field(default_factory=list)
    """What the learner warned of, such as not converging."""
    notes: dict[str, dict[str, int]] = field(default_factory=dict)
    """Dataset scored → a reason for giving no risk, or a remark → the rows that it concerns."""
    diagnostics: dict[str, float] = field(default_factory=dict)
    """The learner's own (`r_hat`, `ess`), and rebalancing's: `cases_before`, `controls_before`,
    `cases_after`, `controls_after`, `neighbours`, `offset`."""
    chosen: dict[str, Any] = field(default_factory=dict)
    """Tuned parameters, and under `rebalance` the winner of a race."""
    trials: list[dict[str, Any]] = field(default_factory=list)
    """Tuning trials: `number`, `state`, `value`, `params`."""
    importance: dict[str, dict[str, float]] = field(default_factory=dict)
    """Method → predictor → value. `permutation` (the fall in AUC) is in the first repeat only."""
    coefficients: dict[str, float] = field(default_factory=dict)
    """Term → value on the data's own scale, in the fit on all rows."""
    details: dict[str, Any] = field(default_factory=dict)
    """A learner's `details_`, in the fit on all rows. A Bayesian network gives `network`:
    node → {`states`: labels, `parents`: nodes, `table`: nested lists, indexed by parents and then state}."""


@dataclass(frozen=True, eq=False)
class ScoredSplit:
    repeat: int
    fold: int
    n_train: int
    rows: Ints
    """The rows scored, ascending, as positions in the cohort."""
    drawn: Ints | None = None
    """Under the bootstrap every row is scored, and this is how often each was trained on."""


@dataclass(frozen=True, eq=False)
class StoredCohort:
    name: str
    outcome: Outcome
    row: Ints
    id: Objects | None
    group: Ints | None
    site: pd.Categorical | None
    subgroups: dict[str, pd.Categorical]
    """The columns named by `[report] subgroups` that this cohort has."""
    true_risk: Floats | None
    years_per_unit: float | None
    digest: str
    about: dict[str, Any]
    """`Cohort.about`."""


@dataclass(frozen=True, eq=False)
class StoredModel:
    estimator: str
    rebalance: str
    recipe: dict[str, Any]
    """`use`, `params`, `predictors`, `parameters` (their count once encoded), `impute`, `imputations`,
    `calibrate`, `tune`, `splines`, `federate`, `regression`, `fixed` (it fits nothing), `describes`."""
    fits: list[Fit]
    """One for each split of the evaluation. A cell that failed or has not run has an `error`."""
    risks: Callable[[], list[Floats | None]]
    """Reads from disk, for each split, imputations × rows (NaN: no risk); None where the fit has an error."""
    final: Fit | None
    """The fit on all development rows."""
    apparent: Callable[[], Floats | None]
    """Under the bootstrap, that fit's risks on those same rows."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One dataset under one scheme. An external cohort, and `fixed`, have a single split of all rows."""

    cohort: StoredCohort
    scheme: str
    """`cv`, `holdout`, `bootstrap`, `leave-site-out` (fold = site code), `fixed` or `external`."""
    developed_on: str
    validation: dict[str, Any]
    """The resolved `[validation]` table."""
    splits: list[ScoredSplit]
    models: list[StoredModel]


@dataclass(frozen=True, eq=False)
class Study:
    name: str
    evaluations: list[Evaluation]
    report: dict[str, Any]
    """The suite's `[report]` table: see `ReportSettings`."""
    manifest: dict[str, Any]
    """`suite` (resolved), `seed`, `quick`, `data` (name → hash), `versions`, `timings`."""
