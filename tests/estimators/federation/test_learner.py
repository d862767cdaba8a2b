from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from riskbench.datasets.cohort import Cohort, Patients
from riskbench.datasets.table import Table
from riskbench.errors import InputError
from riskbench.estimators.explaining import coefficients
from riskbench.estimators.federation.learner import Federated
from riskbench.estimators.fitting import fit
from riskbench.estimators.learners.logistic import Logistic
from riskbench.estimators.network.model import BayesNet
from riskbench.estimators.recipe import Recipe
from riskbench.estimators.training import Training
from riskbench.metrics.outcome import Outcome
from riskbench.simulate.variants import simulate

NUMBERS, CATEGORIES = ["age", "dose", "performance", "tumour_volume"], ["t_stage", "sex", "chemotherapy"]
ARCS = {"structure": [["performance", "outcome"], ["t_stage", "outcome"], ["age", "performance"]]}


@pytest.fixture(scope="module")
def frame():
    return simulate("lung").frame.astype({"t_stage": "category"})


@pytest.fixture(scope="module")
def data(frame):
    return frame[NUMBERS + CATEGORIES], (frame.months <= 24).to_numpy(), frame.hospital.cat.codes.to_numpy()


def outcomes(frame):
    rng = np.random.default_rng(0)
    binary, lost = Outcome((frame.months <= 24).to_numpy(int)), rng.uniform(0, 60, len(frame))
    status = frame.died.to_numpy() * (frame.months.to_numpy() <= lost) * rng.choice([1, 1, 1, 2], len(frame))
    return {
        "binary": binary,
        "weighted": replace(binary, weight=rng.choice([1.0, 7.5], len(frame))),
        "censored": Outcome(status, np.minimum(frame.months.to_numpy(), lost), 24.0),
    }


@pytest.mark.parametrize("outcome", ["binary", "weighted", "censored"])
@pytest.mark.parametrize(
    ("name", "learner", "params"), [("logistic", Logistic, {}), ("bayes_net", BayesNet, ARCS)]
)
def test_the_exact_rule_equals_the_ordinary_fit(frame, data, outcome, name, learner, params):
    X, _, site = data
    patients = Patients(Table.from_frame(X.assign(constant=0.1, empty=np.nan)))
    predictors = tuple(patients.table.positions)
    cohort = Cohort("lung", patients, outcomes(frame)[outcome], predictors, np.arange(len(X)), site=site)
    training = Training(cohort.take(np.arange(len(X)) % 5 > 0), seed=0)
    central = fit(Recipe("a", learner, params, predictors), training)
    federated = fit(Recipe("b", Federated, {"learner": name, "params": params}, predictors), training)
    assert federated.diagnostics["sites"] == 3
    assert central.risk(patients).value.std() > 0.05
    assert federated.risk(patients).value == pytest.approx(central.risk(patients).value, abs=1e-10)
    assert coefficients(federated) == pytest.approx(coefficients(central), abs=1e-9)


def test_regression_matches_a_scikit_learn_pipeline(data):
    X, y, site = data
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(drop="first")), CATEGORIES),
    )
    codes = X.assign(**{name: X[name].cat.codes.replace(-1, np.nan) for name in CATEGORIES})
    expected = make_pipeline(prepare, LogisticRegression(C=0.3, solver="newton-cholesky", tol=1e-12)).fit(
        codes, y
    )
    model = Federated(params={"C": 0.3}).fit(X, y, sites=site)
    assert model.predict_proba(X) == pytest.approx(expected.predict_proba(codes), abs=1e-8)


def test_averaged_tables_weigh_each_site_by_its_patients():
    X = pd.DataFrame({"smoker": list("yyyn" + "yynnnnnn")})
    y, site = [1, 1, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0], [0] * 4 + [1] * 8
    params = {"structure": "into_outcome", "alpha": 1e-9}
    model = Federated("bayes_net", "average", params).fit(X, y, sites=site)
    risk = model.predict_proba(pd.DataFrame({"smoker": ["y", "n"]}))[:, 1]
    assert risk == pytest.approx([(4 * 2 / 3 + 8 * 1 / 2) / 12, (4 * 0 + 8 * 1 / 6) / 12], abs=1e-8)
    assert model.diagnostics_["em_rounds"] == 1


def test_averaged_coefficients_weigh_each_site_by_its_patients(data):
    X, y, site = data[0][["dose", "tumour_volume"]], *data[1:]
    own = [
        LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(X[site == at], y[site == at])
        for at in range(3)
    ]
    expected = np.average(
        [[*each.intercept_, *each.coef_[0]] for each in own], axis=0, weights=np.bincount(site)
    )
    model = Federated(rule="average", params={"C": np.inf}).fit(X, y, sites=site)
    assert list(model.terms_.values()) == pytest.approx(expected, abs=1e-7)


def test_a_site_without_cases_adds_sums_but_has_no_model_to_average(data):
    X, y, site = data
    y = y & (site != 1)
    assert Federated().fit(X, y, sites=site).terms_ == pytest.approx(Federated().fit(X, y).terms_)
    with pytest.raises(InputError, match="only cases or only controls"):
        Federated(rule="average").fit(X, y, sites=site)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learner": "rf"}, "can't learn from sums"),
        ({"learner": "bayes_net", "params": {"structure": "pc"}}, "can't be federated"),
        ({"learner": "bayes_net", "params": {"bin": 2}}, "Did you mean 'bins'"),
        ({"params": {"C": -1}}, "'C' parameter"),
    ],
)
def test_what_cannot_work_is_refused(data, settings, message):
    with pytest.raises(InputError, match=message):
        Federated(**settings).fit(*data[:2])


@pytest.mark.parametrize("learner", ["logistic", "bayes_net"])
def test_follows_the_scikit_learn_contract(learner):
    unequal = {"check_sample_weight_equivalence_on_dense_data": "weights are scaled to a mean of one"}
    check_estimator(Federated(learner), expected_failed_checks=unequal, on_skip=None)
