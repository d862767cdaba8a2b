"""A finished draft as the text of a suite file."""

import re
from pathlib import Path

import pandas as pd

from riskbench.benchmarks.drafting import toml
from riskbench.benchmarks.drafting.state import Draft
from riskbench.benchmarks.drafting.survey import Survey
from riskbench.datasets import headers
from riskbench.datasets.cohort import Cohort

LEARNERS = ("rf", "xgboost", "adaboost")
_EVENTS_PER_SPLINE = 20
_OPENING = "# A draft from `riskbench init`. It runs as it stands, but its roles are guesses: check them."


def suite_text(
    draft: Draft, survey: Survey, cohort: Cohort, predictors: list[str], doubts: dict[str, str], folds: int
) -> str:
    stem = Path(draft.source.origin.removesuffix(".gz")).stem
    label = re.sub(r"[^\w-]+", "_", stem)[:40].strip("_-") or "cohort"
    table = f"datasets.{toml.key(label)}"
    sections = [
        [_OPENING, toml.setting("name", label)],
        [f"[{table}]", *_dataset_lines(draft, cohort, predictors, doubts)],
        _missing_lines(survey, f"[{table}.missing]", draft),
        [
            "[validation]",
            toml.setting("folds", folds, "" if folds == 10 else "as many as the events allow"),
            "repeats = 20",
        ],
        _estimator_lines(cohort, predictors),
        ["[report]", toml.setting("reference", "logistic", "what every other model is compared with")],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _dataset_lines(draft: Draft, cohort: Cohort, predictors: list[str], doubts: dict[str, str]) -> list[str]:
    values = cohort.about["outcome"]["values"]
    draft.comments["outcome"] = "; ".join(f"{v['label']}: {v['meaning']} ({v['n']:,})" for v in values)
    if "competing" not in draft.keys and sum(value["meaning"] != "event" for value in values) > 1:
        draft.hints.append(
            toml.setting("competing", [], "outcomes that rule the event out, such as other deaths")
        )
    described = {name: _described(cohort.patients.table.series(name)) for name in predictors}
    described |= {name: f"{described[name]}. CHECK, {doubt}" for name, doubt in doubts.items()}
    return [
        *(
            toml.setting(key, value, draft.comments.get(key, ""))
            for key, value in draft.keys.items()
            if key != "missing"
        ),
        *(f"# {' '.join(hint.splitlines())}" for hint in draft.hints),
        *toml.commented_list("predictors", described),
        *(toml.commented_list("ignore", draft.left_out) if draft.left_out else ()),
    ]


def _described(column: pd.Series) -> str:
    if not column.count():
        return "empty"
    if column.dtype == float:
        kind = f"number, {column.min():.4g} to {column.max():.4g}"
    else:
        levels = column.cat.categories
        kind = f"{len(levels)} categories: {', '.join(levels[:4]):.50}{', ...' * (len(levels) > 4)}"
    return kind + (f"; {column.isna().sum():,} missing" if column.hasnans else "")


def _missing_lines(survey: Survey, heading: str, draft: Draft) -> list[str]:
    lines = [toml.setting(name, codes, f"CHECK: {why}") for name, (codes, why) in survey.missing.items()]
    for name, (code, why) in survey.spikes.items():
        if name not in survey.missing and name not in draft.left_out:
            lines.append("# " + toml.setting(name, [code], f"a code for missing? {why}"))
    return [heading, *lines] if lines else []


def _estimator_lines(cohort: Cohort, predictors: list[str]) -> list[str]:
    """The regressions get curved terms, lest a learner win only because they were denied them."""
    series = map(cohort.patients.table.series, predictors)
    measured = [str(column.name) for column in series if column.dtype == float and column.nunique() >= 10]
    measured.sort(key=lambda name: not headers.looks_like(name, r".*\bage\b.*"))
    scarcer = min(cohort.about["events"], len(cohort) - cohort.about["events"] - cohort.about["censored"])
    curved = measured[: min(10, max(1, scarcer // _EVENTS_PER_SPLINE))]
    splines = [toml.setting("splines", curved)] if curved else []
    lines = ["[estimators.logistic]"]
    if curved:
        lines += [
            f"{'[estimators.logistic_splines]':36}# with curved terms: the fair baseline",
            'use = "logistic"',
            *splines,
        ]
    if cohort.outcome.time is not None:
        lines += ["[estimators.cox]", *splines]
    return [
        *lines,
        *(f"[estimators.{name}]" for name in LEARNERS),
        "# To compare with a score that is already in the table, add it and make it the reference:",
        "# [estimators.score]",
        '# use = "column"',
        '# columns = { risk = "my_score" }',
    ]
