"""A published score, wired to the columns of a user's table."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from riskbench.datasets.cohort import Patients
from riskbench.datasets.table import Column, Table
from riskbench.errors import InputError, suggest
from riskbench.estimators.calibration import LEARNED_BOUND, log_odds
from riskbench.estimators.score import Risks, Score


@dataclass(frozen=True, eq=False)
class Published:
    label: str
    score: Score
    columns: dict[str, str] = field(default_factory=dict)
    """Input → the column that holds it, where their names differ."""
    constants: dict[str, Any] = field(default_factory=dict)
    recode: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Input → the table's value → the score's code."""

    def __post_init__(self) -> None:
        for key in ("columns", "constants", "recode"):
            for name in getattr(self, key):
                if name not in self.score.inputs:
                    raise InputError(
                        f"`{key}` names {name!r}, which is no input. {suggest(name, self.score.inputs)}"
                    )
        if both := sorted(self.columns.keys() & self.constants.keys()):
            raise InputError(f"{both[0]!r} is in both `columns` and `constants`. Keep one.")

    @property
    def sources(self) -> dict[str, str]:
        """Input → the column to look for."""
        return {
            name: self.columns.get(name, name) for name in self.score.inputs if name not in self.constants
        }

    def columns_in(self, table: Table) -> list[str]:
        """The table's columns that the score reads."""
        found = (_find(column, table) for column in self.sources.values())
        return list(dict.fromkeys(column for column in found if column is not None))

    def risk(self, patients: Patients) -> Risks:
        if self.risk_column in patients.table.positions:
            risk, note = map(patients.table.series, (self.risk_column, self._note_column))
            return Risks(risk.to_numpy(), note.to_numpy(object))
        inputs, defaulted = {}, {}
        for name, default in self.score.inputs.items():
            if name in self.constants:
                inputs[name] = _constant(self.constants[name], len(patients))
            elif (column := _find(self.sources[name], patients.table)) is not None:
                inputs[name] = self._recoded(name, patients.table.series(column))
            elif default is None or name in self.columns:
                raise InputError(
                    f"The input {name!r} needs the column {self.sources[name]!r}, which the table lacks. "
                    f"Map it under `columns`, or give a value under `constants`. "
                    f"{suggest(self.sources[name], patients.table.positions)}"
                )
            else:
                inputs[name] = _constant(default, len(patients))
                if not pd.isna(default):
                    defaulted[f"no column for {name}: taken as {default}"] = len(patients)
        frame = pd.DataFrame(inputs, index=range(len(patients)))
        risks = self.score.risk(frame, patients.horizon_years, patients.families)
        return replace(risks, remarks=defaulted | risks.remarks)

    def attach(self, patients: Patients, risks: Risks) -> Patients:
        """The patients with their risks in two more columns. A score fits nothing: no fold need redo it."""
        notes = pd.Categorical(np.full(len(patients), "") if risks.note is None else risks.note)
        known = pd.DataFrame({self.risk_column: risks.value, self._note_column: notes})
        return replace(patients, table=patients.table.beside(Table.from_frame(known)))

    def detach(self, patients: Patients) -> Patients:
        kept = [name for name in patients.table.positions if name != self.risk_column]
        return replace(patients, table=patients.table.select(kept))

    def as_predictor(self, patients: Patients) -> Table:
        values = log_odds(self.risk(patients).value, LEARNED_BOUND)
        return Table(values[:, None], (Column(self.predictor_name),))

    @property
    def predictor_name(self) -> str:
        return f"{self.label} (log-odds)"

    @property
    def risk_column(self) -> str:
        return f"\0risk of {self.label}"

    @property
    def _note_column(self) -> str:
        return f"\0note of {self.label}"

    def _recoded(self, name: str, series: pd.Series) -> pd.Series:
        if name not in self.recode:
            return series
        codes = {_canonical(value): code for value, code in self.recode[name].items()}
        positions, values = pd.factorize(series)
        recoded = [
            codes.get(key := _canonical(value), key if isinstance(key, float) else value) for value in values
        ]
        if any(isinstance(code, str) for code in codes.values()):
            return pd.Series(np.array([*recoded, None], dtype=object)[positions]).astype("category")
        if strays := [value for value in recoded if isinstance(value, str)]:
            raise InputError(
                f"`recode` for {name!r} has no code for {strays[0]!r}, in the column {series.name!r}."
            )
        return pd.Series(np.array([*recoded, np.nan], dtype=float)[positions])


def _find(column: str, table: Table) -> str | None:
    """A header in another letter case must not quietly turn an input into its default."""
    if column in table.positions:
        return column
    return next((name for name in table.positions if name.casefold() == column.casefold()), None)


def _constant(value: Any, n_rows: int) -> pd.Series:
    if isinstance(value, str):
        return pd.Series(pd.Categorical.from_codes(np.zeros(n_rows, dtype=int), [value]))
    return pd.Series(np.full(n_rows, float(value)))


def _canonical(value: Any) -> float | str:
    """TOML's keys are text, so 2 and "2.0" are one value, as are "Yes" and "yes"."""
    try:
        return float(value)
    except ValueError:
        return str(value).strip().casefold()
