import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from riskbench.errors import InputError
from riskbench.estimators.clinical.formula import Formula
from riskbench.estimators.clinical.inputs import read_constants
from tests.estimators.clinical.scoring import reference_cases, score

LOGISTIC = {"form": "logistic", "intercept": -1}
COX = {"form": "cox", "terms": {"x": 0.5}, "centre": 1, "baseline_survival": {"10": 0.8, "5": 0.95}}
RATES = {"ages": [30, 50, 80], "incidence": [100, 200], "mortality": [100, 900], "per": 100_000}
GAIL = {"form": "gail", "rates": RATES, "attributable_risk": 0.3}


def test_logistic_matches_the_model_that_it_was_typed_from():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"age": rng.uniform(30, 80, 200), "size": rng.uniform(1, 50, 200)})
    rows["stage"] = pd.Categorical(rng.choice(["I", "II", "III"], 200))
    design = np.column_stack(
        [rows.age, np.log(rows["size"]), rows.age > 60, rows.stage == "II", rows.stage == "III"]
    )
    fitted = LogisticRegression(solver="newton-cholesky").fit(design, rng.random(200) < rows.age / 100)
    age, size, old, second, third = fitted.coef_[0]
    model = Formula(
        form="logistic",
        intercept=fitted.intercept_[0],
        terms={"age": age, "log(size)": size, "age > 60": old},
        levels={"stage": {"I": 0, "ii": second, "III": third}},
    )
    assert model.inputs == {"age": None, "size": None, "stage": None}
    np.testing.assert_allclose(score(model, rows).value, fitted.predict_proba(design)[:, 1], rtol=1e-12)


def test_gail_form_reproduces_bcrat():
    """For Chinese-American women under 50, whose model has no term that changes with age."""
    cases = reference_cases("bcrat").query("race >= 6 and error == 0 and age_end <= 50")
    assert len(cases) > 5
    for race, women in cases.groupby("race"):
        b = read_constants("bcrat_coefficients").set_index("race").loc[race]
        rates = read_constants("bcrat_rates").query("race == @race")
        model = Formula(
            form="gail",
            terms={
                f"cat_{name}": b[f"b_{name}"] for name in ("biopsies", "menarche", "first_birth", "relatives")
            },
            relative_risks={"hyperplasia": {0: 0.93, 1: 1.82, 99: 1}},
            attributable_risk=1 - b.one_minus_ar_under_50,
            rates={
                "ages": [*rates.age_from, 90],
                "incidence": list(rates.incidence * 1e5),
                "mortality": list(rates.competing_mortality * 1e5),
                "per": 1e5,
            },
        )
        np.testing.assert_allclose(score(model, women).value, women.absolute_risk, rtol=1e-9)


def test_gail_form_keeps_to_the_ages_of_its_rates():
    risks = score(Formula(**GAIL), {"age_start": [25, 40, 75]}, 10)
    assert risks.value[1] == pytest.approx(7 / 17 * (1 - np.exp(-0.017)))
    assert [note[:9] for note in risks.note] == ["age_start", "", "the end a"]


def test_cox_takes_the_baseline_of_each_horizon():
    risks = score(Formula(**COX), {"x": [3] * 5}, [5, 3650 / 365.25, 7.5, 4, 11])
    expected = 1 - np.array([0.95, 0.8, np.sqrt(0.95 * 0.8), np.nan, np.nan]) ** np.exp(0.5)
    np.testing.assert_allclose(risks.value, expected)
    assert list(risks.remarks.values()) == [1]


def test_cox_with_one_baseline_needs_no_horizon():
    model = Formula(**COX | {"baseline_survival": {10: 0.8}})
    assert score(model, {"x": [2]}).value[0] == pytest.approx(0.2)


def test_rows_that_the_formula_does_not_cover_get_their_reasons():
    model = Formula(
        **LOGISTIC,
        terms={"log(size)": 1},
        relative_risks={"grade": {"1": 1, "2": 2}, "size > 5": {"true": 3, "false": 1}},
        ranges={"age": [30, 74]},
    )
    rows = {"size": [10, np.nan, 0, 1, 1, 1], "grade": [2, 1, 1, 3, np.nan, 1], "age": [50] * 5 + [80]}
    risks = score(model, rows)
    assert risks.value[0] == pytest.approx(60 / (60 + np.e))
    assert list(risks.note[1:]) == [
        "size is missing",
        "log(size) is not a number",
        "grade has a level that the formula does not list",
        "grade is missing",
        "age is not from 30 to 74",
    ]


def test_a_blank_can_be_given_a_value():
    model = Formula(**LOGISTIC, terms={"coalesce(x, 1)": 1})
    assert list(score(model, {"x": [np.nan, 1]}).value) == [0.5, 0.5]


@pytest.mark.parametrize(
    ("params", "horizon", "message"),
    [
        ({}, 5, "needs `form`"),
        ({"form": "logistic"}, 5, "needs `intercept`"),
        (COX | {"intercept": 1}, 5, "`intercept` belongs to form = 'logistic'"),
        (LOGISTIC | {"term": {}}, 5, "Did you mean 'terms'"),
        (LOGISTIC | {"terms": {"x": "big"}}, 5, "terms.x is 'big'"),
        (LOGISTIC | {"terms": {"open(x)": 1}}, 5, "no function 'open'"),
        (LOGISTIC | {"relative_risks": {"x": {"a": 0}}}, 5, "greater than 0"),
        (LOGISTIC | {"levels": {"x": {"a": 0, "A": 1}}}, 5, "spelling"),
        (LOGISTIC | {"years": 10}, 5, "horizon is 5 years"),
        (COX, None, "Set `years`"),
        (COX, 2, "is for 5, 10 years"),
        (COX | {"baseline_survival": {5: 0.1, 10: 0.2}}, 5, "falling from 1"),
        ({"form": "gail", "rates": RATES}, 5, "needs `attributable_risk`"),
        (GAIL | {"rates": RATES | {"per": 1}}, 5, "Set `per`"),
        (GAIL | {"rates": RATES | {"ages": [30, 50]}}, 5, "need 1 rates"),
    ],
)
def test_mistakes_are_refused(params, horizon, message):
    with pytest.raises(InputError, match=message):
        score(Formula(**params), {"x": [1.0]}, horizon)
