import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from riskbench.estimators.enet.path import descend, largest_penalty, make_bag


def whole_bag(X, y, counts):
    return make_bag(np.ascontiguousarray(X), y, np.arange(len(y)), counts, np.zeros(X.shape[1]))


@pytest.mark.parametrize("number", [0, 1])
def test_path_matches_glmnet(reference, number):
    table = pd.read_csv(reference / "glmnet.csv")
    X, y = table.drop(columns="y").to_numpy(copy=True), table.y.to_numpy()
    path = json.loads((reference / "glmnet.json").read_text())["paths"][number]
    bag, l1_ratio, model = whole_bag(X, y, np.ones(len(y), int)), float(path["alpha"]), np.zeros(31)
    assert largest_penalty(bag, l1_ratio) == pytest.approx(path["lambda"][0], rel=1e-4)

    for step, penalty in enumerate(path["lambda"]):
        descend(bag, penalty, l1_ratio, 1e-14, model)
        slopes = model[:-1]
        coef = slopes * bag.inverse_sd
        intercept = model[-1] - coef @ bag.mean
        eta = intercept + X @ coef
        cost = penalty * (l1_ratio * np.abs(slopes).sum() + (1 - l1_ratio) * slopes @ slopes / 2)
        assert coef == pytest.approx(path["coef"][step], abs=1e-4)
        assert intercept == pytest.approx(path["intercept"][step], abs=1e-4)
        objective = np.mean(np.logaddexp(0, eta) - y * eta) + cost
        assert objective == pytest.approx(path["objective"][step], abs=1e-8)
    assert np.count_nonzero(coef) > 10


@given(st.integers(0, 999), st.integers(1, 40), st.floats(0, 1), st.floats(0.002, 0.3))
def test_solution_meets_the_conditions_for_a_minimum(seed, n_columns, l1_ratio, penalty):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, n_columns))
    y = (X[:, 0] > np.median(X[:, 0])).astype(int)
    X = np.column_stack([X, X[:, 0], np.full(30, 0.1)])  # separated, collinear and constant
    counts = rng.integers(1, 4, 30)
    bag, model = whole_bag(X, y, counts), np.zeros(n_columns + 3)
    descend(bag, penalty, l1_ratio, 1e-12, model)

    slopes = model[:-1]
    residual = counts / counts.sum() * (y - expit(slopes @ bag.columns + model[-1]))
    pull = bag.columns @ residual - penalty * (1 - l1_ratio) * slopes
    assert abs(residual.sum()) < 1e-4
    assert np.abs(pull).max() <= penalty * l1_ratio + 1e-4
    assert pull[slopes != 0] == pytest.approx(penalty * l1_ratio * np.sign(slopes[slopes != 0]), abs=1e-4)
    assert slopes[-1] == 0
