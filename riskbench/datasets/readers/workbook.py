"""Excel and OpenDocument workbooks."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from riskbench.datasets.labels import label_text
from riskbench.datasets.readers.layout import HEAD_ROWS, check_size, find_header, without_margins
from riskbench.errors import InputError, suggest


def read_workbook(path: Path, sheet: str | int | None, header: Sequence[str] | None) -> pd.DataFrame:
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        load = cache(partial(workbook.get_sheet_by_name, load_merged_cells=False))
        name = choose_table(
            workbook.sheet_names, sheet, lambda name: min(load(name).width, load(name).height) > 1
        )
        check_size(load(name).height, load(name).width)
        rows = load(name).to_python()
    names, first = find_header([[label_text(cell) for cell in row] for row in rows[:HEAD_ROWS]], header)
    columns = [_column([row[at] for row in rows[first:]]) for at in range(len(names))]
    return without_margins(pd.DataFrame(dict(enumerate(columns))).set_axis(names, axis=1))


def choose_table(names: list[str], wanted: str | int | None, holds_table: Callable[[str], bool]) -> str:
    if isinstance(wanted, int) and 1 <= wanted <= len(names):
        return names[wanted - 1]
    if wanted is not None:
        if str(wanted) not in names:
            raise InputError(f"it has no `sheet` {wanted!r}. {suggest(str(wanted), names)}")
        return str(wanted)
    tables = [name for name in names if holds_table(name)] or names[:1]
    if not tables:
        raise InputError("it holds no table.")
    if len(tables) > 1:
        raise InputError(f"it holds several tables: {', '.join(map(repr, tables))}. Name one as `sheet`.")
    return tables[0]


def _column(cells: list[Any]) -> pd.Series:
    """Numbers stay numbers even among words, so that no decimal mark is ever read into them."""
    values = [None if cell == "" else cell for cell in cells]
    return pd.Series(values, dtype=float if {*map(type, values)} <= {float, int, type(None)} else object)
