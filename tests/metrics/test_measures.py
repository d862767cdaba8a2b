"""Properties that every measure must have, and answers by brute force."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn import metrics as sklearn_metrics
from sklearn.linear_model import LogisticRegression

from riskbench import metrics
from riskbench.errors import InputError
from riskbench.metrics.auc import auc
from riskbench.metrics.checks import read_samples
from riskbench.metrics.measures import GENERAL, TIMED, at_threshold
from riskbench.metrics.observed import Observed, quietly
from riskbench.metrics.outcome import Outcome
from riskbench.metrics.resampling import plus_632
from riskbench.metrics.sample import Sample

ALL = GENERAL | TIMED | at_threshold(0.3)
seeds = st.integers(0, 2**32 - 1)


def patients(seed, n=150):
    """Competing events, with ties in times and in risks."""
    rng = np.random.default_rng(seed)
    risk = expit(rng.normal(-0.5, 1, n)).round(2).clip(0.01, 0.99)
    event = np.where(rng.random(n) < risk, rng.uniform(0, 5, n), 5.5 + rng.exponential(5, n))
    times = np.array([rng.exponential(12, n), event, rng.exponential(20, n)])
    return times.argmin(0), times.min(0).round(1), risk, rng.uniform(0.5, 3, n)


@given(seeds, st.booleans())
def test_agrees_with_scikit_learn(seed, weighted):
    status, _, risk, weight = patients(seed)
    case, weight = status == 1, weight if weighted else None
    twins = {
        "auc": sklearn_metrics.roc_auc_score,
        "average_precision": sklearn_metrics.average_precision_score,
        "brier": sklearn_metrics.brier_score_loss,
        "log_loss": sklearn_metrics.log_loss,
    }
    for name, twin in twins.items():
        expected = twin(case, risk, sample_weight=weight)
        assert metrics.measure(name, case, risk, weight=weight).value == pytest.approx(expected)
    assert auc(case, risk, weight) == pytest.approx(twins["auc"](case, risk, sample_weight=weight))
    line = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    slope = line.fit(logit(risk)[:, None], case, weight).coef_.item()
    assert metrics.measure("calibration_slope", case, risk, weight=weight).value == pytest.approx(slope)


def test_bare_auc_is_nan_when_it_does_not_exist():
    case, risk = np.array([True, False, False]), np.array([0.1, 0.5, 0.9])
    assert auc(case, risk) == 0
    assert np.isnan(auc(np.zeros(3, bool), risk))
    assert np.isnan(auc(case, risk, np.array([0.0, 1, 1])))
    assert np.isnan(auc(case, np.array([0.1, np.nan, 0.9])))


@given(seeds)
def test_concordance_with_competing_events_by_counting_pairs(seed):
    status, time, risk, weight = patients(seed)
    case = (status == 1) & (time <= 5)
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & (status != 1))
    total = Outcome(status, time, 5.0, weight).total_weight
    wins = np.sign(risk[:, None] - risk) / 2 + 0.5
    for name, own, other in (("harrell_c", weight, weight), ("uno_c", total, total)):
        pairs = (case * own)[:, None] * np.where(
            outlasts, (own / weight)[:, None] * weight, (status == 2) * other
        )
        found = metrics.measure(name, status, risk, time=time, horizon=5, weight=weight)
        assert found.value == pytest.approx((pairs * wins).sum() / pairs.sum())


@pytest.mark.parametrize(
    "name", sorted(ALL.keys() - {"hosmer_lemeshow", "calibration_r2", "ici", "e50", "e90", "emax", "uno_c"})
)
@quietly
def test_variance_is_the_sum_of_squared_derivatives_by_cluster(name):
    status, time, risk, weight = patients(1)
    n, group = len(risk), np.arange(len(risk)) // 3
    (sample,) = read_samples(
        status, {"time": time, "horizon": 5, "weight": weight, "group": group}, risk=risk
    )
    observed, clusters = sample.observed, n // 3
    # One set for each cluster, in which its members weigh a little more.
    tiled = {
        k: np.repeat(v, clusters, 0) for k, v in vars(replace(observed)).items() if isinstance(v, np.ndarray)
    }
    tiled["sampling"] *= 1 + 1e-5 * (observed.group == np.arange(clusters)[:, None])
    nudged = Sample(replace(observed, **tiled), np.repeat(sample.risk, clusters, 0))
    value, variance, *_ = ALL[name].moments(sample)[:, 0]
    after = ALL[name].values(nudged)
    if name == "oe_ratio":  # the expected risk is held fixed
        after *= nudged.observed.mean_of_all(nudged.risk) / observed.mean_of_all(sample.risk)
    expected = (((after - value) / 1e-5) ** 2).sum() * clusters / (clusters - 1)
    assert variance == pytest.approx(expected, rel=0.008)  # n/(n − 1) is 1.0067


@pytest.mark.parametrize("name", sorted(ALL))
@quietly
def test_padding_and_neighbouring_sets_change_nothing(name):
    status, time, risk, _ = patients(2, 300)
    outcome, chosen = Outcome(status, time, 5.0), np.arange(300) % 3 > 0
    rows = np.array([outcome.exit_order] * 3)
    present = np.array([chosen, ~chosen, np.zeros(300, bool)])[:, outcome.exit_order]
    together = ALL[name].moments(Sample(Observed.of(outcome, rows, present), risk[rows]))
    (alone,) = read_samples(status[chosen], {"time": time[chosen], "horizon": 5}, risk=risk[chosen])
    np.testing.assert_allclose(together[:2, 0], ALL[name].moments(alone)[:2, 0], rtol=1e-5)
    assert np.isnan(together[0, 2])


@pytest.mark.parametrize("name", ["auc", "brier", "oe_ratio", "calibration_slope", "ici", "hosmer_lemeshow"])
def test_the_unit_of_the_weights_does_not_matter(name):
    status, time, risk, weight = patients(3, 400)
    small, large = (
        metrics.measure(name, status, risk, time=time, horizon=5, weight=weight * k) for k in (1e-3, 1e3)
    )
    assert [small.value, small.se] == pytest.approx([large.value, large.se], rel=1e-5, nan_ok=True)


def test_copies_of_a_patient_in_one_group_add_no_precision():
    status, _, risk, _ = patients(4)
    single = metrics.measure("auc", status == 1, risk)
    copied = metrics.measure(
        "auc", np.tile(status == 1, 5), np.tile(risk, 5), group=np.tile(np.arange(150), 5)
    )
    assert copied.se == pytest.approx(single.se, rel=0.02)


def test_robust_log_rank_is_near_the_plain_one_and_ignores_copies():
    status, time, risk, _ = patients(5, 600)
    plain = metrics.log_rank(status, time, risk > 0.4)
    copied = metrics.log_rank(*np.tile([status, time, risk > 0.4], 3), group=np.tile(np.arange(600), 3))
    assert plain.p < 0.001
    assert copied.chi_square == pytest.approx(plain.chi_square, rel=0.1)


def test_a_correct_model_is_calibrated_under_heavy_censoring():
    rng, n = np.random.default_rng(0), 50_000
    rate = 0.08 * np.exp(rng.normal(0, 0.7, n))
    event, censoring = rng.exponential(1 / rate), rng.exponential(5.3, n)
    timed = {"time": np.minimum(event, censoring), "horizon": 5}
    assert np.mean((censoring < event) & (censoring < 5)) > 0.49
    found = {
        name: metrics.measure(name, event < censoring, 1 - np.exp(-5 * rate), **timed)
        for name in ("oe_ratio", "calibration_slope", "ici", "hosmer_lemeshow")
    }
    assert found["oe_ratio"].value == pytest.approx(1, abs=0.02)
    assert found["calibration_slope"].value == pytest.approx(1, abs=0.05)
    assert found["ici"].value < 0.01
    assert found["hosmer_lemeshow"].p > 0.01


@pytest.mark.parametrize("own_horizons", [False, True])
def test_follow_up_that_was_closed_at_the_horizon_is_complete(own_horizons):
    rng, n = np.random.default_rng(0), 2000
    event, horizon = rng.exponential(10, n), rng.uniform(1, 5, n) if own_horizons else 5.0
    risk = np.broadcast_to(1 - np.exp(-horizon / 10), n)
    found = metrics.measure(
        "oe_ratio", event <= horizon, risk, time=np.minimum(event, horizon), horizon=horizon
    )
    assert found.value == pytest.approx((event <= horizon).sum() / risk.sum())


@pytest.mark.parametrize(
    ("name", "outcome", "risk", "options"),
    [
        ("auc", [0, 0, 0], [0.1, 0.2, 0.3], {}),
        ("calibration_intercept", [1, 1, 1], [0.1, 0.2, 0.3], {}),
        ("calibration_slope", [0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4], {}),
        ("calibration_slope", [0, 1, 0, 1], [0.3] * 4, {}),
        ("ppv", [0, 1], [0.1, 0.2], {"threshold": 0.5}),
        ("hosmer_lemeshow", [1, 0, 1], [0.0, 0.5, 0.9], {}),
        ("brier", [1, 0, 0], [0.1, 0.2, 0.3], {"time": [1, 2, 3], "horizon": 5}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_failed_measure_is_never_a_number(name, outcome, risk, options):
    found = metrics.measure(name, outcome, risk, **options)
    assert np.isnan([found.value, found.lower, found.upper]).all()
    assert found.note.startswith("not estimable")


def test_risks_of_zero_and_one_and_few_distinct_risks_are_measured():
    outcome, risk = np.array([0] * 8 + [1] * 2 + [0] * 3 + [1] * 7), np.repeat([0.0, 1.0], 10)
    assert metrics.measure("ici", outcome, risk).value == pytest.approx(0.25, abs=1e-6)
    assert np.isfinite(
        [metrics.measure(name, outcome, risk).value for name in ("log_loss", "calibration_intercept")]
    ).all()
    assert metrics.measure("ici", outcome, np.full(20, 0.3)).value == pytest.approx(0.15)


def test_r2_is_that_of_the_decile_table():
    status, _, risk, _ = patients(6, 500)
    table = metrics.decile_table(status == 1, risk)
    expected = np.corrcoef(table["risk"], table["observed"])[0, 1] ** 2
    assert metrics.measure("calibration_r2", status == 1, risk).value == pytest.approx(expected)


def test_the_roc_curve_encloses_the_auc():
    status, _, risk, _ = patients(7, 1000)
    curve = metrics.roc_curve(status == 1, risk)
    area = np.trapezoid(curve["sensitivity"], curve["false_positive_rate"])
    assert area == pytest.approx(auc(status == 1, risk), abs=0.002)


def test_632_plus():
    assert plus_632(0.0, 0.5, 0.5, higher_is_better=False) == pytest.approx(0.5)
    assert plus_632(0.8, 0.8, 0.5, higher_is_better=True) == pytest.approx(0.8)
    weight = 0.632 / (1 - 0.368 * 0.5)
    assert plus_632(0.9, 0.7, 0.5, higher_is_better=True) == pytest.approx(0.9 - 0.2 * weight)
    assert plus_632(1.0, 0.45, 0.5, higher_is_better=True) < 0.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.measure("auc", [1, 2], [0.1, 0.2]), "`outcome` is 2.0 at position 1"),
        (lambda: metrics.measure("auc", ["dead", "alive"], [0.1, 0.2]), "must hold numbers"),
        (lambda: metrics.measure("auc", [0, 1], [10, 20]), "between 0 and 1"),
        (lambda: metrics.measure("auc", [0, 1], [0.1, np.nan]), "`risk` is nan at position 1"),
        (lambda: metrics.measure("auc", [0, 1], [0.1]), "1 values, but there are 2"),
        (lambda: metrics.measure("auc", [0, 1], [[0.9, 0.1], [0.8, 0.2]]), "flat list"),
        (lambda: metrics.measure("auc", [0, 1], [0.1, 0.2], time=[1, 2]), "both `time` and `horizon`"),
        (lambda: metrics.measure("auc", [0, 1], [0.1, 0.2], weight=[1, -1]), "`weight` is -1"),
        (lambda: metrics.measure("auc", [0, 1], [0.1, 0.2], group=["a", None]), "`group` must hold labels"),
        (lambda: metrics.measure("breir", [0, 1], [0.1, 0.2]), "Did you mean 'brier'"),
        (lambda: metrics.measure("ppv", [0, 1], [0.1, 0.2]), "needs one `threshold`"),
        (lambda: metrics.measure("uno_c", [0, 1], [0.1, 0.2]), "needs `time`"),
        (lambda: metrics.compare("oe_ratio", [0, 1], [0.1, 0.2], [0.1, 0.2]), "Measure each model"),
        (lambda: metrics.corrected_t([0.7], 10, 90), "two splits"),
        (lambda: metrics.holm([0.1, 5]), "between 0 and 1"),
        (lambda: metrics.friedman([[0.7, np.nan], [0.6, 0.7]]), "without gaps"),
        (lambda: metrics.rubin([0.7], [0.01]), "two imputations"),
        (lambda: metrics.minimum_sample_size(5, 0.1, auc=0.4), "between 0.5 and 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_importing_the_outcome_loads_nothing_heavy():
    script = "import sys, riskbench.metrics.outcome; sys.exit(bool({'scipy', 'numba'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_a_few_patients_without_variance_prove_nothing():
    outcome, risk = np.array([0, 0, 0, 1, 1]), np.array([0.1, 0.2, 0.3, 0.4, 0.5])
    perfect = metrics.measure("auc", outcome, risk)
    assert [perfect.lower, perfect.upper] == pytest.approx([2 / (2 + 1.959964**2), 1])
    reversal = metrics.compare("auc", outcome, risk, 1 - risk)
    assert reversal.value == 1 and np.isnan([reversal.p, reversal.lower]).all()
    everyone = metrics.measure("oe_ratio", np.ones(5), risk)
    assert everyone.value == pytest.approx(1 / 0.3) and np.isnan(everyone.lower)


@pytest.mark.parametrize("seed", range(3))
def test_a_strong_score_for_a_rare_event_has_a_slope_and_a_curve(seed):
    rng = np.random.default_rng(seed)
    score = -7 + 1.6 * rng.exponential(size=4000)
    outcome = rng.random(4000) < expit(score)
    risk = np.clip(expit(score), 1e-6, 1 - 1e-6)
    fit = LogisticRegression(C=1e12, tol=1e-10).fit(logit(risk)[:, None], outcome)
    assert metrics.measure("calibration_slope", outcome, risk).value == pytest.approx(fit.coef_[0, 0], 1e-5)
    assert metrics.measure("ici", outcome, risk).value < 0.005
