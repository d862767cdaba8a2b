"""Finding the column names among the titles, headings and units that people put above a table."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from statistics import median

from riskbench.datasets.readers.numbers import NUMBER
from riskbench.errors import InputError

HEAD_ROWS = 60
_UNIT = re.compile(
    r"-|[(\[].*[)\]]|%|[cmkµunp]?(m|g|l|mol|u|gy)(/\S+)?|mmhg|years?|months?|weeks?|days?", re.IGNORECASE
)

Row = list[str]


def find_header(rows: list[Row], header: Sequence[str] | None) -> tuple[Row, int]:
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
        is_fuller = filled[lower] + rows[upper][0].startswith("#") > filled[upper]
        return is_fuller and not _is_data(rows[lower], rows[lower + 1 :])

    while len(candidates) > 1 and is_heading_over(*candidates[:2]):
        del candidates[0]
    top = candidates[0]
    names, below = rows[top], [at for at in filled if at > top]
    if _count_numbers(names) > filled[top] / 2:
        raise InputError("its first row holds numbers, not column names. Give the names as `header`.")
    if top and len(rows[top - 1]) == len(names):
        names = _under_headings(names, rows[top - 1])
    if len(below) > 1 and _is_units(rows[below[0]]):
        del below[0]
    elif len(below) > 2 and _continues_header(names, rows[below[0]], [rows[at] for at in below[1:]]):
        lower = rows[below.pop(0)]
        # Under a full row of names, a second one only describes them.
        if not all(names):
            names = _under_headings([own or name for own, name in zip(lower, names, strict=True)], names)
    if below and all(len(rows[at]) == len(names) + 1 for at in below):
        # Either every data row ends in a separator, or R wrote row names without a header for them.
        names = ["", *names] if any(rows[at][-1] for at in below) else [*names, ""]
    return names, below[0] if below else len(rows)


def _count_numbers(cells: Sequence[str]) -> int:
    return sum(bool(re.fullmatch(NUMBER, cell)) for cell in cells)


def _is_units(row: Row) -> bool:
    cells = [cell for cell in row if cell]
    return not _count_numbers(row) and sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > len(cells) / 2


def _is_data(row: Row, later: list[Row]) -> bool:
    """It holds a number, or a word that comes again further down its column."""
    columns = zip_longest(row, *(other for other in later if other != row))
    return _count_numbers(row) > 0 or any(cell and cell in others for cell, *others in columns)


def _continues_header(names: Row, row: Row, later: list[Row]) -> bool:
    """It has words over columns of numbers, and too many that differ to be one patient's "unknown"."""
    if len(row) != len(names) or _is_data(row, later):
        return False
    columns = [[cell for cell in cells if cell] for cells in zip_longest(*later)]
    words = [
        cell
        for cell, cells in zip(row, columns, strict=False)
        if cell and cells and _count_numbers(cells) > len(cells) / 2
    ]
    names_a_column = any(own and not name for own, name in zip(row[1:], names[1:], strict=True))
    return len(set(words)) >= (2 if names_a_column else 3)


def _under_headings(names: Row, headings: Row) -> Row:
    """A name that comes twice takes the heading that spans it, as in "Month 6 size"."""
    if len(set(names)) == len(names) or len({*filter(None, headings)}) < 2:
        return names
    spanning, qualified = "", []
    for name, heading in zip(names, headings, strict=True):
        spanning = heading or spanning
        is_repeated = name and name != spanning and names.count(name) > 1
        qualified.append(f"{spanning} {name}".strip() if is_repeated else name)
    return qualified
