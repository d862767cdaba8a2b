"""A table's bounds: its size, its names, and the totals, notes and empty rows around it."""

import re
import unicodedata

import numpy as np
import pandas as pd

from riskbench.arrays import Bools
from riskbench.datasets.labels import label_text
from riskbench.datasets.readers.numbers import NUMBER, matching
from riskbench.errors import InputError
from riskbench.limits import MAX_COLUMNS, MAX_ROWS, MAX_TABLE_CELLS

UNNAMED = re.compile(r"unnamed \d+|Unnamed: \d+")
_TOTAL = r"(grand |sub-?)?(total[es]?|sum|summe|totaal|gesamt)"
_SUMMARY = re.compile(
    rf"({_TOTAL}|mean|average|mittelwert|moyenne|median"
    r"|sd|std\.? ?dev|min(imum)?|max(imum)?|count|n)( ?\(.*\))?:?",
    re.IGNORECASE,
)
_FIGURE = re.compile(rf"{NUMBER} ?%?( ?[(±].*)?")


def check_size(rows: int, columns: int) -> None:
    sizes = (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_TABLE_CELLS, "cells"),
    )
    for size, limit, noun in sizes:
        if size > limit:
            raise InputError(f"the table has over {limit:,} {noun}, which is the limit. Keep fewer.")


def without_margins(frame: pd.DataFrame) -> pd.DataFrame:
    """Less empty rows, empty columns without a name, and totals or notes at the bottom."""
    frame = frame.loc[:, [bool(name) or not _is_blank(cells).all() for name, cells in frame.items()]]
    empty = np.arange(len(frame))
    for _, cells in frame.items():
        empty = empty[_is_blank(cells if len(empty) == len(frame) else cells.iloc[empty])]
        if not len(empty):
            break
    if len(empty):
        frame = frame.drop(index=empty).reset_index(drop=True)
    for _ in range(min(len(frame) - 1, 10)):
        first, *others = [text for cell in frame.iloc[-1].dropna() if (text := label_text(cell))] or [""]
        is_note = not others and " " in first and frame.shape[1] > 2
        if not is_note and not _ends_in_summary(frame, others):
            break
        frame = frame.iloc[:-1]
        if not is_note and _are_ids(frame.iloc[:, 0]):
            # Among IDs, other totals are those of sections.
            frame = frame[~matching(frame.iloc[:, 0].astype(str), f"(?i:{_TOTAL}:?)")]
        frame.attrs.setdefault("remarks", []).append(f"The total or note {first[:40]!r} was skipped.")
    return frame


def _ends_in_summary(frame: pd.DataFrame, others: list[str]) -> bool:
    """`others` are the last row's cells after its first filled one."""
    if not all(map(_FIGURE.fullmatch, others)):
        return False
    labels, label = frame.iloc[:, 0], frame.iat[-1, 0]
    if pd.notna(label):
        # Among categories, "total" may be an operation, and "SD" stable disease.
        is_unmistakable = len(label_text(label)) > 2 and labels.eq(label).sum() == 1
        return bool(_SUMMARY.fullmatch(label_text(label))) and (is_unmistakable or _are_ids(labels))
    # Without a label, only the sums themselves tell it from a patient.
    columns = [cells for _, cells in frame.items() if pd.notna(cells.iat[-1])]
    return len(columns) > 1 and len(frame) > 3 and all(map(_ends_in_sum, columns))


def _are_ids(cells: pd.Series) -> bool:
    return cells.tail(20).nunique() >= 10


def _ends_in_sum(cells: pd.Series) -> bool:
    values = pd.to_numeric(cells.astype(str).str.replace(",", "."), errors="coerce")
    return values.iloc[:-1].count() > 1 and np.isclose(values.iloc[:-1].sum(), values.iat[-1], rtol=1e-3)


def _is_blank(cells: pd.Series) -> Bools:
    return (cells.isna() | (cells.dtype != float and cells.astype(str).str.strip().eq(""))).to_numpy()


def with_plain_names(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows indexed from 0, and headers that are distinct text on one line."""
    frame = frame.reset_index(
        drop=not any(frame.index.names) or any(name in frame for name in frame.index.names)
    )
    names: dict[str, None] = {}
    for position, header in enumerate(frame.columns, 1):
        typed = re.sub(r"\s*[\r\n]\s*", " ", unicodedata.normalize("NFC", str(header)).strip())
        name = typed or f"unnamed {position}"
        while name in names:
            name += f" ({position})"
        if typed and name != typed:
            remark = f"Two columns are headed {typed!r}. The later one is called {name!r}."
            frame.attrs["remarks"] = [*frame.attrs.get("remarks", ()), remark]
        names[name] = None
    return frame.set_axis(list(names), axis=1)
