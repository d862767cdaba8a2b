"""The tables of measures: each model by itself, in subgroups and sites, and against the references."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbench.arrays import Bools, Floats
from riskbench.metrics import measures as known
from riskbench.metrics.calibration import expit
from riskbench.metrics.deciles import with_p_value
from riskbench.metrics.intervals import Result, not_estimable
from riskbench.metrics.measures import Measure
from riskbench.metrics.pooling import random_effects
from riskbench.results.tables.assessment import Assessment
from riskbench.results.tables.design import Design, View
from riskbench.results.tables.rows import Rows

_IN_SUBGROUPS = ("auc", "brier", "oe_ratio", "calibration_intercept", "calibration_slope", "harrell_c")
_COMPARED = ("auc", "average_precision", "brier", "log_loss", "accuracy", "harrell_c", "uno_c")
_COMPARED_IN_SUBGROUPS = ("auc", "brier")
_ROUNDING = 1e-9
_BY_SPLIT = ("auc", "brier", "log_loss", "accuracy")

_Transform = Callable[[Floats], Floats]
_SITE_SCALES: dict[str, tuple[_Transform, _Transform, _Transform]] = {
    # To the scale on which sites are pooled, that map's slope, and back.
    "auc": (lambda auc: np.log(auc / (1 - auc)), lambda auc: 1 / (auc * (1 - auc)), expit),
    "oe_ratio": (np.log, np.reciprocal, np.exp),
    "calibration_slope": (np.asarray, np.ones_like, np.asarray),
}


@dataclass(frozen=True)
class Plan:
    """What is measured in one evaluation."""

    overall: list[Measure]
    in_subgroups: list[Measure]
    compared: list[Measure]
    contrasts: list[Measure]

    @classmethod
    def of(cls, design: Design, thresholds: list[float]) -> "Plan":
        main = dict(known.GENERAL)
        if design.cohort.outcome.exit_time is not None:
            main |= known.TIMED
        if design.cohort.true_risk is not None:
            main |= known.SIMULATED
        decisions = [measure for cut in thresholds for measure in known.at_threshold(cut).values()]
        return cls(
            [*main.values(), *decisions],
            [*(main[name] for name in _IN_SUBGROUPS if name in main), *decisions],
            [
                *(main[name] for name in _COMPARED if name in main),
                *(measure for measure in decisions if measure.name.startswith("net_benefit")),
            ],
            list(known.reclassification(thresholds).values()),
        )


def add_summary(rows: Rows, plan: Plan, whole: Assessment) -> dict[str, Result]:
    """All of one model's own measures. Returns those on all its rows."""
    scored = whole.scored
    results = _overall(plan, whole)
    _add_results(rows, whole, "", results)
    by_site = []
    for label, chosen in _subgroups(scored.design):
        part = Assessment(scored, scored.view(chosen), label)
        found = part.measure(plan.in_subgroups)
        _add_results(rows, part, label, found)
        if label in scored.design.sites:
            by_site.append(found)
    if len(by_site) > 1:
        for metric in _SITE_SCALES:
            *figures, note = pool_sites(metric, [site[metric] for site in by_site])
            rows.add("sites", *scored.key, metric, *figures, "; ".join(filter(None, [note, scored.failure])))
    return results


def add_on_common_rows(rows: Rows, plan: Plan, narrowed: Assessment) -> dict[str, Result]:
    results, view = _overall(plan, narrowed), narrowed.view
    for name, found in results.items():
        rows.add("on_common_rows", *narrowed.scored.key, name, *_figures(found, view), found.note)
    return results


def add_folds(rows: Rows, whole: Assessment) -> None:
    scored, view = whole.scored, whole.view
    if not view.n:
        return
    values = whole.split_values(known.GENERAL[name] for name in _BY_SPLIT)
    counts = np.hstack(
        [(batch.observed.count, batch.observed.events) for batch in view.batches(by_split=True)]
    )
    splits = [scored.design.evaluation.splits[at] for at in view.splits]
    rows.extend(
        "folds",
        scored.key,
        [split.repeat for split in splits],
        [split.fold for split in splits],
        *counts,
        *(values[name] for name in _BY_SPLIT),
        [scored.model.fits[at].seconds for at in view.splits],
    )


def add_comparisons(rows: Rows, plan: Plan, whole: Assessment, reference: Assessment) -> None:
    scored, other = whole.scored, reference.scored
    common = scored.covered & other.covered
    unshared = int((scored.covered ^ other.covered).sum()) if scored.complete and other.complete else 0
    remark = f"{unshared} rows that only one of the two scores are left out" if unshared else ""

    # Equal fits by two routes differ in their last digits, and so steadily that a test would find it.
    sides = (reference if scored.equals(other) else whole, reference)

    def add(label: str, chosen: Bools, measures: list[Measure], contrasts: list[Measure]) -> None:
        view = scored.view(chosen)
        own, others = (
            side if side.view is view and not label else Assessment(side.scored, view, label)
            for side in sides
        )
        start = (*scored.key, scored.design.scheme, label, other.model.estimator)
        for name, found in own.compare(others, measures, contrasts).items():
            figures = (found.value, found.lower, found.upper, found.p, np.nan, view.n, view.events)
            rows.add("comparisons", *start, name, *figures, found.noted("" if label else remark).note)

    add("", common, plan.compared, plan.contrasts)
    for label, chosen in _subgroups(scored.design):
        add(label, common & chosen, [known.GENERAL[name] for name in _COMPARED_IN_SUBGROUPS], [])


def _overall(plan: Plan, whole: Assessment) -> dict[str, Result]:
    results = whole.measure([*plan.overall, known.TENTHS_FILLED])
    test = with_p_value(results["hosmer_lemeshow"], results.pop(known.TENTHS_FILLED.name))
    return results | {"hosmer_lemeshow_p": Result(test.p, note=test.note)} | whole.corrected_for_optimism()


def _figures(found: Result, view: View) -> tuple[float, ...]:
    return found.value, found.lower, found.upper, found.sd, view.n, view.events


def _subgroups(design: Design) -> Iterator[tuple[str, Bools]]:
    return ((label, codes == code) for label, (codes, code) in design.subgroups.items())


def _add_results(rows: Rows, assessment: Assessment, label: str, results: dict[str, Result]) -> None:
    scored, view = assessment.scored, assessment.view
    remarks = [scored.failure if scored.finished else ""]
    if scored.unscored and not label:
        remarks.append(f"{scored.unscored} rows have no risk")
    for name, found in results.items():
        start = (*scored.key, scored.design.scheme, label, name)
        rows.add("summary", *start, *_figures(found, view), found.noted(*remarks).note)
    _add_observed_expected(rows, assessment, label, results["oe_ratio"])


def _add_observed_expected(rows: Rows, assessment: Assessment, label: str, ratio: Result) -> None:
    scored, view, cohort = assessment.scored, assessment.view, assessment.design.cohort
    years = observed = expected = np.nan
    if view.n:
        (patients,), outcomes = view.whole
        expected = float(outcomes.sampling[0] @ scored.mean_risks[patients])
        if outcomes.followed[0]:
            observed = float(outcomes.case_weight.sum())
        if outcomes.time is not None and cohort.years_per_unit:
            years = float(outcomes.time.sum() * cohort.years_per_unit)
    excess = 100 * (expected - observed) / observed if observed else np.nan
    counts = (view.n, years, view.events, observed, expected, excess)
    rows.add(
        "observed_expected", *scored.key, label, *counts, ratio.value, ratio.lower, ratio.upper, ratio.note
    )


def pool_sites(metric: str, sites: list[Result]) -> tuple[Any, ...]:
    """A row of the table `sites`, from its column `sites` on."""
    forward, slope, back = _SITE_SCALES[metric]
    values, errors = np.array([(site.value, site.se) for site in sites]).T
    varies = errors > _ROUNDING  # or a tiny site would outweigh all the others
    values, errors = forward(values), errors * slope(values)
    usable = varies & np.isfinite(values) & np.isfinite(errors)
    count = int(usable.sum())
    if count < 2:
        return count, *[np.nan] * 7, not_estimable("it needs two sites with enough events").note
    pooled = random_effects(values[usable], errors[usable] ** 2)
    mean = pooled.mean.noted(
        f"{len(sites) - count} of {len(sites)} sites have no estimate with a variance" * (count < len(sites)),
        "a prediction interval needs three sites" * (count < 3),
    )
    figures = back(np.array([mean.value, mean.lower, mean.upper, *pooled.prediction]))
    return count, *figures, pooled.tau2, pooled.i2, mean.note
