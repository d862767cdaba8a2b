"""predictions.parquet: every held-out risk, written one model at a time."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from riskbench.arrays import Floats, Ints
from riskbench.results.records import Evaluation, StoredModel, Study
from riskbench.results.tables.scored import average_imputations, with_truth

_LABELS = ("dataset", "estimator", "rebalance", "evaluation")
_TEXT = pa.dictionary(pa.int32(), pa.string())
_SCHEMA = pa.schema(
    [
        *((name, _TEXT) for name in _LABELS),
        ("repeat", pa.int32()),
        ("fold", pa.int32()),
        ("row", pa.int64()),
        ("id", pa.string()),
        ("observed", pa.int8()),
        ("time", pa.float64()),
        ("weight", pa.float64()),
        ("risk", pa.float64()),
    ]
)
_ROWS_AT_ONCE = 1_000_000


def write_predictions(study: Study, path: Path | str) -> None:
    """`observed` is empty for a patient censored before the horizon, whose `weight` went to the others.

    A risk is the mean over imputations, and empty where there is none. Under the bootstrap only
    out-of-bag rows are written.
    """
    with pq.ParquetWriter(
        path,
        _SCHEMA,
        compression="snappy",
        use_dictionary=[name for name in _SCHEMA.names if name != "risk"],
        write_statistics=list(_LABELS),
        store_schema=False,  # so that the labels are read back as plain text, not as categories
    ) as writer:
        for evaluation in map(with_truth, study.evaluations):
            patients = _patients(evaluation)
            for model in evaluation.models:
                _write_model(writer, evaluation, patients, model)


def _patients(evaluation: Evaluation) -> pa.Table:
    cohort, outcome = evaluation.cohort, evaluation.cohort.outcome
    ids = None if cohort.id is None else pa.array(cohort.id, from_pandas=True)
    columns = {
        "row": pa.array(cohort.row),
        "id": pa.nulls(len(outcome)) if ids is None else ids,
        "observed": pa.array(outcome.case.astype(np.int8), mask=~outcome.known),
        "time": pa.nulls(len(outcome)) if outcome.time is None else pa.array(outcome.time),
        "weight": pa.array(outcome.total_weight),
    }
    return pa.table({name: column.cast(_SCHEMA.field(name).type) for name, column in columns.items()})


def _write_model(
    writer: pq.ParquetWriter, evaluation: Evaluation, patients: pa.Table, model: StoredModel
) -> None:
    labels = (evaluation.cohort.name, model.estimator, model.rebalance, evaluation.scheme)
    waiting: list[tuple[int, int, Ints, Floats]] = []

    def flush() -> None:
        repeats, folds, rows, risks = zip(*waiting, strict=True)
        sizes = [len(part) for part in rows]
        codes = pa.array(np.zeros(sum(sizes), dtype=np.int32))
        columns = [
            *(pa.DictionaryArray.from_arrays(codes, pa.array([label])) for label in labels),
            *(np.repeat(np.array(numbers, dtype=np.int32), sizes) for numbers in (repeats, folds)),
            *patients.take(np.concatenate(rows)).columns,
            pa.array(np.concatenate(risks, dtype=float), from_pandas=True),
        ]
        writer.write_table(pa.table(columns, schema=_SCHEMA))
        waiting.clear()

    count = 0
    for split, risks in zip(evaluation.splits, model.risks(), strict=True):
        if risks is None:
            continue
        held_out = slice(None) if split.drawn is None else split.drawn == 0
        waiting.append((split.repeat, split.fold, split.rows[held_out], average_imputations(risks)[held_out]))
        count += len(waiting[-1][2])
        if count >= _ROWS_AT_ONCE:
            flush()
            count = 0
    if waiting:
        flush()
