"""What happened in the fits: rebalancing, tuning, the learners' diagnostics, and failures."""

from collections import Counter
from dataclasses import replace
from statistics import median
from typing import Any

from riskbench.results.figures.axes import linear_scale, ratio_scale
from riskbench.results.figures.forest import Estimate, Plot, Row, forest_figure
from riskbench.results.figures.style import series_style
from riskbench.results.lookup import ModelKey, key_of
from riskbench.results.report.blocks import Block, Figure, Line, Paragraph, Table, figures, table
from riskbench.results.report.dataset import Dataset
from riskbench.results.report.wording import count, known, listed, number, rounded, sentences, shortened

_MOST_ERRORS = 3
_DIAGNOSTICS = {"r_hat": "R-hat", "ess": "effective sample size"}


def rebalancing(data: Dataset) -> list[Block | None]:
    variants: dict[str, dict[str, ModelKey]] = {}
    for key in data.ranked:
        variants.setdefault(key.estimator, {})[key.rebalance] = key
    variants = {estimator: found for estimator, found in variants.items() if set(found) != {"none"}}
    methods = sorted(
        {method for found in variants.values() for method in found}, key=lambda m: (m != "none", m)
    )
    effects = [_effect(data, method, variants) for method in methods if method != "none"]
    return [*effects, figures(_side_by_side(data, methods, variants) if len(methods) > 1 else None)]


def tuning(data: Dataset) -> list[Block | None]:
    return [_choices(data), _diagnostics(data)] if data.evaluation.scheme != "external" else []


def failures(data: Dataset) -> list[Block | None]:
    lines = []
    for key, model in data.stored.items():
        errors = Counter(row.error for row in data.rows("failures", key) if row.repeat >= 0)
        lines += [
            Line([key.label, shortened(error, 400), f"{times:,} of {len(model.fits):,}"])
            for error, times in errors.most_common(_MOST_ERRORS)
        ]
        if others := errors.most_common()[_MOST_ERRORS:]:
            lines.append(Line([key.label, "Other errors", count(sum(times for _, times in others))]))
        final = [row.error for row in data.rows("failures", key) if row.repeat < 0]
        lines += [Line([key.label, shortened(error, 400), "on all patients"]) for error in final]
    note = "A model with a failed split is not ranked."
    return [table("Fits that failed", ["Model", "Error", "Fits"], lines, note, 2), _warnings(data)]


def row_notes(data: Dataset) -> list[Block | None]:
    models: dict[tuple[str, str], list[str]] = {}
    for row in data.rows("row_notes"):
        models.setdefault((row.note, count(row.rows)), []).append(key_of(row).label)
    lines = [Line([shortened(note), listed(labels, 4), rows]) for (note, rows), labels in models.items()]
    caption = "Patients who got no risk, or whose inputs needed a rule"
    return [table(caption, ["Reason or remark", "Models", "Patients"], lines, text_columns=2)]


def _warnings(data: Dataset) -> Table | None:
    lines = []
    for key in data.stored:
        rows = sorted(data.rows("warnings", key), key=lambda row: -row.fits)
        lines += [
            Line([key.label, shortened(row.warning, 400), count(row.fits)]) for row in rows[:_MOST_ERRORS]
        ]
    note = f"These fits count in the results. At most {_MOST_ERRORS} warnings are shown for a model."
    return table("Warnings from the learners", ["Model", "Warning", "Fits"], lines, note, 2)


def _effect(data: Dataset, method: str, variants: dict[str, dict[str, ModelKey]]) -> Paragraph | None:
    keys = [found[method] for found in variants.values() if method in found]
    counts = [row for key in keys for row in data.rows("rebalancing", key)]
    pairs = [
        (data.board[found[method]], data.board[found["none"]])
        for found in variants.values()
        if {method, "none"} <= found.keys()
    ]
    gains = [after.auc - before.auc for after, before in pairs]
    offsets = [row.offset for row in counts if known(row.offset)]
    worsened = sum(after.brier > before.brier for after, before in pairs)
    text = sentences(
        counts and _counts(counts),
        offsets and f"Risks were then shifted back, by {_range(offsets, 2)} in the log-odds.",
        counts and not offsets and "No offset was applied to the risks.",
        gains
        and f"AUC changed by {_range(gains, 3)}, and the Brier score grew worse for {worsened} of "
        f"{count(len(pairs), 'estimator')}.",
    )
    return Paragraph(text, f"With {method}") if text else None


def _counts(rows: list[Any]) -> str:
    names = ("cases_before", "controls_before", "cases_after", "controls_after")
    typical = [count(median(getattr(row, name) for row in rows)) for name in names]
    return "A typical training set went from {} events and {} non-events to {} and {}.".format(*typical)


def _range(values: list[float], digits: int) -> str:
    return " to ".join(dict.fromkeys(number(end, digits, signed=True) for end in (min(values), max(values))))


def _side_by_side(data: Dataset, methods: list[str], variants: dict[str, dict[str, ModelKey]]) -> Figure:
    styles = {method: replace(series_style(index), dash="") for index, method in enumerate(methods)}
    metrics = ("auc", "oe_ratio", "calibration_slope")
    cells = {
        estimator: [
            [
                Estimate(row.value, row.lower, row.upper, styles[method])
                for method in methods
                if method in found and (row := data.on_common_rows(found[method], metric))
            ]
            for metric in metrics
        ]
        for estimator, found in variants.items()
    }
    auc, ratio, slope = (
        [end for line in cells.values() for each in line[at] for end in (each.value, each.lower, each.upper)]
        for at in range(len(metrics))
    )
    columns = [
        Plot("AUC", linear_scale(auc, ticks=3)),
        Plot("Observed/expected", ratio_scale(ratio), 1),
        Plot("Calibration slope", linear_scale([0, 1, *(end for end in slope if -1 < end < 3)], ticks=3), 1),
    ]
    legend = [("not rebalanced" if method == "none" else method, style) for method, style in styles.items()]
    title = "Each estimator with and without rebalancing"
    svg = forest_figure(title, columns, [Row(estimator, line) for estimator, line in cells.items()], legend)
    offset = any(known(row.offset) for row in data.rows("rebalancing"))
    caption = sentences(
        f"{title}, with 95% intervals.", offset and "An offset mends the mean risk, not the slope."
    )
    return Figure("rebalancing", svg, caption)


def _choices(data: Dataset) -> Table | None:
    lines = []
    for key in data.stored:
        chosen: dict[str, list[Any]] = {}
        for row in data.rows("tuning", key):
            chosen.setdefault(row.parameter, []).append(row)
        lines += [Line([key.label])] if chosen else []
        for parameter, rows in chosen.items():
            final = "".join(_setting(row.value) for row in rows if row.repeat < 0)
            lines.append(
                Line([parameter, _spread([row.value for row in rows if row.repeat >= 0]), final], "indented")
            )
    return table(
        "What was chosen on inner folds",
        ["Setting", "Over the splits", "On all patients"],
        lines,
        "Each split chose for itself, from its training patients alone.",
        text_columns=3,
    )


def _spread(values: list[str]) -> str:
    tally = Counter(values)
    amounts = [_amount(value) for value in values]
    if len(tally) > 3 and all(map(known, amounts)):
        return f"median {median(amounts):.3g}, range {min(amounts):.3g} to {max(amounts):.3g}"
    return listed(
        (f"{_setting(value)} ({times} of {len(values)})" for value, times in tally.most_common()), 4
    )


def _amount(value: str) -> float:
    try:
        return float(value)
    except ValueError:
        return float("nan")


def _setting(value: str) -> str:
    return f"{_amount(value):.4g}" if known(_amount(value)) else shortened(value, 60)


def _diagnostics(data: Dataset) -> Table | None:
    lines = [
        Line(
            [
                key_of(row).label,
                _DIAGNOSTICS.get(row.name, row.name.replace("_", " ")),
                *map(rounded, (row.mean, row.min, row.max)),
            ]
        )
        for row in data.rows("diagnostics")
    ]
    header = ["Model", "Diagnostic", "Mean", "Lowest", "Highest"]
    return table("The learners’ own diagnostics, over the splits", header, lines, text_columns=2)
