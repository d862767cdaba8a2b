"""Against values worked out from the model's specification, and the official program's published ones."""

import re

import numpy as np
import pandas as pd
import pytest

from riskbench.datasets.pedigree.formats import read_targets
from tests.pedigrees import DATA, person, score, targets_of, trio


@pytest.fixture
def england(shared):
    return shared / "clinical" / "boadicea" / "incidence_england.csv"


def example_families(variant, **params):
    rows, targets = read_targets(DATA / "example_families.canrisk")
    risks = score(targets, variant=variant, **params)
    expected = pd.read_csv(DATA / "example_families_expected.csv").query("variant == @variant")
    assert list(rows["family"]) == list(expected["family"])
    return {"risk_to_80": risks.value, **risks.extra}, expected.drop(columns=["family", "variant"])


@pytest.mark.parametrize("variant", ["core", "extended"])
def test_example_families(variant, england):
    found, expected = example_families(variant, incidence=england)
    for name, column in expected.items():
        np.testing.assert_allclose(found[name], column, rtol=0, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("variant", ["core", "extended"])
def test_default_rates_stay_within_what_the_docs_state(variant):
    found, expected = example_families(variant)
    stated = {
        "risk_to_80": 0.018,
        "risk_5_years": 0.023,
        "risk_20_to_80": 0.044,
        "p_BRCA1": 0.075,
        "p_BRCA2": 0.021,
    }
    for name, most in stated.items():
        np.testing.assert_allclose(found[name], expected[name], rtol=0, atol=most, err_msg=name)


MOTHER = {"birth_year": 1955, "age": 60, "breast_age": 45}
WORKED = {
    "A": trio(MOTHER | {"CHEK2": "S:P", "ATM": "S:P"}, CHEK2="S:N", ATM="T:N"),
    "B": trio(MOTHER | {"second_breast_age": 45, "RAD51C": "S:P"}),
    "C": [
        trio()[0],
        person("m", "F", "brother", "his wife", **MOTHER),
        person("f", "M", "her husband", "sister"),
        person("brother", "M", "root", "ancestress"),
        person("sister", "F", "root", "ancestress"),
        person("ancestress", "F", birth_year=1905, ovarian_age=50, age=55, dead=1),
        *(person(*each) for each in [("his wife", "F"), ("her husband", "M"), ("root", "M")]),
    ],
}


@pytest.mark.parametrize(
    ("case", "variant", "expected"),
    [
        ("A", "core", [-6.59051994, 0.00358130, 0.00585640, 0.18297292]),
        ("A", "extended", [-11.32141399, 0.00046665, 0.00087150, 0.17318060]),
        ("B", "core", [-12.03992249, 0.04196081, 0.04343048, 0.27843112]),
        ("B", "extended", [-18.22616453, 0.00039618, 0.00079636, 0.31824846]),
        ("C", "core", [-15.02843881, 0.02569100, 0.01763051, 0.21182646]),
        ("C", "extended", [-15.02574396, 0.02587210, 0.01775264, 0.21463761]),
    ],
)
def test_worked_cases(case, variant, expected, england, tmp_path):
    risks = score(targets_of(WORKED[case], tmp_path), variant=variant, incidence=england)
    found = [*(risks.extra[name][0] for name in ("log_likelihood", "p_BRCA1", "p_BRCA2")), risks.value[0]]
    assert found == pytest.approx(expected, abs=5e-9)


def published_family(number, point):
    def figure(pattern):
        found = re.search(pattern, point.case)
        return found and int(found[1])

    born, onset = figure(r"born (\d+)"), figure(r"cancer at (\d+)")
    tests = dict.fromkeys(re.findall(r"(\w+) carrier", point.case), "S:P")
    if "search negative" in point.case:
        tests = dict.fromkeys(["BRCA1", "BRCA2", "PALB2", "CHEK2", "ATM", "BARD1", "RAD51C", "RAD51D"], "S:N")
    mother = onset and {"birth_year": born - 25, "age": onset, "breast_age": onset}
    age = point.age_from if point.quantity == "risk" else figure(r"age (\d+)")
    return [each | {"family": number} for each in trio(mother, birth_year=born, age=age, **tests)]


@pytest.mark.parametrize("variant", ["core", "extended"])
def test_published_points(variant, england, tmp_path):
    points = pd.read_csv(DATA / "published_points.csv").dropna(subset=f"open_{variant}")
    people = [
        each for number, point in enumerate(points.itertuples()) for each in published_family(number, point)
    ]
    risks = score(
        targets_of(people, tmp_path), points["age_to"].to_numpy(), variant=variant, incidence=england
    )
    found = [
        risks.value[row] if quantity == "risk" else risks.extra[quantity.replace("carrier", "p")][row]
        for row, quantity in enumerate(points["quantity"])
    ]
    np.testing.assert_allclose(found, points[f"open_{variant}"], rtol=1e-6)
    if variant == "extended":
        np.testing.assert_allclose(found, points["published"], rtol=0.053)
