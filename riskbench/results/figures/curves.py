"""Line charts: one pair of axes with a legend, or a grid of small panels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from riskbench.arrays import Floats
from riskbench.results.figures.axes import Axes, Scale, draw_legend
from riskbench.results.figures.style import FONT_SIZE, GUIDE, HALF_WIDTH, PAGE_WIDTH, SMALL, Style
from riskbench.results.figures.svg import Canvas, text_width, wrap

_LEFT = 46


@dataclass(frozen=True, eq=False)
class Curve:
    label: str
    style: Style
    x: Floats
    y: Floats
    lower: Floats | None = None
    upper: Floats | None = None
    _: KW_ONLY
    shape: str = "line"
    """`line` or `steps`, with the interval as a band; or `points`, with it as whiskers."""


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    curves: Sequence[Curve]
    x: Scale
    y: Scale
    diagonal: bool = False


def line_figure(panel: Panel, at_risk: Mapping[float, Sequence[str]] | None = None) -> str:
    """`at_risk` gives, at some times, a count for each curve."""
    canvas = Canvas(HALF_WIDTH)
    left = max(
        _LEFT + (24 if at_risk else 0), *(26 + text_width(label, SMALL) for label in panel.y.tick_labels())
    )
    axes = Axes(canvas, left, 8, HALF_WIDTH - left - 14, HALF_WIDTH - _LEFT - 14, panel.x, panel.y)
    _draw_panel(axes, panel)
    y = axes.top + axes.height + 40
    if at_risk:
        canvas.text(2, y + 2, "At risk", size=SMALL, bold=True)
        for index, curve in enumerate(panel.curves):
            y += 14
            canvas.line([2, 26], [y + 2, y + 2], curve.style)
            for time, counts in at_risk.items():
                canvas.text(float(axes.across(time)), y + 2, counts[index], "middle", size=SMALL)
        y += 16
    entries = [(curve.label, curve.style) for curve in panel.curves if curve.label]
    canvas.height = y + 4 + draw_legend(canvas, entries, 2 if at_risk else _LEFT - 20, y)
    return canvas.svg(panel.title)


def grid_figure(title: str, panels: Sequence[Panel], legend: Sequence[tuple[str, Style]] = ()) -> str:
    """Square panels, four to a row at most. The first one's axis labels stand for all."""
    across = min(len(panels), 3 if len(panels) in (5, 6, 9) else 4)
    cell = (PAGE_WIDTH - 18) / max(across, 2.6)
    side = cell - 38
    titles = [wrap(panel.title, side + 24, bold=True) for panel in panels]
    heading = 8 + 13 * max(map(len, titles))
    pitch = heading + side + 24
    canvas = Canvas(18 + across * cell)
    for index, (panel, lines) in enumerate(zip(panels, titles, strict=True)):
        left, top = 46 + index % across * cell, heading + index // across * pitch
        canvas.text(left + side / 2, top - 5 - 6.5 * len(lines), lines, "middle", bold=True)
        bare = replace(panel.x, label=""), replace(panel.y, label="")
        _draw_panel(Axes(canvas, left, top, side, side, *bare), panel)
    bottom = math.ceil(len(panels) / across) * pitch
    canvas.text((canvas.width + 36) / 2, bottom + 4, panels[0].x.label, "middle")
    canvas.text(FONT_SIZE / 2 + 1, (bottom + heading - 24) / 2, panels[0].y.label, "middle", turned=True)
    canvas.height = bottom + 14
    if legend:
        canvas.height += 6 + draw_legend(canvas, legend, 46, canvas.height + 2)
    return canvas.svg(title)


def _draw_panel(axes: Axes, panel: Panel) -> None:
    axes.frame()
    # The first curve matters most, so it is drawn last.
    curves = panel.curves[::-1]
    with axes.clipped():
        if panel.diagonal:
            axes.line([0, 1], [0, 1], GUIDE)
        for curve in curves:
            _draw_curve(axes, curve)
    for curve in curves:
        if curve.shape == "points":
            axes.points(curve.x, curve.y, curve.style)


def _draw_curve(axes: Axes, curve: Curve) -> None:
    x, y, lower, upper = curve.x, curve.y, curve.lower, curve.upper
    if curve.shape == "points":
        if lower is not None and upper is not None:
            ends = np.column_stack([lower, upper, np.full(len(x), np.nan)]).ravel()
            axes.line(np.repeat(x, 3), ends, replace(curve.style, dash="", width=0.8))
        return
    if curve.shape == "steps":
        x, y = np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
        lower, upper = (None if limit is None else np.repeat(limit, 2)[:-1] for limit in (lower, upper))
    if lower is not None and upper is not None:
        axes.band(x, lower, upper, curve.style.colour)
    axes.line(x, y, curve.style)
