import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskbench.estimators.trees.draws import alias_table


@given(st.lists(st.floats(1e-6, 1e3), min_size=1, max_size=60))
def test_rows_are_drawn_in_proportion_to_their_weights(weights):
    weight = np.array(weights)
    coin, other = alias_table(weight).T
    kept = coin / 2**32
    chance = (kept + np.bincount(other, 1 - kept, len(weight))) / len(weight)
    assert chance == pytest.approx(weight / weight.sum(), abs=1e-8)
