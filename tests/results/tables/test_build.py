import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from riskbench import metrics
from riskbench.metrics.outcome import Outcome
from riskbench.results.records import Fit
from riskbench.results.tables import build_tables, design
from riskbench.results.tables.schema import COLUMNS
from tests.results.tables.studies import blurred, make_cohort, make_evaluation, make_model, make_study

pytestmark = pytest.mark.filterwarnings("error")

SCHEMES = ["cv", "holdout", "bootstrap", "leave-site-out", "fixed", "external"]


def pick(table, estimator, metric=None, subgroup="", rebalance="none", **more):
    wanted = {"estimator": estimator, "metric": metric, "subgroup": subgroup, "rebalance": rebalance, **more}
    for column, value in wanted.items():
        table = table[table[column] == value] if column in table and value is not None else table
    (row,) = table.itertuples()
    return row


def build(cohort, scheme="cv", *, repeats=3, folds=5, report=None, **risks):
    """Tables for models given by their risks. The one named `score` fits nothing."""

    def models(_, splits):
        return [make_model(name, risk, splits, fixed=name == "score") for name, risk in risks.items()]

    evaluation = make_evaluation(cohort, scheme, models, repeats=repeats, folds=folds)
    return build_tables(make_study(evaluation, **report or {})), evaluation


def fold_aucs(evaluation, model, keep=None):
    case = evaluation.cohort.outcome.case
    keep = np.ones(len(case), bool) if keep is None else keep
    pairs = zip(evaluation.splits, evaluation.models[model].risks(), strict=True)
    return np.array([roc_auc_score(case[s.rows][keep[s.rows]], risks[0][keep[s.rows]]) for s, risks in pairs])


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("hard", [False, True])
def test_every_scheme_gives_every_measure_within_its_interval(scheme, hard):
    cohort = make_cohort(n=600, sites=3, competing=hard, group=np.arange(600) // 2 if hard else None)
    if hard:
        cohort = replace(cohort, outcome=replace(cohort.outcome, weight=1.0 + np.arange(600) % 3))
    tables = build_tables(make_study(make_evaluation(cohort, scheme), thresholds=[0.2]))
    for name, columns in COLUMNS.items():
        assert list(getattr(tables, name).columns) == columns
    summary = tables.summary[~tables.summary.metric.str.startswith("hosmer")]
    assert ((summary.lower <= summary.value) & (summary.value <= summary.upper)).all()
    assert all(re.fullmatch(r"[\w./-]+", name) for name in {*summary.metric, *tables.comparisons.metric})
    assert {"site=s0", "grade=3"} <= set(summary.subgroup)
    assert (tables.comparisons.p_adjusted >= tables.comparisons.p).all()
    assert tables.leaderboard.estimator.tolist()[:2] == ["truth", "logistic"]
    assert np.isnan(tables.leaderboard["rank"][0])
    assert pick(tables.summary, "truth", "true_risk_mae").value == 0
    assert tables.risk_groups.empty != hard
    for curve in (tables.roc, tables.calibration, tables.deciles, tables.decision, tables.sites):
        assert len(curve.groupby(["estimator", "rebalance"])) == 5


def test_cross_validation_follows_the_corrected_t():
    evaluation = make_evaluation()
    tables = build_tables(make_study(evaluation))
    score, logistic = fold_aucs(evaluation, 0), fold_aucs(evaluation, 1)
    factor = stats.t.ppf(0.975, 14) * np.sqrt(1 / 5 + 1 / 4)
    own, paired = pick(tables.summary, "logistic", "auc"), pick(tables.comparisons, "logistic", "auc")
    assert [own.value, own.sd] == pytest.approx([logistic.mean(), logistic.std(ddof=1)])
    assert own.upper - own.value == pytest.approx(factor * logistic.std(ddof=1))
    assert paired.difference == pytest.approx((logistic - score).mean())
    assert paired.upper - paired.difference == pytest.approx(factor * (logistic - score).std(ddof=1))
    np.testing.assert_allclose(tables.folds.query("estimator == 'logistic'").auc, logistic)
    family = tables.comparisons.query("metric == 'auc' and subgroup == ''")
    assert len(family) == 3
    np.testing.assert_allclose(family.p_adjusted, metrics.holm(family.p))


def test_repeats_do_not_shrink_a_pooled_interval():
    cohort = make_cohort()
    few, many = (
        pick(build(cohort, repeats=r, m=cohort.true_risk)[0].summary, "m", "calibration_slope")
        for r in (1, 20)
    )
    alone = metrics.measure("calibration_slope", cohort.outcome.case, cohort.true_risk)
    assert [few.value, few.lower] == pytest.approx([many.value, many.lower])
    assert many.upper - many.value == pytest.approx((alone.upper - alone.value) * np.sqrt(1 + 400 / 320))


@pytest.mark.parametrize("scheme", ["fixed", "external"])
def test_one_set_of_patients_gets_delong_on_the_rows_that_both_score(scheme):
    cohort = make_cohort()
    case, eligible = cohort.outcome.case, np.arange(400) >= 100
    score = np.where(eligible, blurred(cohort.true_risk, 1)(None), np.nan)
    tables, _ = build(cohort, scheme, score=score, m=cohort.true_risk)
    expected = metrics.compare("auc", case[eligible], cohort.true_risk[eligible], score[eligible])
    found = pick(tables.comparisons, "m", "auc")
    assert [found.difference, found.lower, found.p, found.n] == pytest.approx(
        [expected.value, expected.lower, expected.p, 300]
    )
    assert pick(tables.summary, "m", "auc").n == 400
    assert "100 rows have no risk" in pick(tables.summary, "score", "auc").note


def test_ranks_are_on_common_rows():
    cohort = make_cohort()
    case, eligible = cohort.outcome.case, np.arange(400) >= 200
    # Perfect where the score is silent, and worse than it elsewhere.
    patchy = np.where(eligible, blurred(cohort.true_risk, 3)(None), 0.0001 + 0.9998 * case)
    tables, evaluation = build(cohort, score=np.where(eligible, cohort.true_risk, np.nan), m=patchy)
    assert pick(tables.summary, "m", "auc").value > pick(tables.summary, "score", "auc").value
    row = pick(tables.leaderboard, "m")
    assert (row.rank, row.n, row.n_scored) == (2, 200, 400)
    assert row.auc == pytest.approx(fold_aucs(evaluation, 1, eligible).mean())


def test_failed_splits_are_shown_and_take_the_rank_away():
    cohort = make_cohort()
    risk = cohort.true_risk
    tables, _ = build(
        cohort, score=1 - risk, flaky=lambda s: None if s.fold == 2 else risk, broken=lambda _: None
    )
    flaky, broken, score = (pick(tables.leaderboard, name) for name in ("flaky", "broken", "score"))
    assert np.isnan([flaky.rank, broken.rank, broken.auc]).all()
    assert "3 of 15 splits failed" in flaky.note
    assert tables.failures.estimator.value_counts().to_dict() == {"broken": 15, "flaky": 3}
    assert tables.comparisons.difference.isna().all()
    assert tables.summary.query("estimator == 'broken'").value.isna().all()
    assert (score.rank, score.n, score.worse_than_prevalence) == (1, 400, True)
    assert score.auc < 0.3


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_subgroup_without_events_is_not_estimable(scheme):
    cohort = make_cohort(sites=2, timed=True)
    safe = ~cohort.outcome.case & (np.arange(400) < 100)
    cohort.subgroups["kind"] = pd.Categorical(np.where(safe, "safe", "other"))
    tables = build_tables(make_study(make_evaluation(cohort, scheme)))
    for table, value in ((tables.summary, "value"), (tables.comparisons, "difference")):
        rows = table[table.subgroup == "kind=safe"]
        assert rows[[value, "lower", "upper"]].isna().all(axis=None)
        assert set(zip(rows.note, rows.events, strict=True)) == {("not estimable: no events", 0)}
        assert (rows.n > 0).all()


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("events", [0, 1, 2, 29, 30])
def test_tiny_and_degenerate_cohorts_give_numbers_or_reasons(scheme, events):
    status = (np.arange(30) < events).astype(np.int8)
    cohort = make_cohort(
        n=30, sites=3, outcome=Outcome(status, np.linspace(1, 4.9, 30) + 2 * (1 - status), 5.0)
    )
    risks = {
        "score": np.full(30, 0.2),
        "hard": status * 1.0,
        "m": cohort.true_risk,
        "silent": np.full(30, np.nan),
    }
    tables, _ = build(cohort, scheme, report={"thresholds": [0.1]}, **risks)
    for table, value in (
        (tables.summary, "value"),
        (tables.comparisons, "difference"),
        (tables.sites, "value"),
    ):
        assert (table[value].isna() == table.note.str.contains("not estimable")).all()
        assert not np.isinf(table.select_dtypes("number")).any(axis=None)


def test_splits_without_an_event_are_left_out_and_counted():
    cohort = make_cohort(outcome=Outcome((np.arange(400) < 7).astype(np.int8)))
    tables, _ = build(cohort, folds=10, m=cohort.true_risk)
    found = pick(tables.summary, "m", "auc")
    assert found.value == pytest.approx(tables.folds.query("estimator == 'm'").auc.mean())
    assert "21 of 30 splits" in found.note
    assert pick(tables.summary, "m", "brier").note == ""


def test_a_model_that_memorises_noise_is_not_better_than_chance_under_the_bootstrap():
    rng, cohort = np.random.default_rng(0), make_cohort(signal=0.0)
    noise, case = rng.normal(size=(400, 3)), cohort.outcome.case

    def memorise(split=None):
        rows = slice(None) if split is None else split.drawn > 0
        return (
            KNeighborsClassifier(10, weights="distance")
            .fit(noise[rows], case[rows])
            .predict_proba(noise)[:, 1]
        )

    def models(_, splits):
        flat = make_model("flat", np.full(400, 0.3), splits, fixed=True)
        return [flat, make_model("knn", memorise, splits, apparent=memorise())]

    tables = build_tables(make_study(make_evaluation(cohort, "bootstrap", models, repeats=20)))
    found = pick(tables.summary, "knn", "auc")
    assert roc_auc_score(case, memorise()) == 1
    assert found.lower < 0.5 < found.upper
    assert found.value == pytest.approx(0.5, abs=0.06)
    assert pick(tables.comparisons, "knn", "auc").p > 0.05
    assert "auc_optimism_corrected" not in set(tables.summary.metric)


def test_optimism_correction_for_a_regression():
    evaluation = make_evaluation(scheme="bootstrap")
    case, model = evaluation.cohort.outcome.case, evaluation.models[1]
    optimism = [
        roc_auc_score(case, risks[0], sample_weight=split.drawn) - roc_auc_score(case, risks[0])
        for split, risks in zip(evaluation.splits, model.risks(), strict=True)
    ]
    found = pick(build_tables(make_study(evaluation)).summary, "logistic", "auc_optimism_corrected")
    assert found.value == pytest.approx(roc_auc_score(case, model.apparent()) - np.mean(optimism))


def test_imputations_follow_rubin_when_nothing_is_fitted_and_are_averaged_otherwise():
    cohort = make_cohort()
    case, imputed = cohort.outcome.case, np.array([blurred(cohort.true_risk, 1, k)(None) for k in range(4)])
    tables, _ = build(cohort, "fixed", score=cohort.true_risk, m=imputed)
    for row, value, each in (
        (pick(tables.summary, "m", "auc"), "value", [metrics.measure("auc", case, r) for r in imputed]),
        (
            pick(tables.comparisons, "m", "auc"),
            "difference",
            [metrics.compare("auc", case, r, cohort.true_risk) for r in imputed],
        ),
    ):
        expected = metrics.rubin([one.value for one in each], [one.se**2 for one in each])
        assert [getattr(row, value), row.lower] == pytest.approx([expected.value, expected.lower])
    averaged = pick(build(cohort, "external", m=imputed)[0].summary, "m", "auc")
    assert averaged.value == pytest.approx(roc_auc_score(case, imputed.mean(0)))


def test_a_site_that_was_left_out_is_judged_as_an_external_cohort():
    cohort = make_cohort(n=900, sites=4, timed=True)
    tables, _ = build(cohort, "leave-site-out", m=cohort.true_risk)
    outcome, sites = cohort.outcome, [cohort.site.codes == code for code in range(4)]
    each = [
        metrics.measure("auc", outcome.status[s], cohort.true_risk[s], time=outcome.time[s], horizon=5)
        for s in sites
    ]
    assert pick(tables.summary, "m", "auc", "site=s2").lower == pytest.approx(each[2].lower)
    pooled = pick(tables.sites, "m", "auc")
    assert pooled.prediction_lower < pooled.lower < np.mean([one.value for one in each]) < pooled.upper


def test_observed_against_expected_by_subgroup():
    cohort = make_cohort(competing=True, years_per_unit=0.5)
    tables, _ = build(cohort, "fixed", score=cohort.true_risk)
    rows = np.asarray(cohort.subgroups["grade"] == "2")
    outcome, found = cohort.outcome.take(rows), pick(tables.observed_expected, "score", subgroup="grade=2")
    incidence = 1 - metrics.kaplan_meier(outcome.status, outcome.time, 5).survival.item()
    assert (found.n, found.events) == (rows.sum(), outcome.case.sum())
    assert found.person_years == pytest.approx(np.minimum(outcome.time, 5).sum() / 2)
    assert [found.observed, found.expected] == pytest.approx(
        [incidence * rows.sum(), cohort.true_risk[rows].sum()]
    )
    assert found.oe_ratio == pytest.approx(found.observed / found.expected)


def test_external_risk_groups_are_cut_at_the_development_mean():
    def models(cohort, splits):
        return [make_model("m", cohort.true_risk, splits)]

    home, abroad = make_cohort(timed=True), make_cohort("abroad", seed=1, intercept=0.0, timed=True)
    external = make_evaluation(abroad, "external", models, developed_on="clinic")
    tables = build_tables(make_study(external, make_evaluation(home, "cv", models)))
    found, high = pick(tables.log_rank, "m", dataset="abroad"), abroad.true_risk > home.true_risk.mean()
    assert found.n_high == high.sum()
    assert found.p == pytest.approx(metrics.log_rank(abroad.outcome.status, abroad.outcome.time, high).p)


@pytest.mark.parametrize(
    ("named", "without", "expected"),
    [
        ([], [], ["score"]),
        ([], ["score"], ["logistic"]),
        ([], ["score", "logistic"], ["rf"]),
        (["rf", "elsewhere", "score"], [], ["rf", "score"]),
    ],
)
def test_references(named, without, expected):
    evaluation = make_evaluation()
    evaluation = replace(
        evaluation, models=[m for m in evaluation.models[::-1] if m.estimator not in without]
    )
    tables = build_tables(make_study(evaluation, reference=named))
    assert tables.references.estimator.tolist() == expected
    assert set(tables.references.rebalance) == {"none"}
    assert set(tables.comparisons.reference) == set(expected)


def test_ranks_across_datasets_and_sample_size():
    tables = build_tables(make_study(*(make_evaluation(make_cohort(f"c{k}", seed=k)) for k in range(3))))
    aucs = tables.leaderboard.dropna(subset="rank").pivot_table("auc", "dataset", ["estimator", "rebalance"])
    assert tables.friedman.p[0] == pytest.approx(stats.friedmanchisquare(*aucs.to_numpy().T).pvalue)
    assert (len(tables.friedman), len(tables.nemenyi)) == (4, 6)
    size = next(tables.sample_size.itertuples())
    assert size.required == metrics.minimum_sample_size(4, size.events / 400, auc=size.auc).n


def test_what_the_fits_recorded():
    cohort, numbers = make_cohort(), iter(range(15))

    def fit():
        number = next(numbers)
        return Fit(
            notes={"clinic": {"age out of range": 2}},
            diagnostics={"offset": -1.0, "r_hat": 1 + number / 100},
            chosen={"depth": 3},
            warnings=["did not converge"] * (number < 2),
            trials=[{"number": 0, "state": "PRUNED", "value": None, "params": {"depth": 3}}],
            importance={"permutation": {"size": np.nan if number == 0 else 0.0, "age": number}}
            if number < 5
            else {},
        )

    def models(_, splits):
        final = Fit(coefficients={"intercept": -1.0})
        return [make_model("m", cohort.true_risk, splits, rebalance="smote", fit=fit, final=final)]

    tables = build_tables(make_study(make_evaluation(cohort, "cv", models)))
    assert tables.importance[
        ["predictor", "value", "rank", "top_five_share", "fits"]
    ].to_numpy().tolist() == [
        ["age", 2.5, 1, 1.0, 4],
        ["size", 0.0, 2, 0.0, 4],
    ]
    assert tables.warnings.fits.tolist() == [2]
    assert tables.row_notes.rows.tolist() == [10]
    assert tables.rebalancing.offset.tolist() == [-1]
    assert tables.diagnostics[["name", "max"]].to_numpy().tolist() == [["r_hat", 1 + 14 / 100]]
    assert (len(tables.tuning), len(tables.trials), tables.coefficients.term.item()) == (15, 15, "intercept")


@pytest.mark.parametrize("scheme", ["cv", "bootstrap"])
def test_the_size_of_a_batch_changes_no_measure(scheme, monkeypatch):
    study = make_study(make_evaluation(make_cohort(timed=True), scheme), thresholds=[0.2])
    whole = build_tables(study)
    monkeypatch.setattr(design, "CELLS_AT_ONCE", 300)
    pieces = build_tables(study)
    for name in ("summary", "comparisons", "folds"):
        pd.testing.assert_frame_equal(getattr(whole, name), getattr(pieces, name), atol=1e-6)


def test_risks_that_differ_by_rounding_do_not_differ():
    def models(cohort, splits):
        risk = cohort.true_risk / 2
        return [make_model("central", risk, splits), make_model("federated", risk * (1 + 1e-7), splits)]

    found = build_tables(make_study(make_evaluation(make_cohort(), "external", models))).comparisons
    assert set(found.estimator) == {"federated"} and found.difference.eq(0).all() and found.p.eq(1).all()


def test_a_score_recalibrated_in_the_folds_is_still_the_reference():
    def models(cohort, splits):
        risk = cohort.true_risk
        return [make_model("logistic", risk, splits), make_model("gail", risk, splits, score=True)]

    tables = build_tables(make_study(make_evaluation(models=models, repeats=1)))
    assert tables.references.estimator.tolist() == ["gail"]
