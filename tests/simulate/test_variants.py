import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from riskbench.datasets.build import build_cohort
from riskbench.datasets.source import Source
from riskbench.datasets.spec import DatasetSpec
from riskbench.errors import InputError
from riskbench.simulate import SIMULATORS, VARIANTS
from riskbench.simulate.masking import masks
from riskbench.simulate.prevalence import logistic_risk, solve_shift
from riskbench.simulate.variants import simulate


@masks(spare=["age"], together={"packs": "smoker"})
def toy(rng, n=20_000, prevalence=None):
    """Timed data, with each kind of column."""
    frame = pd.DataFrame(
        {"age": rng.normal(size=n), "marker": rng.normal(size=n), "smoker": rng.random(n) < 0.3}
    )
    risk = logistic_risk(frame.age.to_numpy() + frame.marker.to_numpy(), prevalence)
    dead = rng.random(n) < risk
    frame = frame.assign(
        packs=frame.smoker * 10, stage=rng.choice(["I", "II"], n), site=rng.choice(["a", "b"], n)
    )
    frame = frame.assign(dead=dead, years=np.where(dead, rng.random(n), 2), true_risk=risk)
    return Source(
        frame, {"outcome": "dead", "time": "years", "time_unit": "years", "horizon": 1, "site": "site"}
    )


def trios(rng, n=500, prevalence=None):
    """A father, a mother and the daughter whose risk is wanted."""
    person = np.tile([1, 2, 3], n)
    daughter = person == 3
    frame = pd.DataFrame(
        {"family": np.arange(3 * n) // 3, "id": person, "father": daughter * 1, "mother": daughter * 2}
    )
    frame = frame.assign(sex=np.minimum(person, 2), index=daughter * 1, ovary=0, brca1="negative")
    frame = frame.assign(cancer=rng.integers(2, size=3 * n), age=rng.integers(30, 80, 3 * n))
    roles = {"targets": "index == 1", "ovarian_age": "ovary", "tests": {"BRCA1": "brca1"}}
    settings = {"outcome": "cancer", "time": "age", "id": "id", "group": "family", "pedigree": roles}
    return Source(frame.assign(true_risk=np.where(daughter, 0.5, np.nan)), settings)


@pytest.fixture(autouse=True)
def plugins(monkeypatch):
    monkeypatch.setattr(SIMULATORS, "added", {"toy": toy, "trios": trios, "bare": lambda rng: pd.DataFrame()})


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("family", SIMULATORS.built_in)
def test_every_built_in_keeps_the_contract(family, variant):
    first, again, other = (
        simulate(f"{family}/{variant}", {"n": 250, "prevalence": 0.3}, seed) for seed in (1, 1, 2)
    )
    pd.testing.assert_frame_equal(first.frame, again.frame)
    assert not first.frame.equals(other.frame)
    cohort = build_cohort(family, DatasetSpec(), first)
    assert len(cohort) > 200 and ((cohort.true_risk >= 0) & (cohort.true_risk <= 1)).all()
    assert cohort.true_risk.mean() == pytest.approx(0.3, abs=0.03)
    assert cohort.outcome.prevalence == pytest.approx(0.3, abs=0.1)
    assert first.validation.get("impute") == {"missing": "unknown", "imputed": "multiple"}.get(variant)


def test_a_bare_family_is_its_signal():
    pd.testing.assert_frame_equal(simulate("toy").frame, simulate("toy/signal").frame)


def test_null_moves_outcomes_with_their_times_and_nothing_else():
    signal, null = (simulate(f"toy/{variant}", {"prevalence": 0.2}).frame for variant in ("signal", "null"))
    assert roc_auc_score(signal.dead, signal.true_risk) > 0.75
    assert roc_auc_score(null.dead, signal.true_risk) == pytest.approx(0.5, abs=0.015)
    assert (null.dead == (null.years < 1)).all() and null.dead.sum() == signal.dead.sum()
    np.testing.assert_allclose(null.true_risk, 0.2)
    pd.testing.assert_frame_equal(null.loc[:, :"site"], signal.loc[:, :"site"])


def test_null_leaves_relatives_as_they_are():
    signal, null = simulate("trios").frame, simulate("trios/null").frame
    relatives = signal.true_risk.isna()
    pd.testing.assert_frame_equal(null[relatives], signal[relatives])
    assert (null.age != signal.age)[~relatives].mean() > 0.9


@pytest.mark.parametrize(
    ("mechanism", "follows_age", "follows_itself"),
    [("mcar", False, False), ("mar", True, False), ("mnar", False, True)],
)
def test_masking(mechanism, follows_age, follows_itself):
    full = simulate("toy").frame
    frame = simulate("toy/missing", {"rate": 0.3, "mechanism": mechanism}).frame
    gaps = frame.isna()
    assert list(gaps.columns[gaps.any()]) == ["marker", "smoker", "packs", "stage"]
    np.testing.assert_allclose(gaps.loc[:, gaps.any()].mean(), 0.3, atol=0.012)
    assert gaps.packs.equals(gaps.smoker) and (gaps | (frame == full)).all(axis=None)
    for column, follows in [("age", follows_age), ("marker", follows_itself)]:
        assert roc_auc_score(gaps.marker, full[column]) == pytest.approx(0.72 if follows else 0.5, abs=0.03)


def test_masking_keeps_families_whole_and_the_targets_outcomes():
    frame = simulate("trios/missing").frame
    assert list(frame.columns[frame.isna().any()]) == ["brca1", "age", "true_risk"]
    assert frame.age[frame.true_risk.notna()].notna().all()


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("bcrta", {}, "Did you mean 'bcrat'"),
        ("bcrat/nul", {}, "Did you mean 'null'"),
        ("bcrat/", {}, "no variant"),
        ("bcrat", {"singal": "paper"}, "Did you mean 'signal'"),
        ("bcrat", {"signal": "strong"}, "'paper', 'clinical' or 'nonlinear'"),
        ("bcrat", {"null": True}, "no parameter"),
        ("bcrat", {"rate": 0.1}, "`missing` and `imputed`"),
        ("bcrat/missing", {"rate": 20}, "rate = 20"),
        ("toy", {"n": 0}, "n = 0"),
        ("toy", {"n": 2.5}, "n = 2.5"),
        ("toy", {"n": 10**12}, "10000000"),
        ("toy", {"prevalence": 14}, "less than 1"),
        ("registry", {"drift": float("nan")}, "drift = nan"),
        ("bare", {}, "must return a Source"),
    ],
)
def test_mistakes_are_refused(name, params, message):
    with pytest.raises(InputError, match=message):
        simulate(name, params)


def test_values_reach_a_family_in_the_type_that_it_needs():
    assert len(simulate("toy", {"n": 1e2}).frame) == 100


def test_a_prevalence_out_of_reach_is_refused():
    with pytest.raises(InputError, match=r"and 0\.5"):
        solve_shift(lambda shift: logistic_risk(np.array([shift]), None) / 2, 0.6)
