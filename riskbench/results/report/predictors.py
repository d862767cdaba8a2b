"""What the models lean on: importance and coefficients."""

import re
from typing import Any

import numpy as np

from riskbench.results.figures.axes import linear_scale
from riskbench.results.figures.forest import Estimate, Plot, Row, forest_figure
from riskbench.results.lookup import ModelKey
from riskbench.results.report.blocks import Block, Figure, Line, Table, figures, table
from riskbench.results.report.dataset import Dataset
from riskbench.results.report.wording import known, percent, rounded, sentences

_PERMUTATION = "permutation"
_KNOT = re.compile(r" knot \d+$")
_MOST_BARS = 20
_MOST_TERMS = 40
_MOST_REGRESSIONS = 5


def top_predictors(data: Dataset) -> list[Block | None]:
    rankings = {
        key: found for key in data.ranked if not data.is_column(key) and (found := _rankings(data, key))
    }
    return [figures(_bars(data, rankings)), _top_five(rankings), _coefficients(data)]


def _rankings(data: Dataset, model: ModelKey) -> dict[str, list[Any]]:
    """Method → rows, the most important first."""
    found: dict[str, list[Any]] = {}
    for row in data.rows("importance", model):
        if known(row.value):
            found.setdefault(row.method, []).append(row)
    return {method: sorted(rows, key=lambda row: row.rank) for method, rows in found.items()}


def _bars(data: Dataset, rankings: dict[ModelKey, dict[str, list[Any]]]) -> Figure | None:
    """The leading model's predictors, by each method that it has."""
    model = next((key for key in data.featured() if key in rankings), None)
    if model is None:
        return None
    methods = sorted(rankings[model], key=lambda method: method != _PERMUTATION)
    leading = rankings[model][methods[0]][:_MOST_BARS]
    repeated = leading[0].fits > 1
    with_share = repeated and len(leading) > 5
    columns: list[str | Plot] = []
    cells: dict[str, list[str | list[Estimate]]] = {row.predictor: [] for row in leading}
    for method in methods:
        rows = {row.predictor: row for row in rankings[model][method] if row.predictor in cells}
        ends = [0, *(row.value + side * np.nan_to_num(row.sd) for row in rows.values() for side in (-1, 1))]
        heading = "Fall in AUC when shuffled" if method == _PERMUTATION else method.capitalize()
        columns += [
            Plot(heading, linear_scale(ends, ticks=4, rounded=False), 0),
            *["In top\nfive"] * with_share,
        ]
        for predictor, line in cells.items():
            row = rows.get(predictor)
            bar = [Estimate(row.value, row.value - row.sd, row.value + row.sd, shape="bar")] if row else []
            line += [bar, *[percent(row.top_five_share, 0) if row else ""] * with_share]
    title = f"The leading predictors of {model.label}"
    svg = forest_figure(title, columns, [Row(predictor, line) for predictor, line in cells.items()])
    caption = sentences(
        f"{title}.",
        repeated and "Bars are means over fits, ± SD.",
        with_share and "Percentages are the share of fits that put a predictor in their top five.",
        "Importance shows what a model uses, not what causes the event.",
    )
    return Figure("predictors", svg, caption)


def _top_five(rankings: dict[ModelKey, dict[str, list[Any]]]) -> Table | None:
    """One line for each estimator: its unbalanced fit, and its own measure, where it has them."""
    lines: dict[str, Line] = {}
    for key in sorted(rankings, key=lambda key: key.rebalance != "none"):
        method = min(rankings[key], key=lambda method: method == _PERMUTATION)
        names = [row.predictor for row in rankings[key][method][:5] if row.value > 0]
        lines.setdefault(key.estimator, Line([key.label, method, *names, *[""] * (5 - len(names))]))
    header = ["Model", "Measure", "First", "Second", "Third", "Fourth", "Fifth"]
    return table("The five top predictors of each model", header, list(lines.values()), text_columns=7)


def _coefficients(data: Dataset) -> Table | None:
    fitted = [key for key in data.ranked if data.rows("coefficients", key) and not data.is_score(key)]
    models = ([key for key in fitted if key.rebalance == "none"] or fitted)[:_MOST_REGRESSIONS]
    values = [{row.term: row.value for row in data.rows("coefficients", key)} for key in models]
    named = dict.fromkeys(term for found in values for term in found)
    terms = [term for term in named if not _KNOT.search(term)]
    lines = [
        Line([term, *(rounded(found[term]) if term in found else "" for found in values)])
        for term in terms[:_MOST_TERMS]
    ]
    return table(
        "Coefficients of the regression models, fitted on all patients",
        ["Term", *(key.label for key in models)],
        lines,
        sentences(
            "For one unit of each predictor as recorded, or for a category against the first.",
            len(terms) < len(named)
            and "Primes mark a spline’s further terms, which can’t be read singly; knots are not shown.",
            "baseline_hazard" in terms
            and "A Cox model’s are log hazard ratios, and its baseline_hazard is cumulative to the horizon.",
            len(terms) > _MOST_TERMS and f"The first {_MOST_TERMS} of {len(terms):,} terms are shown.",
            "The file coefficients.csv has every model in full precision.",
        ),
    )
