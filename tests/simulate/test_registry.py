import numpy as np
import pandas as pd
import pytest

from riskbench.datasets.expressions import truth
from riskbench.datasets.spec import DatasetSpec
from riskbench.estimators.clinical.predict import Predict
from riskbench.simulate.variants import simulate
from tests.estimators.clinical.scoring import score
from tests.simulate.agreement import assert_calibrated


def died(frame, cause, years):
    status = frame.status != "alive" if cause == "all" else frame.status == "breast cancer"
    return status & (frame.followup <= years)


@pytest.fixture(scope="module")
def source():
    return simulate("registry", seed=1)


@pytest.fixture(scope="module")
def complete():
    return simulate("registry", {"n": 150_000, "incomplete": 0}, seed=1).frame


@pytest.mark.parametrize(
    ("column", "cuts", "per_cent"),
    [
        ("age", [35, 50, 65, 75], [1.3, 17.5, 42.2, 24.7, 14.4]),
        ("nodes", [1, 2, 5, 10], [66.1, 14.4, 11.2, 4.1, 3.7]),
        ("size_mm", [10, 20, 30, 50], [13.7, 39.7, 26.9, 15, 4.7]),
        ("grade", [2, 3], [14.8, 48, 36.7]),
        ("er", [1], [15.6, 84.4]),
        ("chemo", [1], [63.9, 36.1]),
        ("hormone", [1], [25.2, 74.8]),
        ("detection", [1], [62.3, 37.4]),
        ("(chemo > 0) & (hormone > 0)", [1], [78.1, 21.9]),
    ],
)
def test_has_the_margins_of_the_papers_table(complete, column, cuts, per_cent):
    counts = np.bincount(np.digitize(complete.eval(column), cuts))
    np.testing.assert_allclose(100 * counts / len(complete), per_cent, atol=0.7)


def test_gaps_exclusions_and_censoring(source):
    frame, settings = source.frame, DatasetSpec(**source.settings)
    assert len(frame) == 45_000
    assert frame.isna().any(axis=1).mean() == pytest.approx(0.12, abs=0.005)
    excluded = [truth(condition, frame).mean() for condition in settings.exclude.values()]
    assert min(excluded) > 0 and sum(excluded) == pytest.approx(0.1, abs=0.005)
    assert (frame.status == "alive").equals(frame.followup == frame.potential_followup)
    assert (frame.year + frame.potential_followup).between(2016.08, 2017.09).all()
    assert (frame.her2 == "unknown").equals(frame.year < 2009)


@pytest.mark.parametrize("years", [5, 10])
@pytest.mark.parametrize("cause", ["all", "breast"])
def test_deaths_are_as_many_as_predict_expects(complete, cause, years):
    followed = complete[complete.potential_followup > years]
    assert_calibrated(died(followed, cause, years), score(Predict(cause=cause), followed, years).value)
    own = np.minimum(complete.potential_followup, years)
    assert_calibrated(died(complete, cause, own), score(Predict(cause=cause), complete, own).value)


@pytest.mark.parametrize(("cause", "years"), [("all", 5), ("breast", 10), ("breast", 2.5)])
def test_the_true_risk_follows_the_settings(cause, years):
    source = simulate("registry", {"n": 500, "cause": cause, "horizon": years, "incomplete": 0})
    np.testing.assert_allclose(source.frame.true_risk, score(Predict(cause=cause), source.frame, years).value)
    assert source.settings["horizon"] == years and ("competing" in source.settings) == (cause == "breast")


def test_drift_lowers_mortality_period_by_period():
    frame = simulate("registry", {"drift": -0.25, "incomplete": 0}, seed=1).frame.query(
        "potential_followup > 5"
    )
    deaths = pd.DataFrame(
        {"seen": died(frame, "all", 5), "expected": score(Predict(cause="all"), frame, 5).value}
    )
    by_period = deaths.groupby(frame.period).sum()
    np.testing.assert_allclose(by_period.seen / by_period.expected, [1, 0.78, 0.6], atol=0.06)
    assert_calibrated(deaths.seen, frame.true_risk)


@pytest.mark.parametrize("variant", ["signal", "null"])
def test_any_prevalence(variant):
    frame = simulate(f"registry/{variant}", {"n": 10_000, "prevalence": 0.3, "cause": "breast"}).frame
    assert frame.true_risk.mean() == pytest.approx(0.3)
    followed = frame[frame.potential_followup > 5]
    assert_calibrated(died(followed, "breast", 5), followed.true_risk)
