"""The built-in studies plan, and what their pages claim holds on smaller cohorts with the same seed."""

import csv
import re
import shutil
import tomllib
from pathlib import Path

import pytest

import riskbench
from riskbench.benchmarks.builtin import SUITES, summary
from riskbench.datasets.builtin import COHORTS
from riskbench.estimators.registry import ESTIMATORS
from riskbench.estimators.score import Score
from riskbench.simulate.questionnaire import TRUE_FACTORS
from tests.cohorts import cross_validated, fit_here, plan_for

ROOT = Path(__file__).parents[2]


def built_in(name):
    return tomllib.loads(SUITES[name].read_text(encoding="utf-8"))


def part_of(name, datasets, estimators, **validation):
    """Some of a built-in suite's tables, with fewer splits."""
    suite = built_in(name)
    for table in suite["estimators"].values():
        table.pop("datasets", None)
    return {
        "datasets": {label: suite["datasets"][label] for label in datasets},
        "estimators": {label: suite["estimators"][label] for label in estimators},
        "validation": suite["validation"] | {"permutation": False} | validation,
    }


def run(suite, folder):
    return riskbench.run(suite, out=folder, jobs=1, quiet=True)


@pytest.mark.parametrize("name", SUITES)
def test_every_suite_plans(name):
    suite = built_in(name)
    for dataset in suite["datasets"].values():
        if dataset.get("simulate", "").startswith("pedigree") or "n" in dataset.get("params", ()):
            rows = 300 if name.startswith("ml-vs") else 10_000
            dataset["params"] = dataset.get("params", {}) | {"n": rows}
        suite["validation"]["repeats"] = 1
    planned = {model.recipe.label for dataset in plan_for(suite).datasets for model in dataset.models}
    assert planned == suite["estimators"].keys()
    assert 0 < len(summary(name).splitlines()) < 2


def test_cohorts_has_every_learner_and_cohort():
    suite = built_in("cohorts")
    assert {each["builtin"] for each in suite["datasets"].values()} == set(COHORTS.built_in)
    learners = {name for name in ESTIMATORS.built_in if not issubclass(ESTIMATORS.load(name), Score)}
    assert learners <= suite["estimators"].keys()


@pytest.mark.parametrize(
    ("name", "score", "clinical"),
    [("ml-vs-bcrat", "bcrat", "clinical"), ("ml-vs-boadicea", "pedigree", "signal")],
)
def test_a_learner_wins_only_where_the_score_lacks_something(name, score, clinical, tmp_path):
    learners = ["logistic", f"xgboost_with_{score}"]
    suite = part_of(name, [clinical, "nonlinear"], [score, f"{score}_recalibrated", *learners], repeats=1)
    gains = run(suite, tmp_path).comparisons.query("metric == 'auc'")
    winners = gains.query("difference > 0 and p_adjusted < 0.05")
    assert set(gains.dataset) == {clinical, "nonlinear"}
    assert set(winners.dataset) == {"nonlinear"}
    assert learners[1] in set(winners.estimator)


def test_predict_is_calibrated_on_the_registry_until_it_drifts(tmp_path):
    suite = part_of("predict-validation", ["five_years", "drift"], ["predict"], imputations=2)
    results = run(suite | {"report": {"subgroups": ["period"]}}, tmp_path)
    ratios = results.tables.observed_expected.query("estimator == 'predict'").set_index(
        ["dataset", "subgroup"]
    )
    assert ratios.lower["five_years", ""] < 1 < ratios.upper["five_years", ""]
    assert ratios.lower["drift", "period=2001-2005"] < 1 < ratios.upper["drift", "period=2001-2005"]
    assert ratios.upper["drift", "period=2011-2015"] < 0.9
    assert results.report.read_text(encoding="utf-8").count("miscalibrated by period") == 1


def test_predict_holds_on_rotterdam():
    _, cells = fit_here(part_of("predict-validation", ["rotterdam"], ["predict_rotterdam"]))
    (cell,) = cells["predict_rotterdam", "none"].values()
    # Kaplan-Meier gives 25.6% dead at five years. A wrong mapping of an input would move the mean risk.
    assert cell.risks["rotterdam"].mean() == pytest.approx(0.256, rel=0.1)


def test_predict_ranks_metabric_and_expects_too_few_deaths(shared, tmp_path):
    for file in (ROOT / "examples" / "metabric.toml", shared / "cohorts" / "brca_metabric_clinical_data.tsv"):
        shutil.copy(file, tmp_path)
    board = run(tmp_path / "metabric.toml", tmp_path).leaderboard
    assert len(board) == 4
    assert board.auc.between(0.7, 0.8).all()
    assert board.oe_ratio.between(1, 1.3).all()


def test_the_bags_rank_true_factors_first():
    suite = part_of("rare-cancer", ["baseline"], ["bagged_enet"], repeats=1)
    _, cells = fit_here(suite)
    selected = cells["bagged_enet", "none"][None].fit.importance["selection frequency"]
    top = sorted(selected, key=selected.get, reverse=True)[:20]
    assert len(set(top) & set(TRUE_FACTORS)) > 10


def test_eplt_is_calibrated_in_other_provinces():
    dataset, cells = fit_here(part_of("rare-cancer", ["ten_years"], ["eplt"], repeats=1))
    expected = cells["eplt", "none"][None].risks["ten_years_external"].sum()
    true = dataset.externals[0].cohort.true_risk.sum()
    # The level of its risks is learned from some 220 cancers.
    assert true / expected == pytest.approx(1, abs=1.96 / 220**0.5)


def test_summed_counts_give_the_central_network():
    suite = part_of("lung-survival", ["two_hospitals"], ["central", "distributed_exact"], repeats=1)
    measures = cross_validated(suite)
    assert measures.loc["distributed_exact"].to_numpy() == pytest.approx(measures.loc["central"].to_numpy())


def test_the_pages_show_the_published_tables():
    pages = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs" / "studies").glob("*.md"))
    shown = {}
    for name, table in re.findall(r"<!-- (\S+/\S+) -->\n(.*?)<!-- end -->", pages, re.DOTALL):
        shown[name] = [line[2:-2].split(" | ") for line in table.splitlines() if line.startswith("| ")]
    published = {
        f"{file.parent.name}/{file.stem}": list(csv.reader(file.read_text(encoding="utf-8").splitlines()))
        for file in (ROOT / "results" / "published").glob("*/*.csv")
    }
    assert shown == published
    assert {name.split("/")[0] for name in shown} >= SUITES.keys() - {"quickstart"}
