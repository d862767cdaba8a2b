"""The tables that come from the fits themselves, and need no risks."""

import json
from collections import Counter, defaultdict

import numpy as np

from riskbench.results.records import Evaluation, Fit, StoredModel
from riskbench.results.tables.rows import Rows
from riskbench.results.tables.schema import COLUMNS, MODEL

_REBALANCING = COLUMNS["rebalancing"][len(MODEL.split()) :]
_TOP = 5
_ON_ALL_ROWS = (-1, -1)

Key = tuple[str, str, str]


def add_fits(rows: Rows, evaluation: Evaluation, model: StoredModel) -> None:
    key = (evaluation.cohort.name, model.estimator, model.rebalance)
    fits = {(split.repeat, split.fold): fit for split, fit in zip(evaluation.splits, model.fits, strict=True)}
    _add_row_notes(rows, key, fits)
    if evaluation.scheme == "external":
        # Its one fit is the development cohort's final fit, and is described there.
        for place, fit in fits.items():
            if fit.error:
                rows.add("failures", *key, *place, fit.error)
        return
    if model.final is not None:
        if evaluation.scheme != "fixed":  # there it is the only fit
            fits[_ON_ALL_ROWS] = model.final
        rows.extend("coefficients", key, model.final.coefficients, model.final.coefficients.values())
    for place, fit in fits.items():
        if fit.error:
            rows.add("failures", *key, *place, fit.error)
        for parameter, value in fit.chosen.items():
            rows.add("tuning", *key, *place, parameter, str(value))
        for trial in fit.trials:
            value = np.nan if trial.get("value") is None else trial["value"]
            rows.add(
                "trials", *key, *place, trial["number"], trial["state"], value, json.dumps(trial["params"])
            )
    warned = Counter(warning for fit in fits.values() for warning in fit.warnings)
    rows.extend("warnings", key, warned, warned.values())
    finished = [fit for fit in model.fits if not fit.error]
    _add_importance(rows, key, finished, model.final)
    _add_diagnostics(rows, key, finished)


def _add_row_notes(rows: Rows, key: Key, fits: dict[tuple[int, int], Fit]) -> None:
    by_repeat: dict[int, Counter[str]] = defaultdict(Counter)
    for (repeat, _), fit in fits.items():
        if notes := fit.notes.get(key[0]):
            by_repeat[repeat].update(notes)
    most: Counter[str] = Counter()
    for counts in by_repeat.values():
        most |= counts
    rows.extend("row_notes", key, most, most.values())


def _add_importance(rows: Rows, key: Key, fits: list[Fit], final: Fit | None) -> None:
    by_method: dict[str, list[dict[str, float]]] = defaultdict(list)
    for fit in fits:
        for method, values in fit.importance.items():
            by_method[method].append(values)
    for method, values in final.importance.items() if final else ():
        by_method.setdefault(method, [values])
    for method, found in by_method.items():
        names = list({name: None for values in found for name in values})
        # A predictor that a fit did not have counted for nothing in it.
        table = np.array([[values.get(name, 0.0) for name in names] for values in found], dtype=float)
        table = table[np.isfinite(table).all(1)]  # permutation has no value in a fold without events
        if not table.size:
            continue
        mean = table.mean(0)
        sd = table.std(0, ddof=1) if len(table) > 1 else np.full(len(names), np.nan)
        leading = ((-table).argsort(1, kind="stable").argsort(1) < _TOP) & (table > 0)
        order = np.argsort(-mean, kind="stable")
        rank = np.searchsorted(-mean[order], -mean[order]) + 1
        columns = (mean[order], rank, sd[order], leading.mean(0)[order], [len(table)] * len(names))
        rows.extend("importance", (*key, method), [names[at] for at in order], *columns)


def _add_diagnostics(rows: Rows, key: Key, fits: list[Fit]) -> None:
    found: dict[str, list[float]] = defaultdict(list)
    for fit in fits:
        for name, value in fit.diagnostics.items():
            if value is not None and value == value:
                found[name].append(value)
    if key[2] != "none" and found.keys() & _REBALANCING:
        rows.add("rebalancing", *key, *(np.mean(found.get(name, np.nan)) for name in _REBALANCING))
    for name, values in found.items():
        if name not in _REBALANCING:
            rows.add("diagnostics", *key, name, np.mean(values), min(values), max(values))
