"""A forest plot: a table in which some columns are drawn as estimates with their intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskbench.results.figures.axes import Scale, draw_legend, draw_x_axis
from riskbench.results.figures.style import AXIS, GUIDE, MUTED, PAGE_WIDTH, PALE, SERIES, SMALL, Style
from riskbench.results.figures.svg import Canvas, text_width, wrap

_GAP = 14


@dataclass(frozen=True)
class Estimate:
    value: float
    lower: float = math.nan
    upper: float = math.nan
    style: Style = SERIES[0]
    shape: str = "point"
    """`point`, `bar` (from zero) or `diamond` (a pooled estimate)."""


@dataclass(frozen=True)
class Plot:
    """A drawn column, whose cells are lists of estimates. Any other column is its heading, and holds text."""

    title: str
    scale: Scale
    guide: float | None = None


@dataclass(frozen=True)
class Row:
    label: str
    cells: Sequence[str | Sequence[Estimate]] = ()
    """A row without cells is a heading."""
    bold: bool = False


def forest_figure(
    title: str,
    columns: Sequence[str | Plot],
    rows: Sequence[Row],
    legend: Sequence[tuple[str, Style]] = (),
    width: float = PAGE_WIDTH,
) -> str:
    canvas = Canvas(width)
    indent = 4 if all(row.cells for row in rows) else 12
    longest = max(text_width(row.label, bold=row.bold) for row in rows if row.cells)
    label_width = min(max(0.28 * width, 95), max(longest + 1, 50))
    spans = _spans(columns, rows, indent + label_width, width)
    labels = [
        wrap(row.label, label_width, bold=row.bold) if row.cells else wrap(row.label, width - 8, 1, bold=True)
        for row in rows
    ]
    heights = [
        max(
            6 + 12 * len(lines), 8 + 7 * max((len(c) for c in row.cells if not isinstance(c, str)), default=0)
        )
        for row, lines in zip(rows, labels, strict=True)
    ]
    top = _draw_headings(canvas, columns, spans)
    edges = top + np.r_[0, np.cumsum(heights)]
    for index, row in enumerate(rows):
        if index % 2 == 0 if indent == 4 else not row.cells:
            canvas.box(0, edges[index], width, heights[index], PALE)
    canvas.line([0, width], [top, top], AXIS)
    for column, (left, length) in zip(columns, spans, strict=True):
        if isinstance(column, Plot):
            draw_x_axis(canvas, column.scale, left, length, edges[-1] + 2)
            if column.guide is not None:
                x = left + length * float(column.scale.share(column.guide))
                canvas.line([x, x], [top, edges[-1] + 2], GUIDE)
    for row, lines, y in zip(rows, labels, (edges[:-1] + edges[1:]) / 2, strict=True):
        canvas.text(indent if row.cells else 4, y, lines, bold=row.bold or not row.cells)
        for cell, column, span in zip(row.cells, columns, spans, strict=False):
            _draw_cell(canvas, cell, column, span, y)
    canvas.height = edges[-1] + (38 if any(isinstance(c, Plot) and c.scale.label for c in columns) else 22)
    if legend:
        canvas.height += 6 + draw_legend(canvas, legend, indent, canvas.height + 2, markers=True)
    return canvas.svg(title)


def _spans(
    columns: Sequence[str | Plot], rows: Sequence[Row], start: float, end: float
) -> list[tuple[float, float]]:
    """Each column's left edge and width. Text takes what it needs, and the plots share the rest."""
    needed = {
        index: max(
            *(text_width(line, SMALL, bold=True) for line in column.split("\n")),
            *(text_width(str(row.cells[index]), SMALL) for row in rows if row.cells),
        )
        for index, column in enumerate(columns)
        if isinstance(column, str)
    }
    plots = len(columns) - len(needed)
    spare = end - 4 - start - sum(needed.values()) - _GAP * len(columns)
    spans = []
    for index in range(len(columns)):
        width = needed.get(index, spare / plots)
        # A plot's outer tick labels overhang its axis.
        margin = 0 if index in needed else 8
        spans.append((start + _GAP + margin, width - 2 * margin))
        start += _GAP + width
    return spans


def _draw_headings(canvas: Canvas, columns: Sequence[str | Plot], spans: list[tuple[float, float]]) -> float:
    headings = [
        column.split("\n")
        if isinstance(column, str)
        else wrap(column.title, width + 24, size=SMALL, bold=True)
        for column, (_, width) in zip(columns, spans, strict=True)
    ]
    height = 8 + 12 * max(map(len, headings))
    for column, lines, (left, width) in zip(columns, headings, spans, strict=True):
        x, anchor = (left + width, "end") if isinstance(column, str) else (left + width / 2, "middle")
        canvas.text(x, height - 4 - 6 * len(lines), lines, anchor, size=SMALL, bold=True)
    return height


def _draw_cell(
    canvas: Canvas, cell: str | Sequence[Estimate], column: str | Plot, span: tuple[float, float], y: float
) -> None:
    left, width = span
    if isinstance(column, str):
        canvas.text(left + width, y, str(cell), "end", size=SMALL)
    elif isinstance(cell, str):
        canvas.text(left + 5, y, wrap(cell, width, 1, SMALL), size=SMALL, colour=MUTED)
    else:
        for index, estimate in enumerate(cell):
            _draw_estimate(canvas, estimate, column.scale, span, y + 7 * (index - (len(cell) - 1) / 2))


def _draw_estimate(
    canvas: Canvas, estimate: Estimate, scale: Scale, span: tuple[float, float], y: float
) -> None:
    """What runs off the scale ends in an arrow."""
    shares = scale.share([estimate.value, estimate.lower, estimate.upper, 0])
    x, lower, upper, zero = span[0] + span[1] * np.clip(shares, 0, 1)
    style = replace(estimate.style, dash="", width=1.3)
    if estimate.shape == "diamond":
        canvas.area([lower, x, upper, x], [y, y - 4, y, y + 4], style.colour)
    if estimate.shape == "bar" and np.isfinite(x):
        canvas.box(min(x, zero), y - 5, abs(x - zero), 10, style.colour)
        style = AXIS
    canvas.line([lower, upper], [y, y], style)
    for is_beyond, end, inwards in (
        ((shares[:3] < -1e-6).any(), 0, 8),
        ((shares[:3] > 1 + 1e-6).any(), 1, -8),
    ):
        if is_beyond:
            tip = span[0] + span[1] * end
            canvas.arrow([tip + inwards, tip], [y, y], style)
    if estimate.shape == "point" and -1e-6 <= shares[0] <= 1 + 1e-6:
        canvas.marker(x, y, style)
