"""All the tables of a study, with one model's risks and the references' in memory at a time."""

from functools import partial
from itertools import takewhile
from operator import is_not

import numpy as np
import pandas as pd

from riskbench.metrics.multiplicity import holm
from riskbench.metrics.observed import quietly
from riskbench.results.records import Evaluation, StoredModel, Study
from riskbench.results.tables.assessment import Assessment
from riskbench.results.tables.curves import (
    add_calibration_curves,
    add_risk_groups,
    add_shared_curves,
    withdraw_shared_curves,
)
from riskbench.results.tables.design import Design
from riskbench.results.tables.fits import add_fits
from riskbench.results.tables.performance import (
    Plan,
    add_comparisons,
    add_folds,
    add_on_common_rows,
    add_summary,
)
from riskbench.results.tables.ranking import Entry, Name, add_friedman, add_leaderboard, add_sample_size
from riskbench.results.tables.rows import Rows
from riskbench.results.tables.schema import TRUTH, Tables
from riskbench.results.tables.scored import Scored, with_truth


@quietly
def build_tables(study: Study) -> Tables:
    rows = Rows()
    thresholds = sorted({float(cut) for cut in np.atleast_1d(study.report.get("thresholds") or [])})
    named = [str(name) for name in np.atleast_1d(study.report.get("reference") or [])]
    mean_risks: dict[tuple[str, str, str], float] = {}
    # An external cohort's risk groups are cut at the development cohort's mean, so it comes after.
    evaluations = sorted(study.evaluations, key=lambda evaluation: evaluation.scheme == "external")
    aucs = [_add_evaluation(rows, with_truth(each), named, thresholds, mean_risks) for each in evaluations]
    add_friedman(rows, aucs)
    tables = rows.tables()
    _adjust(tables.comparisons, evaluations)
    return tables


def resolve_references(models: list[StoredModel], named: list[str]) -> list[StoredModel]:
    """Those named, else the clinical scores, else `logistic`, else the first; unrebalanced if possible."""
    by_label: dict[str, StoredModel] = {}
    for model in models:
        if model.estimator not in by_label or model.rebalance == "none":
            by_label[model.estimator] = model
    if chosen := [by_label[label] for label in dict.fromkeys(named) if label in by_label]:
        return chosen
    candidates = [
        model for label, model in by_label.items() if label != TRUTH and not model.recipe.get("recalibrates")
    ]
    scores = [model for model in candidates if model.recipe.get("fixed")]
    scores = scores or [model for model in candidates if model.recipe.get("score")]  # if recalibrated
    return scores or [model for model in candidates if model.estimator == "logistic"] or candidates[:1]


def _add_evaluation(
    rows: Rows,
    evaluation: Evaluation,
    named: list[str],
    thresholds: list[float],
    mean_risks: dict[tuple[str, str, str], float],
) -> dict[Name, float]:
    design = Design(evaluation)
    plan, references = Plan.of(design, thresholds), resolve_references(evaluation.models, named)

    def assess(model: StoredModel) -> Assessment:
        scored = Scored(design, model)
        return Assessment(scored, scored.view())

    held = {model: assess(model) for model in references}
    for reference in held.values():
        rows.add("references", *reference.scored.key)
    entries = []
    for model in evaluation.models:
        whole = held.get(model) or assess(model)
        scored = whole.scored
        results = add_summary(rows, plan, whole)
        entries.append(Entry(model, scored.covered, scored.failure, whole.view.n, whole.view, results))
        add_fits(rows, evaluation, model)
        add_folds(rows, whole)
        # Two references meet once, or Holm's method would count their test twice.
        for reference in takewhile(partial(is_not, whole), held.values()):
            if model.estimator != TRUTH:
                add_comparisons(rows, plan, whole, reference)
        if not whole.obstacle:
            add_calibration_curves(rows, whole)
            add_shared_curves(rows, whole, thresholds)
            patients, observed = whole.view.whole
            mean_risks[scored.key] = float(observed.mean_of_all(scored.mean_risks[patients])[0])
            developed = (evaluation.developed_on, *scored.key[1:])
            add_risk_groups(rows, whole, mean_risks.get(developed, mean_risks[scored.key]))
    add_sample_size(rows, design, entries)
    _narrow_to_common_rows(rows, plan, design, entries, thresholds)
    return add_leaderboard(rows, design, entries, references)


def _narrow_to_common_rows(
    rows: Rows, plan: Plan, design: Design, entries: list[Entry], thresholds: list[float]
) -> None:
    """Whatever sets models side by side must be on the same patients, who are known only at the end."""
    common = np.ones(design.n, dtype=bool)
    for entry in entries:
        if entry.competes:
            common &= entry.covered
    for entry in entries:
        if (entry.covered & ~common).any():
            scored = Scored(design, entry.model)
            narrowed = Assessment(scored, scored.view(common))
            entry.view, entry.results = narrowed.view, add_on_common_rows(rows, plan, narrowed)
            withdraw_shared_curves(rows, narrowed)
            if not narrowed.obstacle:
                add_shared_curves(rows, narrowed, thresholds)


def _adjust(comparisons: pd.DataFrame, evaluations: list[Evaluation]) -> None:
    """Holm, within a dataset and metric.

    Subgroups and recalibrated rows are families apart, so that asking for them never moves a main result.
    """
    twins = {
        (evaluation.cohort.name, model.estimator)
        for evaluation in evaluations
        for model in evaluation.models
        if model.recipe.get("recalibrates")
    }
    is_twin = [name in twins for name in zip(comparisons["dataset"], comparisons["estimator"], strict=True)]
    p = comparisons["p"].to_numpy(dtype=float)
    adjusted = np.full(len(p), np.nan)
    families = comparisons.assign(main=comparisons["subgroup"] == "", twin=is_twin).groupby(
        ["dataset", "metric", "main", "twin"], sort=False
    )
    for members in families.indices.values():
        adjusted[members] = holm(p[members])
    comparisons["p_adjusted"] = adjusted
