import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from riskbench.errors import InputError
from riskbench.estimators.trees.forest import Forest

ONE_TREE = {"n_estimators": 1, "bootstrap": False, "max_features": None}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "limits",
    [
        {"min_samples_leaf": 1, "max_depth": 3},
        {"min_samples_leaf": 40},
        {"min_samples_leaf": 0.03},
        {"min_samples_leaf": 10, "min_samples_split": 200},
        {"min_samples_leaf": 10, "min_samples_split": 0.2},
    ],
)
def test_without_chance_it_grows_scikit_learns_tree(cohort, limits, weighted):
    X, y, weight, _ = cohort(1_500, rounded=True)
    new, weight = np.vstack([X, cohort(500, 1)[0], X + 0.05]), weight if weighted else None
    ours = Forest(**ONE_TREE, **limits, random_state=0).fit(X, y, weight)
    theirs = DecisionTreeClassifier(**limits, random_state=0).fit(X, y, weight)
    assert len(ours.nodes_) == theirs.tree_.node_count > 10
    assert ours.predict_proba(new) == pytest.approx(theirs.predict_proba(new), abs=1e-6)


@pytest.mark.parametrize(
    ("settings", "weighted"),
    [
        ({"min_samples_leaf": 1}, False),
        ({"min_samples_leaf": 8}, True),
        ({"min_samples_leaf": 3, "max_samples": 200, "max_features": 0.6}, True),
        ({"min_samples_leaf": 5, "max_samples": 0.5, "max_features": 1}, False),
        ({"min_samples_leaf": 5, "bootstrap": False, "max_features": "log2"}, True),
    ],
)
def test_differs_from_scikit_learn_as_two_seeds_do(cohort, settings, weighted):
    X, y, weight, _ = cohort(800)
    new, outcome, *_ = cohort(3_000, 1)

    def runs(forest):
        fits = (forest(60, **settings, random_state=seed) for seed in range(5))
        return np.array(
            [fit.fit(X, y, weight if weighted else None).predict_proba(new)[:, 1] for fit in fits]
        )

    ours, theirs = runs(Forest), runs(RandomForestClassifier)
    seed_variance = theirs.var(axis=0, ddof=1).mean()
    assert ours.var(axis=0, ddof=1).mean() == pytest.approx(seed_variance, rel=0.2)
    # The means of five runs each: a systematic gap would add to this.
    assert np.mean((ours.mean(axis=0) - theirs.mean(axis=0)) ** 2) < 1.5 * seed_variance * 2 / 5
    our_aucs, their_aucs = ([roc_auc_score(outcome, risk) for risk in run] for run in (ours, theirs))
    assert abs(np.mean(our_aucs) - np.mean(their_aucs)) < 2 * np.std(their_aucs, ddof=1)


@given(st.integers(0, 999))
def test_a_full_tree_separates_neighbouring_floats(seed):
    rng = np.random.default_rng(seed)
    start = np.float32(rng.choice([-1e30, -1, 0, 1, 1e30])).view(np.int32)
    X = (start + np.arange(100, dtype=np.int32)).view(np.float32)[:, None]
    y = np.append([0, 1], rng.integers(0, 2, 98))
    assert (Forest(**ONE_TREE, min_samples_leaf=1).fit(X, y).predict_proba(X)[:, 1] == y).all()


def test_looks_past_constant_columns():
    X, y = np.zeros((40, 30)), np.arange(40) % 2
    X[:, 17] = y
    model = Forest(10, max_features=1, bootstrap=False, random_state=0).fit(X, y)
    assert (model.predict_proba(X)[:, 1] == y).all()


def test_leaves_are_larger_with_more_rows_and_with_rarer_events(cohort):
    cohorts = cohort(1_000), cohort(10_000), cohort(10_000, intercept=-5)
    small, large, rare = (Forest(1).fit(X, y).min_samples_leaf_ for X, y, *_ in cohorts)
    assert 5 < small < large < rare


def test_refuses_a_sample_size_without_a_bootstrap(cohort):
    with pytest.raises(InputError, match="max_samples"):
        Forest(bootstrap=False, max_samples=0.5).fit(*cohort(50)[:2])
