"""`riskbench init`: a commented suite for a table, which runs as it stands."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

from riskbench.benchmarks.drafting import guesses, toml
from riskbench.benchmarks.drafting.follow_up import add_follow_up
from riskbench.benchmarks.drafting.state import Draft
from riskbench.benchmarks.drafting.survey import Survey, survey_columns
from riskbench.benchmarks.drafting.text import suite_text
from riskbench.datasets import headers
from riskbench.datasets.audit import suspects
from riskbench.datasets.build import load_source
from riskbench.datasets.endpoint import Endpoint
from riskbench.datasets.labels import adopt_names
from riskbench.datasets.roles import forbidden_columns, why_no_predictor
from riskbench.datasets.spec import CELL_KEYS, FILE_KEYS, DatasetSpec, Label
from riskbench.errors import InputError, suggest
from riskbench.estimators.folds import most_folds, strata_of
from riskbench.metrics.outcome import EVENT

READING_KEYS = sorted({*FILE_KEYS, *CELL_KEYS, "recode"})
_WHY = {
    "id": "rows that share it are never split across folds",
    "group": "never split across folds",
    "site": "results are also given for each; if this is no place, make it a predictor",
}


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
    reading: Mapping[str, Any] | None = None,
    relative_to: str | Path | None = None,
) -> str:
    """The suite as TOML. Its `file` is absolute, or `relative_to` the folder that it will be saved in.

    `reading` holds any of the `READING_KEYS`, for a file that can't be read without them.
    """
    path, reading = Path(path).absolute(), dict(reading or {})
    for key in reading.keys() - READING_KEYS:
        raise InputError(f"A draft takes no setting {key!r}. {suggest(key, READING_KEYS)}")
    given = {"sheet": sheet, "header": header and list(header), **reading, "outcome": outcome, "event": event}
    given = {key: value for key, value in given.items() if value not in (None, [], ())}
    source = load_source(DatasetSpec.checked({"file": path, **given}))
    source = replace(source, frame=adopt_names(source.frame, filter(None, (outcome, time))))
    draft = Draft(source, {"file": _path_from(path, relative_to), **given})
    endpoint = Endpoint.read(draft.variables())
    is_event, non_events = (
        endpoint.status == EVENT,
        list(compress(endpoint.labels, endpoint.meanings != EVENT)),
    )
    deaths = [label for label in non_events if headers.looks_like(label, headers.DEATH)]
    if 0 < len(deaths) < len(non_events):
        draft.set("competing", deaths, "rules the event out")

    variables = draft.variables()
    draft.source = replace(source, frame=source.frame.set_axis(variables.reader.frame.columns, axis=1))
    survey = survey_columns(variables.reader, outcome, non_events)
    if survey.missing:
        draft.set("missing", {name: codes for name, (codes, _) in survey.missing.items()})
    if not source.settings:
        for role, name in guesses.guess_roles(survey.columns).items():
            if name != time:
                draft.set(role, name, _WHY[role])
        add_follow_up(draft, survey, is_event, time, time_unit, horizon)
    elif horizon:
        draft.set("horizon", horizon)
    _leave_out_unfit(draft, survey)

    cohort = draft.cohort()
    doubts: dict[str, str] = {}
    for suspect in suspects(cohort, cohort.predictors):
        (draft.left_out if suspect.stops else doubts)[suspect.column] = f"suspected leak: {suspect.evidence}"
    predictors = [name for name in cohort.predictors if name not in draft.left_out]
    if not predictors:
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in list(draft.left_out.items())[:10])
        raise InputError(f"{path.name} has no column that can be a predictor. {reasons}")
    folds = min(10, most_folds(strata_of(cohort.outcome), cohort.group))
    if folds < 2:
        raise InputError(
            f"{path.name} has {cohort.about['events']:,} events in {len(cohort):,} rows: too few cases "
            "or controls to test a model on. Check the outcome, the event and the horizon."
        )

    return suite_text(draft, survey, cohort, predictors, doubts, folds)


def _path_from(path: Path, folder: str | Path | None) -> str:
    if folder is None or (start := Path(folder).resolve()).anchor != path.anchor:
        return path.as_posix()
    return Path(os.path.relpath(path.parent.resolve() / path.name, start)).as_posix()


def _leave_out_unfit(draft: Draft, survey: Survey) -> None:
    variables = draft.variables()
    spec = variables.spec
    with_role = {*forbidden_columns(variables), spec.group, spec.site, *(spec.ignore or ())}
    with_role |= {*spec.pedigree.columns().values()} if spec.pedigree else set()
    draft.left_out |= {name: reason for name, reason in survey.unreadable.items() if name not in with_role}
    codes = []
    for name, column in survey.columns.items():
        if name in with_role or name in draft.left_out:
            continue
        if headers.looks_like(name, headers.PROBAND):
            draft.left_out[name] = "a proband is in the table because of her outcome"
        elif reason := why_no_predictor(name, column) or guesses.why_left_out(
            name, column, timed=bool(spec.time)
        ):
            draft.left_out[name] = reason
        elif column.dtype == float and 2 < column.nunique() <= 20:
            is_labelled = len(variables.reader.value_labels(name)) >= column.nunique()
            codes += [name] if is_labelled or headers.looks_like(name, headers.NOMINAL) else []
    if codes:
        draft.set("categorical", codes, "numbers that seem to be codes")
    else:
        draft.hints.append(toml.setting("categorical", [], "columns whose numbers are only codes"))
