"""The flow diagram: patients read, excluded and analysed."""

from collections.abc import Sequence

from riskbench.results.figures.style import AXIS, INK, PALE
from riskbench.results.figures.svg import Canvas, text_width, wrap

_WIDTH = 560
_BOX = 240
_LINE = 14


def flow_figure(
    title: str, first: Sequence[str], excluded: Sequence[tuple[str, int]], last: Sequence[str]
) -> str:
    """`first` and `last` are the paragraphs of the main boxes; `excluded` has reasons with counts."""
    canvas = Canvas(_WIDTH)
    stem = 1 + _BOX / 2
    start = _draw_stage(canvas, 1, first, "#fff")
    left, top = stem + 50, start + 16
    counts = [f"{count:,}" for _, count in excluded]
    right = left + 22 + max(map(text_width, counts), default=0)
    reasons = [wrap(reason, _WIDTH - right - 20, 3) for reason, _ in excluded]
    height = 14 + _LINE * (1 + sum(map(len, reasons)))
    longest = max(text_width(line) for lines in reasons for line in lines)
    canvas.width = max(right + 20 + longest, 1.6 * _BOX)
    canvas.box(left, top, canvas.width - 1 - left, height, "#fff", INK)
    y = top + 7 + _LINE / 2
    canvas.text(left + 10, y, f"{sum(count for _, count in excluded):,} excluded", bold=True)
    for count, lines in zip(counts, reasons, strict=True):
        canvas.text(right, y + _LINE, count, "end")
        for line in lines:
            y += _LINE
            canvas.text(right + 8, y, line)
    canvas.arrow([stem, left], [top + height / 2] * 2, AXIS)
    canvas.arrow([stem, stem], [start, top + height + 16], AXIS)
    canvas.height = _draw_stage(canvas, top + height + 16, last, PALE) + 2
    return canvas.svg(title)


def _draw_stage(canvas: Canvas, top: float, paragraphs: Sequence[str], fill: str) -> float:
    lines = [
        (line, index == 0)
        for index, paragraph in enumerate(paragraphs)
        for line in wrap(paragraph, _BOX - 16, bold=index == 0)
    ]
    height = 14 + _LINE * len(lines)
    canvas.box(1, top, _BOX, height, fill, INK)
    for index, (line, bold) in enumerate(lines):
        canvas.text(1 + _BOX / 2, top + 7 + _LINE * (index + 0.5), line, "middle", bold=bold)
    return top + height
