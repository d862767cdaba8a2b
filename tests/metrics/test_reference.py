"""R's answers, within the tolerances of tests/data/reference/README.md."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from riskbench import metrics
from riskbench.metrics.calibration import smooth_curve
from riskbench.metrics.checks import read_samples
from riskbench.results.tables.performance import pool_sites

both_risks = pytest.mark.parametrize("risk", ["risk_a", "risk_b"])


def near(expected, tolerance=1e-8):
    return pytest.approx(expected, abs=tolerance, rel=0)


@pytest.fixture(scope="module")
def load(reference):
    def load(answers, table=None):
        return pd.read_csv(reference / f"{table or answers}.csv"), json.loads(
            (reference / f"{answers}.json").read_text()
        )

    return load


@both_risks
def test_binary_discrimination_and_overall(load, risk):
    data, answers = load("binary")
    expected = answers[risk]
    auc = metrics.measure("auc", data.y, data[risk])
    assert auc.value == near(expected["auc"]["estimate"])
    assert auc.se**2 == near(expected["auc"]["variance"])
    assert [auc.lower, auc.upper] == near(expected["auc"]["ci"])
    for name in ("brier", "scaled_brier", "log_loss"):
        assert metrics.measure(name, data.y, data[risk]).value == near(expected[name])


@both_risks
def test_binary_calibration(load, risk):
    data, answers = load("binary")
    line, smooth = answers[risk]["calibration"], answers[risk]["smooth"]
    assert metrics.measure("oe_ratio", data.y, data[risk]).value == near(line["oe"])
    for name, key in (("calibration_intercept", "in_the_large"), ("calibration_slope", "slope")):
        found = metrics.measure(name, data.y, data[risk])
        assert [found.value, found.se] == near([line[key], line[f"{key}_se"]], 1e-6)
    for name in ("ici", "e50", "e90", "emax"):
        assert metrics.measure(name, data.y, data[risk]).value == near(smooth[name], 1e-6)
    score, _ = smooth_curve(*read_samples(data.y, {}, risk=data[risk]), data[risk].to_numpy()[:10])
    assert expit(score[0]) == near(smooth["fitted_first_10"], 1e-6)


@both_risks
def test_hosmer_lemeshow(load, risk):
    data, answers = load("binary")
    expected = answers[risk]["hosmer_lemeshow"]
    table = metrics.decile_table(data.y, data[risk])
    assert table["n"].tolist() == expected["n"]
    assert table["events"].tolist() == expected["observed"]
    assert table["n"] * table["risk"] == near(expected["expected"])
    test = metrics.measure("hosmer_lemeshow", data.y, data[risk])
    assert [test.value, test.p] == near([expected["statistic"], expected["p_df_g"]])


@both_risks
def test_thresholds(load, risk):
    data, answers = load("binary")
    rows = answers[risk]["thresholds"]
    for row in rows:
        for name in ("sensitivity", "specificity", "ppv", "npv"):
            found = metrics.measure(name, data.y, data[risk], threshold=row["threshold"])
            assert [found.value, found.lower, found.upper] == near([row[name]["estimate"], *row[name]["ci"]])
        benefit = metrics.measure("net_benefit", data.y, data[risk], threshold=row["threshold"])
        assert benefit.value == near(row["net_benefit"])
    curve = metrics.decision_curve(data.y, data[risk], [row["threshold"] for row in rows])
    assert curve["net_benefit"] == near([row["net_benefit"] for row in rows])
    assert curve["treat_all"] == near([row["net_benefit_treat_all"] for row in rows])


def test_binary_contrasts(load):
    data, answers = load("binary")
    expected = answers["b_minus_a"]

    def compare(name, **options):
        return metrics.compare(name, data.y, data.risk_b, data.risk_a, **options)

    found, delong = compare("auc"), expected["delong"]
    assert [found.value, found.value / found.se, found.p] == near(
        [delong["difference"], delong["z"], delong["p"]]
    )
    assert [found.lower, found.upper] == near(delong["ci"])
    assert [compare("idi").value, compare("idi").se] == near(
        [expected["idi"]["estimate"], expected["idi"]["se"]]
    )
    for nri in (expected["nri_continuous"], expected["nri_categorical"]):
        for name, value, se in (
            ("nri", "estimate", "se"),
            ("nri_events", "events", "events_se"),
            ("nri_nonevents", "nonevents", "nonevents_se"),
        ):
            found = compare(name, threshold=nri.get("cuts"))
            assert [found.value, found.se] == near([nri[value], nri[se]])


def test_kaplan_meier_and_log_rank(load):
    data, answers = load("survival")
    expected = answers["kaplan_meier"]
    curve = metrics.kaplan_meier(data.status, data.time, expected["times"])
    assert curve.at_risk.tolist() == expected["n_risk"]
    for found, key in (
        (curve.survival, "survival"),
        (curve.se, "se"),
        (curve.lower, "loglog_lower"),
        (curve.upper, "loglog_upper"),
    ):
        assert found == near(expected[key])
    test, expected = metrics.log_rank(data.status, data.time, data.group), answers["log_rank"]
    assert [*test.observed, *test.expected] == near(expected["observed"] + expected["expected"])
    assert [test.chi_square, test.df, test.p] == near([expected["chisq"], expected["df"], expected["p"]])


@pytest.mark.parametrize("cause", [1, 2])
def test_aalen_johansen(load, cause):
    data, answers = load("competing")
    expected = answers["aalen_johansen"]
    status = data.status if cause == 1 else data.status.map({0: 0, 1: 2, 2: 1})
    curve = metrics.kaplan_meier(status, data.time, expected["times"])
    assert 1 - curve.survival == near(expected[f"cause_{cause}"], 1e-6)
    assert curve.se == near(expected[f"cause_{cause}_se"], 1e-6)


@pytest.mark.parametrize(
    ("name", "horizon", "key"),
    [("harrell_c", None, "harrell"), ("harrell_c", 5, "harrell_to_horizon"), ("uno_c", 5, "uno")],
)
def test_concordance(load, name, horizon, key):
    data, answers = load("survival")
    timed = {"time": data.time, "horizon": horizon}
    found = {risk: metrics.measure(name, data.status, data[risk], **timed) for risk in ("risk_a", "risk_b")}
    found["b_minus_a"] = metrics.compare(name, data.status, data.risk_b, data.risk_a, **timed)
    for label, result in found.items():
        assert [result.value, result.se] == near([answers[key][label]["estimate"], answers[key][label]["se"]])


@pytest.mark.parametrize("cohort", ["survival", "competing"])
@pytest.mark.parametrize(("time", "relative"), [("time", 5e-3), ("time_untied", 1e-4)])
def test_weighted_for_censoring(load, cohort, time, relative):
    data, answers = load(cohort)
    timed, expected = {"time": data[time], "horizon": 5}, answers["ipcw"][time]
    for name in ("auc", "brier"):
        found = {
            risk: metrics.measure(name, data.status, data[risk], **timed) for risk in ("risk_a", "risk_b")
        }
        found["b_minus_a"] = metrics.compare(name, data.status, data.risk_b, data.risk_a, **timed)
        for label, result in found.items():
            assert result.value == near(expected[name][label]["estimate"])
            assert result.se == pytest.approx(expected[name][label]["se"], rel=relative)
        assert found["b_minus_a"].p == near(expected[name]["b_minus_a"]["p"], 3e-3)
    prevalence = metrics.decision_curve(data.status, data.risk_a, [1e-12], **timed)["treat_all"][0]
    assert prevalence * (1 - prevalence) == near(expected["brier"]["null_model"])
    for risk, ipa in expected["brier"]["ipa"].items():
        assert metrics.measure("scaled_brier", data.status, data[risk], **timed).value == near(ipa)


@both_risks
@pytest.mark.parametrize("cohort", ["survival", "competing"])
def test_observed_over_expected(load, cohort, risk):
    data, answers = load(cohort)
    expected = answers["observed_expected"][risk]
    found = metrics.measure("oe_ratio", data.status, data[risk], time=data.time, horizon=5)
    assert [found.value, found.lower, found.upper] == near([expected["oe"], *expected["ci"]])


def test_rubin(load):
    data, answers = load("comparisons", "imputations")
    for quantity, rows in data.groupby("quantity"):
        for expected in answers["rubin"][quantity]:
            found = metrics.rubin(rows.estimate, rows.variance, expected["df_complete"] or math.inf)
            assert [found.value, found.se**2, found.sd**2] == near(
                [expected[k] for k in ("estimate", "total", "between")]
            )
            assert [found.lower, found.upper] == near(expected["ci"])
            assert found.df == near(expected["df"], 1e-6)


def test_corrected_t_and_holm(load):
    data, answers = load("comparisons", "fold_scores")
    pairs, p_values = answers["corrected_t"], []
    for expected in pairs:
        differences = data[expected["second"]] - data[expected["first"]]
        # Were the 50 test sets all different patients, our n_test/n would be the textbook's 1/splits.
        found = metrics.corrected_t(differences, n_test=50, n_train=450, n=50 * len(data))
        assert [found.value, found.se, found.df, found.p] == near(
            [expected[k] for k in ("second_minus_first", "se", "df", "p")]
        )
        ours = metrics.corrected_t(differences, n_test=50, n_train=450)
        assert ours.se == near(differences.std() * math.sqrt(50 / 500 + 50 / 450))
        p_values.append(found.p)
    assert metrics.holm(p_values) == near([pair["p_holm"] for pair in pairs])
    assert metrics.holm(answers["holm"]["p"]) == near(answers["holm"]["adjusted"])


def test_friedman_and_nemenyi(load):
    data, answers = load("comparisons", "dataset_scores")
    expected, names = answers["friedman"], list(data.columns[1:])
    test = metrics.friedman(data[names])
    assert test.mean_rank == near([expected["mean_rank"][name] for name in names])
    assert [test.chi_square, test.p] == near([expected["chisq"], expected["p"]])
    assert test.critical_difference == near(expected["critical_difference"], 1e-6)
    for pair in expected["nemenyi"]:
        assert test.pairwise_p[names.index(pair["first"]), names.index(pair["second"])] == near(
            pair["p"], 1e-6
        )


def test_random_effects(load):
    data, answers = load("comparisons", "sites")
    expected = answers["meta_analysis"]
    found = metrics.random_effects(logit(data.auc), (data.se / (data.auc * (1 - data.auc))) ** 2)
    assert [found.tau2, found.mean.se, found.q] == near(
        [expected["tau2"], expected["se"], expected["q"]], 1e-5
    )
    assert found.i2 == near(expected["i2_percent"], 1e-3)
    pooled = expected["logit"]
    assert [found.mean.value, found.mean.lower, found.mean.upper] == near(
        [pooled["estimate"], *pooled["ci"]], 1e-5
    )
    assert found.prediction == near(pooled["prediction_df_k_minus_2"], 1e-5)


def test_sites_are_pooled_on_the_logit_scale_and_shown_as_auc(load):
    data, answers = load("comparisons", "sites")
    expected = answers["meta_analysis"]["auc"]
    _, *found, _, _, _ = pool_sites("auc", [metrics.Result(row.auc, se=row.se) for row in data.itertuples()])
    assert found == near([expected["estimate"], *expected["ci"], *expected["prediction_df_k_minus_2"]], 1e-5)


def test_sample_size(reference):
    for case in json.loads((reference / "sample_size.json").read_text())["cases"]:
        given = case["input"]
        found = metrics.minimum_sample_size(
            given["parameters"],
            given["prevalence"],
            auc=given.get("cstatistic"),
            cox_snell_r2=given.get("csrsquared"),
            shrinkage=given["shrinkage"],
        )
        assert found.max_r2 == near(case["max_r2"])
        if "cstatistic" in given:
            assert [found.cox_snell_r2, found.n] == pytest.approx([case["cox_snell_r2"], case["n"]], rel=0.02)
        else:
            assert np.array_equal([*found.by_criterion, found.n], [*case["n_by_criterion"], case["n"]])
