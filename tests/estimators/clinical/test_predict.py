import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskbench.errors import InputError
from riskbench.estimators.clinical.predict import Predict
from tests.estimators.clinical.scoring import reference_cases, score

V2_0, V2_1, V3 = (reference_cases(f"predict_{name}") for name in ("v2_0", "v2_1", "v3"))
PATIENT = {"age": 60, "size_mm": 22, "grade": 2, "nodes": 2, "er": 1, "chemo": 2, "hormone": 0}


def assert_matches(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize("years", [5, 10, 15])
@pytest.mark.parametrize("version", ["2.1", "2.2"])
def test_version_2_matches_the_reference(version, years):
    for cause, column in [("all", "all_cause"), ("breast", "breast")]:
        risks = score(Predict(cause=cause, version=version), V2_1, years)
        assert_matches(risks.value, V2_1[f"{column}_{years}"])
    for name in ("other", "all_cause_surgery_only", "breast_surgery_only"):
        assert_matches(risks.extra[name], V2_1[f"{name}_{years}"])
    assert_matches(
        risks.extra["benefit"], V2_1[f"all_cause_surgery_only_{years}"] - V2_1[f"all_cause_{years}"]
    )


def test_each_patient_gets_her_own_horizon():
    cases = reference_cases("predict_v2_1_by_year").merge(V2_1).sample(5_000, replace=True, random_state=0)
    risks = score(Predict(cause="all"), cases, cases.year)
    for name in ("all_cause", "breast", "other"):
        assert_matches(risks.extra[name], cases[name])


def test_ten_years_of_hormone_therapy():
    risks = score(Predict(cause="all", version=2.2, hormone_years=10, years=15), V2_1)
    assert_matches(risks.value, V2_1.v22_all_cause_15_hormone_10y.fillna(V2_1.all_cause_15))


@pytest.mark.parametrize("years", [5, 10])
@pytest.mark.parametrize("regimen", ["h", "c", "hc", "hct"])
def test_version_2_0_matches_the_reference(regimen, years):
    cases = V2_0.assign(
        hormone="h" in regimen, chemo=V2_0.chemo * ("c" in regimen), trastuzumab="t" in regimen
    )
    extra = score(Predict(cause="all", version=2, years=years), cases).extra
    assert_matches(extra["benefit"], V2_0[f"benefit_{regimen}_{years}"])
    assert_matches(1 - extra["breast_surgery_only"], V2_0[f"breast_survival_surgery_only_{years}"])
    assert_matches(1 - extra["all_cause_surgery_only"], V2_0[f"overall_survival_surgery_only_{years}"])


@pytest.mark.parametrize("years", [5, 10, 15])
@pytest.mark.parametrize("version", ["3.1", "3.2"])
def test_version_3_matches_the_reference(version, years):
    risks = score(Predict(cause="breast", version=version, years=years), V3.drop(columns="year"))
    prefix = f"v{version.replace('.', '')}"
    assert_matches(risks.value, V3[f"{prefix}_breast_{years}"])
    assert_matches(risks.extra["all_cause"], V3[f"{prefix}_all_cause_{years}"])


def test_the_year_of_diagnosis_is_the_setting_or_else_the_column():
    own = score(Predict(cause="all", version=3.1), V3, 10)
    assert_matches(own.value, V3.v31_all_cause_10_at_year)
    assert (V3.year != 2017).sum() in own.remarks.values()
    assert_matches(score(Predict(cause="all", version=3.1, year=2017), V3, 10).value, V3.v31_all_cause_10)


def test_version_3_surgery_only_has_no_harms_of_treatment():
    model = Predict(cause="all", version=3.2, years=10)
    untreated = V3.assign(
        chemo=0, hormone=0, trastuzumab=0, bisphosphonate=0, radiotherapy=0, heart_dose_gy=np.nan
    )
    assert_matches(score(model, V3).extra["all_cause_surgery_only"], score(model, untreated).value)


@pytest.mark.parametrize(
    ("version", "points"), [("2.0", [7.0, 6.5, 3.7, 3.6]), ("2.1", [6.9, 5.5, 3.7, 3.1])]
)
def test_the_benefits_published_with_the_versions(version, points):
    rows = PATIENT | {"age": [60, 75, 60, 75], "er": [0, 0, 1, 1], "her2": 0, "ki67": 0, "detection": 0}
    benefit = score(Predict(cause="all", version=version, years=10), rows).extra["benefit"]
    assert list((100 * benefit).round(1)) == points


@given(st.integers(0, len(V3) - 1), st.sampled_from(["2.1", "3.2"]))
def test_risk_rises_without_a_jump_from_nothing(row, version):
    years = np.linspace(0, 15, 1501)
    risks = score(Predict(cause="all", version=version), V3.iloc[[row] * len(years)], years)
    steps = np.diff(risks.value)
    assert risks.value[0] == 0 and steps.min() >= -1e-15 and steps.max() < 0.03
    assert_matches(risks.extra["breast"] + risks.extra["other"], risks.value)


def test_blanks_are_the_unknown_codes():
    blanked = V2_1.replace(
        {"detection": {2: np.nan}} | {name: {9: np.nan} for name in ("grade", "her2", "ki67")}
    )
    risks = score(Predict(cause="all"), blanked, 10)
    assert_matches(risks.value, V2_1.all_cause_10)
    ungraded = ((V2_1.er == 0) & (V2_1.grade == 9)).sum()
    assert [count for text, count in risks.remarks.items() if "unknown grade" in text] == [ungraded]


def test_the_youngest_are_scored_as_25():
    risks = score(Predict(cause="all", version=3.2), PATIENT | {"age": [20, 25], "radiotherapy": 0}, 10)
    assert risks.value[0] == risks.value[1] and list(risks.remarks.values()) == [1]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("er", np.nan),
        ("er", 9),
        ("size_mm", 0),
        ("nodes", -1),
        ("grade", 4),
        ("chemo", 1),
        ("hormone", np.nan),
    ],
)
def test_a_bad_value_costs_one_row_and_is_named(name, value):
    risks = score(Predict(cause="all"), [PATIENT | {name: value}, PATIENT], 5)
    assert np.isnan(risks.value[0]) and risks.note[0].startswith(name)
    assert risks.value[1] == score(Predict(cause="all"), [PATIENT], 5).value[0]


def test_no_row_can_be_scored():
    assert np.isnan(score(Predict(cause="all"), [PATIENT | {"er": 9}], 5).value).all()


def test_horizons_past_15_years_have_no_risk_but_days_may_round():
    risks = score(Predict(cause="all"), [PATIENT] * 3, [15, 5479 / 365.25, 16])
    assert risks.value[0] == risks.value[1] and "horizon" in risks.note[2]
    assert score(Predict(cause="all", years=10), [PATIENT], 3650 / 365.25).note is None


@pytest.mark.parametrize(
    ("params", "horizon", "message"),
    [
        ({}, 5, "needs `cause`.*breast"),
        ({"cause": "cancer"}, 5, "'all' or 'breast'"),
        ({"cause": "all", "version": 3.0}, 5, "'3.1' or '3.2'"),
        ({"cause": "all", "hormone_years": 10}, 5, "2.2 or 3.2"),
        ({"cause": "all"}, None, "needs a horizon"),
        ({"cause": "all", "years": 10}, 5, "horizon is 5 years"),
        ({"cause": "all", "years": 20}, None, "years is 20"),
        ({"cause": "all"}, 60, "time_unit"),
    ],
)
def test_bad_settings_are_refused(params, horizon, message):
    with pytest.raises(InputError, match=message):
        score(Predict(**params), [PATIENT], horizon)


def test_yes_is_not_guessed_to_be_a_generation_of_chemotherapy():
    with pytest.raises(InputError, match=r"'chemo'.*recode"):
        score(Predict(cause="all"), PATIENT | {"chemo": ["YES", "NO"]}, 5)


def test_describes_its_version_and_cause():
    assert Predict(cause="breast", version=3.2).describe() == "PREDICT 3.2: death from breast cancer"
