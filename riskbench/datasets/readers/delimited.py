"""CSV and TSV, with every cell as text, or missing if it is empty."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv

from riskbench.datasets.readers.content import read_content
from riskbench.datasets.readers.header import HEAD_ROWS, find_header
from riskbench.datasets.readers.layout import check_size, without_margins
from riskbench.datasets.text import decode
from riskbench.errors import InputError
from riskbench.limits import MAX_ROWS, MAX_TABLE_CELLS

# In order of preference: a file with decimal commas has a steady count of commas too.
_SEPARATORS = "\t;|,"
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")


def read_delimited(
    path: Path, encoding: str | None, separator: str | None, header: Sequence[str] | None
) -> pd.DataFrame:
    text = decode(read_content(path), encoding)
    if "\0" in text[:20]:
        raise InputError("it is not a table in text. Check its extension or `encoding`, or save it as CSV.")
    separator = separator or _sniff(text)
    if not separator.isascii() or separator in '\0\r\n"':
        raise InputError(f"{separator!r} can't be the `separator`.")
    if f'{separator} "' in text[:100_000]:
        text = text.replace(f'{separator} "', f'{separator}"')

    rows, starts = _head(text, separator)
    names, first = find_header(rows, header)
    if len(names) == 1 and any(sign in names[0] for sign in _SEPARATORS):
        raise InputError("its lines differ in their number of cells. Mend them, or give the `separator`.")
    check_size(0, len(names))
    if len(text) > min(MAX_ROWS * len(names), MAX_TABLE_CELLS):
        check_size(text.count("\n") - HEAD_ROWS, len(names))
    end, notes = _before_notes(text, starts[first], separator) if len(names) > 1 else (len(text), [])
    if end <= starts[first]:
        raise InputError("it has no data rows.")

    frame = _parse(text, starts[first], end, separator, len(names)).set_axis(names, axis=1)
    frame.attrs = {"separator": separator, "remarks": notes}
    return without_margins(frame)


def _sniff(text: str) -> str:
    """From the later lines of the sample, clear of any title, and without quoted text."""
    lines = [line for line in re.sub(r'"[^"]*"', "x", text[:200_000]).splitlines() if line.strip()][:100]
    lines = [line for line in lines if line[0].isalnum() or any(sign in line for sign in _SEPARATORS)]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        sample = "\n".join(lines[len(lines) // 2 : -1] or lines).replace("'", "").replace('"', "")
        return sniffer.sniff(sample, _SEPARATORS).delimiter
    except csv.Error:  # A single column has none.
        return ","


def _head(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and where in the text each starts and the last one ends."""
    position = 0

    def lines() -> Iterator[str]:
        nonlocal position
        for line in _LINE.finditer(text):
            position = line.end()
            yield line[0]

    rows, starts = [], [0]
    for row in islice(csv.reader(lines(), delimiter=separator), HEAD_ROWS):
        rows.append([cell.strip() for cell in row])
        starts.append(position)
    return rows, starts


def _before_notes(text: str, start: int, separator: str) -> tuple[int, list[str]]:
    """Where the table ends, and a remark on each line of prose below it."""
    end, notes = len(text), []
    for line in reversed(_LINE.findall(text, max(start, end - 2_000))):
        if separator in line or '"' in line or re.fullmatch(r"[\w.-]+", line.strip()):
            break
        end -= len(line)
        if line.strip():
            notes.append(f"The line {line.strip()[:40]!r} below the table was skipped.")
    return end, notes


@dataclass
class _Encoded:
    """Part of a text as a UTF-8 stream, which spares a copy of the whole."""

    text: str
    start: int
    end: int
    closed: bool = False

    def read(self, size: int) -> bytes:
        # A character takes up to four bytes.
        part = self.text[self.start : min(self.end, self.start + size // 4)]
        self.start += len(part)
        return part.encode()


def _parse(text: str, start: int, end: int, separator: str, width: int) -> pd.DataFrame:
    uneven = []

    def on_uneven_row(row: arrow_csv.InvalidRow) -> str:
        if not row.text.strip(f" \t{separator}") or (row.text.startswith("#") and row.actual_columns == 1):
            return "skip"
        uneven.append(row)
        return "error"

    positions = [str(position) for position in range(width)]
    try:
        table = arrow_csv.read_csv(
            _Encoded(text, start, end),
            arrow_csv.ReadOptions(
                column_names=positions, use_threads=False, block_size=max(1 << 22, 4_000 * width)
            ),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=on_uneven_row
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(positions, pa.large_string()),
                check_utf8=False,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        if not uneven:
            raise
        row = uneven[0]
        raise InputError(
            f"data row {row.number:,} has {row.actual_columns} cells where the header has {width}. "
            f"Mend it, and put quotes around any text that contains {separator!r}."
        ) from None
    frame = table.to_pandas()
    if '"' in text:
        # A quote left open in the last column swallows whole rows without upsetting the count of cells.
        swallowed = frame[positions[-1]].str.contains(
            f"[\r\n](?:[^\r\n]*\\x{ord(separator):02x}){{{min(width - 1, 50)}}}"
        )
        if swallowed.any():
            raise InputError(
                f"a quote in data row {swallowed.argmax() + 1:,} is not closed. Close or remove it."
            )
    return frame
