"""The curves: ROC, net benefit and calibration, with the tables behind them."""

from dataclasses import replace

import numpy as np

from riskbench.results.figures.axes import linear_scale
from riskbench.results.figures.curves import Curve, Panel, grid_figure, line_figure
from riskbench.results.figures.style import GUIDE, SERIES, Style
from riskbench.results.lookup import ModelKey, numbers
from riskbench.results.report.blocks import Block, Figure, Line, Table, figures, table
from riskbench.results.report.dataset import Dataset
from riskbench.results.report.wording import (
    NOT_ESTIMABLE,
    count,
    known,
    measured,
    number,
    p_value,
    sentences,
)

_MOST_PANELS = 24


def discrimination(data: Dataset) -> list[Block | None]:
    return [figures(_roc(data), _decision(data)), _thresholds(data)]


def calibration(data: Dataset) -> list[Block | None]:
    return [figures(_calibration_panels(data)), _calibration_table(data)]


def _curves(data: Dataset, name: str, x: str, y: str) -> dict[ModelKey, Curve]:
    return {
        key: Curve(key.label, data.style(key), *numbers(rows, x, y))
        for key in data.featured()
        if (rows := data.rows(name, key))
    }


def _roc(data: Dataset) -> Figure | None:
    curves = [
        replace(curve, label=f"{key.label} (AUC {number(data.board[key].auc)})")
        for key, curve in _curves(data, "roc", "false_positive_rate", "sensitivity").items()
    ]
    if not curves:
        return None
    axes = linear_scale([0, 1], "1 − specificity"), linear_scale([0, 1], "Sensitivity")
    which = " of the leading models and the reference" if len(curves) < len(data.ranked) else ""
    caption = sentences(
        f"ROC curves{which}.",
        data.has_many_splits and "Curves pool the splits of each repeat; AUCs are the leaderboard’s.",
        data.on_patients,
    )
    return Figure("roc", line_figure(Panel("ROC curves", curves, *axes, diagonal=True)), caption)


def _decision(data: Dataset) -> Figure | None:
    curves = _curves(data, "decision", "threshold", "net_benefit")
    if not any(np.isfinite(curve.y).any() for curve in curves.values()):
        return None
    thresholds, everyone = numbers(data.rows("decision", next(iter(curves))), "threshold", "treat_all")
    highest = np.nanmax([np.nanmax(curve.y, initial=0) for curve in curves.values()] + [everyone.max()])
    x = linear_scale([0, thresholds.max()], "Risk threshold (%)", percent=True, rounded=False)
    y = linear_scale([-0.12 * highest, 1.08 * highest], "Net benefit", rounded=False)
    policies = [
        Curve("Treat all", Style("#8c8c8c", 1), thresholds, everyone),
        Curve("Treat none", GUIDE, np.array([0, x.high]), np.zeros(2)),
    ]
    return Figure(
        "decision",
        line_figure(Panel("Decision curves", [*curves.values(), *policies], x, y)),
        "Decision curves. A model helps where it lies above both treating all and treating none.",
    )


def _thresholds(data: Dataset) -> Table | None:
    prefix = "sensitivity_at_"
    metrics = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}
    lines = []
    for name in dict.fromkeys(row.metric for row in data.rows("summary") if row.metric.startswith(prefix)):
        threshold = name.removeprefix(prefix)
        lines.append(Line([f"Acting at a risk of {100 * float(threshold):g}%"]))
        for key in data.featured():
            rows = (data.on_common_rows(key, f"{metric}_at_{threshold}") for metric in metrics)
            cells = [measured(row, min(data.brier_digits - 1, 3)) for row in rows]
            benefit = measured(data.on_common_rows(key, f"net_benefit_at_{threshold}"), data.brier_digits)
            lines.append(Line([key.label, *cells, benefit], "indented"))
    return table(
        "Performance at the decision thresholds",
        ["Model", *metrics.values(), "Net benefit"],
        lines,
        f"With 95% intervals. PPV and NPV: positive and negative predictive value. {data.on_patients}",
    )


def _calibration_panels(data: Dataset) -> Figure | None:
    """A panel for each estimator: unbalanced, and under its best rebalancing."""
    variants: dict[str, dict[bool, ModelKey]] = {}
    for key in dict.fromkeys([*filter(None, [data.reference]), *data.ranked]):
        if data.rows("deciles", key):
            variants.setdefault(key.estimator, {}).setdefault(key.rebalance != "none", key)
    shown = [[found[kind] for kind in sorted(found)] for found in variants.values()][:_MOST_PANELS]
    if not shown:
        return None
    # One wild model must not squeeze the others into a corner, so the scale suits the typical one.
    reach = [np.nanmax(numbers(data.rows("deciles", keys[0]), "risk", "observed")) for keys in shown]
    x = linear_scale(
        [0, min(1, 1.25 * np.quantile(reach, 0.75))], "Predicted risk (%)", ticks=4, percent=True
    )
    y = replace(x, label="Observed risk (%)")
    panels = []
    legend: dict[bool, Style] = {}
    for keys in shown:
        title = keys[0].estimator if len(keys) > 1 else keys[0].label
        curves = [curve for key in keys for curve in _calibration_curves(data, key, is_main=key == keys[0])]
        panels.append(Panel(title, curves, x, y, diagonal=True))
        legend |= {key.rebalance != "none": _rebalanced_style(key) for key in keys}
    methods = {key.rebalance for keys in shown for key in keys} - {"none"}
    names = {
        False: "Not rebalanced",
        True: f"With {methods.pop()}" if len(methods) == 1 else "Best rebalancing",
    }
    entries = [(names[kind], legend[kind]) for kind in sorted(legend)] if len(legend) > 1 else []
    caption = sentences(
        "Calibration. Points are tenths of predicted risk, with 95% intervals; lines are smooth curves.",
        "Risks that can be taken at face value lie on the diagonal.",
        len(variants) > len(shown) and f"The {len(shown)} best estimators are shown.",
    )
    return Figure("calibration", grid_figure("Calibration", panels, entries), caption)


def _rebalanced_style(model: ModelKey) -> Style:
    return replace(SERIES[model.rebalance != "none"], width=1.3)


def _calibration_curves(data: Dataset, model: ModelKey, is_main: bool) -> list[Curve]:
    style, columns = _rebalanced_style(model), ("risk", "observed", "lower", "upper")
    smooth = numbers(data.rows("calibration", model), *columns)
    if not is_main:
        return [Curve("", style, *smooth[:2])]
    tenths = numbers(data.rows("deciles", model), *columns)
    return [Curve("", style, *tenths, shape="points"), Curve("", style, *smooth)]


def _calibration_table(data: Dataset) -> Table | None:
    lines = []
    for key in data.ranked:
        totals = next((row for row in data.rows("observed_expected", key) if not row.subgroup), None)
        ici, test = data.measure(key, "ici"), data.measure(key, "hosmer_lemeshow_p")
        cells = [
            key.label,
            f"{count(totals.observed)} / {count(totals.expected)}"
            if totals and known(totals.observed)
            else "",
            *(
                measured(data.measure(key, metric), 2)
                for metric in ("oe_ratio", "calibration_intercept", "calibration_slope")
            ),
            number(ici and ici.value, data.brier_digits),
            p_value(test and test.value) or NOT_ESTIMABLE,
        ]
        lines.append(Line(cells))
    return table(
        "Observed against expected events, and measures of calibration",
        [
            "Model",
            "Observed / expected",
            "Ratio (95% CI)",
            "Intercept (95% CI)",
            "Slope (95% CI)",
            "ICI",
            "H–L p",
        ],
        lines,
        sentences(
            data.on_own_patients,
            data.on_counts,
            "The intercept should be 0. A slope below 1 means that risks are too extreme.",
            "ICI: the mean distance from the smooth curve to the diagonal. H–L: Hosmer and Lemeshow’s test.",
        ),
    )
