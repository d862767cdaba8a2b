import numpy as np
import pandas as pd
import pytest

from riskbench.errors import InputError
from riskbench.estimators.clinical.bcrat import BCRAT
from tests.estimators.clinical.scoring import reference_cases, score

WOMAN = {
    "age_start": 45,
    "n_biopsies": 1,
    "hyperplasia": 0,
    "age_menarche": 12,
    "age_first_birth": 27,
    "n_relatives": 1,
    "race": 1,
}


def risk_to(age):
    return score(BCRAT(), [WOMAN | {"age_end": age}]).value[0]


def test_matches_the_reference_program():
    cases = reference_cases("bcrat")
    risks = score(BCRAT(), cases)
    assert 0 < cases.error.sum() < 100
    np.testing.assert_allclose(risks.value, cases.absolute_risk, rtol=1e-9)
    np.testing.assert_allclose(risks.extra["average_risk"], cases.average_risk, rtol=1e-9)
    np.testing.assert_array_equal(risks.note != "", cases.error == 1)


def test_many_rows_score_as_few_do():
    cases = reference_cases("bcrat").query("race == 1")
    many = cases.sample(20_000, replace=True, random_state=0)
    np.testing.assert_allclose(score(BCRAT(), many).value, many.absolute_risk, rtol=1e-9)


def test_blanks_are_the_unknown_codes():
    cases = reference_cases("bcrat")
    blanked = cases.replace({name: {4 if name == "race" else 99: np.nan} for name in list(WOMAN)[1:]})
    assert blanked[list(WOMAN)[1:]].isna().any().all()
    np.testing.assert_allclose(score(BCRAT(), blanked).value, cases.absolute_risk, rtol=1e-9)


def test_words_and_numbers_as_text_mean_their_codes():
    codes = {
        "hyperplasia": [1, 99, 0],
        "age_first_birth": [98, 25, 31],
        "race": [2, 6, 1],
        "n_biopsies": [1, 0, 2],
    }
    words = {
        "hyperplasia": ["Yes", "no biopsy", "no"],
        "age_first_birth": ["no birth", "25 to 29", "31"],
        "race": ["African American", "chinese", "1.0"],
    }
    texts = {name: pd.Categorical(labels) for name, labels in words.items()}
    risks = score(BCRAT(years=5), WOMAN | codes | texts)
    assert risks.note is None
    np.testing.assert_array_equal(risks.value, score(BCRAT(years=5), WOMAN | codes).value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("age_start", np.nan),
        ("age_start", 19),
        ("n_biopsies", -1),
        ("n_biopsies", 1.5),
        ("n_biopsies", "a few"),
        ("n_relatives", np.inf),
        ("age_first_birth", 0),
        ("race", 99),
    ],
)
def test_a_bad_value_costs_one_row_and_is_named(name, value):
    risks = score(BCRAT(until_age=90), [WOMAN, WOMAN | {name: value}])
    np.testing.assert_array_equal(risks.value, [risk_to(90), np.nan])
    assert risks.note[0] == "" and risks.note[1].startswith(name)


def test_a_column_of_other_words_is_refused():
    with pytest.raises(InputError, match=r"'race'.*'W'.*recode"):
        score(BCRAT(years=5), [WOMAN | {"race": "W"}])


def test_every_way_to_give_the_end_age_agrees():
    assert score(BCRAT(), [WOMAN], horizon=10).value == risk_to(55)
    assert score(BCRAT(years=10), [WOMAN]).value == risk_to(55)
    assert score(BCRAT(until_age=55), [WOMAN], horizon=10).value == risk_to(55)
    assert score(BCRAT(), [WOMAN], horizon=55, families=np.array([None])).value == risk_to(55)
    assert list(score(BCRAT(years=10), [WOMAN] * 2, horizon=[10, 2.5]).value) == [risk_to(55), risk_to(47.5)]


def test_the_horizon_overrules_an_end_age_column_and_says_so():
    risks = score(BCRAT(), [WOMAN | {"age_end": 47}, WOMAN | {"age_end": 55}], horizon=10)
    assert list(risks.value) == [risk_to(55)] * 2
    assert [count for text, count in risks.remarks.items() if "age_end" in text] == [1]


@pytest.mark.parametrize(
    ("params", "horizon", "message"),
    [
        ({}, None, "how far ahead"),
        ({"years": 5}, 10, "horizon is 10 years"),
        ({"years": 10}, 5, "horizon is 5 years"),
        ({"until_age": 90}, 5, "another age"),
        ({"years": 5, "until_age": 90}, None, "Keep one"),
        ({"years": -1}, None, "years is -1"),
        ({"yeras": 5}, None, "Did you mean 'years'"),
    ],
)
def test_an_unclear_horizon_is_refused(params, horizon, message):
    with pytest.raises(InputError, match=message):
        score(BCRAT(**params), [WOMAN], horizon)


def test_no_rows():
    assert len(score(BCRAT(years=5), reference_cases("bcrat")[:0], horizon=5).value) == 0
