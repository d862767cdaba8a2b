"""The leaderboard, and each model's paired difference from the reference."""

from dataclasses import replace
from typing import Any

from riskbench.results.figures.axes import linear_scale
from riskbench.results.figures.forest import Estimate, Plot, Row, forest_figure
from riskbench.results.figures.style import SERIES
from riskbench.results.lookup import ModelKey
from riskbench.results.report.blocks import Block, Figure, Line, Table, figures, table
from riskbench.results.report.dataset import Dataset
from riskbench.results.report.wording import (
    NOT_ESTIMABLE,
    SIGNIFICANT,
    count,
    difference,
    estimate,
    known,
    measured,
    number,
    optional,
    p_value,
    sentence,
    sentences,
)


def leaderboard(data: Dataset) -> list[Block | None]:
    board = table(
        "Models ranked by AUC",
        ["Rank", "Model", "AUC (95% CI)", "SD", "Brier score", "Observed/expected", "Calibration slope"],
        [_standing(data, key, row) for key, row in data.board.items()],
        sentences(
            data.ranked and data.on_leaderboard_patients,
            "AUC is the chance that a patient with the event gets a higher risk than one without.",
            any(known(row.auc_sd) for row in data.board.values())
            and f"SD is its spread over {'splits' if data.has_many_splits else 'imputations'}.",
            data.contenders != data.ranked
            and "Recalibrated rows learned from this cohort’s outcomes, by cross-fitting, and so are no "
            "external validation. Their p-values are adjusted apart.",
            "A lower Brier score is better; observed/expected and the slope should be 1.",
            any(data.board[key].worse_than_prevalence for key in data.ranked)
            and "† Worse than predicting the prevalence.",
        ),
        text_columns=2,
    )
    return [board, *(figures(_differences(data, reference)) for reference in data.references)]


def other_measures(data: Dataset) -> list[Block | None]:
    digits = data.brier_digits
    return [
        _measures(
            data,
            "Further measures of discrimination",
            {"harrell_c": "Harrell’s c", "uno_c": "Uno’s c", "average_precision": "Average precision"},
        )
        if data.outcome.time is not None
        else None,
        _measures(
            data,
            "Overall performance",
            ({"average_precision": "Average precision"} if data.outcome.time is None else {})
            | {"scaled_brier": "Scaled Brier score", "log_loss": "Log loss", "accuracy": "Accuracy"},
            "The scaled Brier score is 0 for predicting the prevalence and 1 for perfect prediction. "
            "Accuracy calls a risk of 50% or more an event.",
        ),
        _measures(
            data,
            "Harrell’s optimism correction, for regression models",
            {
                "auc_optimism_corrected": "AUC",
                "brier_optimism_corrected": "Brier score",
                "calibration_slope_optimism_corrected": "Calibration slope",
            },
            "This correction flatters flexible models, so the ranking uses .632+.",
        ),
        _measures(
            data,
            "Distance from the true risks",
            {"true_risk_mae": "Mean absolute error", "true_risk_rmse": "Root mean square error"},
            digits=digits,
        ),
        _reclassification(data),
    ]


def _standing(data: Dataset, key: ModelKey, row: Any) -> Line:
    if not row.complete:
        return Line(["–", key.label, "incomplete", "", "", "", ""], "muted")
    cells = [
        count(row.rank) or "–",
        key.label,
        estimate(row.auc, row.auc_lower, row.auc_upper),
        optional(row.auc_sd),
        ("† " if row.worse_than_prevalence and key != data.truth else "")
        + number(row.brier, data.brier_digits),
        number(row.oe_ratio, 2),
        number(row.calibration_slope, 2),
    ]
    if key == data.truth:
        return Line(cells, "muted", "ceiling")
    return (
        Line(cells, "strong", "reference") if key in data.references and len(data.stored) > 1 else Line(cells)
    )


def _differences(data: Dataset, reference: ModelKey) -> Figure | None:
    found = {key: row for key in data.ranked if (row := data.contrast(key, reference, "auc"))}
    if not any(known(row.difference) for row in found.values()):
        return None
    ends = [value for row in found.values() for value in (row.difference, row.lower, row.upper)]
    scale = linear_scale([0, *ends], f"Difference in AUC (above 0 is better than {reference.label})")
    rows = []
    for key, row in found.items():
        style = replace(SERIES[0], hollow=not row.p_adjusted < SIGNIFICANT)
        point = [Estimate(row.difference, row.lower, row.upper, style)]
        drawn = point if known(row.difference) else NOT_ESTIMABLE
        rows.append(Row(key.label, [drawn, difference(row), p_value(row.p_adjusted)]))
    title = f"Difference in AUC from {reference.label}"
    svg = forest_figure(title, [Plot("", scale, 0), "Difference (95% CI)", "Adjusted p"], rows)
    caption = (
        f"{title}, paired on the same patients. Filled points differ after Holm’s adjustment; "
        "the intervals are not adjusted."
    )
    return Figure("differences", svg, caption)


def _measures(
    data: Dataset, caption: str, names: dict[str, str], note: str = "", digits: int = 3
) -> Table | None:
    found = {key: [data.on_common_rows(key, metric) for metric in names] for key in data.ranked}
    lines = [
        Line([key.label, *(measured(row, digits) for row in rows)])
        for key, rows in found.items()
        if any(rows)
    ]
    reasons = dict.fromkeys(
        row.note for rows in found.values() for row in rows if row and not known(row.value)
    )
    why = [sentence(reason[0].upper() + reason[1:]) for reason in reasons if reason]
    return table(
        caption,
        ["Model", *names.values()],
        lines,
        sentences("Estimates with 95% intervals.", data.on_patients, note, *why),
    )


def _reclassification(data: Dataset) -> Table | None:
    if (reference := data.reference) is None:
        return None
    columns = {
        "brier": ("Difference in Brier score", data.brier_digits),
        "idi": ("IDI", data.brier_digits),
        "nri": ("Continuous NRI", 2),
        "nri_categorical": ("NRI at the thresholds", 2),
    }
    lines = []
    for key in data.ranked:
        if brier := data.contrast(key, reference, "brier"):
            cells = [
                difference(data.contrast(key, reference, name), digits)
                for name, (_, digits) in columns.items()
            ]
            lines.append(Line([key.label, cells[0], p_value(brier.p_adjusted), *cells[1:]]))
    first, *rest = (title for title, _ in columns.values())
    return table(
        f"Paired comparisons with {reference.label}",
        ["Model", first, "Adjusted p", *rest],
        lines,
        "With 95% intervals. A negative difference in Brier score favours the model, as does a positive "
        "integrated discrimination improvement (IDI) or net reclassification improvement (NRI). "
        "Miscalibration can inflate the last two.",
    )
