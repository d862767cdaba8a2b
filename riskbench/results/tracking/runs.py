"""What goes into each MLflow run, as plain values that are within MLflow's limits."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from riskbench.results.lookup import Lookup, ModelKey
from riskbench.results.records import Evaluation, StoredModel, Study
from riskbench.results.tables.schema import COLUMNS, Tables

_KEY_LENGTH, _VALUE_LENGTH, _NAME_LENGTH = 250, 6000, 250
_SERIES = ("auc", "brier")
_COMPARED = ("auc", "brier")


@dataclass(frozen=True)
class RunRecord:
    name: str
    params: dict[str, str]
    metrics: list[tuple[str, int, float]]
    """Key, step and value. What can't be estimated is absent."""
    tags: dict[str, str]
    data_hash: str
    failed: bool

    def digest(self, files_hash: str) -> str:
        return hashlib.sha256(json.dumps([vars(self), files_hash], sort_keys=True).encode()).hexdigest()


def aggregate_files(folder: Path) -> list[Path]:
    """The report and the result tables, by name: a file with patient rows can't get in by being there."""
    files = [folder / "report.html", *(folder / f"{table}.csv" for table in COLUMNS)]
    return [file for file in files if file.is_file()]


def describe_runs(study: Study, tables: Tables) -> list[RunRecord]:
    """One for each row of the leaderboard, in its order."""
    lookup = Lookup(tables)
    records = []
    for evaluation in study.evaluations:
        stored = {(model.estimator, model.rebalance): model for model in evaluation.models}
        for entry in lookup.rows("leaderboard", evaluation.cohort.name):
            key = ModelKey(entry.dataset, entry.estimator, entry.rebalance)
            failures = lookup.rows("failures", *key)
            tags = {
                f"version.{name}": version for name, version in study.manifest.get("versions", {}).items()
            }
            tags |= {"note": entry.note} if entry.note else {}
            tags |= {"error": failures[0].error} if failures else {}
            records.append(
                RunRecord(
                    name=_shortened(f"{key.dataset} / {key.label}", _NAME_LENGTH),
                    params=_as_text(_params(study, evaluation, key, stored.get(key[1:]))),
                    metrics=list(_metrics(lookup, key, entry)),
                    tags=_as_text(tags),
                    data_hash=evaluation.cohort.digest,
                    failed=not entry.complete,
                )
            )
    return records


def _params(study: Study, evaluation: Evaluation, key: ModelKey, model: StoredModel | None) -> dict[str, Any]:
    params = {
        **key._asdict(),
        "evaluation": evaluation.scheme,
        "developed_on": evaluation.developed_on,
        "data_hash": evaluation.cohort.digest,
        "seed": study.manifest.get("seed"),
        "quick": bool(study.manifest.get("quick")),
        "splits": len(evaluation.splits),
    }
    if model is None:
        return params
    recipe = {name: value for name, value in model.recipe.items() if value not in (None, "", [], {}, ())}
    settings = {f"params.{name}": value for name, value in recipe.pop("params", {}).items()}
    return recipe | settings | {f"tuned.{name}": value for name, value in _tuned(model).items()} | params


def _tuned(model: StoredModel) -> dict[str, Any]:
    """The choices of the fit on all rows, or else the commonest over the splits."""
    if model.final is not None and model.final.chosen:
        return model.final.chosen
    votes: dict[str, Counter[str]] = {}
    for fit in model.fits:
        for name, value in fit.chosen.items():
            votes.setdefault(name, Counter())[_text(value)] += 1
    return {name: counts.most_common(1)[0][0] for name, counts in votes.items()}


def _metrics(lookup: Lookup, key: ModelKey, entry: Any) -> Iterator[tuple[str, int, float]]:
    values = {"n": entry.n_scored, "rank": entry.rank, "seconds": entry.seconds}
    for row in lookup.rows("summary", *key):
        if not row.subgroup:
            values |= {
                row.metric: row.value,
                f"{row.metric}_lower": row.lower,
                f"{row.metric}_upper": row.upper,
            }
            values |= {"auc_sd": row.sd, "events": row.events} if row.metric == "auc" else {}
    for row in lookup.rows("comparisons", *key):
        if not row.subgroup and row.metric in _COMPARED:
            name = f"vs {row.reference}/{row.metric}"
            values |= {
                f"{name}_difference": row.difference,
                f"{name}_difference_lower": row.lower,
                f"{name}_difference_upper": row.upper,
                f"{name}_p_adjusted": row.p_adjusted,
            }
    values |= {f"diagnostics/{row.name}": row.mean for row in lookup.rows("diagnostics", *key)}
    yield from _finite((name, 0, value) for name, value in _with_valid_keys(values).items())
    # A metric's value is that of its last step, so the series can't share the summary's key.
    folds = lookup.rows("folds", *key)
    for name in _SERIES if len(folds) > 1 else ():
        yield from _finite((f"fold/{name}", step, getattr(fold, name)) for step, fold in enumerate(folds))


def _finite(metrics: Iterable[tuple[str, int, Any]]) -> Iterator[tuple[str, int, float]]:
    return ((name, step, float(value)) for name, step, value in metrics if math.isfinite(value))


def _as_text(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: _shortened(_text(value), _VALUE_LENGTH) for name, value in _with_valid_keys(values).items()}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)


def _with_valid_keys(values: Mapping[str, Any]) -> dict[str, Any]:
    """MLflow's keys must be normal relative paths, of few characters. Keys made alike are told apart."""
    valid: dict[str, Any] = {}
    for name, value in values.items():
        parts = re.sub(r"[^\w./ -]", "_", name).split("/")
        key = "/".join(part if part.strip(".") else "_" for part in parts)
        key = f"_{key}" if key.startswith("..") else key
        if key in valid or len(key) > _KEY_LENGTH:
            key = f"{key[: _KEY_LENGTH - 9]}_{_fingerprint(name)}"
        valid[key] = value
    return valid


def _shortened(text: str, length: int) -> str:
    """A text that is cut ends in a hash of the whole, so different values stay different."""
    return text if len(text) <= length else f"{text[: length - 10]}… {_fingerprint(text)}"


def _fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
