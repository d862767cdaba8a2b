"""Patients, and a cohort: patients with their outcomes."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from riskbench.arrays import Bools, Floats, Ints, Objects
from riskbench.datasets.table import Table
from riskbench.metrics.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Patients:
    """All that a model may see of the people it scores. No outcome and no follow-up time is in here."""

    table: Table
    """Every usable column, whether or not it is a default predictor."""
    horizon_years: Floats | None = None
    """How far ahead each risk looks. With a pedigree, the age that it runs to."""
    families: Objects | None = None
    """Each row's pedigree, with her own diagnosis and end age masked."""

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: Ints | Bools) -> "Patients":
        return Patients(self.table.take(rows), _take(self.horizon_years, rows), _take(self.families, rows))


@dataclass(frozen=True, eq=False)
class Cohort:
    name: str
    patients: Patients
    outcome: Outcome
    predictors: tuple[str, ...]
    """The columns that a learner gets unless it names its own."""
    row: Ints
    """Each patient's 0-based data row in the input."""
    id: Objects | None = None
    group: Ints | None = None
    """Codes from 0. Rows that share one are never split."""
    site: Ints | None = None
    """Codes from 0, into `site_names`."""
    site_names: tuple[str, ...] = ()
    true_risk: Floats | None = None
    years_per_unit: float | None = None
    """The length of the unit of `outcome.time`."""
    about: dict[str, Any] = field(default_factory=dict)
    """Aggregates for the terminal and the report, as JSON values: see `describe`."""

    def __len__(self) -> int:
        return len(self.outcome)

    def take(self, rows: Ints | Bools) -> "Cohort":
        by_row = {
            name: _take(getattr(self, name), rows) for name in ("row", "id", "group", "site", "true_risk")
        }
        return replace(self, patients=self.patients.take(rows), outcome=self.outcome.take(rows), **by_row)


def _take(array: np.ndarray | None, rows: Ints | Bools) -> Any:
    return None if array is None else array[rows]
