import numpy as np
import pandas as pd
import pytest

from riskbench.errors import InputError
from riskbench.estimators.clinical.pedigree.model import Model
from riskbench.estimators.clinical.pedigree.parameters import (
    INCIDENCE_COLUMNS,
    OTHER_CANCERS,
    default_incidence,
)
from riskbench.estimators.clinical.pedigree.score import PedigreeScore
from tests.pedigrees import person, score, targets_of, trio


@pytest.mark.parametrize("variant", ["core", "extended"])
def test_the_population_has_the_incidence_it_was_given(variant):
    model = Model(variant)
    at_risk = model.inheritance.by_class(model.founders) * np.exp(-model.cumulative[:, :-1])
    rate = (at_risk * model.hazard).sum(axis=(2, 3)) / at_risk.sum(axis=(2, 3))
    np.testing.assert_allclose(rate, default_incidence(), rtol=1e-10)


@pytest.mark.parametrize(
    ("own", "reason"),
    [
        ({"sex": "M"}, "not a woman"),
        ({"dead": 1}, "has died"),
        ({"age": 80}, "80 or older"),
        ({"breast_age": 30, "second_breast_age": 35}, "both breasts"),
        ({"ovarian_age": 35}, "ovarian or pancreatic"),
    ],
)
def test_outside_the_range_there_are_carrier_probabilities_but_no_risk(own, reason, tmp_path):
    people = trio()
    people[0] |= own
    risks = score(targets_of(people, tmp_path))
    assert reason in risks.note[0]
    assert np.isnan([risks.value[0], risks.extra["risk_5_years"][0]]).all()
    assert 0 < risks.extra["p_BRCA1"][0] < 1


def test_contradictory_tests(tmp_path):
    people = [*trio({"BRCA1": "T:N"}, BRCA1="S:P")[:2], person("f", "M", BRCA1="T:N")]
    risks = score(targets_of(people, tmp_path))
    assert "can't all be true" in risks.note[0]
    assert np.isnan(risks.extra["p_BRCA1"][0])


def test_where_the_risk_ends(tmp_path):
    woman = targets_of(trio(), tmp_path)
    default = score(woman)
    assert default.value == score(woman, until_age=80).value
    for settings in ({"until_age": 45}, {"years": 5}, {"horizon": np.array([45.0])}):
        assert score(woman, **settings).value == default.extra["risk_5_years"]
    assert score(woman, years=4).value < score(woman, years=4.5).value < score(woman, years=5).value
    assert "past age 80" in score(woman, np.array([90.0])).note[0]
    assert "at or before" in score(woman, until_age=40).note[0]
    with pytest.raises(InputError, match="until_age"):
        score(woman, np.array([70.0]), until_age=60)


@pytest.mark.parametrize(
    ("setting", "share"), [(2021, 0.89), (2026, 0.98), (0.5, 0.5), ({"BRCA1": 0.7}, 0.7)]
)
def test_sensitivity(setting, share, tmp_path):
    untested = score(targets_of(trio(), tmp_path)).extra["p_BRCA1"][0]
    tested = score(targets_of(trio(BRCA1="negative"), tmp_path), sensitivity=setting).extra["p_BRCA1"][0]
    assert tested == pytest.approx(untested * (1 - share) / (1 - untested * share))


def test_core_says_that_it_ignores_other_genes(tmp_path):
    carrier = targets_of(trio(PALB2="positive"), tmp_path)
    assert score(carrier).value > 3 * score(carrier, variant="core").value
    assert "extended" in str(score(carrier, variant="core").remarks)


def test_own_incidence(tmp_path):
    rates = pd.DataFrame(default_incidence().T, columns=INCIDENCE_COLUMNS).rename_axis("age")
    rates = rates[list(OTHER_CANCERS)].assign(breast_female=rates["breast_female_1950"] / 2)
    woman, path = targets_of(trio(), tmp_path), tmp_path / "rates.csv"
    rates.to_csv(path)
    assert score(woman, incidence=path).value / score(woman).value == pytest.approx(0.5, abs=0.03)
    broken = {"per person-year": rates * 1e5, "each age": rates[1:], "'ovary'": rates.drop(columns="ovary")}
    for message, table in broken.items():
        table.to_csv(path)
        with pytest.raises(InputError, match=message):
            PedigreeScore(incidence=path)


@pytest.mark.parametrize(
    "params",
    [
        {"variant": "v6"},
        {"until_age": 90},
        {"sensitivity": 2020},
        {"sensitivity": 90},
        {"incidence": "absent.csv"},
    ],
)
def test_bad_settings(params):
    with pytest.raises(InputError):
        PedigreeScore(**params)


def test_without_families():
    with pytest.raises(InputError, match="needs family data"):
        PedigreeScore().risk(pd.DataFrame(index=[0]), None, None)
    assert len(score(np.empty(0, object), np.empty(0)).value) == 0
