import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from riskbench.datasets.about import compare_cohorts, describe
from riskbench.datasets.table import Column, Table
from riskbench.datasets.table_one import table_one


def compare_counts(first, second):
    column = (Column("x", tuple("abc"[: len(first)])),)
    tables = [
        Table(np.repeat(np.arange(len(counts), dtype=float), counts)[:, None], column)
        for counts in (first, second)
    ]
    return table_one([("first", tables[0]), ("second", tables[1])])["rows"][0]


def test_table_one_agrees_with_scipy(build):
    cohort = build(builtin="rotterdam")
    table = describe(cohort)["table_one"]
    assert [(group["name"], group["n"]) for group in table["groups"]] == [
        ("Event", 753),
        ("No event", 2084),
        ("Censored", 145),
    ]
    rows = {row["predictor"]: row for row in table["rows"]}
    age, outcome = cohort.patients.table.series("age"), cohort.outcome
    cases, controls = age[outcome.case], age[outcome.known & ~outcome.case]
    assert rows["age"]["p"] == pytest.approx(
        stats.ttest_ind(cases, controls, equal_var=False).pvalue, rel=1e-9, abs=0
    )
    assert rows["age"]["smd"] == pytest.approx(
        (cases.mean() - controls.mean()) / np.sqrt((cases.var() + controls.var()) / 2)
    )
    assert rows["age"]["summaries"][0]["median"] == cases.median()
    counts = [level["counts"][:2] for level in rows["size"]["levels"]]
    assert rows["size"]["p"] == pytest.approx(stats.chi2_contingency(counts).pvalue, rel=1e-9, abs=0)
    assert rows["chemo"]["kind"] == "categorical"


@given(st.tuples(st.integers(1, 4), st.integers(0, 4)), st.tuples(st.integers(0, 30), st.integers(1, 30)))
def test_small_counts_get_fishers_test(first, second):
    row = compare_counts(first, second)
    assert row["test"] == "Fisher's exact"
    assert row["p"] == pytest.approx(stats.fisher_exact([first, second]).pvalue)


def test_the_standardised_difference_of_shares():
    assert compare_counts([70, 30], [50, 50])["smd"] == pytest.approx(0.2 / np.sqrt((0.21 + 0.25) / 2))
    assert compare_counts([5, 9, 20], [9, 0, 3])["smd"] == pytest.approx(
        compare_counts([20, 5, 9], [3, 9, 0])["smd"]
    )
    assert compare_counts([5, 0], [0, 5])["smd"] is None


def test_what_cannot_be_estimated_is_none(build):
    about = describe(build({"y": [0, 0, 0], "x": [1.5, None, 2], "c": ["a", "a", None]}))
    assert [row["p"] for row in about["table_one"]["rows"]] == [None, None]
    assert about["missingness"][0] == {
        "predictor": "x",
        "missing": 1,
        "share": 1 / 3,
        "share_in_events": None,
        "share_in_others": 1 / 3,
    }
    assert json.loads(json.dumps(about, allow_nan=False))["complete_rows"] == 1


def test_cohorts_are_compared_on_the_levels_of_both(build):
    ours = build({"y": [0, 1], "smoker": ["Yes", "No"], "only_ours": [1, 2]})
    theirs = build({"y": [0, 1], "smoker": ["yes", "ex"]})
    (row,) = compare_cohorts(ours, theirs)["rows"]
    assert {level["label"]: level["counts"] for level in row["levels"]} == {
        "No": [1, 0],
        "Yes": [1, 1],
        "ex": [0, 1],
    }
