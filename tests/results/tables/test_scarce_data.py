"""However few patients a site or a subgroup has, the tables are built, and hold a number or a reason."""

from dataclasses import replace

import numpy as np
import pytest

from riskbench.results.tables import build_tables
from tests.results.tables.studies import blurred, make_cohort, make_evaluation, make_model, make_study

SCHEMES = ("cv", "holdout", "bootstrap", "leave-site-out", "fixed")


def scarce_study(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(25, 90))
    timed, competing, weighted, grouped = rng.random(4) < 0.5
    cohort = make_cohort(
        n=n,
        seed=seed,
        intercept=rng.uniform(-2.5, 2),
        signal=rng.choice([0.01, 1, 4]),
        timed=timed,
        competing=competing,
        sites=n // int(rng.integers(2, 8)),
        group=rng.permutation(n) // 3 if grouped else None,
    )
    if weighted:
        cohort = replace(cohort, outcome=replace(cohort.outcome, weight=rng.lognormal(0, 1.5, n)))

    def models(cohort, splits):
        smooth = blurred(cohort.true_risk.clip(1e-6, 1 - 1e-6), 0.5, seed)
        coarse = make_model("coarse", lambda split: smooth(split).round(seed % 2), splits)
        return [make_model("smooth", smooth, splits), coarse]

    return make_study(make_evaluation(cohort, SCHEMES[seed % 5], models, folds=3), thresholds=[0.2])


@pytest.mark.parametrize("seed", range(30, 40))
def test_a_value_lies_in_its_interval_or_has_a_reason(seed):
    tables = build_tables(scarce_study(seed))
    for table, value in ((tables.summary, "value"), (tables.comparisons, "difference")):
        assert not ((table[value] < table.lower - 1e-9) | (table[value] > table.upper + 1e-9)).any()
        assert (np.isfinite(table[value]) | (table.note != "")).all()
