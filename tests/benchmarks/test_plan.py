"""What a suite means, and how a bad one is refused before any fit."""

import numpy as np
import pytest

from riskbench.benchmarks.suite_file import read_suite
from riskbench.errors import InputError
from tests.cohorts import clinic, fit_here, plan_for, suite_for

SUITE = """# Étude du côlon
name = "study"
[datasets.clinic]
file = "clinic.csv"
outcome = "dead"
[estimators.logistic]
"""


def keys(suite):
    return {(each.recipe.label, each.key, each.final_key) for each in plan_for(suite).datasets[0].models}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"validaton": {}}, "unknown key 'validaton'. Did you mean 'validation'"),
        ({"validation": {"fold": 3}}, "validation: unknown key 'fold'. Did you mean 'folds'"),
        ({"validation": {"folds": 1}}, "validation.folds is 1"),
        ({"validation": {"rebalance": ["smoke"]}}, "'smoke'.*'smote'"),
        ({"validation": {"scheme": "fixed"}}, "A learner must be fitted"),
        ({"validation": {"folds": 80, "repeats": 10_000}}, "limit is 1,000,000"),
        ({"name": "../up"}, "can't name a folder"),
        ({"estimators": {}}, "estimators"),
        ({"estimators": {"logstic": {}}}, "Did you mean 'logistic'"),
        ({"estimators": {"truth": {"use": "lda"}}}, "another label"),
        ({"estimators": {"lda": {}, "x": {"use": "absent_package:Model"}}}, "estimators.x.*absent_package"),
        ({"estimators": {"x": {"use": "sklearn.svm:LinearSVC"}}}, "predict_proba"),
        ({"estimators": {"rf": {"params": {"n_estimator": 5}}}}, "Did you mean 'n_estimators'"),
        ({"estimators": {"rf": {"params": {"n_estimators": -5}}}}, "n_estimators.*-5"),
        ({"estimators": {"lda": {"predictors": ["agee"]}}}, "Did you mean 'age'"),
        ({"estimators": {"lda": {"predictors": ["dead"]}}}, "no model may see"),
        ({"estimators": {"lda": {"splines": ["stage"]}}}, "categorical"),
        ({"estimators": {"lda": {"datasets": ["clinik"]}}}, "Did you mean 'clinic'"),
        ({"estimators": {"lda": {"columns": {"a": "age"}}}}, "`columns` does not apply"),
        ({"estimators": {"lda": {"scores": ["lda"]}}}, "is no score"),
        ({"estimators": {"rf": {"federate": "exact"}}}, "can't learn from sums"),
        ({"estimators": {"logistic": {"federate": "exact"}}}, "needs a `site`"),
        ({"estimators": {"x": {"use": "sklearn.naive_bayes:GaussianNB", "tune": True}}}, "no tuning space"),
        ({"estimators": {"column": {}}}, "needs the column 'risk'"),
        ({"estimators": {"eplt": {}}}, "time"),
        ({"estimators": {"predict": {}}}, "cause"),
        ({"report": {"reference": "score"}}, "no estimator 'score'"),
        ({"report": {"subgroups": ["stag"]}}, "Did you mean 'stage'"),
        ({"datasets": {"a": {"extends": "b"}, "b": {"extends": "a"}}}, "circle"),
    ],
)
def test_a_bad_suite_is_refused_with_its_cause(changes, message):
    with pytest.raises(InputError, match=message):
        plan_for(suite_for(clinic(), ["logistic", "lda"]) | changes)


def test_a_leak_in_an_estimators_own_predictors_is_audited_too():
    frame = clinic().assign(cause=lambda rows: rows.dead * 2.0)
    with pytest.raises(InputError, match="cause"):
        plan_for(suite_for(frame, {"lda": {"predictors": ["cause"]}}, {"predictors": ["age"]}))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_suite_file_reads_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "a.toml").write_bytes(
        (SUITE + '[report]\ntitle = "Côlon"').replace("\n", newline).encode(encoding)
    )
    suite, folder = read_suite(tmp_path / "a.toml")
    assert (suite.report.title, suite.datasets["clinic"].outcome, folder) == ("Côlon", "dead", tmp_path)


@pytest.mark.parametrize(
    ("typed", "hint"),
    [("“dead”", "straight quotes"), ("dead", "needs quotes"), ('"C:\\data"', "Windows path")],
)
def test_a_slip_in_the_file_is_shown_with_its_line(tmp_path, typed, hint):
    (tmp_path / "a.toml").write_text(SUITE.replace('"dead"', typed), encoding="utf-8")
    with pytest.raises(InputError, match=f"a.toml.*line 5.*{hint}"):
        read_suite(tmp_path / "a.toml")


def test_a_key_holds_what_decides_the_result_and_nothing_else():
    frame, own = clinic(), {"lda": {"predictors": ["age"]}}
    base = keys(suite_for(frame, own))
    assert base < keys(suite_for(frame, own | {"knn": {}}, repeats=3) | {"report": {"subgroups": "stage"}})
    assert base == keys(suite_for(frame.assign(noise=0.5), own))
    for changed in (
        suite_for(frame.assign(age=frame.age + (frame.index == 299)), own),
        suite_for(frame.assign(dead=1 - frame.dead), own),
        suite_for(frame, {"lda": own["lda"] | {"params": {"shrinkage": 0.1}}}),
        suite_for(frame, own, folds=4),
        suite_for(frame, own) | {"seed": 2},
    ):
        assert not base & keys(changed)


def test_a_models_risks_do_not_depend_on_the_others_in_the_suite():
    frame, forest = clinic(missing=0.1), {"rf": {"params": {"n_estimators": 10}}}
    settings = {"rebalance": "smote", "impute": "multiple"}
    alone = fit_here(suite_for(frame, forest, **settings))[1]["rf", "smote"]
    beside = fit_here(suite_for(frame, {"knn": {}, **forest, "lda": {}}, **settings))[1]["rf", "smote"]
    for split in (split for split in alone if split):
        np.testing.assert_array_equal(alone[split].risks["clinic"], beside[split].risks["clinic"])


def test_extends_inherits_and_never_turns_the_first_outcome_into_a_predictor():
    suite = suite_for(clinic(), dataset={"exclude": {"young": "age < 45"}})
    suite["datasets"] |= {
        "smoking": {"extends": "clinic", "outcome": "smoker", "exclude": {"late": "stage == 'III'"}},
        "everyone": {"extends": "clinic", "exclude": {"young": ""}},
    }
    _, smoking, everyone = (dataset.cohort for dataset in plan_for(suite).datasets)
    assert smoking.predictors == ("age", "noise", "stage")
    assert [step["reason"] for step in smoking.about["flow"]["steps"]] == ["young", "late"]
    assert len(everyone) == 300


def test_rows_held_out_never_reach_a_fit():
    frame = clinic().assign(year=np.where(np.arange(300) < 200, 2001, 2011))
    dataset = {"hold_out": {"later": "year > 2010"}, "ignore": "year"}
    planned, cells = fit_here(suite_for(frame, dataset=dataset))
    assert (planned.cohort.row.max(), planned.externals[0].cohort.row.min()) == (199, 200)
    flipped = frame.assign(dead=np.where(frame.year > 2010, 1 - frame.dead, frame.dead))
    again = fit_here(suite_for(flipped, dataset=dataset))[1]
    np.testing.assert_array_equal(*(each["logistic", "none"][None].risks["later"] for each in (cells, again)))


def test_an_external_cohort_is_matched_by_name_and_its_new_categories_are_counted():
    abroad = clinic(100, seed=1)
    spelt = abroad.assign(stage=abroad.stage.str.lower()).iloc[:, ::-1].rename(columns={"age": "Age"})
    suite = suite_for(clinic().assign(patient=range(300)), dataset={"id": "patient"})
    suite["datasets"] |= {
        "same": {"validates": "clinic", "data": abroad},
        "spelt": {"validates": "clinic", "data": spelt},
        "new": {"validates": "clinic", "data": abroad.assign(stage=["IV"] * 7 + [*abroad.stage[7:]])},
    }
    final = fit_here(suite)[1]["logistic", "none"][None]
    np.testing.assert_array_equal(final.risks["same"], final.risks["spelt"])
    assert {name: list(notes.values()) for name, notes in final.fit.notes.items()} == {"new": [7]}


@pytest.mark.parametrize(
    ("external", "message"),
    [
        ({"where": "age > 60"}, "not external"),
        ({"data": clinic(seed=1).drop(columns="age")}, "no column 'age'"),
    ],
)
def test_an_unsound_external_cohort_is_refused(external, message):
    suite = suite_for(clinic())
    suite["datasets"]["abroad"] = {"validates": "clinic", **external}
    with pytest.raises(InputError, match=message):
        plan_for(suite)


def test_complete_case_analysis_counts_what_it_drops():
    frame = clinic(missing=0.1)
    cohort = plan_for(suite_for(frame, impute="complete-case")).datasets[0].cohort
    assert len(cohort) == len(frame.dropna()) == 300 - cohort.about["flow"]["steps"][-1]["excluded"]


def test_a_learner_that_cannot_scale_is_flagged():
    assert "svm is slow past 10,000 rows" in plan_for(suite_for(clinic(11_000), ["svm", "lda"])).warnings[0]


def test_a_table_that_encoding_would_blow_up_is_refused():
    codes = np.random.default_rng(0).integers(0, 900, (5000, 12))
    frame = clinic(5000).assign(**{f"code{at}": column for at, column in enumerate(codes.T)})
    with pytest.raises(InputError, match=r"once its categories are 0/1 columns.*10,000"):
        plan_for(suite_for(frame, dataset={"categorical": [f"code{at}" for at in range(12)]}))
