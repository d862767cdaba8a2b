"""Writing result files: whole or not at all, and safe to open in a spreadsheet."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_ROWS_AT_ONCE = 100_000
_NUMBER = r"[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` once it is written and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.partial")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def to_json(value: Any, indent: int | None = None) -> str:
    def plain(other: Any) -> Any:
        return other.tolist() if isinstance(other, np.generic | np.ndarray) else str(other)

    return json.dumps(value, default=plain, indent=indent)


def write_json(value: Any, path: Path) -> None:
    with replacing(path) as temporary:
        temporary.write_text(to_json(value, indent=1) + "\n", encoding="utf-8")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as temporary:
        inert(table).to_csv(temporary, index=False, lineterminator="\n")


def inert(table: pd.DataFrame) -> pd.DataFrame:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.copy()
    for at, (_, column) in enumerate(table.items()):
        if not pd.api.types.is_numeric_dtype(column):
            safe.isetitem(at, _quoted(column.astype("str")))
    safe.columns = pd.Index(_quoted(pd.Series(table.columns, dtype="str")))
    return safe


def _quoted(text: pd.Series) -> pd.Series:
    formula = text.str.match(r"[=+\-@\t\r].") & ~text.str.fullmatch(_NUMBER)
    return text.mask(formula, "'" + text)


def csv_blocks(table: pd.DataFrame) -> Iterator[bytes]:
    """UTF-8 CSV, quoted only where it must be. pandas takes several times as long."""
    yield _lines([pd.Series([name], dtype=str) for name in inert(table.iloc[:0]).columns])
    for start in range(0, len(table), _ROWS_AT_ONCE):
        yield _lines([column for _, column in inert(table.iloc[start : start + _ROWS_AT_ONCE]).items()])


def _lines(columns: list[pd.Series]) -> bytes:
    cells = []
    for column in columns:
        text = pa.array(column, from_pandas=True).cast(pa.string()).fill_null("")
        if not pd.api.types.is_numeric_dtype(column):
            special = pc.match_substring_regex(text, '[",\r\n]')
            if pc.any(special).as_py():
                quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
                text = pc.if_else(special, quoted, text)
        cells.append(text)
    return "\n".join([*pc.binary_join_element_wise(*cells, ",").to_pylist(), ""]).encode()
