"""The model card: whom a model is for, what it takes, and how well it did. Aggregates only."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from riskbench.datasets.readers.cells import CellReader
from riskbench.errors import plain
from riskbench.estimators.model import LearnedModel
from riskbench.estimators.preparation.impute import KeepMissing
from riskbench.results.exports.model import Exported
from riskbench.results.report.wording import estimate

_MEASURES = {
    "auc": "AUC",
    "brier": "Brier score",
    "oe_ratio": "Observed / expected",
    "calibration_slope": "Calibration slope",
}
_FILLED = "A missing number becomes the development rows' mean, and a missing category the commonest one."
_MISSING_RULES = {
    "simple": _FILLED,
    "unknown": "Being missing is itself a predictor, in columns where development rows had gaps too. "
    f"Otherwise: {_FILLED}",
    "multiple": "Missing values are drawn by chained equations from the row's other values, always alike for "
    "the same row, and the risks are averaged. If no development row lacked a value, the mean or the "
    "commonest category is used.",
    None: "A blank takes the score's own code for unknown. Where it has none, the row gets no risk.",
}


def model_card(
    exported: Exported,
    entry: dict[str, Any],
    dataset: dict[str, Any],
    summary: pd.DataFrame,
    quick: bool,
    holds_rows: bool,
) -> str:
    """`entry` and `dataset` are from the store's index; `summary` has this model's rows."""
    about, recipe = dataset["cohort"]["about"], entry["recipe"]
    events = [value["label"] for value in about["outcome"]["values"] if value["meaning"] == "event"]
    within = f" within {about['horizon']:g} {about['time_unit']}" if about["horizon"] else ""
    settings = ", ".join(
        f"{key} = {value}" for key, value in (recipe["params"] | exported.model.chosen).items()
    )
    facts = [
        ("Predicts", f"The probability that {about['outcome']['column']} is {' or '.join(events)}{within}"),
        ("Horizon", within.removeprefix(" within ") or "None: the outcome has no time"),
        ("Estimator", recipe["describes"] or recipe["use"]),
        ("Settings", settings or "The defaults"),
        ("Rebalancing", entry["rebalance"]),
        ("Recalibration", recipe["calibrate"] if exported.model.calibration else "none"),
    ]
    blocks = [
        f"# {_text(entry['estimator'])}, developed on {_text(dataset['cohort']['name'])}",
        "A research model, not a medical device. Loading it runs the code in this folder.",
        "**It holds patients' rows. Guard it as you guard the data.**" if holds_rows else "",
        _table(("", ""), facts),
        "## Population",
        *_population(about),
        "## Validated performance",
        *_performance(summary, dataset["validation"], quick),
        "## Inputs",
        _table(("Column", "Type", "Codes for missing", "Recoded"), _inputs(exported)),
        *_preparation(exported, recipe["impute"]),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _population(about: dict[str, Any]) -> Iterator[str]:
    weighting = f"{about['weighting']}. " if about["weighting"] else ""
    yield _text(
        f"{about['n']:,} rows of {about['source']}, with {about['events']:,} events: an observed risk of "
        f"{about['observed_risk']:.1%}. {weighting}{about['credit']}"
    )
    if steps := about["flow"]["steps"]:
        yield _table(("Excluded", "Rows"), [(step["reason"], f"{step['excluded']:,}") for step in steps])
    yield "The model does not check that a new row belongs to this population."


def _performance(summary: pd.DataFrame, validation: dict[str, Any], quick: bool) -> Iterator[str]:
    schemes = {
        "cv": "{folds}-fold cross-validation × {repeats}",
        "holdout": "holdout × {repeats}",
        "bootstrap": ".632+ bootstrap × {repeats}",
    }
    rows = []
    for (name, scheme), measured in summary.groupby(["dataset", "evaluation"], sort=False):
        found = measured.set_index("metric").reindex(list(_MEASURES))
        counts = f"{found.n.iloc[0]:,.0f} ({found.events.iloc[0]:,.0f})"
        values = map(estimate, found.value, found.lower, found.upper)
        rows.append((name, schemes.get(scheme, scheme).format(**validation), counts, *values))
    yield _table(("Cohort", "Validation", "Rows (events)", *_MEASURES.values()), rows)
    yield (
        "With 95% intervals. Resampling judges the whole procedure that made this model; an external cohort "
        "judges this very model. If it was picked as the best of several, its figures are optimistic."
    )
    if quick:
        yield "**These figures are from a quick look, with few repeats.**"


def _inputs(exported: Exported) -> Iterator[Sequence[str]]:
    spec, model = exported.reading.spec, exported.model
    columns = model.inputs.columns if isinstance(model, LearnedModel) else ()
    levels = {each.name: each.levels for each in columns if each.name not in (spec.derive or ())}
    reader = CellReader(pd.DataFrame(), missing=spec.missing)
    for name, kind in exported.reading.kinds.items():
        listed = f": {', '.join(levels[name] or ())}" if kind == "categorical" and levels.get(name) else ""
        codes = ", ".join(str(code) or "empty" for code in dict.fromkeys(reader.missing_codes(name)))
        recoded = ", ".join(f"{old} → {new}" for old, new in (spec.recode or {}).get(name, {}).items())
        yield name, kind + listed, codes, recoded


def _preparation(exported: Exported, impute: str | None) -> Iterator[str]:
    spec, model = exported.reading.spec, exported.model
    steps = [f"{name} = {text}" for name, text in (spec.derive or {}).items()]
    steps += [
        f"{name} is cut at {', '.join(f'{cut:g}' for cut in cuts)}"
        for name, cuts in (spec.bins or {}).items()
    ]
    yield "\n".join(f"- {_text(step)}" for step in steps)
    rule = _MISSING_RULES.get(impute, _FILLED)
    if isinstance(model, LearnedModel):
        if isinstance(model.inputs.imputer, KeepMissing):
            rule = "The learner takes missing values as they are."
        rule += " A category that the development rows did not have counts as missing."
    if exported.required:
        rule = f"Only complete cases were studied: an incomplete row gets no risk. Otherwise: {rule}"
    yield rule


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(text: str) -> str:
    """Users' text stays text in Markdown."""
    return re.sub(r"[\\`*\[\]<|&]|(?<!\w)_", r"\\\g<0>", " ".join(plain(text).split()))
