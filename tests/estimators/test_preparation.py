import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskbench.datasets.table import Table
from riskbench.errors import InputError
from riskbench.estimators.preparation.chained import ChainedImputer
from riskbench.estimators.preparation.encode import Encoder
from riskbench.estimators.preparation.impute import SimpleImputer
from riskbench.estimators.preparation.rebalance import SYNTHETIC, Sample, rebalance
from tests.cohorts import clinic, fit_here, plan_for, suite_for


def sample_of(frame, weight=None):
    y = frame.dead.to_numpy()
    weight = np.ones(len(y)) if weight is None else weight
    return Sample(Table.from_frame(frame.drop(columns="dead")), y, weight, np.arange(len(y)))


def related(n, seed=0):
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=n)
    return pd.DataFrame(
        {
            "x": latent + rng.normal(0, 0.3, n),
            "size": np.exp(2 + latent).round(),
            "kind": np.where(latent + rng.normal(0, 0.5, n) > 0.5, "high", "low"),
        }
    )


@given(
    st.sampled_from(SYNTHETIC),
    st.sampled_from([["age", "noise"], ["stage", "smoker"], ["age", "stage", "smoker"]]),
    st.integers(0, 99),
)
def test_synthetic_rows_have_whole_categories_and_lie_among_the_cases(method, columns, seed):
    frame = clinic(200, intercept=-2, seed=seed)[[*columns, "dead"]]
    real = sample_of(frame)
    after = rebalance(real, method, seed, trace=False)
    np.testing.assert_array_equal(after.table.values[:200], real.table.values)
    assert (after.y[200:] == 1).all()
    assert after.diagnostics["cases_after"] == after.y.sum()
    cases = real.table.values[real.y == 1]
    for name, made, seen in zip(columns, after.table.values[200:].T, cases.T, strict=True):
        within = (
            np.isin(made, seen)
            if name in ("stage", "smoker")
            else (made > seen.min() - 1e-9) & (made < seen.max() + 1e-9)
        )
        assert within.all()


def test_smote_keeps_the_share_of_a_flag_and_evens_the_classes():
    frame = clinic(3000, intercept=-3)
    after = rebalance(sample_of(frame), "smote", 0, trace=False)
    assert after.y.mean() == 0.5
    assert after.table.series("smoker")[3000:].mean() == pytest.approx(
        frame.smoker[frame.dead == 1].mean(), abs=0.04
    )


def test_a_synthetic_row_takes_after_the_nearest_real_case():
    frame = clinic(200, intercept=-2)[["noise", "dead"]]
    after = rebalance(sample_of(frame, weight=np.arange(200.0) + 1), "smote", 0, trace=True)
    cases = frame.noise[frame.dead == 1]
    made = after.table.values[200:, 0]
    nearest = np.abs(made[:, None] - cases.to_numpy()).min(axis=1)
    np.testing.assert_allclose(np.abs(made - frame.noise.to_numpy()[after.origin[200:]]), nearest, atol=1e-9)
    np.testing.assert_array_equal(after.weight, after.origin + 1)


def test_seven_events_lower_the_neighbours_and_three_are_refused():
    frame = clinic(200, missing=0.1)
    cells = fit_here(suite_for(frame.assign(dead=frame.index < 7), rebalance="smote"))[1]["logistic", "smote"]
    assert {cell.fit.diagnostics["neighbours"] for split, cell in cells.items() if split} == {3, 4}
    with pytest.raises(InputError, match="only 2 cases or controls; logistic needs 4"):
        plan_for(suite_for(frame.assign(dead=frame.index < 3), rebalance="smote"))


def test_simple_and_unknown_imputation():
    table = Table.from_frame(pd.DataFrame({"x": [1, 2, 6, None], "kind": ["b", "b", None, "a"]}))
    assert SimpleImputer.fit(table).complete(table)[0].frame().iloc[2:].to_numpy().tolist() == [
        [6, "b"],
        [3, "a"],
    ]
    marked = SimpleImputer.fit(table, mark=True).complete(table)[0].frame()
    assert marked.iloc[2:].to_numpy().tolist() == [[6, "(unknown)", "no"], [3, "a", "yes"]]


def test_chained_equations_undo_the_bias_of_values_missing_at_random():
    whole = related(4000)
    hidden = np.random.default_rng(1).random((2, 4000)) < np.where(whole.x > 0, 0.6, 0.1)
    table = Table.from_frame(
        whole.assign(size=whole["size"].mask(hidden[0]), kind=whole.kind.mask(hidden[1]))
    )
    assert np.log1p(table.series("size")).mean() < np.log1p(whole["size"]).mean() - 0.2
    imputer, trained = ChainedImputer.fit(table, 3, seed=0)
    for completed in (*trained, *imputer.complete(table)):
        frame = completed.frame()
        assert np.log1p(frame["size"]).mean() == pytest.approx(np.log1p(whole["size"]).mean(), abs=0.1)
        assert (frame.kind == "high").mean() == pytest.approx((whole.kind == "high").mean(), abs=0.03)
        assert frame["size"].isin(whole["size"]).all()
    assert not np.array_equal(trained[0].values, trained[1].values)
    assert len(pickle.dumps(imputer)) < 10_000


@given(st.integers(0, 1000))
def test_a_rows_imputations_do_not_depend_on_the_rows_beside_it(seed):
    rng = np.random.default_rng(seed)
    imputer, _ = ChainedImputer.fit(
        Table.from_frame(related(100, seed).mask(rng.random((100, 3)) < [0.3, 0.3, 0])), 2, seed
    )
    new = Table.from_frame(related(40, seed + 1).mask(rng.random((40, 3)) < 0.3))
    rows = rng.permutation(40)[:10]
    for together, apart in zip(imputer.complete(new), imputer.complete(new.take(rows)), strict=True):
        assert not np.isnan(together.values).any()
        np.testing.assert_array_equal(together.values[rows], apart.values)


def test_a_spline_is_linear_beyond_its_outer_knots():
    encoder = Encoder.fit(Table.from_frame(clinic()[["age"]]), scale=True, reference=True, splines=["age"])
    assert encoder.names == ["age", "age'", "age''"]
    for ages, is_linear in (([90, 100, 110], True), ([10, 20, 30], True), ([50, 60, 70], False)):
        bend = np.diff(encoder.matrix(Table.from_frame(pd.DataFrame({"age": ages}))), 2, axis=0)
        assert np.allclose(bend, 0) == is_linear


@pytest.mark.parametrize(("cases", "gap"), [(20, 100), (49, 0)])
def test_adasyn_adds_nothing_to_classes_that_lie_apart_or_are_even(cases, gap):
    y = (np.arange(100) < cases).astype(int)
    table = Table.from_frame(pd.DataFrame({"x": np.random.default_rng(0).normal(gap * y)}))
    after = rebalance(Sample(table, y, np.ones(100), np.arange(100)), "adasyn", seed=0, trace=True)
    np.testing.assert_array_equal(after.table.values, table.values)
