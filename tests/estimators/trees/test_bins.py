import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskbench.estimators.trees.bins import rank_into_bins, single_precision


def codes_of(bins, X):
    rows, columns = np.indices(X.shape)
    return bins.codes[rows * bins.row_step + columns * bins.column_step]


@given(st.integers(0, 99), st.sampled_from([1, 2, 256, 257, 10**6]), st.sampled_from([1, 3, 70]))
def test_each_value_lies_in_its_bin(seed, n_values, n_columns):
    rng = np.random.default_rng(seed)
    X = single_precision(rng.permuted(np.tile(np.arange(900) % n_values - 5.0, (n_columns, 1)), axis=1).T)
    bins = rank_into_bins(X)
    codes, columns = codes_of(bins, X), np.arange(n_columns)
    assert (bins.lowest[columns, codes] <= X).all()
    assert (bins.highest[columns, codes] >= X).all()
    if n_values <= 256:
        assert (codes == X + 5).all()


@pytest.mark.parametrize("zeros", [0, 0.95])
def test_tails_get_small_bins_however_common_one_value_is(zeros):
    rng = np.random.default_rng(0)
    X = single_precision(rng.lognormal(size=(100_000, 1)) * (rng.random((100_000, 1)) >= zeros))
    sizes = np.bincount(rank_into_bins(X).codes)
    assert len(sizes) > 230
    assert sizes[-1] < 10
