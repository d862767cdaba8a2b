import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from riskbench.estimators.trees.adaboost import AdaBoost


def their_risks(X, y, weight, new, depth=1, **settings):
    """scikit-learn's vote, before it is doubled and divided by the trees' total weight."""
    tree = DecisionTreeClassifier(max_depth=depth)
    model = AdaBoostClassifier(tree, **settings, random_state=0).fit(X, y, weight)
    return expit(model.decision_function(new) * model.estimator_weights_.sum() / 2)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("depth", "n_trees", "rate"), [(1, 100, 1.0), (1, 100, 0.2), (2, 10, 0.5)])
def test_gives_scikit_learns_vote(cohort, depth, n_trees, rate, weighted):
    X, y, weight, _ = cohort(1_000, rounded=True)
    new, weight = cohort(500, 1)[0], weight if weighted else None
    settings = {"n_estimators": n_trees, "learning_rate": rate}
    ours = AdaBoost(**settings, max_depth=depth, fit_intercept=False, random_state=0).fit(X, y, weight)
    expected = their_risks(X, y, weight, new, depth, **settings)
    assert expected.std() > 0.1
    assert ours.predict_proba(new)[:, 1] == pytest.approx(expected, abs=1e-6)


def test_binning_costs_no_accuracy(cohort):
    X, y, weight, _ = cohort(3_000)
    new, outcome, *_ = cohort(5_000, 1)
    settings = {"n_estimators": 100, "learning_rate": 0.5}
    ours = (
        AdaBoost(**settings, fit_intercept=False, random_state=0).fit(X, y, weight).predict_proba(new)[:, 1]
    )
    theirs = their_risks(X, y, weight, new, **settings)
    assert roc_auc_score(outcome, ours) == pytest.approx(roc_auc_score(outcome, theirs), abs=0.003)
    assert np.abs(ours - theirs).mean() < 0.02


def test_the_intercept_sets_the_mean_risk_and_nothing_else(cohort):
    X, y, weight, _ = cohort(2_000, intercept=-4)
    fitted, plain = (AdaBoost(fit_intercept=on, random_state=0).fit(X, y, weight) for on in (True, False))
    assert weight @ fitted.predict_proba(X)[:, 1] == pytest.approx(weight @ y)
    assert fitted.decision_function(X) - plain.decision_function(X) == pytest.approx(fitted.offset_)


def test_stops_at_a_perfect_tree():
    X, y = np.arange(100.0)[:, None], np.arange(100) >= 50
    model = AdaBoost().fit(X, y)
    assert len(model.roots_) == 1
    assert model.predict_proba(X)[:, 1] == pytest.approx((100 * y + 0.5) / 101)


def test_stops_when_no_tree_beats_chance():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = AdaBoost().fit(X, y)
    assert len(model.roots_) == 1
    assert model.predict_proba(X) == pytest.approx(0.5)


def test_a_wild_learning_rate_still_gives_risks(cohort):
    X, y, *_ = cohort(200)
    assert np.isfinite(AdaBoost(learning_rate=50).fit(X, y).predict_proba(X)).all()
