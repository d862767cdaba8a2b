"""Finding the table among the titles, units, totals and empty rows that people put around it."""

import re
import unicodedata
from collections.abc import Sequence
from statistics import median

import numpy as np
import pandas as pd

from riskbench.arrays import Bools
from riskbench.datasets.labels import label_text
from riskbench.datasets.readers.numbers import NUMBER
from riskbench.errors import InputError
from riskbench.limits import MAX_COLUMNS, MAX_ROWS, MAX_TABLE_CELLS

HEAD_ROWS = 60
UNNAMED = re.compile(r"unnamed \d+|Unnamed: \d+")
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|totaal|gesamt|mean|average|median):?", re.IGNORECASE)
_UNIT = re.compile(
    r"-|[(\[].*[)\]]|%|[cmkµunp]?(m|g|l|mol|u|gy)(/\S+)?|mmhg|years?|months?|weeks?|days?", re.IGNORECASE
)


def check_size(rows: int, columns: int) -> None:
    sizes = (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_TABLE_CELLS, "cells"),
    )
    for size, limit, noun in sizes:
        if size > limit:
            raise InputError(f"the table has over {limit:,} {noun}, which is the limit. Keep fewer.")


def find_header(rows: list[list[str]], header: Sequence[str] | None) -> tuple[list[str], int]:
    """The column names, and the position of the first data row, from the first rows of a file."""
    filled = {at: sum(map(bool, row)) for at, row in enumerate(rows) if any(row)}
    if not filled:
        raise InputError("it is empty.")
    candidates = [at for at, count in filled.items() if count > median(filled.values()) / 2]
    if header is not None:
        first = next((at for at in filled if len(rows[at]) == len(header)), None)
        if first is None:
            raise InputError(
                f"`header` has {len(header)} names, but rows have {len(rows[candidates[0]])} cells."
            )
        return list(header), first

    def is_heading_over(upper: int, lower: int) -> bool:
        is_comment = rows[upper][0].startswith("#")
        return filled[lower] + is_comment > filled[upper] and _count_numbers(rows[lower]) == 0

    while len(candidates) > 1 and is_heading_over(*candidates[:2]):
        del candidates[0]
    names, below = rows[candidates[0]], [at for at in filled if at > candidates[0]]
    if _count_numbers(names) > filled[candidates[0]] / 2:
        raise InputError("its first row holds numbers, not column names. Give the names as `header`.")
    if len(below) > 1 and _is_units(rows[below[0]]):
        del below[0]
    if below and all(len(rows[at]) == len(names) + 1 for at in below):
        # Either every data row ends in a separator, or R wrote row names without a header for them.
        names = ["", *names] if any(rows[at][-1] for at in below) else [*names, ""]
    return names, below[0] if below else len(rows)


def _count_numbers(row: list[str]) -> int:
    return sum(bool(re.fullmatch(NUMBER, cell)) for cell in row)


def _is_units(row: list[str]) -> bool:
    cells = [cell for cell in row if cell]
    return not _count_numbers(row) and sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > len(cells) / 2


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
        is_total = (
            _TOTAL.fullmatch(label_text(frame.iat[-1, 0]))
            and frame.iloc[:, 0].eq(frame.iat[-1, 0]).sum() == 1
        )
        if not is_note and not (is_total and _count_numbers(others) == len(others)):
            break
        frame = frame.iloc[:-1]
        frame.attrs.setdefault("remarks", []).append(f"The row {first[:40]!r} below the table was skipped.")
    return frame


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
        names[name] = None
    return frame.set_axis(list(names), axis=1)
