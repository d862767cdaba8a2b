"""`riskbench init`: a commented suite for a table, which runs as it stands."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from riskbench.benchmarks.drafting import guesses, names, toml
from riskbench.benchmarks.drafting.survey import Survey, survey_columns
from riskbench.datasets.audit import suspects
from riskbench.datasets.build import build_cohort, load_source
from riskbench.datasets.cohort import Cohort
from riskbench.datasets.endpoint import Endpoint
from riskbench.datasets.labels import adopt_names
from riskbench.datasets.readers import CellReader
from riskbench.datasets.roles import forbidden_columns, why_no_predictor
from riskbench.datasets.source import Source
from riskbench.datasets.spec import DatasetSpec, Label
from riskbench.datasets.variables import Variables
from riskbench.errors import InputError
from riskbench.estimators.folds import most_folds, strata_of
from riskbench.metrics.outcome import EVENT, Outcome

LEARNERS = ("rf", "xgboost", "adaboost")
_EVENTS_PER_SPLINE = 20
_PEDIGREE_HORIZON = 70
_WHY = {
    "id": "rows that share it are never split across folds",
    "group": "never split across folds",
    "site": "results are also given for each; if this is no place, make it a predictor",
}


@dataclass
class _Draft:
    """The dataset's keys so far, and what to say about them."""

    source: Source
    keys: dict[str, Any]
    comments: dict[str, str] = field(default_factory=dict)
    hints: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)

    def set(self, key: str, value: Any, comment: str = "") -> None:
        self.keys[key], self.comments[key] = value, comment

    def spec(self, **more: Any) -> DatasetSpec:
        try:
            return DatasetSpec(**self.keys | more)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"`{problem['loc'][0]}` is {problem['input']!r}. {problem['msg']}.") from None

    def variables(self, **more: Any) -> Variables:
        variables = Variables(self.spec(**more).over(self.source.settings), self.source)
        variables.check_names()
        return variables

    def cohort(self, **more: Any) -> Cohort:
        return build_cohort("draft", self.spec(ignore=list(self.left_out), **more), self.source)


def draft_suite(
    path: str | Path,
    outcome: str,
    event: Label | Sequence[Label] | None = None,
    *,
    time: str | None = None,
    time_unit: str | None = None,
    horizon: float | None = None,
    sheet: str | int | None = None,
    header: Sequence[str] | None = None,
    relative_to: str | Path | None = None,
) -> str:
    """The suite as TOML. `relative_to` is the folder that it will be saved in; without one, its path is absolute."""
    path = Path(path).absolute()
    source = load_source(DatasetSpec(file=path, sheet=sheet, header=list(header) if header else None))
    source = replace(source, frame=adopt_names(source.frame, filter(None, (outcome, time))))
    given = {"sheet": sheet, "header": list(header) if header else None, "outcome": outcome, "event": event}
    draft = _Draft(source, {"file": _path_from(path, relative_to)})
    draft.keys |= {key: value for key, value in given.items() if value not in (None, [], ())}
    is_event = Endpoint.read(draft.variables()).status == EVENT

    survey = survey_columns(CellReader(source.frame), outcome)
    if survey.missing:
        draft.set("missing", {name: codes for name, (codes, _) in survey.missing.items()})
    if not source.settings:
        for role, name in guesses.guess_roles(survey.columns).items():
            if name != time:
                draft.set(role, name, _WHY[role])
        _add_follow_up(draft, survey, is_event, time, time_unit, horizon)
    elif horizon:
        draft.set("horizon", horizon)
    _leave_out_unfit(draft, survey)

    cohort = draft.cohort()
    doubts = {}
    for suspect in suspects(cohort, cohort.predictors):
        (draft.left_out if suspect.stops else doubts)[suspect.column] = f"suspected leak: {suspect.evidence}"
    predictors = [name for name in cohort.predictors if name not in draft.left_out]
    if not predictors:
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in list(draft.left_out.items())[:10])
        raise InputError(f"{path.name} has no column that can be a predictor. {reasons}")
    folds = min(10, most_folds(strata_of(cohort.outcome), cohort.group))
    if folds < 2:
        raise InputError(
            f"{path.name} has {cohort.about['events']:,} events in {len(cohort):,} rows, which leaves too few cases "
            "or controls to test a model on. Check the outcome, the event and the horizon."
        )

    label = re.sub(r"[^\w-]+", "_", path.name.split(".")[0]).strip("_")[:40] or "cohort"
    sections = [
        [
            "# A draft from `riskbench init`. It runs as it stands, but its roles are guesses: check them.",
            toml.setting("name", label),
        ],
        [
            f"[datasets.{label if label.isascii() else toml.value(label)}]",
            *_dataset_lines(draft, cohort, predictors, doubts),
        ],
        _missing_lines(
            survey, f"[datasets.{label if label.isascii() else toml.value(label)}.missing]", draft
        ),
        [
            "[validation]",
            toml.setting("folds", folds, "" if folds == 10 else "as many as the events allow"),
            "repeats = 20",
        ],
        _estimator_lines(cohort, predictors),
        ["[report]", toml.setting("reference", "logistic", "what every other model is compared with")],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _path_from(path: Path, folder: str | Path | None) -> str:
    if folder is None or (start := Path(folder).resolve()).anchor != path.anchor:
        return path.as_posix()
    return Path(os.path.relpath(path.parent.resolve() / path.name, start)).as_posix()


def _add_follow_up(
    draft: _Draft, survey: Survey, is_event: Any, time: str | None, unit: str | None, horizon: float | None
) -> None:
    outcome, columns = draft.keys["outcome"], survey.columns
    candidates = guesses.time_candidates(columns, outcome)
    ages = guesses.time_candidates(columns, outcome, names.END_AGE)
    draft.left_out |= dict.fromkeys([*candidates, *ages], "tells how long the patient was followed")
    if (time in ages or (ages and not time)) and _add_pedigree(draft, columns, time or ages[0], horizon):
        return

    chosen = time or next(iter(candidates), None)
    if chosen:
        times = draft.variables(time=chosen).column(chosen, "numeric")
        comment = "" if unit or names.unit_in(chosen) else "judged by the size of the times"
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
    elif dates := guesses.guess_dates(columns, is_event):
        draft.set("time", dates, "of several end dates, the first one filled counts")
        draft.set("time_unit", unit or "years")
    elif horizon or unit:
        raise InputError(
            "No column looks like a follow-up time, which a horizon needs. Name the time column."
        )
    else:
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
        ends = [] if chosen else np.atleast_1d(span["end"])
        condition = f"`{chosen}` < 0" if chosen else f"coalesce(`{'`, `'.join(ends)}`) < `{span['start']}`"
        draft.set("exclude", {"negative follow-up time": condition})
    draft.left_out.pop(chosen or "", None)


def _add_pedigree(draft: _Draft, columns: guesses.Columns, age: str, horizon: float | None) -> bool:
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


def _leave_out_unfit(draft: _Draft, survey: Survey) -> None:
    variables = draft.variables()
    spec = variables.spec
    with_role = {*forbidden_columns(variables), spec.group, spec.site, *(spec.ignore or ())}
    with_role |= {*spec.pedigree.columns().values()} if spec.pedigree else set()
    draft.left_out |= {name: reason for name, reason in survey.unreadable.items() if name not in with_role}
    codes = []
    for name, column in survey.columns.items():
        if name in with_role or name in draft.left_out:
            continue
        if names.looks_like(name, names.PROBAND):
            draft.left_out[name] = "a proband is in the table because of her outcome"
        elif reason := why_no_predictor(name, column) or guesses.why_left_out(
            name, column, timed=bool(spec.time)
        ):
            draft.left_out[name] = reason
        elif column.dtype == float and 2 < column.nunique() <= 20:
            is_labelled = len(variables.reader.value_labels(name)) >= column.nunique()
            codes += [name] if is_labelled or names.looks_like(name, names.NOMINAL) else []
    if codes:
        draft.set("categorical", codes, "numbers that seem to be codes")
    else:
        draft.hints.append(toml.setting("categorical", [], "columns whose numbers are only codes"))


def _dataset_lines(draft: _Draft, cohort: Cohort, predictors: list[str], doubts: dict[str, str]) -> list[str]:
    values = cohort.about["outcome"]["values"]
    draft.comments["outcome"] = "; ".join(f"{v['label']}: {v['meaning']} ({v['n']:,})" for v in values)
    if sum(value["meaning"] != "event" for value in values) > 1:
        draft.hints.append(
            toml.setting("competing", [], "outcomes that rule the event out, such as other deaths")
        )
    described = {name: _described(cohort.patients.table.series(name)) for name in predictors}
    described |= {name: f"{described[name]}. CHECK, {doubt}" for name, doubt in doubts.items()}
    return [
        *(
            toml.setting(key, value, draft.comments.get(key, ""))
            for key, value in draft.keys.items()
            if key != "missing"
        ),
        *(f"# {' '.join(hint.splitlines())}" for hint in draft.hints),
        *toml.commented_list("predictors", described),
        *(toml.commented_list("ignore", draft.left_out) if draft.left_out else ()),
    ]


def _described(column: pd.Series) -> str:
    if not column.count():
        return "empty"
    if column.dtype == float:
        kind = f"number, {column.min():.4g} to {column.max():.4g}"
    else:
        levels = column.cat.categories
        kind = f"{len(levels)} categories: {', '.join(levels[:4]):.50}{', ...' * (len(levels) > 4)}"
    return kind + (f"; {column.isna().sum():,} missing" if column.hasnans else "")


def _missing_lines(survey: Survey, heading: str, draft: _Draft) -> list[str]:
    lines = [toml.setting(name, codes, f"CHECK: {why}") for name, (codes, why) in survey.missing.items()]
    for name, (code, why) in survey.spikes.items():
        if name not in survey.missing and name not in draft.left_out:
            lines.append("# " + toml.setting(name, [code], f"a code for missing? {why}"))
    return [heading, *lines] if lines else []


def _estimator_lines(cohort: Cohort, predictors: list[str]) -> list[str]:
    """The regressions get curved terms, lest a learner win only because they were denied them."""
    series = map(cohort.patients.table.series, predictors)
    measured = [str(column.name) for column in series if column.dtype == float and column.nunique() >= 10]
    measured.sort(key=lambda name: not names.looks_like(name, r".*\bage\b.*"))
    scarcer = min(cohort.about["events"], len(cohort) - cohort.about["events"] - cohort.about["censored"])
    curved = measured[: min(10, max(1, scarcer // _EVENTS_PER_SPLINE))]
    splines = [toml.setting("splines", curved)] if curved else []
    lines = ["[estimators.logistic]"]
    if curved:
        lines += [
            f"{'[estimators.logistic_splines]':36}# with curved terms: the fair baseline",
            'use = "logistic"',
            *splines,
        ]
    if cohort.outcome.time is not None:
        lines += ["[estimators.cox]", *splines]
    return [
        *lines,
        *(f"[estimators.{name}]" for name in LEARNERS),
        "# To compare with a score that is already in the table, add it and make it the reference:",
        "# [estimators.score]",
        '# use = "column"',
        '# columns = { risk = "my_score" }',
    ]
