import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from riskbench.errors import InputError
from riskbench.estimators.network import pc
from riskbench.estimators.network.model import BayesNet


def test_g_test_equals_scipy():
    counts = np.array([[12.0, 5, 9], [4, 11, 7]])
    expected = chi2_contingency(counts, lambda_="log-likelihood").pvalue
    assert pc.g_test(counts[None]) == pytest.approx(expected)
    assert pc.g_test(np.pad(counts[None], 1)) == pytest.approx(expected)


@pytest.fixture(scope="module")
def collider():
    rng = np.random.default_rng(0)

    def draw(chance):
        return rng.random(5000) < chance

    a, b, noise = draw(0.5), draw(0.4), draw(0.5)
    y = draw(0.1 + 0.35 * a + 0.35 * b)
    sign = draw(0.2 + 0.5 * y)
    X = pd.DataFrame(
        {"echo": draw(0.2 + 0.5 * sign), "sign": sign, "a": a, "b": b, "noise": noise}, dtype=float
    )
    return X.mask(rng.random(X.shape) < 0.1), y


def test_finds_a_known_structure_in_incomplete_rows(collider):
    model = BayesNet("pc", significance=0.01).fit(*collider)
    parents = {name: node["parents"] for name, node in model.details_["network"].items()}
    assert parents == {
        "a": [],
        "b": [],
        "noise": [],
        "outcome": ["a", "b"],
        "sign": ["outcome"],
        "echo": ["sign"],
    }
    assert model.feature_importances_[-1] == 0


@given(st.integers(0, 10**6))
def test_contradictory_tests_still_give_every_link_one_direction_and_no_cycle(seed):
    rng = np.random.default_rng(seed)
    linked, separators = pc.skeleton(8, lambda *_: rng.random() < 0.08)
    arcs = pc.orient(linked, separators)
    assert ((arcs ^ arcs.T) == linked).all()
    assert not np.linalg.matrix_power(arcs.astype(int), 8).any()


def test_too_many_tests_are_refused(collider, monkeypatch):
    monkeypatch.setattr(pc, "MAX_TESTS", 20)
    with pytest.raises(InputError, match="Use fewer predictors"):
        BayesNet("pc").fit(*collider)
