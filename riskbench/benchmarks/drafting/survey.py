"""Each column's type, and the values in it that look like codes for missing."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from riskbench.arrays import Floats
from riskbench.datasets import headers
from riskbench.datasets.labels import label_key
from riskbench.datasets.readers.cells import DEFAULT_MISSING, CellReader, StrayCellError
from riskbench.errors import InputError

_HIGH_CODES = (99999, 9999, 9998, 8888, 999.9, 999, 998, 888, 777, 99.9, 99, 98, 88, 77, 9)
_LOW_CODES = (-9999, -999, -99, -88, -77, -9, -8, -7, -1)
_MOST_WORDS = 5
_UNKNOWN = r"unk(nown)?|missing|not (known|recorded|available)|n\.?d|-|-?9+|-1"


@dataclass
class Survey:
    columns: dict[str, pd.Series] = field(default_factory=dict)
    """Typed, with the codes in `missing` already taken out."""
    missing: dict[str, tuple[list[str | float], str]] = field(default_factory=dict)
    """Column → the codes to declare, and why."""
    spikes: dict[str, tuple[float, str]] = field(default_factory=dict)
    """Column → a value that may be a code or may be real, and why."""
    unreadable: dict[str, str] = field(default_factory=dict)
    dates: list[str] = field(default_factory=list)
    """Readable or not."""


def survey_columns(reader: CellReader, outcome: str, non_events: list[str]) -> Survey:
    survey = Survey(missing={name: (list(codes), "as you said") for name, codes in reader.missing.items()})
    unknown = [label for label in non_events if re.fullmatch(_UNKNOWN, label_key(label))]
    if 0 < len(unknown) < len(non_events):
        words = [*reader.missing.get(outcome, ()), *_with_defaults(unknown, reader.frame[outcome])]
        survey.missing[outcome] = words, "these rows are excluded"
    for name in reader.frame.columns.drop(outcome):
        codes: list[str | float] = list(reader.missing.get(name, ()))
        reasons = []
        try:
            try:
                column = reader.column(name)
            except StrayCellError as stray:
                # A word with a digit in it, such as "<5", says something, and is not ours to discard.
                if len(stray.words) > _MOST_WORDS or re.search(
                    r"\d", "".join(stray.words).replace("#DIV/0!", "")
                ):
                    raise
                codes += _with_defaults(stray.words, reader.frame[name])
                reasons.append(stray.finding)
                reader.missing[name] = codes
                column = reader.column(name)
        except InputError as error:
            survey.unreadable[name] = str(error)
            survey.dates += [name] if reader.holds_dates(name) else []
            continue
        if headers.is_date(name, column):
            survey.dates.append(name)
        elif column.dtype == float and not headers.looks_like(name, headers.IDENTIFIER):
            certain, doubtful = _numeric_codes(column.dropna().to_numpy())
            codes += [*certain]
            reasons += certain.values()
            column = column.mask(column.isin(certain))
            if doubtful:
                survey.spikes[name] = next(iter(doubtful.items()))
        survey.columns[name] = column
        if reasons:
            survey.missing[name] = codes, "; ".join(reasons)
    return survey


def _with_defaults(words: list[str], cells: pd.Series) -> list[str | float]:
    """Declared words replace the default codes, so those in use are declared with them."""
    in_use = set(cells.astype(str).str.strip().str.upper().unique())
    return [*words, *(word for word in DEFAULT_MISSING[1:] if word.upper() in in_use)]


def _numeric_codes(values: Floats) -> tuple[dict[float, str], dict[float, str]]:
    """The usual codes that stand well apart from the other values, and those that only stand out."""
    distinct, counts = np.unique(values, return_counts=True)
    certain: dict[float, str] = {}
    doubtful: dict[float, str] = {}
    for usual, direction in ((_HIGH_CODES, -1), ((*_LOW_CODES, 0), 1)):
        # Read from the outermost value inwards. Codes may come in a run, as 98 and 99 do.
        ordered, frequency = distinct[::direction], counts[::direction]
        run = next(
            (
                at
                for at, value in enumerate(ordered)
                if value not in usual or (at and abs(value) < 10 and value >= 0)
            ),
            len(ordered),
        )
        for size in range(min(run, len(ordered) - 2), 0, -1):
            rest = ordered[size:]
            inner, gap, spread = ordered[size - 1], abs(ordered[size - 1] - rest[0]), np.ptp(rest)
            rows = frequency[:size].sum()
            is_spike = frequency[size - 1] >= max(3, 3 * frequency[size : size + 5].mean())
            if inner == 0:
                is_certain, is_doubtful = False, is_spike and len(rest) > 30 and gap > spread / 10
            elif inner < 0:
                is_certain = is_doubtful = rest.min() >= 0 and (inner < -1 or len(rest) > 5)
            else:
                is_certain = gap > spread and (rows > 1 or inner > 9)
                is_certain |= is_spike and inner >= 99 and gap > spread / 5
                is_doubtful = is_spike or (rows > 1 and gap > spread / 2)
            if is_certain or is_doubtful:
                for value, count in zip(ordered[:size].tolist(), frequency, strict=False):
                    others = f"the others run from {rest.min():g} to {rest.max():g}"
                    reason = f"{value:g} in {count:,} of the rows, where {others}"
                    (certain if is_certain else doubtful)[value] = reason
                break
        kept = ~np.isin(distinct, list(certain))
        distinct, counts = distinct[kept], counts[kept]
    return certain, doubtful
