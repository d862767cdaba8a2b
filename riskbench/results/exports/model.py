"""An exported model: rows as the user's file has them in, risks out."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from riskbench.datasets.cohort import Patients
from riskbench.datasets.expressions import columns_in
from riskbench.datasets.labels import adopt_names, label_key
from riskbench.datasets.readers.cells import CellReader, Kind
from riskbench.datasets.readers.layout import with_plain_names
from riskbench.datasets.source import Source
from riskbench.datasets.spec import CELL_KEYS, DatasetSpec
from riskbench.datasets.table import Table
from riskbench.datasets.variables import Variables
from riskbench.errors import InputError, suggest
from riskbench.estimators.model import LearnedModel, Model
from riskbench.estimators.score import Risks


@dataclass(frozen=True)
class Reading:
    """How the development table was read, as far as one model's columns go."""

    columns: tuple[str, ...]
    """What the model gets."""
    kinds: dict[str, Kind]
    """The file's columns behind those. Their types are fixed, lest the other rows decide how one is read."""
    spellings: dict[str, list[str]]
    """Levels, such as AA and Aa, that would be taken for one unless all were present."""
    spec: DatasetSpec

    @classmethod
    def of(cls, columns: Iterable[str], spec: DatasetSpec, source: Source) -> Self:
        columns, derive = tuple(columns), {}
        raw = dict.fromkeys(columns)
        for name, text in reversed((spec.derive or {}).items()):
            if name in raw:
                del raw[name]
                raw |= dict.fromkeys(columns_in(text))
                derive[name] = text
        underived = Variables(spec.model_copy(update={"derive": None}), source, raw)
        typed = {name: underived.column(name) for name in raw}
        levels = {name: [*each.cat.categories] for name, each in typed.items() if each.dtype == "category"}
        used = {*raw, *derive}

        def only_used(settings: Any, *others: str) -> dict[str, Any]:
            return {name: each for name, each in (settings or {}).items() if name in used or name in others}

        kept = DatasetSpec(
            missing=only_used(spec.missing, "*") if isinstance(spec.missing, dict) else spec.missing,
            decimal=spec.decimal,
            date_order=spec.date_order,
            recode=only_used(spec.recode),
            derive=dict(reversed(derive.items())),
            bins=only_used(spec.bins),
            categorical=[name for name in spec.categorical or () if name in derive],
        )
        spellings = {name: each for name, each in levels.items() if len({*map(label_key, each)}) < len(each)}
        return cls(columns, {name: _kind(column) for name, column in typed.items()}, spellings, kept)

    def with_habits_of(self, file: DatasetSpec) -> Self:
        """For a file with other missing codes, decimal marks or dates than the development table had."""
        changes = file.model_dump(include={"decimal", "date_order"}, exclude_none=True)
        if file.missing is not None:
            ours, theirs = (CellReader(pd.DataFrame(), missing=each.missing) for each in (self.spec, file))
            changes["missing"] = ours.missing | {
                name: [*ours.missing_codes(name), *theirs.missing.get("*", ()), *theirs.missing.get(name, ())]
                for name in self.kinds
            }
        return replace(self, spec=self.spec.model_copy(update=changes))

    def table(self, rows: pd.DataFrame, headers: Mapping[str, str]) -> Table:
        """`headers` gives the rows' own name for a column, where it has another."""
        cells, spec = self._cells(rows, headers), self.spec
        reader = CellReader(cells, **spec.model_dump(include={*CELL_KEYS, "recode"}))
        typed = pd.DataFrame({name: reader.column(name, kind) for name, kind in self.kinds.items()})
        codes = {name: reader.missing.get(name, []) for name in spec.derive or ()}
        later = spec.model_copy(update={"missing": {"*": [], **codes}, "recode": None})
        variables = Variables(later, Source(typed))
        columns = {name: variables.predictor(name) for name in self.columns}
        return Table.from_frame(pd.DataFrame(columns, index=cells.index).iloc[: len(rows)])

    def _cells(self, rows: pd.DataFrame, headers: Mapping[str, str]) -> pd.DataFrame:
        for name in headers:
            if name not in self.kinds:
                raise InputError(f"`columns` names {name!r}, which is no input. {suggest(name, self.kinds)}")
        sources = {name: headers.get(name, name) for name in self.kinds}
        named = adopt_names(with_plain_names(rows), sources.values())
        if absent := [header for header in sources.values() if header not in named]:
            raise InputError(
                f"The model needs {', '.join(map(repr, absent))}, which the table lacks. Add the column, "
                "empty if it is unknown, or name yours with --set columns.NAME=YOURS. "
                + suggest(absent[0], named.columns)
            )
        cells = named[list(sources.values())].set_axis(list(sources), axis=1)
        if self.spellings:
            every_level = pd.DataFrame({name: pd.Series(each) for name, each in self.spellings.items()})
            cells = pd.concat([cells, every_level], ignore_index=True)
        # Rows that come from no file have decimal points, as those of a file with commas have.
        cells.attrs = {"separator": ","} | rows.attrs
        return cells


def _kind(column: pd.Series) -> Kind:
    if pd.api.types.is_datetime64_any_dtype(column):
        return "date"
    return "numeric" if pd.api.types.is_numeric_dtype(column) else "categorical"


@dataclass(frozen=True, eq=False)
class Exported:
    model: Model
    reading: Reading
    horizon_years: float | None
    required: tuple[str, ...]
    """Under complete-case analysis, the columns without which a row has no risk."""

    def risk(self, rows: pd.DataFrame, headers: Mapping[str, str] | None = None) -> Risks:
        table = self.reading.table(rows, headers or {})
        horizon = None if self.horizon_years is None else np.full(len(rows), self.horizon_years)
        risks = self.model.risk(Patients(table, horizon))
        value, remarks = risks.value.copy(), dict(risks.remarks)
        note = np.full(len(rows), "", object) if risks.note is None else risks.note.copy()
        predictors = self.model.inputs.predictors if isinstance(self.model, LearnedModel) else ()
        for name in dict.fromkeys([*self.required, *predictors]):
            absent = np.isnan(table.values[:, table.position(name)])
            if name in self.required:
                value[absent], note[absent] = np.nan, f"{name} is missing"
            elif absent.any():
                remarks[f"{name} is missing, and was handled as the model card says"] = int(absent.sum())
        return Risks(value, note, risks.extra, remarks)

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """What MLflow calls."""
        if not len(model_input):
            return pd.DataFrame({"risk": [], "note": pd.Series([], dtype=str)})
        risks = self.risk(model_input)
        for remark in risks.remarks:
            warnings.warn(f"For some rows, {remark}.", stacklevel=2)
        return pd.DataFrame({"risk": risks.value, "note": risks.note}, index=model_input.index)
