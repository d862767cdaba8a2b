"""A table as it arrives, before its columns have roles."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False)
class Source:
    """What a file reader, a built-in cohort, a simulator or a cohort plugin returns."""

    frame: pd.DataFrame
    """A column named `true_risk` is the simulated truth, and never a predictor."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Dataset keys as in a suite file (`outcome`, `time`, `group`, ...). The suite's own override them."""
    validation: dict[str, Any] = field(default_factory=dict)
    """Validation keys that the data calls for, such as `impute`."""
    credit: str = ""
    """Whom to cite for the data."""
    origin: str = ""
    """What to call it in messages and reports: a file's name without its folder, or a built-in name."""
