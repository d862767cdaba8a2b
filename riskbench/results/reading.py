"""From the store to a `Study`, which every view reads."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from riskbench.arrays import Floats
from riskbench.results.cells import StoredCell, cell_key, scan_cells
from riskbench.results.recalibration import recalibrated
from riskbench.results.records import Evaluation, Fit, ScoredSplit, StoredModel, Study
from riskbench.results.store import Store

NOT_RUN = "not fitted yet: run the suite again to finish it"


def read_study(store: Store) -> Study:
    index = store.index()
    cells, _ = scan_cells(store.cells)
    evaluations = [each for dataset in index["datasets"] for each in _evaluations(store, dataset, cells)]
    return Study(index["name"], evaluations, index["report"], index["manifest"])


def _evaluations(store: Store, dataset: dict[str, Any], cells: dict[str, StoredCell]) -> Iterator[Evaluation]:
    cohort, validation = store.read_cohort(dataset["cohort"]), dataset["validation"]
    scheme, n_rows = validation["scheme"], len(cohort.row)

    def model(entry: dict[str, Any], keys: list[str], scored: str) -> StoredModel:
        found, final = [cells.get(key) for key in keys], cells.get(entry["final"])
        return StoredModel(
            entry["estimator"],
            entry["rebalance"],
            entry["recipe"],
            fits=[Fit(NOT_RUN) if cell is None else cell.fit for cell in found],
            risks=lambda: [_risks(cell, scored) for cell in found],
            final=None if final is None else final.fit,
            apparent=partial(_risks, final, scored),
        )

    def on_all_rows(entry: dict[str, Any], scheme: str) -> Evaluation:
        scored = cohort if entry is dataset["cohort"] else store.read_cohort(entry)
        splits = [ScoredSplit(0, 0, n_rows, np.arange(len(scored.row)))]
        models = [model(each, [each["final"]], scored.name) for each in dataset["models"]]
        return Evaluation(scored, scheme, cohort.name, validation, splits, models)

    if scheme == "fixed":
        yield on_all_rows(dataset["cohort"], scheme)
    else:
        membership = store.read_membership(dataset["membership"])
        splits = [
            ScoredSplit(repeat, fold, n_train, np.arange(n_rows), membership[repeat])
            if scheme == "bootstrap"
            else ScoredSplit(repeat, fold, n_train, np.flatnonzero(membership[repeat] == fold))
            for repeat, fold, n_train in dataset["splits"]
        ]
        models = [
            model(entry, [cell_key(entry["key"], split.repeat, split.fold) for split in splits], cohort.name)
            for entry in dataset["models"]
        ]
        yield Evaluation(cohort, scheme, cohort.name, validation, splits, models)
    for entry in dataset["externals"]:
        external = on_all_rows(entry, "external")
        if method := entry["recalibrate"]:
            updated = [recalibrated(each, external.cohort, method) for each in external.models]
            external = replace(external, models=external.models + updated)
        yield external


def _risks(cell: StoredCell | None, dataset: str) -> Floats | None:
    return cell.risks(dataset) if cell is not None and dataset in cell.shapes else None
