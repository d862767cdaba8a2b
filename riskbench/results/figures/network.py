"""A Bayesian network, drawn in layers so that every arc points down."""

import math
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from statistics import fmean

import numpy as np

from riskbench.results.figures.style import INK, MUTED, PAGE_WIDTH, Style
from riskbench.results.figures.svg import Canvas, text_width, wrap

_ACROSS = 6
_HEIGHT = 32
_PITCH = 84
_ARC = Style(MUTED, 1)
_OUTCOME = "#d6e9f5"

Place = tuple[float, float]


def network_figure(title: str, parents: Mapping[str, Sequence[str]], outcome: str | None = None) -> str:
    layers = _layers(parents)
    across = max(map(len, layers))
    width = min(max(text_width(node, bold=True) for node in parents) + 18, 150, PAGE_WIDTH / across - 22)
    step = min(width + 60, PAGE_WIDTH / across)
    canvas = Canvas(max(across, 2) * step, _HEIGHT + 4 + _PITCH * (len(layers) - 1))
    places: dict[str, Place] = {}
    for depth, layer in enumerate(layers):
        # Under its parents, a node's arcs cross fewer others.
        layer.sort(key=lambda node: fmean([places[parent][0] for parent in parents[node]] or [0]))
        for index, node in enumerate(layer):
            x = canvas.width / 2 + step * (index - (len(layer) - 1) / 2)
            places[node] = x, 2 + _HEIGHT / 2 + depth * _PITCH
    for node, sources in parents.items():
        for index, parent in enumerate(sorted(sources, key=places.__getitem__)):
            entry = width * 0.8 * ((index + 0.5) / len(sources) - 0.5)
            _draw_arc(canvas, places[parent], (places[node][0] + entry, places[node][1]), places, width)
    for node, (x, y) in places.items():
        is_outcome = node == outcome
        canvas.box(x - width / 2, y - _HEIGHT / 2, width, _HEIGHT, _OUTCOME if is_outcome else "#fff", INK)
        canvas.text(x, y, wrap(node, width - 8, bold=is_outcome), "middle", bold=is_outcome)
    return canvas.svg(title)


def _layers(parents: Mapping[str, Sequence[str]]) -> list[list[str]]:
    depth: dict[str, int] = {}
    for node in TopologicalSorter(parents).static_order():
        depth[node] = 1 + max((depth[parent] for parent in parents[node]), default=-1)
    layers = []
    for level in range(max(depth.values()) + 1):
        nodes = [node for node in parents if depth[node] == level]
        rows = math.ceil(len(nodes) / _ACROSS)
        layers += [nodes[row::rows] for row in range(rows)]
    return layers


def _draw_arc(canvas: Canvas, start: Place, end: Place, places: Mapping[str, Place], width: float) -> None:
    """Straight, but for a detour beside any node in the way, which the arc would seem to pass through."""
    half = _HEIGHT / 2
    xs, ys = [start[0]], [start[1] + half]
    for level in np.arange(start[1] + _PITCH, end[1] - 1, _PITCH):
        x = float(np.interp(level, [ys[-1], end[1]], [xs[-1], end[0]]))
        for centre, y in places.values():
            if abs(y - level) < 1 and abs(x - centre) < width / 2 + 8:
                x = centre + math.copysign(width / 2 + 9, x - centre)
        xs += [x, x]
        ys += [level - half - 3, level + half + 3]
    canvas.arrow([*xs, end[0]], [*ys, end[1] - half], _ARC)
