import math
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskbench.results.figures.axes import linear_scale, ratio_scale
from riskbench.results.figures.curves import Curve, Panel, line_figure
from riskbench.results.figures.forest import Estimate, Plot, Row, forest_figure
from riskbench.results.figures.network import network_figure
from riskbench.results.figures.style import SERIES
from riskbench.results.figures.svg import Canvas, text_width, wrap


def elements(svg, tag):
    return list(ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def places(svg):
    """Text → where it stands."""
    return {each.text: (float(each.get("x")), float(each.get("y"))) for each in elements(svg, "text")}


def series(svg):
    return [path.get("d") for path in elements(svg, "path") if SERIES[0].colour in path.attrib.values()]


@given(st.text(st.characters()))
def test_any_text_gives_well_formed_svg(text):
    canvas = Canvas(100, 20)
    canvas.text(0, 0, text)
    (drawn,) = elements(canvas.svg(text), "text")
    assert len(drawn.text or "") == len(text) and not list(drawn)


@given(st.text("ab W_-é漢", max_size=200), st.integers(50, 300), st.integers(1, 3))
def test_wrapped_text_fits(text, width, lines):
    wrapped = wrap(text, width, lines)
    assert len(wrapped) <= lines
    assert all(text_width(line) <= width + 1e-9 for line in wrapped)


def test_long_labels_keep_the_end_that_tells_them_apart():
    assert wrap("a very long label " * 9 + "+ smote", 120)[-1].endswith("smote")
    assert wrap("logistic (recalibrated)", 95) == ["logistic", "(recalibrated)"]


@given(st.lists(st.floats(-1e6, 1e6) | st.just(math.nan)), st.booleans(), st.integers(3, 5))
def test_a_scale_covers_its_values_with_a_few_distinct_ticks(values, rounded, ticks):
    scale = linear_scale(values, rounded=rounded, ticks=ticks)
    shares = scale.share([value for value in values if not math.isnan(value)])
    assert ((shares > -1e-3) & (shares < 1 + 1e-3)).all()
    assert 2 <= len(set(scale.tick_labels())) == len(scale.ticks) <= 9


def test_a_ratio_and_its_inverse_lie_equally_far_from_one():
    assert ratio_scale([0.6, 0, math.inf]).share([0.5, 1, 2]) == pytest.approx([0, 0.5, 1])


def test_an_estimate_stands_over_its_ticks():
    estimate = Estimate(0.4, 0.2, 0.8)
    svg = forest_figure("", [Plot("", linear_scale([0, 1]))], [Row("model", [[estimate]])])
    whisker, marker = series(svg)
    x = {label: f"{place[0]:.1f} " for label, place in places(svg).items()}
    assert whisker.startswith(f"M{x['0.2']}") and f"L{x['0.8']}" in whisker
    assert marker.startswith(f"M{x['0.4']}")


def test_an_estimate_off_the_scale_is_an_arrow_and_an_unknown_one_is_nothing():
    def drawn(estimate):
        return series(forest_figure("", [Plot("", linear_scale([0, 1]))], [Row("model", [[estimate]])]))

    beyond = drawn(Estimate(3, 0.5, 9))
    assert not any("m" in path for path in beyond) and beyond[-1].endswith("z")
    assert not any(drawn(Estimate(math.nan)))


def test_a_curve_breaks_where_it_is_unknown():
    scale = linear_scale([0, 1])
    curve = Curve("model", SERIES[0], np.linspace(0, 1, 5), np.array([0, 0.1, np.nan, 0.8, 1]))
    assert series(line_figure(Panel("", [curve], scale, scale)))[0].count("M") == 2


def test_a_network_has_every_node_below_its_parents_and_none_on_another():
    parents = {"a": [], "b": ["a"], "c": ["a", "b"]} | {f"leaf {at}": ["c"] for at in range(15)}
    at = places(network_figure("", parents, "c"))
    assert len(set(at.values())) == len(parents)
    assert all(at[parent][1] < at[node][1] for node in parents for parent in parents[node])
