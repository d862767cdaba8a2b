"""Sizes and colours. Series differ in dash or marker as well as colour, so they survive a grey printer."""

from dataclasses import dataclass

PAGE_WIDTH = 680
"""180 mm, the width of a journal's page. Text of `FONT_SIZE` then prints at 8 points."""
HALF_WIDTH = 332
FONT = "Arial, Helvetica, 'Liberation Sans', sans-serif"
FONT_SIZE = 11
SMALL = 10

INK, MUTED, FAINT, PALE = "#1a1a1a", "#595959", "#d9d9d9", "#f4f5f6"
# Okabe and Ito's colours, which stay apart under each kind of colour blindness. Their yellow is too pale.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"


@dataclass(frozen=True)
class Style:
    colour: str = INK
    width: float = 1.5
    dash: str = ""
    marker: str = "circle"
    hollow: bool = False


AXIS = Style(INK, 0.8)
GRID = Style(FAINT, 0.5)
GUIDE = Style("#8c8c8c", 0.9, "3 3")

SERIES = (
    Style(BLUE, 1.8),
    Style(VERMILION, dash="6 2.5", marker="triangle"),
    Style(GREEN, dash="2 2", marker="diamond"),
    Style(ORANGE, dash="8 2 2 2", marker="square"),
    Style(PURPLE, dash="11 3", hollow=True),
    Style(SKY, dash="4 4", marker="triangle", hollow=True),
)
REFERENCE = Style(INK, marker="square")


def series_style(index: int) -> Style:
    return SERIES[index % len(SERIES)]
