"""Risks for the rows of a file, from a clinical score or an exported model."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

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
from riskbench.results.files import inert
from riskbench.schema import Settings

_ROWS_AT_ONCE = 100_000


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


def csv_blocks(table: pd.DataFrame) -> Iterator[bytes]:
    """UTF-8 CSV, quoted only where it must be. pandas takes several times as long."""
    yield _lines([pd.Series([name], dtype=str) for name in inert(table.iloc[:0]).columns])
    for start in range(0, len(table), _ROWS_AT_ONCE):
        yield _lines([column for _, column in inert(table.iloc[start : start + _ROWS_AT_ONCE]).items()])


def _lines(columns: list[pd.Series]) -> bytes:
    cells = []
    for column in columns:
        text = pa.array(column, from_pandas=True).cast(pa.string()).fill_null("")
        if not pd.api.types.is_numeric_dtype(column):
            special = pc.match_substring_regex(text, '[",\r\n]')
            if pc.any(special).as_py():
                quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
                text = pc.if_else(special, quoted, text)
        cells.append(text)
    return "\n".join([*pc.binary_join_element_wise(*cells, ",").to_pylist(), ""]).encode()
