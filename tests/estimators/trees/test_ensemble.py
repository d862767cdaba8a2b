import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

from riskbench.errors import InputError
from riskbench.estimators.trees import ensemble
from riskbench.estimators.trees.adaboost import AdaBoost
from riskbench.estimators.trees.forest import Forest

pytestmark = pytest.mark.parametrize("learner", [Forest, AdaBoost])


def risks(learner, X, y, weight=None, on=None, **settings):
    model = learner(20, **{"random_state": 0, **settings}).fit(X, y, weight)
    return model.predict_proba(X if on is None else on)[:, 1]


def test_follows_scikit_learns_contract(learner):
    expected = {"check_sample_weight_equivalence_on_dense_data": "so it is with scikit-learn's own"}
    check_estimator(learner(20), expected_failed_checks=expected, on_skip=None)


@given(st.integers(0, 999), st.integers(2, 600), st.integers(1, 70), st.sampled_from([1, 3, None]))
def test_any_table_gives_risks_that_ignore_the_other_rows(learner, seed, n_rows, n_columns, depth):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)).round(seed % 4) * 10.0 ** rng.integers(-50, 50, n_columns)
    y = np.append([0, 1], rng.random(n_rows - 2) < rng.random())
    model = learner(5, max_depth=depth, random_state=seed).fit(X, y, rng.lognormal(0, 8, n_rows))
    risk = model.predict_proba(X)[:, 1]
    assert ((risk >= 0) & (risk <= 1)).all()
    assert (model.predict_proba(X[::-3])[:, 1] == risk[::-3]).all()


@given(st.integers(0, 999))
def test_only_the_order_of_a_predictors_values_decides_the_splits(learner, cohort, seed):
    X, y, weight, _ = cohort(400, seed)
    plain, bent = (learner(10, random_state=seed).fit(table, y, weight) for table in (X, np.exp(X)))
    assert (plain.nodes_[["column", "jump", "value"]] == bent.nodes_[["column", "jump", "value"]]).all()


def test_the_unit_of_weight_and_rows_of_no_weight_change_nothing(learner, cohort):
    X, y, weight, _ = cohort(400)
    padded = risks(learner, X, y, weight * 1024 * (np.arange(400) < 300))
    assert padded == pytest.approx(risks(learner, X[:300], y[:300], weight[:300], on=X))


def test_the_seed_decides_the_trees_and_batches_do_not(learner, cohort, monkeypatch):
    X, y, *_ = cohort(300)
    first = risks(learner, X, y, max_features=2)
    assert (first != risks(learner, X, y, max_features=2, random_state=1)).any()
    monkeypatch.setattr(ensemble, "_BATCH_NODES", 7)
    assert (first == risks(learner, X, y, max_features=2)).all()


def test_importance_is_the_share_of_splits(learner, cohort):
    X, y, *_ = cohort(2_000)
    X[:, 3] = 1
    model = learner(50, max_depth=2, random_state=0).fit(X, y)
    splits = np.bincount(model.nodes_["column"][model.nodes_["jump"] > 0], minlength=7)
    assert model.feature_importances_ == pytest.approx(splits / splits.sum())
    assert set(splits.argsort()[-2:]) == {0, 1}
    assert splits[3] == 0


def test_constant_predictors_give_the_prevalence(learner):
    assert risks(learner, np.ones((1000, 2)), np.arange(1000) < 200) == pytest.approx(0.2, abs=0.01)


def test_class_weights_multiply_sample_weights(learner, cohort):
    X, y, weight, _ = cohort(300)
    expected = risks(learner, X, y, weight * (1 + 3 * y))
    for given_weights in ({1: 4}, {"0": 1, "1": 4}):
        assert risks(learner, X, y, weight, class_weight=given_weights) == pytest.approx(expected)
    balanced = risks(learner, X, y, weight / np.bincount(y, weight)[y])
    assert risks(learner, X, y, weight, class_weight="balanced") == pytest.approx(balanced)


@pytest.mark.parametrize("class_weight", [{2: 1}, {1: 0}, {1: "heavy"}])
def test_refuses_bad_class_weights(learner, cohort, class_weight):
    with pytest.raises(InputError, match="classes 0 and 1"):
        learner(class_weight=class_weight).fit(*cohort(50)[:2])


@pytest.mark.parametrize(("n_rows", "intercept"), [(2_000, -1.5), (20_000, -5.5)])
def test_defaults_give_real_risks(learner, cohort, n_rows, intercept):
    X, y, _, truth = cohort(n_rows, intercept=intercept)
    new, _, _, new_truth = cohort(5_000, seed=1, intercept=intercept)
    risk = learner(random_state=0).fit(X, y).predict_proba(new)[:, 1]
    assert risk.mean() / new_truth.mean() == pytest.approx(y.mean() / truth.mean(), abs=0.1)
    assert 0.7 < np.polyfit(risk, new_truth, 1)[0] < 1.4
