"""Risks for the rows of a file, from a clinical score or an exported model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from riskbench.datasets.cohort import Patients
from riskbench.datasets.labels import adopt_names
from riskbench.datasets.pedigree.formats import is_pedigree_file, read_targets
from riskbench.datasets.readers import CellReader, read_table
from riskbench.datasets.readers.cells import StrayCellError
from riskbench.datasets.spec import CELL_KEYS, FILE_KEYS, DatasetSpec, Label
from riskbench.datasets.table import Table
from riskbench.errors import InputError
from riskbench.estimators.loading import load_estimator
from riskbench.estimators.published import Published
from riskbench.estimators.registry import ESTIMATORS
from riskbench.estimators.score import Risks, is_score
from riskbench.schema import Settings


class Wiring(Settings):
    """As in a suite's estimator table."""

    columns: dict[str, str] = {}
    constants: dict[str, Label] = {}
    recode: dict[str, dict[str, Label]] = {}


def score_file(model: str, file: Path, settings: dict[str, Any]) -> tuple[pd.DataFrame, list[str]]:
    """The file's rows with their risks, and remarks for the user."""
    reading = {key: value for key, value in settings.items() if key in FILE_KEYS | CELL_KEYS}
    own = {key: value for key, value in settings.items() if key not in reading}
    spec = DatasetSpec.checked(reading)
    score = _score_named(model)
    if score is None:
        rows, risks, remarks = _by_export(Path(model).expanduser(), file, spec, own)
    else:
        rows, risks, remarks = _by_score(publish(model, score, own), file, spec)

    remarks = [*rows.attrs.get("remarks", ()), *remarks]
    remarks += [f"{remark} ({count:,} rows)." for remark, count in risks.remarks.items()]
    if unscored := int(np.isnan(risks.value).sum()):
        remarks.append(f"{unscored:,} of {len(rows):,} rows have no risk; `note` says why.")
    added = {"risk": risks.value, "note": "" if risks.note is None else risks.note, **risks.extra}
    renamed = {name: f"{name} (input)" for name in added if name in rows}
    remarks += [f"The file's own column {old!r} is written as {new!r}." for old, new in renamed.items()]
    rows.attrs = {}
    return rows.rename(columns=renamed).assign(**added), remarks


def _score_named(model: str) -> Any:
    """None for a folder. Loading one runs its code, so it never stands in for a score of the same name."""
    is_folder = Path(model).expanduser().is_dir()
    if model not in ESTIMATORS.names() and ":" not in Path(model).name:
        if is_folder:
            return None
        if Path(model).name != model or "." in model:
            raise InputError(f"There is no folder {model}. Name an exported model, or a clinical score.")
    estimator = load_estimator(model, Path.cwd())
    if is_score(estimator):
        return estimator
    if is_folder:
        return None
    raise InputError(f"{model} is a learner, which must be fitted. Name a folder from `riskbench export`.")


def publish(name: str, score: Any, settings: dict[str, Any]) -> Published:
    """`settings` holds the score's `params` beside `columns`, `constants` and `recode`."""
    wiring = {key: value for key, value in settings.items() if key in Wiring.model_fields}
    params = {key: value for key, value in settings.items() if key not in wiring}
    try:
        made = score(**params) if params or isinstance(score, type) else score
    except TypeError as error:
        raise InputError(f"The score {name!r} can't be made from these settings: {error}") from error
    return Published(name, made, **dict(Wiring.checked(wiring)))


def _by_export(
    folder: Path, file: Path, spec: DatasetSpec, others: dict[str, Any]
) -> tuple[pd.DataFrame, Risks, list[str]]:
    from riskbench.results.exports.folder import read_export

    wiring = Wiring.checked({"columns": others.pop("columns", {})})
    if others:
        raise InputError(
            f"An exported model is fixed, so it takes no {next(iter(others))!r}. "
            f"--set takes columns.NAME, {', '.join(sorted(FILE_KEYS | CELL_KEYS))}."
        )
    exported, remarks = read_export(folder)
    rows = read_table(file, **spec.model_dump(include=FILE_KEYS))
    reading = exported.reading.with_habits_of(spec)
    return rows, replace(exported, reading=reading).risk(rows, wiring.columns), remarks


def _by_score(published: Published, file: Path, spec: DatasetSpec) -> tuple[pd.DataFrame, Risks, list[str]]:
    rows, patients = read_patients(published, file, spec)
    return rows, published.risk(patients), [f"{published.score.describe()}."]


def read_patients(published: Published, file: Path, spec: DatasetSpec) -> tuple[pd.DataFrame, Patients]:
    """The rows as they were typed, and as the score sees them."""
    if published.label == "pedigree" or is_pedigree_file(file):
        rows, families = read_targets(file)
    else:
        rows, families = read_table(file, **spec.model_dump(include=FILE_KEYS)), None
    wanted = list(published.sources.values())
    named = adopt_names(rows, wanted)
    options: dict[str, Any] = {"origin": file.name, **spec.model_dump(include=CELL_KEYS)}
    reader = CellReader(named, **options)
    # The other columns stay as names alone, for the message that suggests one.
    blank = np.full(len(rows), np.nan)
    lacking = any(name not in named for name in wanted if _is_required(published, name))
    columns = {name: blank for name in named if lacking}
    columns |= {name: _input(reader, name, options) for name in wanted if name in named}
    return rows, Patients(Table.from_frame(pd.DataFrame(columns, index=range(len(rows)))), None, families)


def _is_required(published: Published, column: str) -> bool:
    return column in published.columns.values() or published.score.inputs[column] is None


def _input(reader: CellReader, name: str, options: dict[str, Any]) -> pd.Series:
    """A word among numbers stays, for the score to understand or to leave that one row without a risk."""
    try:
        return reader.column(name)
    except StrayCellError as error:
        without_words: dict[str, Any] = {"missing": [*reader.missing_codes(name), *error.words]}
        cells = reader.cells(name).to_frame()
        cells.attrs = reader.attrs
        numbers = CellReader(cells, **options | without_words).column(name, "numeric")
        text = reader.identifiers(name)
        return numbers.astype(str).mask(text.isin(error.words), text)
