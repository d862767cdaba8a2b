"""What a fitted model would carry away with it: whose code, and whether patients' rows."""

import io
from collections.abc import Iterator
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from riskbench.datasets.cohort import Patients
from riskbench.estimators.model import LearnedModel, Model
from riskbench.estimators.traits import traits_of

# scikit-learn's classes that keep training rows, perhaps transformed beyond recognition by a pipeline.
_KEEP_ROWS = {
    *("NeighborsBase", "KernelDensity", "KNNImputer", "BaseLabelPropagation"),
    *("BaseLibSVM", "GaussianProcessClassifier", "KernelPCA", "Nystroem"),
}
_TELLING_ROWS = 10


def pickled(thing: Any) -> tuple[bytes, list[Any]]:
    """The pickle, and every object in it but plain numbers, text and containers."""
    objects = []

    class Recorder(cloudpickle.Pickler):
        def reducer_override(self, each: Any) -> Any:
            objects.append(each)
            return super().reducer_override(each)

    Recorder(file := io.BytesIO()).dump(thing)
    return file.getvalue(), objects


def why_it_holds_rows(model: Model, training: Patients) -> str | None:
    """By what it declares, by its parts, or by the rows being found in it."""
    objects = pickled(model)[1]
    for each in (each for each in objects if not isinstance(each, type)):
        kind = type(each)
        ancestors = {base.__name__ for base in kind.__mro__ if base.__module__.startswith("sklearn.")}
        if traits_of(kind).keeps_rows or ancestors & _KEEP_ROWS:
            return f"{kind.__name__} stores the rows that it was fitted on"
    for each in objects:
        if isinstance(each, pd.DataFrame) and len(each) >= _TELLING_ROWS:
            shared = {*each.columns} & {*training.table.positions}
            if len(shared) >= min(2, len(training.table.columns)):
                return "it holds a DataFrame with the patients' columns"
    arrays = [each for each in objects if isinstance(each, np.ndarray) and each.dtype.kind == "f"]
    for X in _matrices(model, training):
        alike = [array for array in arrays if array.ndim == 2 and array.shape[1] == X.shape[1] > 1]
        if any(len(np.intersect1d(_row_hashes(array), _row_hashes(X))) >= _TELLING_ROWS for array in alike):
            return "it holds an array with the rows that it was fitted on"
    return None


def _matrices(model: Model, training: Patients) -> Iterator[np.ndarray]:
    if isinstance(model, LearnedModel):
        for member, table in zip(model.members, model.inputs.complete(training)[0], strict=True):
            yield table.values if member.encoder is None else member.encoder.matrix(table)


def _row_hashes(matrix: np.ndarray) -> np.ndarray:
    """In single precision, in which libraries often keep their copy."""
    with np.errstate(over="ignore"):
        return pd.util.hash_pandas_object(pd.DataFrame(matrix.astype(np.float32)), index=False).to_numpy()
