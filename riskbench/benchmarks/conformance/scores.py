"""A score's checks. It learns nothing, so there is no signal for it to find."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from riskbench.benchmarks.conformance.findings import alike, attempt, pickles, require, rows_are_independent
from riskbench.datasets.build import build_cohort
from riskbench.datasets.cohort import Patients
from riskbench.datasets.spec import DatasetSpec
from riskbench.datasets.table import Table
from riskbench.errors import InputError
from riskbench.estimators.model import ScoreModel
from riskbench.results.scoring import publish, read_patients
from riskbench.simulate.variants import simulate

# For each of our own scores: a simulator with its inputs, and settings to go with it.
_EXAMPLES: dict[str, tuple[str, dict[str, Any]]] = {
    "bcrat": ("bcrat", {"years": 5}),
    "predict": ("registry", {"cause": "all"}),
    "pedigree": ("pedigree", {"variant": "core"}),
    "formula": ("bcrat", {"form": "logistic", "intercept": -5, "terms": {"age_start": 0.05}}),
    "column": ("bcrat", {"columns": {"risk": "age_start"}, "scale": 100}),
}


@dataclass
class ScoreSubject:
    model: ScoreModel
    patients: Patients


def score_subject(
    name: str, score: Any, settings: dict[str, Any], data: pd.DataFrame | str | Path | None
) -> ScoreSubject:
    if data is None:
        if name not in _EXAMPLES:
            raise InputError("A score is checked on rows of its inputs. Give some: --data FILE, or `data`.")
        family, defaults = _EXAMPLES[name]
        cohort = build_cohort(name, DatasetSpec(), simulate(family, {"n": 200}))
        return ScoreSubject(ScoreModel(publish(name, score, defaults | settings)), cohort.patients)
    published = publish(name, score, settings)
    if isinstance(data, pd.DataFrame):
        return ScoreSubject(ScoreModel(published), Patients(Table.from_frame(data)))
    return ScoreSubject(ScoreModel(published), read_patients(published, Path(data), DatasetSpec())[1])


def _gives_risks(subject: ScoreSubject) -> None:
    advice = "`risk` must return Risks(value), an array with a probability or NaN for each row."
    value = attempt(lambda: subject.model.risk(subject.patients).value, advice)
    require(isinstance(value, np.ndarray) and value.shape == (len(subject.patients),), advice)
    require(not np.isnan(value).all(), "No row gets a risk. Give rows that the score covers.")
    least, most = np.nanmin(value), np.nanmax(value)
    require(least >= 0 and most <= 1, f"Its risks run from {least:g} to {most:g}. {advice}")


def _repeats(subject: ScoreSubject) -> None:
    first, second = (subject.model.risk(subject.patients).value for _ in range(2))
    require(alike(first, second), "Two calls differ. Draw no random numbers, and keep nothing between calls.")


def _explains_itself(subject: ScoreSubject) -> None:
    risks = subject.model.risk(subject.patients)
    for name, column in {"note": risks.value if risks.note is None else risks.note, **risks.extra}.items():
        require(np.shape(column) == risks.value.shape, f"Give {name!r} one value for each row.")
    require(
        np.array_equal(
            np.isnan(risks.value), np.zeros(len(risks.value)) if risks.note is None else risks.note != ""
        ),
        'Give each row without a risk its reason in `note`, and the others "".',
    )


SCORE_CHECKS = {
    "risks from 0 to 1": _gives_risks,
    "same rows, same result": _repeats,
    "rows are scored independently": rows_are_independent,
    "pickles": pickles,
    "a reason for each missing risk": _explains_itself,
}
