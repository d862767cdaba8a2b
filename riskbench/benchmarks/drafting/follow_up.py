"""Making a draft a censored analysis: by a time column, by two dates, or by age in a pedigree."""

from riskbench.arrays import Bools
from riskbench.benchmarks.drafting import guesses, toml
from riskbench.benchmarks.drafting.state import Draft
from riskbench.benchmarks.drafting.survey import Survey
from riskbench.datasets import headers
from riskbench.datasets.endpoint import Endpoint
from riskbench.datasets.variables import time_columns
from riskbench.errors import InputError
from riskbench.metrics.outcome import Outcome

_PEDIGREE_HORIZON = 70


def add_follow_up(
    draft: Draft, survey: Survey, is_event: Bools, time: str | None, unit: str | None, horizon: float | None
) -> None:
    outcome, columns = draft.keys["outcome"], survey.columns
    candidates = guesses.time_candidates(columns, outcome)
    ages = guesses.time_candidates(columns, outcome, headers.END_AGE)
    draft.left_out |= dict.fromkeys([*candidates, *ages], "tells how long the patient was followed")
    if (time in ages or (ages and not time)) and _add_pedigree(draft, columns, time or ages[0], horizon):
        return

    # A follow-up time that can't be read is refused, lest the censored silently become controls.
    unreadable = [name for name in survey.unreadable if headers.looks_like(name, headers.FOLLOW_UP)]
    chosen = time or next(
        iter([*candidates, *(name for name in unreadable if name not in survey.dates)]), None
    )
    if chosen:
        times = draft.variables(time=chosen).column(chosen, "numeric")
        comment = "" if unit or headers.unit_in(chosen) else "judged by the size of the times"
        unit = unit or guesses.guess_unit(chosen, times)
        if not unit and (time or horizon):
            raise InputError(
                f"Nothing tells the unit of {chosen!r}. Give the time unit: days, weeks, months or years."
            )
        if not unit:
            draft.hints += [
                "CHECK: this looks like a follow-up time, but its unit is not known. Until you fill in these",
                "three keys, patients who left early count as free of the event.",
                toml.setting("time", chosen),
                toml.setting("time_unit", "?", "days, weeks, months or years"),
                toml.setting("horizon", float(f"{times.median():.2g}"), "the median time"),
            ]
            return
        draft.set("time", chosen, "to the event or to last contact; the censored are weighted, not dropped")
        draft.set("time_unit", unit, comment)
    elif dates := guesses.guess_dates(survey.dates, columns, is_event):
        several = isinstance(dates["end"], list)
        draft.set("time", dates, "the first end date that is filled counts" if several else "")
        draft.set("time_unit", unit or "years")
    elif horizon or unit:
        raise InputError(
            "No column looks like a follow-up time, which a horizon needs. Name the time column."
        )
    else:
        if len(survey.dates) > 1:
            draft.hints += [
                "CHECK: if two dates give the follow-up, say so, or early leavers count as event-free.",
                toml.setting("time", {"start": survey.dates[0], "end": survey.dates[-1]}),
                toml.setting("time_unit", "years"),
                toml.setting("horizon", 5),
            ]
        return

    endpoint = Endpoint.read(draft.variables(horizon=horizon or 1))
    assert endpoint.time is not None
    usable = (endpoint.codes >= 0) & (endpoint.time >= 0)
    if not (endpoint.time[usable] > 0).any():
        raise InputError(
            f"No row has both an outcome and a follow-up time above zero in {draft.keys['time']!r}."
        )
    usual = guesses.guess_horizon(
        Outcome(endpoint.status[usable], endpoint.time[usable]), draft.keys["time_unit"]
    )
    draft.set(
        "horizon", horizon or usual, "" if horizon else "CHECK: the time by which the event is predicted"
    )
    if (endpoint.time < 0).any():
        span = draft.keys["time"]
        ends = time_columns(draft.spec())
        condition = f"`{chosen}` < 0" if chosen else f"coalesce(`{'`, `'.join(ends)}`) < `{span['start']}`"
        draft.set("exclude", {"negative follow-up time": condition})
    draft.left_out.pop(chosen or "", None)


def _add_pedigree(draft: Draft, columns: guesses.Columns, age: str, horizon: float | None) -> bool:
    roles = guesses.guess_pedigree(columns)
    keys = {"time": age, "time_unit": "years", "horizon": horizon or _PEDIGREE_HORIZON, "pedigree": roles}
    if roles is None:
        return False
    try:
        draft.cohort(**keys, predictors=[])
    except InputError as error:
        draft.hints += [f"This looks like a pedigree, but is not read as one: {error!s:.300}"]
        return False
    draft.keys |= keys
    draft.comments |= {"horizon": "CHECK: the age by which the event is predicted"}
    draft.hints += ['`male_outcome` says what the outcome means in a man: "breast", "prostate" or "ignore".']
    del draft.left_out[age]
    return True
