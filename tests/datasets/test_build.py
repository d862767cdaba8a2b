import json

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from riskbench.datasets.build import build_cohort
from riskbench.datasets.builtin import COHORTS
from riskbench.datasets.source import Source
from riskbench.datasets.spec import DatasetSpec
from riskbench.errors import InputError

TIMED = {"time": "t", "time_unit": "months", "horizon": 12}


def flow(cohort):
    return [(step["reason"], step["excluded"]) for step in cohort.about["flow"]["steps"]]


@pytest.mark.parametrize(
    ("name", "rows", "events", "predictors"),
    [
        ("rotterdam", 2982, 753, 9),
        ("rotterdam_node_positive", 1546, 859, 8),
        ("gbsg", 686, 285, 8),
        ("ncctg", 228, 121, 7),
        ("colon", 929, 404, 11),
        ("wilms", 4028, 549, 4),
        ("flchain", 7874, 935, 6),
        ("flchain_cancer", 7874, 147, 6),
        ("nafld", 17549, 167, 5),
        ("biopsy", 699, 241, 9),
        ("wdbc", 569, 212, 30),
    ],
)
def test_built_in_cohorts(build, name, rows, events, predictors):
    cohort = build(builtin=name)
    assert (len(cohort), cohort.outcome.case.sum(), len(cohort.predictors)) == (rows, events, predictors)
    assert not {"rownames", "chapter"} & cohort.patients.table.positions.keys()
    assert name in COHORTS.names() and json.loads(json.dumps(cohort.about))["credit"]


def test_the_external_pair_is_harmonised(build):
    ours, theirs = (build(builtin=name) for name in ("rotterdam_node_positive", "gbsg"))
    assert (
        ours.patients.table.select(ours.predictors).columns
        == theirs.patients.table.select(theirs.predictors).columns
    )


def test_another_endpoint_does_not_make_the_first_a_predictor(build):
    cohort = build(builtin="rotterdam", outcome="recur", time="rtime", ignore="chemo", time_unit="days")
    assert cohort.predictors == ("age", "meno", "size", "grade", "nodes", "pgr", "er", "hormon")
    assert "year" in cohort.patients.table.positions


@pytest.mark.parametrize("values", [["Cardiac", "NonCardiac"], [1, 2], ["yes", "no"]])
def test_the_event_is_never_guessed(build, values):
    columns = {"y": [values[0], values[1], values[1]], "x": [1, 2, 3]}
    with pytest.raises(InputError, match="Say which is the `event`"):
        build(columns)
    cohort = build(columns, event=str(values[1]).upper())
    assert cohort.outcome.status.tolist() == [0, 1, 1]
    assert {"label": str(values[1]), "meaning": "event", "n": 2} in cohort.about["outcome"]["values"]


@pytest.mark.parametrize("values", [[0, 1], [False, True], ["FALSE", "true"], ["0.0", "1.0"]])
def test_flags_need_no_event(build, values):
    assert build({"y": values, "x": [1, 2]}).outcome.status.tolist() == [0, 1]


def test_a_misspelt_event_is_refused_but_a_cohort_without_events_is_not(build):
    with pytest.raises(InputError, match="`event` is 'died', but the outcome 'y' has only 'alive', 'dead'"):
        build({"y": ["dead", "alive"]}, event="died")
    with pytest.raises(InputError, match="'relapsd'"):
        build({"y": ["dead", "relapsed", "alive"]}, event=["dead", "relapsd"])
    assert build({"y": ["alive", "alive"], "x": [1, 2]}, event="dead").about["events"] == 0


def test_the_censored_are_kept_and_rows_without_an_outcome_are_counted(build):
    columns = {
        "y": ["dead", "other", "alive", "alive", None, "dead", "dead"],
        "t": [0, 3, 6, 20, 5, None, 15],
    }
    cohort = build(columns, event="dead", competing="other", **TIMED)
    assert cohort.row.tolist() == [0, 1, 2, 3, 6]
    assert cohort.outcome.status.tolist() == [1, 2, 0, 0, 1]
    assert [cohort.about[key] for key in ("events", "competing", "censored")] == [1, 1, 1]
    assert flow(cohort) == [("no outcome", 1), ("no follow-up time", 1)]
    assert cohort.patients.horizon_years.tolist() == [1] * 5
    assert cohort.years_per_unit == pytest.approx(1 / 12)


def test_complete_and_potential_follow_up(build):
    columns = {"y": [1, 0, 1, 0, 0], "t": [3, 8, 5, 20, 2], "open": [8, 8, 30, 20, 30]}
    complete = build(columns, follow_up="complete", potential_time="open", **TIMED)
    assert complete.row.tolist() == [2, 3, 4]
    assert complete.about["follow_up"] == "complete" and flow(complete)[0][1] == 2

    own = build(columns, follow_up="potential", potential_time="open", **TIMED)
    assert own.outcome.horizon.tolist() == [8, 8, 12, 12, 12]
    assert own.outcome.known.tolist() == [True, True, True, True, False]
    np.testing.assert_allclose(own.patients.horizon_years, own.outcome.horizon / 12)

    dropped = build(columns, follow_up="complete", **TIMED)
    assert dropped.row.tolist() == [0, 2, 3] and "overstates" in dropped.about["remarks"][0]


def test_follow_up_from_dates(build):
    columns = {
        "y": [1, 0],
        "entry": ["30/01/2020", "01/02/2020"],
        "died": ["09/02/2020", ""],
        "seen": ["01/01/2021"] * 2,
    }
    cohort = build(columns, time={"start": "entry", "end": ["died", "seen"]}, time_unit="days", horizon=100)
    assert cohort.outcome.time.tolist() == [10, 335]
    assert not cohort.predictors and not {"died", "seen"} & cohort.patients.table.positions.keys()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"time": "t"}, "needs `time_unit` and `horizon`"),
        (TIMED | {"horizon": 600}, "Nobody was followed"),
        (TIMED | {"time": "x"}, "negative in 1 of the rows, first in data row 2"),
        (TIMED | {"predictors": ["t"]}, "'t' is the follow-up time"),
        ({"derive": {"z": "y + x"}, "predictors": ["z"]}, "'z' is derived from the outcome"),
        ({"predictors": ["xx"]}, "`predictors` names 'xx'.*Did you mean 'x'"),
        ({"ignore": ["xx"]}, "`ignore` names 'xx'"),
        ({"missing": {"xx": [9]}}, "`missing` names 'xx'"),
        ({"where": "x > 99"}, "None of the 3 rows is left"),
        ({"outcome": None}, "needs an `outcome`"),
        ({"builtin": "gbsg"}, "exactly one of"),
    ],
)
def test_mistakes_are_named(build, keys, message):
    with pytest.raises(InputError, match=message):
        build({"y": [1, 0, 0], "t": [1, 5, 20], "x": [1, -1, 2]}, **keys)


def test_bad_settings():
    with pytest.raises(ValidationError, match="Did you mean 'horizon'"):
        DatasetSpec(horizont=5)
    with pytest.raises(ValidationError, match="rising order"):
        DatasetSpec(bins={"age": [60, 50]})


def test_no_model_can_see_the_outcome_or_what_follows_from_it(build):
    columns = {name: [1, 2, 30] for name in ("who", "t", "w", "x", "ward")} | {
        "y": [1, 0, 0],
        "true_risk": 0.5,
    }
    derive = {"months": "t * 1", "long": "months > 2", "big": "x > 1"}
    cohort = build(
        columns, id="who", weight="w", site="ward", derive=derive, also_needed=[*columns, *derive], **TIMED
    )
    assert cohort.predictors == ("x", "big")
    assert list(cohort.patients.table.positions) == ["x", "big", "ward"]


def test_what_an_outcome_is_derived_from_is_no_default_predictor(build):
    cohort = build({"vessels": [0, 2], "x": [1, 2]}, derive={"y": "vessels > 0", "many": "vessels > 1"})
    assert cohort.predictors == ("x",)


def test_identifiers_times_dates_and_free_text_are_no_default_predictors(build, rng):
    columns = {
        "y": np.arange(60) % 2,
        "Patient ID": np.arange(60) // 2,
        "sample_id": np.arange(60),
        "Follow-up (months)": rng.random(60),
        "notes": [f"note {number}" for number in range(60)],
        "seen": "01/02/2020",
        "x": rng.random(60),
    }
    cohort = build(columns)
    assert cohort.predictors == ("x",) and len(cohort.about["remarks"]) == 6
    assert cohort.group.tolist() == (np.arange(60) // 2).tolist()
    assert build(columns, predictors=["Follow-up (months)"]).predictors == ("Follow-up (months)",)


def test_a_fault_counts_only_in_a_column_that_is_used(build):
    columns = {"y": [0, 1, 0], "x": [1, 2, 3], "messy": ["1.5", "2.5", "ask"]}
    assert build(columns, predictors="x").predictors == build(columns, ignore="messy").predictors == ("x",)
    with pytest.raises(InputError, match="'ask' in data row 3"):
        build(columns, predictors="x", also_needed=["messy", "absent"])


def test_selection_is_counted_in_order(build):
    columns = {
        "y": [0, 1, 0, 1, 0, 1, 1, 0],
        "year": [1990, None, 2000, 2000, 2000, 2001, 2001, 2002],
        "stage": [1, 1, 4, None, None, 2, 2, 3],
        "size": [1, 2, 3, 4, None, 6, 6, 8],
    }
    keys = {"where": "year >= 2000", "exclude": {"metastatic": "stage == 4", "child": "size < 0"}}
    assert build(columns, **keys).row.tolist() == [3, 4, 5, 6, 7]
    cohort = build(columns, **keys, duplicates="drop", max_missing=0.5, complete=["stage"])
    assert [count for _, count in flow(cohort)] == [2, 1, 0, 1, 1, 1]
    assert cohort.row.tolist() == [5, 7] and cohort.about["flow"]["steps"][-1]["remaining"] == 2


def test_recoding_deriving_and_binning(build):
    columns = {
        "y": [0, 1, 0, 1],
        "stage": ["IIIa", "iiib", "I", "X"],
        "age": [49.9, 50, 65, None],
        "cm": [1, 2, 3, 4],
    }
    cohort = build(
        columns,
        recode={"stage": {"IIIa": "III", "IIIb": "III", "X": ""}},
        derive={"cm": "cm * 10", "old": "age > 60", "step": "cm // 20"},
        bins={"age": [50, 65]},
        categorical="step",
    )
    frame = cohort.patients.table.frame().astype(object).fillna("-")
    assert frame.to_dict("list") == {
        "stage": ["III", "III", "I", "-"],
        "age": ["<50", "50 to <65", "≥65", "-"],
        "cm": [10, 20, 30, 40],
        "old": [0, 0, 1, "-"],
        "step": ["0", "1", "1", "2"],
    }


def test_groups_and_repeated_ids_are_joined(build):
    columns = {
        "y": [0, 1] * 3,
        "who": ["a", "b", "b ", "c", None, None],
        "family": [1, 1, 2, 3, None, None],
        "x": range(6),
    }
    assert build(columns, id="who").group.tolist() == [0, 1, 1, 2, 3, 4]
    cohort = build(columns, id="who", group="family")
    assert cohort.group.tolist() == [0, 0, 0, 1, 2, 3] and cohort.about["repeated_ids"] == 1


def test_long_ids_and_leading_zeros_survive(build):
    ids = ["90071992547409920", "90071992547409921", "007", "7"]
    cohort = build({"y": [0, 1, 0, 1], "who": ids}, id="who")
    assert cohort.id.tolist() == ids and cohort.group is None


def test_copies_share_a_fold_but_patients_who_are_alike_do_not(build, rng):
    measured = pd.DataFrame({"y": np.arange(50) % 2, **{name: rng.random(50) for name in "abcd"}})
    doubled = build(pd.concat([measured, measured]))
    assert doubled.about["duplicates"] == 50 and doubled.group.tolist() == [*range(50)] * 2
    alike = build({"y": np.arange(100) % 2, "sex": np.arange(100) // 50})
    assert alike.about["duplicates"] == 96 and alike.group is None


def test_one_file_for_each_site(build, tmp_path):
    (tmp_path / "a.csv").write_text("y,Age,bmi\n0,50,20\n1,60,21\n")
    (tmp_path / "b.csv").write_text("age;y\n70;1\n")
    cohort = build(files={"north": tmp_path / "a.csv", "east": tmp_path / "b.csv"}, outcome="y")
    assert (cohort.site.tolist(), cohort.site_names) == ([0, 0, 1], ("north", "east"))
    assert cohort.patients.table.series("Age").tolist() == [50, 60, 70]
    assert cohort.predictors == ("Age", "bmi") and cohort.about["source"] == "a.csv, b.csv"
    assert "b.csv lacks 'bmi'" in cohort.about["remarks"][0]


@pytest.mark.parametrize("timed", [{}, TIMED])
def test_a_case_control_sample_is_weighted_to_its_population(build, rng, timed):
    cohort = build({"y": rng.random(400) < 0.5, "t": rng.uniform(0, 24, 400)}, prevalence=0.02, **timed)
    assert cohort.outcome.prevalence == pytest.approx(0.02)
    assert len(np.unique(cohort.outcome.weight)) == 2 and "0.02" in cohort.about["weighting"]


@pytest.mark.parametrize(
    ("keys", "kept"),
    [
        ({}, True),
        ({"event": 1, "ignore": "x"}, True),
        ({"horizon": 6}, False),
        ({"event": 0}, False),
        ({"outcome": "x"}, False),
    ],
)
def test_the_true_risk_holds_only_for_the_simulated_question(keys, kept):
    frame = pd.DataFrame({"y": [0, 1], "x": [1, 0], "t": [20, 20], "true_risk": [0.1, 0.7]})
    cohort = build_cohort("test", DatasetSpec(**keys), Source(frame, {"outcome": "y", **TIMED}))
    assert (cohort.true_risk is not None) == kept


def test_a_broken_cohort_plugin_is_reported_by_name(build, monkeypatch):
    monkeypatch.setitem(COHORTS.added, "registry", lambda: {}["server"])
    with pytest.raises(InputError, match="cohort 'registry' can't be loaded: KeyError"):
        build(builtin="registry")
