"""A small SVG canvas, under every figure.

The figures are written directly because a plotting library would take longer than the statistics: importing
Matplotlib costs more than the whole report does, and each of its figures a further 0.1 to 0.3 s. Written this
way, text also stays text (`$x$` is not mathematics), and the same results give the same bytes.

Units are CSS pixels from the top left. No element has an id, so any number of figures can share a page.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from riskbench.results.figures.style import FONT, FONT_SIZE, INK, Style

_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")

# Arial's widths in ems, to within a few per cent; other characters take _ORDINARY.
_WIDTHS = {
    character: width
    for characters, width in (
        ("ijl'|", 0.23),
        (" .,:;!/\\[]ftI", 0.28),
        ('()-r"*', 0.34),
        ("cksvxyzJ", 0.5),
        ("+−=<>≤≥×FTZ", 0.6),
        ("ABEKPSVXY&", 0.67),
        ("CDGHNOQRUw", 0.75),
        ("mM%", 0.86),
        ("W@…—→", 1.0),
    )
    for character in characters
}
_ORDINARY = 0.56
_BOLD = 1.08

# Markers of about equal area, around the origin.
_MARKERS = {
    "circle": "m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0z",
    "square": "m-2.9-2.9h5.8v5.8h-5.8z",
    "diamond": "m0-4.1l4.1 4.1l-4.1 4.1l-4.1-4.1z",
    "triangle": "m0-4l3.8 6.6h-7.6z",
}


def text_width(text: str, size: float = FONT_SIZE, bold: bool = False) -> float:
    ems = sum(
        _WIDTHS.get(character) or (1.0 if unicodedata.east_asian_width(character) in "WF" else _ORDINARY)
        for character in text
    )
    return ems * size * (_BOLD if bold else 1)


def wrap(text: str, width: float, lines: int = 2, size: float = FONT_SIZE, bold: bool = False) -> list[str]:
    """Lines no wider than `width`. Longer text loses its middle, since labels differ at their ends."""
    if text_width(text, size, bold) <= width:
        return [text]
    room = width / size / (_BOLD if bold else 1)
    rows: list[str] = []
    while len(rows) < lines - 1 and text_width(text, 1) > room:
        end = _fitting(text, room)
        gap = max(text.rfind(mark, end // 4, end) for mark in " _-/")
        end = gap + 1 if gap > 0 else end
        rows.append(text[:end].rstrip())
        text = text[end:]
    if text_width(text, 1) > room:
        half = (room - 1) / 2
        text = f"{text[: _fitting(text, half)]}…{text[-_fitting(text[::-1], half) :]}"
    return [*rows, text]


def _fitting(text: str, ems: float) -> int:
    """How many characters fit, and at least one."""
    for count, character in enumerate(text):
        ems -= text_width(character, 1)
        if ems < 0:
            return max(count, 1)
    return len(text)


def _plain(text: str) -> str:
    return escape(_NOT_XML.sub(" ", text))


class Canvas:
    def __init__(self, width: float, height: float = 0) -> None:
        self.width = width
        self.height = height
        self._parts: list[str] = []

    def text(
        self,
        x: float,
        y: float,
        text: str | Sequence[str],
        anchor: str = "start",
        *,
        size: float = FONT_SIZE,
        colour: str = INK,
        bold: bool = False,
        turned: bool = False,
    ) -> None:
        """One line or several, centred on `y`. Turned text reads upwards."""
        lines = [text] if isinstance(text, str) else text
        look = "".join(
            f' {name}="{value}"'
            for name, value, wanted in (
                ("text-anchor", anchor, anchor != "start"),
                ("font-size", f"{size:g}", size != FONT_SIZE),
                ("fill", colour, colour != INK),
                ("font-weight", "bold", bold),
                ("transform", f"rotate(-90 {x:.1f} {y:.1f})", turned),
            )
            if wanted
        )
        for number, line in enumerate(lines):
            baseline = y + size * (0.35 + 1.15 * (number - (len(lines) - 1) / 2))
            self._parts.append(f'<text x="{x:.1f}" y="{baseline:.1f}"{look}>{_plain(line)}</text>')

    def line(self, xs: ArrayLike, ys: ArrayLike, style: Style) -> None:
        """Through the points, with a gap at any that is not finite."""
        dash = f' stroke-dasharray="{style.dash}"' if style.dash else ""
        self._parts.append(
            f'<path d="{_path(xs, ys)}" fill="none" stroke="{style.colour}"'
            f' stroke-width="{style.width:g}"{dash}/>'
        )

    def area(self, xs: ArrayLike, ys: ArrayLike, colour: str, opacity: float = 1) -> None:
        if outline := _path(xs, ys):
            self._parts.append(f'<path d="{outline}z" fill="{colour}" fill-opacity="{opacity:g}"/>')

    def box(self, x: float, y: float, width: float, height: float, fill: str, edge: str = "none") -> None:
        self._parts.append(
            f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
            f' fill="{fill}" stroke="{edge}"/>'
        )

    def marker(self, x: float, y: float, style: Style) -> None:
        fill = "#fff" if style.hollow else style.colour
        self._parts.append(
            f'<path d="M{x:.1f} {y:.1f}{_MARKERS[style.marker]}" fill="{fill}" stroke="{style.colour}"/>'
        )

    def arrow(self, xs: Sequence[float], ys: Sequence[float], style: Style) -> None:
        """A line with a head at its last point."""
        tip, before = complex(xs[-1], ys[-1]), complex(xs[-2], ys[-2])
        back = (before - tip) / abs(before - tip)
        neck = tip + 5 * back
        self.line([*xs[:-1], neck.real], [*ys[:-1], neck.imag], style)
        head = tip + back * np.array([0, 7 + 3j, 7 - 3j])
        self.area(head.real, head.imag, style.colour)

    @contextmanager
    def clipped(self, x: float, y: float, width: float, height: float) -> Iterator[None]:
        """What is drawn inside shows only within this rectangle."""
        self._parts.append(
            f'<svg x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
            f' viewBox="{x:.1f} {y:.1f} {width:.1f} {height:.1f}">'
        )
        yield
        self._parts.append("</svg>")

    def svg(self, title: str) -> str:
        width, height = round(self.width), round(self.height)
        return "\n".join(
            [
                f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
                f' viewBox="0 0 {width} {height}" role="img" font-family="{FONT}" font-size="{FONT_SIZE}"'
                f' fill="{INK}" stroke-linejoin="round">',
                f"<title>{_plain(title)}</title>",
                f'<rect width="{width}" height="{height}" fill="#fff"/>',
                *self._parts,
                "</svg>\n",
            ]
        )


def _path(xs: ArrayLike, ys: ArrayLike) -> str:
    steps, pen, last = [], "M", ""
    for x, y in zip(np.asarray(xs, float).tolist(), np.asarray(ys, float).tolist(), strict=True):
        if not abs(x + y) < np.inf:
            pen, last = "M", ""
        elif (point := f"{x:.1f} {y:.1f}") != last:
            steps.append(pen + point)
            pen, last = "L", point
    return "".join(steps)
