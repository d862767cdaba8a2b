"""What a page is made of. All text here is plain: the template escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar = "paragraph"
    text: str
    lead: str = ""
    """A run-in heading."""


@dataclass(frozen=True)
class Line:
    """A table's row. One with a single cell is a heading."""

    cells: Sequence[str]
    look: str = ""
    """`strong`, `muted`, `indented`, or `heading` for one that has several cells."""
    badge: str = ""


@dataclass(frozen=True)
class Table:
    kind: ClassVar = "table"
    caption: str
    header: Sequence[str]
    lines: Sequence[Line]
    note: str = ""
    text_columns: int = 1
    """How many columns, from the left, hold words rather than numbers."""


@dataclass(frozen=True)
class Figure:
    name: str
    """Of its file, after the dataset's name."""
    svg: str
    caption: str = ""


@dataclass(frozen=True)
class Figures:
    """Side by side."""

    kind: ClassVar = "figures"
    figures: Sequence[Figure]


Block = Paragraph | Table | Figures


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Chapter:
    title: str
    sections: Sequence[Section]
    lead: str = ""


def sections(*parts: tuple[str, Sequence[Block | None]]) -> list[Section]:
    """Those that have something to say."""
    kept = [Section(title, [block for block in blocks if block]) for title, blocks in parts]
    return [section for section in kept if section.blocks]


def figures(*drawn: Figure | None) -> Figures | None:
    kept = [figure for figure in drawn if figure]
    return Figures(kept) if kept else None


def table(
    caption: str, header: Sequence[str], lines: Sequence[Line], note: str = "", text_columns: int = 1
) -> Table | None:
    """Without the columns that are empty throughout, and None if only the labels are left."""
    filled = [line for line in lines if len(line.cells) > 1]
    kept = [at for at in range(len(header)) if at == 0 or any(line.cells[at] for line in filled)]
    if len(kept) < 2:
        return None
    narrowed = [
        Line([line.cells[at] for at in kept], line.look, line.badge) if len(line.cells) > 1 else line
        for line in lines
    ]
    words = sum(at < text_columns for at in kept)
    return Table(caption, [header[at] for at in kept], narrowed, note.strip(), words)
