"""Excel and OpenDocument workbooks."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from riskbench.datasets.labels import label_text
from riskbench.datasets.readers.content import check_archive
from riskbench.datasets.readers.header import HEAD_ROWS, find_header
from riskbench.datasets.readers.layout import check_size, without_margins
from riskbench.errors import InputError, suggest

Place = tuple[int, int]


def read_workbook(path: Path, sheet: str | int | None, header: Sequence[str] | None) -> pd.DataFrame:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    check_archive(path)
    knows_merges = path.suffix.lower() != ".ods"
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        load = cache(partial(workbook.get_sheet_by_name, load_merged_cells=knows_merges))
        shown = [each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible]

        def holds_table(name: str) -> bool:
            return name in shown and min(load(name).width, load(name).height) > 1

        chosen = load(choose_table(workbook.sheet_names, sheet, holds_table))
        check_size(chosen.height, chosen.width)
        rows = chosen.to_python()
        if knows_merges and chosen.start:
            _fill_down(rows, chosen.merged_cell_ranges, chosen.start)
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


def _fill_down(rows: list[list[Any]], merges: list[tuple[Place, Place]], start: Place) -> None:
    """A cell merged over several rows, such as a family's number, holds for each but is stored once."""
    for (top, left), (bottom, right) in merges:
        top, bottom, at = top - start[0], bottom - start[0], left - start[1]
        if left == right and top >= 0 and 0 <= at < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                row[at] = rows[top][at]


def _column(cells: list[Any]) -> pd.Series:
    """Numbers stay numbers even among words, so that no decimal mark is ever read into them."""
    values = [None if cell == "" else cell for cell in cells]
    return pd.Series(values, dtype=float if {*map(type, values)} <= {float, int, type(None)} else object)
