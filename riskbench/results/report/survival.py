"""Survival in each model's two risk groups."""

from dataclasses import replace

import numpy as np

from riskbench.arrays import Floats
from riskbench.results.figures.axes import linear_scale
from riskbench.results.figures.curves import Curve, Panel, line_figure
from riskbench.results.figures.style import SERIES
from riskbench.results.lookup import ModelKey, numbers
from riskbench.results.report.blocks import Block, Figure, figures
from riskbench.results.report.dataset import Dataset
from riskbench.results.report.wording import count, p_is, percent, sentences
from riskbench.results.tables.design import Design
from riskbench.results.tables.scored import Scored

_GROUPS = {"low": SERIES[0], "high": replace(SERIES[1], dash="5 1.5")}
_YEARS_WORTH_COUNTING = 3


def risk_groups(data: Dataset) -> list[Block | None]:
    return [figures(*(_figure(data, key) for key in data.featured(2) if data.rows("log_rank", key)))]


def _figure(data: Dataset, model: ModelKey) -> Figure:
    (test,) = data.rows("log_rank", model)
    steps = data.rows("risk_groups", model)
    last, years_per_unit = max(step.time for step in steps), data.evaluation.cohort.years_per_unit or 0
    in_years = last * years_per_unit >= _YEARS_WORTH_COUNTING
    factor, unit = (years_per_unit, "years") if in_years else (1, data.about.get("time_unit"))
    curves = []
    for group, style in _GROUPS.items():
        rows = [step for step in steps if step.group == group]
        time, survival, lower, upper = numbers(rows, "time", "survival", "lower", "upper")
        curves.append(
            Curve(f"{group.capitalize()} risk", style, time * factor, survival, lower, upper, shape="steps")
        )
    x = linear_scale([0, last * factor], f"Time ({unit})" if unit else "Time", rounded=False)
    y = linear_scale([1, *(curve.y.min() for curve in curves)], "Free of the event (%)", percent=True)
    exits = _exit_times(data, model, test.cut)
    at_risk = {
        tick: [count(len(times[times * factor >= tick - 1e-9])) for times in exits] for tick in x.ticks
    }
    competing, recalibrated = data.about.get("competing"), data.recipe(model).get("recalibrates")
    home = data.name if recalibrated else data.evaluation.developed_on
    caption = sentences(
        "One minus the Aalen–Johansen incidence" if competing else "Kaplan–Meier curves",
        f"for the risk groups of {model.label}, with 95% bands, over all of follow-up.",
        f"The groups part at a risk of {percent(test.cut)}, the model’s mean in {home}.",
        f"Log-rank {p_is(test.p)}{', for the cause-specific hazard' if competing else ''}.",
        data.evaluation.scheme not in ("fixed", "external")
        and not data.board[model].fixed
        and "The test is descriptive, since the model learned from this cohort.",
    )
    drawn = line_figure(Panel(f"Risk groups of {model.label}", curves, x, y), at_risk)
    return Figure("risk-groups", drawn, caption)


def _exit_times(data: Dataset, model: ModelKey, cut: float) -> list[Floats]:
    """Of each group. The table of steps can't tell who was at risk at the axis's ticks, between its rows."""
    assert data.outcome.time is not None
    scored = Scored(Design(data.evaluation), data.stored[model])
    with np.errstate(invalid="ignore"):
        risk = np.where(scored.covered, scored.mean_risks, np.nan)
    return [data.outcome.time[risk <= cut], data.outcome.time[risk > cut]]
