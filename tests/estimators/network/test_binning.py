from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

from riskbench.estimators.network.binning import best_cuts
from riskbench.estimators.network.model import BayesNet


def node_for(x, y, **params):
    return BayesNet(**params).fit(np.reshape(x, (-1, 1)), y).network_.nodes[0]


@given(st.integers(0, 10**6), st.integers(2, 4))
def test_cuts_are_the_best_of_all_by_penalised_information(seed, bins):
    counts = np.random.default_rng(seed).integers(1, 40, (7, 2))
    total = counts.sum()

    def score(cuts):
        binned = np.add.reduceat(counts, [0, *(cut + 1 for cut in cuts)])
        information = total * mutual_info_score(None, None, contingency=binned)
        return information - len(cuts) * np.log(total) if binned.sum(axis=1).min() >= total / 20 else -np.inf

    best = max(score(cuts) for n_cuts in range(1, bins) for cuts in combinations(range(6), n_cuts))
    assert score(best_cuts(counts.astype(float), bins)) == pytest.approx(best)


def test_a_third_bin_is_made_only_where_it_is_needed():
    rng = np.random.default_rng(0)
    age, chance = rng.integers(40, 90, 3000), rng.random(3000)
    assert node_for(age, chance < np.where(age > 66, 0.7, 0.2)).labels == ["≤ 66", "> 66"]
    ends = (age <= 50) | (age > 76)
    assert node_for(age, chance < np.where(ends, 0.7, 0.2)).labels == ["≤ 50", "(50, 76]", "> 76"]


@pytest.mark.parametrize("scale", [1e-6, 1, 1e9])
def test_an_outlier_does_not_hide_the_threshold(scale):
    x = np.random.default_rng(1).lognormal(size=1000)
    y, x[0] = x > 1.5, 1e5
    assert node_for(x * scale, y, bins=2).cuts == pytest.approx([1.5 * scale], rel=0.15)


def test_a_rare_flag_keeps_its_two_states():
    assert node_for(np.arange(1000) < 3, np.arange(1000) % 2).labels == ["≤ 0", "> 0"]
