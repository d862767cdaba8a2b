"""Scales, a pair of axes, and a legend."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from riskbench.arrays import Floats
from riskbench.results.figures.style import AXIS, GRID, SMALL, Style
from riskbench.results.figures.svg import Canvas, text_width, wrap

_STEPS = (1, 2, 5, 10)
_RATIO_TICKS = {
    1.1: (0.95, 1, 1.05),
    1.25: (0.8, 0.9, 1, 1.1, 1.2),
    1.5: (0.7, 0.85, 1, 1.2, 1.4),
    2: (0.5, 0.7, 1, 1.4, 2),
    4: (0.25, 0.5, 1, 2, 4),
    10: (0.1, 0.3, 1, 3, 10),
    100: (0.01, 0.1, 1, 10, 100),
}


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: tuple[float, ...]
    label: str = ""
    percent: bool = False
    log: bool = False

    def share(self, values: ArrayLike) -> Floats:
        """How far along the axis each value lies."""
        points = np.asarray(values, float)
        if not self.log:
            return (points - self.low) / (self.high - self.low)
        return np.log(np.maximum(points, 1e-300) / self.low) / math.log(self.high / self.low)

    def tick_labels(self) -> list[str]:
        ticks = [round(tick * (100 if self.percent else 1), 10) + 0.0 for tick in self.ticks]
        if self.log:
            return [f"{tick:g}" for tick in ticks]
        decimals = next((d for d in range(10) if all(round(tick, d) == tick for tick in ticks)), 10)
        return [f"{tick:,.{decimals}f}".replace("-", "−") if tick else "0" for tick in ticks]


def linear_scale(
    values: ArrayLike, label: str = "", *, ticks: int = 5, percent: bool = False, rounded: bool = True
) -> Scale:
    """Spans the finite values with about so many round ticks; if `rounded`, it ends on ticks."""
    points = np.asarray(values, float)
    points = points[np.isfinite(points)]
    low, high = (float(points.min()), float(points.max())) if points.size else (0.0, 1.0)
    if high - low < 1e-9:
        high = low + 0.1
    rough = (high - low) / ticks
    unit = 10 ** math.floor(math.log10(rough))
    step = unit * next(multiple for multiple in _STEPS if multiple * unit >= rough * 0.8)
    if rounded:
        low, high = math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step
    steps = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    if len(steps) < 2:
        return linear_scale(points, label, ticks=ticks + 1, percent=percent, rounded=rounded)
    return Scale(low, high, tuple(step * count for count in steps), label, percent)


def ratio_scale(values: ArrayLike, label: str = "") -> Scale:
    """Logarithmic, and symmetric about 1."""
    points = np.asarray(values, float)
    points = points[np.isfinite(points) & (points > 0)]
    reach = float(np.maximum(points, 1 / points).max(initial=1))
    end = next((ratio for ratio in _RATIO_TICKS if ratio >= reach), max(_RATIO_TICKS))
    return Scale(1 / end, end, _RATIO_TICKS[end], label, log=True)


def draw_x_axis(canvas: Canvas, scale: Scale, left: float, width: float, y: float) -> None:
    """Takes 18 pixels below `y`, or 34 with its label."""
    canvas.line([left, left + width], [y, y], AXIS)
    for x, label in zip(left + width * scale.share(scale.ticks), scale.tick_labels(), strict=True):
        canvas.line([x, x], [y, y + 3.5], AXIS)
        canvas.text(x, y + 11, label, "middle", size=SMALL)
    if scale.label:
        canvas.text(left + width / 2, y + 26, wrap(scale.label, width + 60, 1), "middle")


@dataclass(frozen=True)
class Axes:
    """A rectangle of a canvas that is drawn on in the data's units."""

    canvas: Canvas
    left: float
    top: float
    width: float
    height: float
    x: Scale
    y: Scale

    def across(self, values: ArrayLike) -> Floats:
        return self.left + self.width * np.clip(self.x.share(values), -50, 50)

    def up(self, values: ArrayLike) -> Floats:
        return self.top + self.height * (1 - np.clip(self.y.share(values), -50, 50))

    def frame(self) -> None:
        right, bottom = self.left + self.width, self.top + self.height
        labels = self.y.tick_labels()
        for y, label in zip(self.up(self.y.ticks), labels, strict=True):
            self.canvas.line([self.left, right], [y, y], GRID)
            self.canvas.line([self.left - 3.5, self.left], [y, y], AXIS)
            self.canvas.text(self.left - 6, y, label, "end", size=SMALL)
        self.canvas.line([self.left, self.left], [self.top, bottom], AXIS)
        draw_x_axis(self.canvas, self.x, self.left, self.width, bottom)
        if self.y.label:
            x = max(7, self.left - 17 - max(text_width(label, SMALL) for label in labels))
            self.canvas.text(x, self.top + self.height / 2, self.y.label, "middle", turned=True)

    def clipped(self) -> AbstractContextManager[None]:
        return self.canvas.clipped(self.left - 1, self.top - 1, self.width + 2, self.height + 2)

    def line(self, x: ArrayLike, y: ArrayLike, style: Style) -> None:
        self.canvas.line(self.across(x), self.up(y), style)

    def band(self, x: Floats, lower: Floats, upper: Floats, colour: str) -> None:
        known = np.isfinite(x + lower + upper)
        x, lower, upper = x[known], lower[known], upper[known]
        self.canvas.area(self.across(np.r_[x, x[::-1]]), self.up(np.r_[lower, upper[::-1]]), colour, 0.14)

    def points(self, x: Floats, y: Floats, style: Style) -> None:
        """Those that lie within the axes."""
        inside = (np.abs(self.x.share(x) - 0.5) <= 0.501) & (np.abs(self.y.share(y) - 0.5) <= 0.501)
        for across, up in zip(self.across(x[inside]), self.up(y[inside]), strict=True):
            self.canvas.marker(across, up, style)


def draw_legend(
    canvas: Canvas, entries: Sequence[tuple[str, Style]], left: float, top: float, markers: bool = False
) -> float:
    """In as many columns as fit between `left` and the canvas's edge. Returns its height."""
    key, room = 30, canvas.width - left
    labels = [wrap(label, room - key - 4, size=SMALL) for label, _ in entries]
    column = key + 14 + max(text_width(line, SMALL) for lines in labels for line in lines)
    columns = max(1, int((room + 14) // column))
    row = 3 + 12 * max(map(len, labels))
    for index, (lines, (_, style)) in enumerate(zip(labels, entries, strict=True)):
        x, y = left + index % columns * column, top + (index // columns + 0.5) * row
        canvas.line([x, x + key - 6], [y, y], style)
        if markers:
            canvas.marker(x + key / 2 - 3, y, style)
        canvas.text(x + key, y, lines, size=SMALL)
    return math.ceil(len(entries) / columns) * row
