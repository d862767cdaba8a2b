"""Which model is best: on each dataset's common rows, and across datasets."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from riskbench.arrays import Bools
from riskbench.metrics.intervals import Result
from riskbench.metrics.multiplicity import friedman
from riskbench.metrics.sample_size import minimum_sample_size
from riskbench.results.records import StoredModel
from riskbench.results.tables.design import Design, View
from riskbench.results.tables.rows import Rows
from riskbench.results.tables.schema import TRUTH

_FEWEST_DATASETS = 3
_USABLE_AUC = (0.55, 0.995)

Name = tuple[str, str]


@dataclass
class Entry:
    """What is kept of a model once its risks have been let go."""

    model: StoredModel
    covered: Bools
    failure: str
    n_scored: int
    view: View
    results: dict[str, Result]
    """On the view, which is narrowed to the rows that all models score before they are ranked."""

    @property
    def name(self) -> Name:
        return self.model.estimator, self.model.rebalance

    @property
    def competes(self) -> bool:
        return not self.failure and self.model.estimator != TRUTH and self.n_scored > 0


def add_leaderboard(
    rows: Rows, design: Design, entries: list[Entry], references: list[StoredModel]
) -> dict[Name, float]:
    """Returns the AUC of each model that has a rank."""
    aucs = {entry.name: entry.results["auc"].value for entry in entries}
    ranked = {entry.name: aucs[entry.name] for entry in entries if entry.competes and aucs[entry.name] >= 0}
    for entry in sorted(
        entries, key=lambda e: (e.name[0] != TRUTH, e.name not in ranked, -np.nan_to_num(aucs[e.name]))
    ):
        view, results = entry.view, entry.results
        auc, model = results["auc"], entry.model
        rank = 1 + sum(other > auc.value + 1e-12 for other in ranked.values())
        note = auc.noted(
            f"not ranked: {entry.failure}" if entry.failure and view.splits else "",
            "the ceiling: the true risks" * (model.estimator == TRUTH),
            f"on the {view.n} rows that all models score" * (view.n < entry.n_scored),
        ).note
        rows.add(
            "leaderboard",
            *(design.cohort.name, *entry.name, design.scheme, rank if entry.name in ranked else np.nan),
            *(auc.value, auc.lower, auc.upper, auc.sd),
            *(results[name].value for name in ("brier", "oe_ratio", "calibration_slope")),
            *(view.n, view.events, entry.n_scored),
            *(not entry.failure, bool(model.recipe.get("fixed")), model in references),
            results["scaled_brier"].value < -1e-9 and model.estimator != TRUTH,
            sum(fit.seconds for fit in model.fits),
            note,
        )
    return ranked


def add_friedman(rows: Rows, by_dataset: list[dict[Name, float]]) -> None:
    datasets = [aucs for aucs in by_dataset if aucs]
    if len(datasets) < _FEWEST_DATASETS:
        return
    names = [name for name in datasets[0] if all(name in aucs for aucs in datasets)]
    if len(names) < 2:
        return
    test = friedman([[aucs[name] for name in names] for aucs in datasets])
    order = np.argsort(test.mean_rank, kind="stable")
    for at in order:
        figures = (test.mean_rank[at], len(datasets), test.chi_square, test.p, test.critical_difference)
        rows.add("friedman", *names[at], *figures)
    for one, other in combinations(order, 2):
        gap = test.mean_rank[one] - test.mean_rank[other]
        rows.add("nemenyi", *names[one], *names[other], gap, test.pairwise_p[one, other])


def add_sample_size(rows: Rows, design: Design, entries: list[Entry]) -> None:
    """For the learner with the most parameters, anticipating the best learner's AUC."""
    learners = [entry for entry in entries if not entry.model.recipe.get("fixed")]
    parameters = max((entry.model.recipe.get("parameters") or 0 for entry in learners), default=0)
    outcome = design.cohort.outcome
    events = int(outcome.case.sum())
    # The formula is about the patients at hand, so a case-control sample's weights stay out of it.
    prevalence = outcome.prevalence if outcome.weight is None else events / design.n
    if not (design.resampled and parameters and 0 < prevalence < 1):
        return
    best = max((np.nan_to_num(e.results["auc"].value) for e in learners if e.competes), default=0)
    usable = _USABLE_AUC[0] <= best
    auc = min(best, _USABLE_AUC[1]) if usable else None
    size = minimum_sample_size(parameters, prevalence, auc=auc)
    note = (
        "at the best learner's AUC" if usable else "no learner's AUC reaches 0.55: R² is 15% of its maximum"
    )
    cohort = (design.cohort.name, design.n, events, parameters, events / parameters, prevalence)
    rows.add("sample_size", *cohort, auc or np.nan, size.cox_snell_r2, size.n, design.n >= size.n, note)
