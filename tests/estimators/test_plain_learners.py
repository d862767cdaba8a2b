import numpy as np
import pytest
from sklearn import discriminant_analysis, linear_model, neighbors
from sklearn.datasets import make_classification
from sklearn.utils.estimator_checks import parametrize_with_checks

import riskbench

X, y = make_classification(400, 6, n_redundant=0, weights=[0.7], flip_y=0.2, random_state=0)
WEIGHT = np.random.default_rng(0).integers(0, 4, 400)


def expected_failures(learner):
    if type(learner).__name__ in ("KNN", "SVM", "XGBoost"):
        return {"check_sample_weight_equivalence_on_dense_data": "copies change neighbours and draws"}
    return {}


@parametrize_with_checks(
    [riskbench.estimator(name) for name in ("logistic", "linear", "lda", "qda", "knn", "svm")]
    + [riskbench.estimator("xgboost", n_estimators=20, learning_rate=0.3, min_child_weight=0.1)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            riskbench.estimator("logistic", C=0.1),
            linear_model.LogisticRegression(C=0.1, tol=1e-12, solver="newton-cholesky"),
        ),
        (riskbench.estimator("lda"), discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr")),
        (
            riskbench.estimator("qda", pooling=0, reg_param=0.2),
            discriminant_analysis.QuadraticDiscriminantAnalysis(reg_param=0.2),
        ),
    ],
)
def test_weights_act_as_copies_do_in_scikit_learn(ours, theirs):
    theirs.fit(X.repeat(WEIGHT, axis=0), y.repeat(WEIGHT))
    np.testing.assert_allclose(ours.fit(X, y, WEIGHT).predict_proba(X), theirs.predict_proba(X), atol=1e-7)


def test_the_linear_model_has_least_squares_slopes_and_the_right_mean():
    ours = riskbench.estimator("linear").fit(X, y, WEIGHT)
    np.testing.assert_allclose(ours.coef_[0], linear_model.LinearRegression().fit(X, y, WEIGHT).coef_)
    assert WEIGHT @ ours.predict_proba(X)[:, 1] == pytest.approx(WEIGHT @ y)


def test_knn_matches_scikit_learn_and_breaks_ties_without_regard_to_row_order():
    ours, theirs = riskbench.estimator("knn", n_neighbors=7, prior=0), neighbors.KNeighborsClassifier(7)
    np.testing.assert_allclose(ours.fit(X, y).predict_proba(X), theirs.fit(X, y).predict_proba(X), atol=1e-12)
    alike = riskbench.estimator("knn", n_neighbors=100, random_state=0).fit(np.zeros((400, 2)), np.sort(y))
    assert alike.predict_proba(np.zeros((1, 2)))[0, 1] == pytest.approx(y.mean(), abs=0.12)


@pytest.mark.parametrize("name", ["logistic", "linear", "lda", "qda"])
def test_collinear_and_constant_columns_change_little(name):
    wide = np.column_stack([X, X[:, 0], np.ones(400)])
    risks = [riskbench.estimator(name).fit(each, y).predict_proba(each) for each in (X, wide)]
    np.testing.assert_allclose(*risks, atol=0.05)
