"""From the outcome, time and weight columns to an Outcome."""

from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import reduce

import numpy as np
import pandas as pd

from riskbench.arrays import Bools, Floats, Ints
from riskbench.datasets.about import OutcomeEcho, OutcomeValue
from riskbench.datasets.expressions import days_since_1970
from riskbench.datasets.labels import label_key, label_text
from riskbench.datasets.selection import Selection
from riskbench.datasets.spec import DAYS_PER_UNIT, DatasetSpec, DateSpan, Label
from riskbench.datasets.variables import Variables
from riskbench.errors import InputError
from riskbench.metrics.outcome import COMPETING, EVENT, NO_EVENT, Outcome

MOST_OUTCOME_VALUES = 100


@dataclass(frozen=True, eq=False)
class Endpoint:
    """What happened to every row of the input, before any is excluded."""

    spec: DatasetSpec
    labels: list[str]
    meanings: Ints
    """The status that each label stands for."""
    codes: Ints
    """Each row's label, or -1."""
    time: Floats | None
    potential_time: Floats | None
    weight: Floats | None
    remarks: list[str]

    @classmethod
    def read(cls, variables: Variables) -> "Endpoint":
        spec = variables.spec
        assert spec.outcome is not None
        _check_keys(spec)
        column = variables.column(spec.outcome, "categorical")
        if column.nunique() > MOST_OUTCOME_VALUES:
            raise InputError(
                f"The outcome {spec.outcome!r} has {column.nunique():,} distinct values. Name a column that "
                "says what happened, or make one under `derive`."
            )
        labels = list(column.cat.categories)
        meanings, remarks = _meanings(spec, labels, variables.reader.value_labels(spec.outcome))
        potential, weight = (
            variables.numbers(name) if name else None for name in (spec.potential_time, spec.weight)
        )
        return cls(
            spec,
            labels,
            meanings,
            column.cat.codes.to_numpy(int),
            _time(variables),
            potential,
            weight,
            remarks,
        )

    @property
    def status(self) -> Ints:
        return np.append(self.meanings, NO_EVENT)[self.codes]

    def exclude_unknown(self, selection: Selection) -> None:
        spec = self.spec
        selection.exclude("no outcome", self.codes < 0)
        if self.weight is not None:
            _refuse_negative("weight", self.weight, selection.kept)
            selection.exclude("no weight", ~(self.weight > 0))
        if self.time is None:
            return
        assert spec.horizon is not None
        _refuse_negative("time", self.time, selection.kept)
        selection.exclude("no follow-up time", np.isnan(self.time))
        if spec.follow_up in (None, "weighted"):
            return
        if self.potential_time is None:
            censored = (self.status == NO_EVENT) & (self.time < spec.horizon)
            selection.exclude("censored before the horizon (complete follow-up only)", censored, always=True)
            self.remarks.append(
                "Patients censored before the horizon were dropped, which overstates the risk."
            )
            return
        selection.exclude("no potential follow-up", ~(self.potential_time > 0))
        if spec.follow_up == "complete":
            reason = "entered too late to reach the horizon (complete follow-up only)"
            selection.exclude(reason, self.potential_time < spec.horizon, always=True)

    def outcome(self, rows: Ints) -> Outcome:
        spec = self.spec
        outcome = Outcome(self.status[rows], weight=None if self.weight is None else self.weight[rows])
        if self.time is not None and spec.horizon is not None:
            horizon: float | Floats = spec.horizon
            if spec.follow_up == "potential" and self.potential_time is not None:
                horizon = np.minimum(spec.horizon, self.potential_time[rows])
            time = self.time[rows]
            outcome = replace(outcome, time=time, horizon=horizon)
            if not outcome.known.all() and not np.any(time >= horizon):
                raise InputError(
                    f"Nobody was followed to the `horizon` of {spec.horizon:g} {spec.time_unit}: the longest "
                    f"time is {time.max():g}. Shorten the horizon, or check `time_unit`."
                )
        return _at_prevalence(outcome, spec.prevalence) if spec.prevalence else outcome

    def echo(self, rows: Ints) -> OutcomeEcho:
        counts = np.bincount(self.codes[rows], minlength=len(self.labels)).tolist()
        values = []
        for label, status, count in zip(self.labels, self.meanings, counts, strict=True):
            value = OutcomeValue(
                label=label, meaning="no event" if self.time is None else "censored", n=count
            )
            if status != NO_EVENT:
                value["meaning"] = "event" if status == EVENT else "competing event"
            values.append(value)
        return OutcomeEcho(column=str(self.spec.outcome), values=values)


def _check_keys(spec: DatasetSpec) -> None:
    needs = {
        "time": ("time_unit", "horizon"),
        "horizon": ("time_unit",),
        "potential_time": ("time",),
        "pedigree": ("time",),
    }
    for key, others in needs.items():
        if getattr(spec, key) and (absent := [other for other in others if not getattr(spec, other)]):
            raise InputError(
                f"A dataset with `{key}` needs {' and '.join(f'`{key}`' for key in absent)} too."
            )
    if spec.follow_up in ("complete", "potential") and not spec.time:
        raise InputError("A dataset with `follow_up` needs `time` too.")
    if spec.follow_up == "potential" and not spec.potential_time:
        raise InputError('`follow_up = "potential"` needs the column `potential_time`.')


def _meanings(spec: DatasetSpec, labels: list[str], value_labels: dict[str, str]) -> tuple[Ints, list[str]]:
    keys = [label_key(label) for label in labels]
    spelt_out = [label_key(value_labels.get(label, label)) for label in labels]
    listing = ", ".join(map(repr, labels[:20]))
    if not spec.event and not set(keys) <= {"0", "1"}:
        raise InputError(f"The outcome {spec.outcome!r} has the values {listing}. Say which is the `event`.")

    meanings, absent = np.full(len(labels), NO_EVENT), []
    events: list[Label] = spec.event or [1]
    for key, status, wanted in (("event", EVENT, events), ("competing", COMPETING, spec.competing or [])):
        for label in wanted:
            found = np.array([label_key(label) in pair for pair in zip(keys, spelt_out, strict=True)], bool)
            if (meanings[found] == EVENT).any() and status == COMPETING:
                raise InputError(f"{label!r} is under both `event` and `competing`. Keep it in one.")
            meanings[found] = status
            if not found.any():
                absent.append((key, label_text(label)))

    # An external cohort may well lack a value. A slip of the pen leaves a value over that nothing explains.
    others = [label for label, status in zip(labels, meanings, strict=True) if status == NO_EVENT]
    remarks = []
    for key, label in absent:
        is_unexplained = len(others) > 1 and not (meanings == (EVENT if key == "event" else COMPETING)).any()
        if is_unexplained or get_close_matches(label_key(label), map(label_key, others), cutoff=0.85):
            raise InputError(f"`{key}` is {label!r}, but the outcome {spec.outcome!r} has only {listing}.")
        remarks.append(f"No row has the outcome {label!r}.")
    if len(others) > 1:
        meaning = "censored" if spec.time else "no event"
        remarks.append(
            f"The outcomes {', '.join(map(repr, others))} all count as {meaning}. "
            "List any that rule the event out under `competing`, and any for unknown under `missing`."
        )
    return meanings, remarks


def _time(variables: Variables) -> Floats | None:
    time, unit = variables.spec.time, variables.spec.time_unit
    if not isinstance(time, DateSpan):
        return variables.numbers(time) if time else None
    assert unit is not None
    end = reduce(pd.Series.fillna, (variables.column(name, "date") for name in time.end))
    return (days_since_1970(end) - days_since_1970(variables.column(time.start, "date"))) / DAYS_PER_UNIT[
        unit
    ]


def _refuse_negative(key: str, values: Floats, kept: Bools) -> None:
    if len(rows := np.flatnonzero(kept & (values < 0))):
        raise InputError(
            f"The `{key}` is negative in {len(rows):,} of the rows, first in data row {rows[0] + 1:,} "
            f"({values[rows[0]]:g}). Correct it, declare it under `missing`, or `exclude` those rows."
        )


def _at_prevalence(sample: Outcome, prevalence: float) -> Outcome:
    """Weights the cases until the observed risk is `prevalence`. Without censoring, one step does it."""
    if not sample.case.any() or not (sample.known & ~sample.case).any():
        raise InputError("A dataset with a `prevalence` needs both cases and controls.")
    for _ in range(50):
        ratio = prevalence / (1 - prevalence) * (1 - sample.prevalence) / sample.prevalence
        weight = sample.sampling_weight * np.where(sample.case, ratio, 1)
        sample = replace(sample, weight=weight / weight.mean())
        if abs(sample.prevalence / prevalence - 1) < 1e-10:
            break
    return sample
