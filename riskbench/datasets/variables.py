"""A source's columns as the suite means them: typed, recoded and derived, each on first use."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from riskbench.arrays import Floats
from riskbench.datasets.expressions import columns_in, evaluate, truth
from riskbench.datasets.labels import adopt_names, label_text
from riskbench.datasets.readers.cells import CellReader, Kind
from riskbench.datasets.source import Source
from riskbench.datasets.spec import DatasetSpec, DateSpan
from riskbench.errors import InputError, suggest


class Variables:
    def __init__(self, spec: DatasetSpec, source: Source, also_needed: Iterable[str] = ()) -> None:
        self.spec = spec
        named = [name for _, name in _named_columns(spec)]
        wanted = [name for name in (*named, *also_needed) if name not in (spec.derive or ())]
        self.reader = CellReader(
            adopt_names(source.frame, [*wanted, *(spec.ignore or ())]),
            missing=spec.missing,
            decimal=spec.decimal,
            date_order=spec.date_order,
            recode=spec.recode,
            origin=source.origin,
        )
        self.rows = len(source.frame)
        self.names = dict.fromkeys(self.reader.frame.columns)
        self._typed: dict[tuple[str, Kind | None], pd.Series] = {}
        self._derived: dict[str, pd.Series] = {}
        for name, text in (spec.derive or {}).items():
            self._derived[name] = evaluate(text, self._frame_for(f"derive.{name}", text))
            self.names[name] = None

    def require(self, key: str, name: str) -> None:
        if name not in self.names:
            raise InputError(
                f"{self.reader.prefix}`{key}` names {name!r}, but there is no such column. "
                + suggest(name, self.names)
            )

    def check_names(self, optional: Iterable[str] = ()) -> None:
        skipped = set(optional)
        for key, name in _named_columns(self.spec):
            if key not in skipped:
                self.require(key, name)

    def column(self, name: str, kind: Kind | None = None) -> pd.Series:
        """As `kind`, or else as the suite declares it, or else as its cells suggest."""
        if kind is None and name in (self.spec.categorical or ()):
            kind = "categorical"
        elif kind is None and name in (self.spec.numeric or ()):
            kind = "numeric"
        if (name, kind) not in self._typed:
            self._typed[name, kind] = self._reader_of(name).column(name, kind)
        return self._typed[name, kind]

    def numbers(self, name: str) -> Floats:
        return self.column(name, "numeric").to_numpy(float)

    def identifiers(self, name: str) -> pd.Series:
        return self._reader_of(name).identifiers(name)

    def truth(self, key: str, text: str) -> Floats:
        return truth(text, self._frame_for(key, text))

    def predictor(self, name: str) -> pd.Series:
        """The column as models get it: in bands if it has cuts, and a date as a year with its fraction."""
        if cuts := (self.spec.bins or {}).get(name):
            edges, values = [label_text(cut) for cut in cuts], self.numbers(name)
            bands = [f"<{edges[0]}", *(f"{low} to <{high}" for low, high in pairwise(edges)), f"≥{edges[-1]}"]
            codes = np.where(np.isnan(values), -1, np.searchsorted(cuts, values, side="right"))
            return pd.Series(pd.Categorical.from_codes(codes, bands))
        column = self.column(name)
        if pd.api.types.is_datetime64_any_dtype(column):
            return column.dt.year + (column.dt.day_of_year - 1) / 366
        return column

    def made_from(self, names: Iterable[str]) -> set[str]:
        """These columns, and all that are derived from them."""
        found = set(names)
        for name, text in (self.spec.derive or {}).items():
            if found.intersection(columns_in(text)):
                found.add(name)
        return found

    def behind(self, names: Iterable[str]) -> set[str]:
        """These columns, and all that they are derived from."""
        found = set(names)
        for name, text in reversed((self.spec.derive or {}).items()):
            if name in found:
                found.update(columns_in(text))
        return found

    def _reader_of(self, name: str) -> CellReader:
        if name not in self._derived:
            return self.reader
        missing = {"*": [], name: self.reader.missing.get(name, [])}
        return CellReader(self._derived[name].to_frame(name), missing=missing, origin=self.reader.prefix[:-2])

    def _frame_for(self, key: str, text: str) -> pd.DataFrame:
        for name in columns_in(text):
            self.require(key, name)
        columns = {name: self._operand(name) for name in columns_in(text)}
        return pd.DataFrame(columns, index=pd.RangeIndex(self.rows), copy=False)

    def _operand(self, name: str) -> pd.Series:
        if name in self._derived:
            return self._derived[name]
        column = self.column(name)
        # A derived column may be about to take this one's name.
        if name in (self.spec.derive or ()):
            self._typed = {key: typed for key, typed in self._typed.items() if key[0] != name}
        return column


def time_columns(spec: DatasetSpec) -> list[str]:
    """The columns that tell when follow-up ended."""
    return spec.time.end if isinstance(spec.time, DateSpan) else [spec.time] if spec.time else []


def _named_columns(spec: DatasetSpec) -> Iterator[tuple[str, str]]:
    """Each key with a column that it names."""
    for key in ("outcome", "potential_time", "weight", "id", "group", "site"):
        if name := getattr(spec, key):
            yield key, name
    yield from (("time", name) for name in time_columns(spec))
    if isinstance(spec.time, DateSpan):
        yield "time", spec.time.start
    for key in ("predictors", "categorical", "numeric", "recode", "bins"):
        yield from ((key, name) for name in getattr(spec, key) or ())
    if isinstance(spec.missing, dict):
        yield from (("missing", name) for name in spec.missing if name != "*")
    conditions = [spec.where, *(spec.derive or {}).values(), *(spec.exclude or {}).values()]
    if spec.pedigree:
        conditions.append(spec.pedigree.targets)
        yield from (("pedigree", name) for name in spec.pedigree.columns().values())
    yield from (("expression", name) for text in conditions if text for name in columns_in(text))
