"""Results within subgroups and sites."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from riskbench.results.figures.axes import linear_scale, ratio_scale
from riskbench.results.figures.forest import Estimate, Plot, Row, forest_figure
from riskbench.results.lookup import ModelKey
from riskbench.results.report.blocks import Block, Figure, Line, Paragraph, Table, figures, table
from riskbench.results.report.dataset import Dataset
from riskbench.results.report.wording import (
    NOT_ESTIMABLE,
    count,
    difference,
    estimate,
    known,
    limits,
    measured,
    number,
    optional,
    p_value,
    sentences,
)

Columns = dict[str, dict[str, str]]

_MOST_LEVELS = 30
_POOLED = {"auc": ("AUC", 3), "oe_ratio": ("Observed/expected", 2), "calibration_slope": ("Slope", 2)}


def subgroups(data: Dataset) -> list[Block | None]:
    columns = {column: levels for column, levels in data.subgroups.items() if not data.is_site(column)}
    return _by_level(data, columns, "subgroup")


def sites(data: Dataset) -> list[Block | None]:
    columns = {
        column: levels
        for column, levels in data.subgroups.items()
        if data.is_site(column) and len(levels) > 1
    }
    return [*_by_level(data, columns, "site"), _pooled(data)]


def _by_level(data: Dataset, columns: Columns, unit: str) -> list[Block | None]:
    models = data.featured(2)
    if not columns or not models:
        return []
    shown = {column: dict(list(levels.items())[:_MOST_LEVELS]) for column, levels in columns.items()}
    cut = f"Only the first {_MOST_LEVELS} levels of a column are shown; summary.csv has them all."
    return [
        Paragraph(cut) if shown != columns else None,
        figures(_forest(data, models, shown, unit)),
        _discrimination(data, models, shown, unit),
        *(_events(data, model, shown, unit) for model in models),
    ]


def _forest(data: Dataset, models: list[ModelKey], columns: Columns, unit: str) -> Figure:
    metrics = ("auc", "oe_ratio")
    rows = []
    for column, levels in columns.items():
        rows += [Row(column)] if unit == "subgroup" else []
        for level, name in levels.items():
            drawn = [
                _estimates(data, {key: data.measure(key, metric, name) for key in models})
                for metric in metrics
            ]
            rows.append(Row(level, [*_size(data, models[0], name), *drawn]))
    if unit == "site":
        rows += _pooled_rows(data, models, metrics)
    points = [
        [each for row in rows if row.cells for each in row.cells[at] if isinstance(each, Estimate)]
        for at in (2, 3)
    ]
    auc_ends = [0.5, *(value for each in points[0] for value in (each.value, each.lower, each.upper))]
    # A wide interval may run off the scale, lest it squeeze the estimates together.
    ratios = [ratio for each in points[1] for ratio in (each.value * 1.25, each.value / 1.25)]
    plots = (
        Plot("AUC", linear_scale(auc_ends), 0.5),
        Plot("Observed/expected", ratio_scale([1.5, *ratios]), 1),
    )
    legend = [(key.label, replace(data.style(key), dash="")) for key in models]
    title = f"Discrimination and calibration by {unit}"
    svg = forest_figure(title, ["Patients", "Events", *plots], rows, legend)
    caption = f"{title}, with 95% intervals. Above 1, a model expects too few events."
    return Figure(f"{unit}s", svg, sentences(caption, data.on_own_patients))


def _estimates(data: Dataset, rows: dict[ModelKey, Any], shape: str = "point") -> list[Estimate] | str:
    found = [
        Estimate(row.value, row.lower, row.upper, data.style(key), shape) for key, row in rows.items() if row
    ]
    return found if any(known(each.value) for each in found) else NOT_ESTIMABLE


def _pooled_rows(data: Dataset, models: list[ModelKey], metrics: tuple[str, ...]) -> list[Row]:
    pooled = [
        {key: row for key in models for row in data.rows("sites", key) if row.metric == metric}
        for metric in metrics
    ]
    if not any(known(row.value) for found in pooled for row in found.values()):
        return []
    new_site = [
        {
            key: row._replace(lower=row.prediction_lower, upper=row.prediction_upper)
            for key, row in found.items()
            if known(row.prediction_lower)
        }
        for found in pooled
    ]
    summary = Row(
        "Random-effects summary", ["", "", *(_estimates(data, rows, "diamond") for rows in pooled)], True
    )
    expected = Row("Range for a new site", ["", "", *(_estimates(data, rows) for rows in new_site)])
    return [summary, expected] if any(new_site) else [summary]


def _size(data: Dataset, model: ModelKey, subgroup: str) -> list[str]:
    row = data.measure(model, "auc", subgroup)
    return [count(row.n), count(row.events)] if row else ["", ""]


def _lines(columns: Columns, unit: str, cells: Callable[[str], list[str]]) -> list[Line]:
    lines = []
    for column, levels in columns.items():
        lines += [Line([column])] if unit == "subgroup" else []
        look = "indented" if unit == "subgroup" else ""
        lines += [Line([level, *cells(name)], look) for level, name in levels.items()]
    return lines


def _discrimination(data: Dataset, models: list[ModelKey], columns: Columns, unit: str) -> Table | None:
    def cells(subgroup: str) -> list[str]:
        contrast = data.contrast(models[0], models[-1], "auc", subgroup)
        timed = len(models) == 1 and data.measure(models[0], "harrell_c", subgroup)
        return [
            *_size(data, models[0], subgroup),
            *(measured(data.measure(key, "auc", subgroup)) for key in models),
            measured(timed or None),
            difference(contrast),
            p_value(contrast and contrast.p_adjusted),
        ]

    header = [unit.capitalize(), "Patients", "Events", *(f"AUC of {key.label}" for key in models)]
    return table(
        f"Discrimination by {unit}",
        [*header, "Harrell’s c", "Difference in AUC", "Adjusted p"],
        _lines(columns, unit, cells),
        sentences(
            "Estimates with 95% intervals. AUC is not estimable without both events and non-events.",
            data.on_own_patients,
            data.rows_differ
            and len(models) > 1
            and f"Counts are those of {models[0].label}; a difference is on the patients whom both scored.",
        ),
    )


def _events(data: Dataset, model: ModelKey, columns: Columns, unit: str) -> Table | None:
    found = {row.subgroup: row for row in data.rows("observed_expected", model)}

    def cells(subgroup: str) -> list[str]:
        if (row := found.get(subgroup)) is None:
            return [""] * 7
        return [
            count(row.n),
            count(row.person_years),
            count(row.events) if not data.outcome.known.all() or data.outcome.weight is not None else "",
            optional(row.observed, 0 if (data.outcome.total_weight == 1).all() else 1),
            optional(row.expected, 1),
            f"{number(row.difference_percent, 1, True)}%" if known(row.difference_percent) else "",
            estimate(row.oe_ratio, row.lower, row.upper, 2),
        ]

    header = [
        "Patients",
        "Person-years",
        "Events seen",
        "Observed",
        "Expected",
        "Excess",
        "Observed/expected",
    ]
    return table(
        f"Events observed, and expected by {model.label}, by {unit}",
        [unit.capitalize(), *header],
        [Line(["All", *cells("")], "strong"), *_lines(columns, unit, cells)],
        f"Excess: expected minus observed, as a share of observed. {data.on_counts}",
    )


def _pooled(data: Dataset) -> Table | None:
    lines = []
    for key in data.featured():
        rows = [row for row in data.rows("sites", key) if known(row.value)]
        lines += [Line([key.label])] if rows else []
        for row in rows:
            name, digits = _POOLED[row.metric]
            new_site = limits(row.prediction_lower, row.prediction_upper, digits)
            cells = [name, count(row.sites), measured(row, digits)]
            cells += [
                new_site if known(row.prediction_lower) else "",
                optional(row.tau2),
                optional(row.i2, 0),
            ]
            lines.append(Line(cells, "indented"))
    return table(
        "Random-effects summary over sites",
        ["Measure", "Sites", "Summary (95% CI)", "95% prediction interval", "τ²", "I² (%)"],
        lines,
        "The prediction interval is the range to expect at a new site, and needs three sites or more. "
        "τ² is on the logit scale for AUC, and the log scale for observed/expected.",
    )
