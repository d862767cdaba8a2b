import numpy as np
import pytest

from riskbench.datasets.build import build_cohort
from riskbench.datasets.spec import DatasetSpec
from riskbench.errors import InputError
from riskbench.estimators.clinical.bcrat import BCRAT
from riskbench.estimators.enet.absolute import EPLT
from riskbench.estimators.enet.bagging import BaggedElasticNet
from riskbench.estimators.explaining import own_importance
from riskbench.estimators.fitting import fit
from riskbench.estimators.recipe import Recipe
from riskbench.estimators.training import Training
from riskbench.metrics.outcome import Outcome
from riskbench.simulate.questionnaire import FACTORS, LATER_FACTORS, TRUE_FACTORS
from riskbench.simulate.variants import simulate
from tests.simulate.agreement import assert_calibrated

FOLLOW_UP = {"endpoint": "follow-up"}


@pytest.fixture(scope="module")
def baseline():
    return simulate("screening")


def trained_in_a(source, estimator, **params):
    """The model, its training cohort, and the other provinces."""
    development, others = (
        build_cohort("screening", DatasetSpec(where=f"province {test} 'A'"), source) for test in ("==", "!=")
    )
    recipe = Recipe("model", estimator, params, tuple(source.settings["predictors"]))
    return fit(recipe, Training(development, 0)), development, others


def test_has_the_shape_of_the_papers_cohort(baseline):
    frame = baseline.frame
    assert (len(frame), len(FACTORS), len(TRUE_FACTORS), len(LATER_FACTORS)) == (120_000, 72, 20, 51)
    assert baseline.settings["predictors"] == list(FACTORS)
    assert frame.true_risk.mean() == pytest.approx(0.0016, rel=0.02)
    assert_calibrated(frame.cancer_at_baseline, frame.true_risk)
    assert frame.province.nunique() == 4
    development = frame[frame.province == "A"]
    assert len(development) == pytest.approx(60_000, rel=0.02)
    margins = development[["menopause", "n_relatives", "hypertension", "waist_cm"]].mean()
    assert margins.tolist() == pytest.approx([0.295, 0.0095, 0.068, 80], rel=0.1)
    assert development.waist_cm.corr(development.bmi) > 0.15


def test_the_settings_drop_duplicates_and_mostly_blank_rows(baseline):
    frame = baseline.frame
    repeated, blank = frame.duplicated(), frame[list(FACTORS)].isna().mean(axis=1) > 0.5
    assert repeated.sum() == frame.id.duplicated().sum() > 500
    assert blank.sum() > 1_000
    cohort = build_cohort("screening", DatasetSpec(), baseline)
    assert len(cohort) == (~repeated & ~blank).sum()
    assert cohort.group is None


def test_bcrat_scores_every_woman(baseline):
    women = baseline.frame[:5_000].assign(age_end=np.nan)
    assert (BCRAT().risk(women, np.full(len(women), 10.0), None).value > 0).all()


@pytest.mark.parametrize("variant", ["signal", "null"])
@pytest.mark.parametrize(("params", "horizon"), [({}, 10), ({"years": 5}, 5), ({"recruits": "later"}, 3)])
def test_follow_up_bears_out_the_true_risk(variant, params, horizon):
    source = simulate(f"screening/{variant}", FOLLOW_UP | params | {"n": 20_000, "prevalence": 0.2})
    frame = source.frame
    assert source.settings["horizon"] == horizon
    assert frame.true_risk.mean() == pytest.approx(0.2, rel=0.01)
    assert (frame.true_risk.std() < 1e-9) == (variant == "null")
    assert (frame.years <= frame.potential_years).all()
    assert (frame.status == "died").any()
    outcome = Outcome(frame.status.cat.codes.to_numpy(), frame.years.to_numpy(), horizon)
    for rows in np.array_split(np.lexsort((frame.age_start, frame.true_risk.round(9))), 4):
        risk = frame.true_risk.to_numpy()[rows].mean()
        assert outcome.take(rows).prevalence == pytest.approx(
            risk, abs=4 * np.sqrt(risk * (1 - risk) / 5_000)
        )


def test_later_recruits_are_other_women_with_fewer_answers():
    first, later = (
        simulate("screening", {"n": 500, "factors": 51, "recruits": wave}) for wave in ("first", "later")
    )
    assert first.settings["predictors"] == later.settings["predictors"] == list(LATER_FACTORS)
    assert len(set(first.frame) - set(later.frame)) == 21
    assert (first.frame.age_start == later.frame.age_start).mean() < 0.1


def test_horizons_are_views_of_the_same_events():
    five, ten = (simulate("screening", FOLLOW_UP | {"n": 2_000, "years": years}).frame for years in (5, 10))
    assert five.drop(columns="true_risk").equals(ten.drop(columns="true_risk"))
    assert (five.true_risk < ten.true_risk).all()


@pytest.mark.parametrize("params", [{"years": 5}, FOLLOW_UP | {"years": 5, "recruits": "later"}])
def test_refuses_a_horizon_without_follow_up(params):
    with pytest.raises(InputError, match="years = 5"):
        simulate("screening", params)


def test_most_of_the_top_twenty_of_bagged_enet_are_true_factors(baseline):
    model, development, _ = trained_in_a(baseline, BaggedElasticNet)
    (frequency,) = own_importance(model, development).values()
    top = sorted(frequency, key=frequency.get)[-20:]
    assert len(set(top) & set(TRUE_FACTORS)) > 10


def test_eplt_expects_the_cancers_of_the_other_provinces():
    model, development, others = trained_in_a(simulate("screening", FOLLOW_UP), EPLT, age="age_start")
    ratio = others.outcome.prevalence / model.risk(others.patients).value.mean()
    error = np.sqrt(1 / development.outcome.case.sum() + 1 / others.outcome.case.sum())
    assert abs(np.log(ratio)) < 2 * error
