import json
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from riskbench.errors import InputError
from riskbench.estimators.glmm.model import BayesianGLMM
from tests.estimators.logistic_cohort import logistic_cohort


def posterior_of(reference, name):
    table = pd.read_csv(reference / f"{name}.csv")
    model = BayesianGLMM(n_draws=2_000, random_state=0).fit(
        table.filter(like="x"), table.y, groups=table.family_id
    )
    assert model.diagnostics_["ess"] > 2_000
    assert model.diagnostics_["r_hat"] < 1.01
    return model, np.concatenate(model.draws_), json.loads((reference / f"{name}.json").read_text())


def families(n=3_000, size=6, seed=0):
    rng = np.random.default_rng(seed)
    X, groups = rng.normal(size=(n, 2)), np.arange(n) // size
    return X, rng.random(n) < expit(X[:, 0] - 3 + 1.5 * rng.normal(size=n)[groups]), groups


def test_is_a_scikit_learn_classifier():
    check_estimator(BayesianGLMM(), on_skip=None)


def test_matches_the_posterior_found_by_quadrature(reference):
    model, draws, answers = posterior_of(reference, "family")
    mean, sd = (np.array(answers["logit_posterior"][key]) for key in ("mean", "sd"))
    reported = np.concatenate([model.intercept_, model.coef_[0], [model.terms_["group variance"]]])
    assert np.abs((reported - mean) / sd).max() < 0.1
    assert draws.std(axis=0) == pytest.approx(sd, rel=0.1)


def test_nears_maximum_likelihood_on_many_families(reference):
    _, draws, answers = posterior_of(reference, "family_large")
    coef, se = (np.array(answers["glmer"][key]) for key in ("coef", "se"))
    assert np.abs((draws.mean(axis=0)[:-1] - coef) / se).max() < 0.2
    assert draws.std(axis=0)[:-1] == pytest.approx(se, rel=0.15)
    assert abs(np.median(draws[:, -1]) - answers["glmer"]["variance"]) < 0.3 * draws[:, -1].std()


@pytest.mark.parametrize(
    "cases", [(3, 12), (0, 20), (4, 0)], ids=["ordinary", "separated", "no exposed case"]
)
def test_matches_a_grid_where_the_posterior_is_far_from_normal(cases):
    X, y = np.array([[0.0], [1.0], [0.0], [1.0]]), np.array([1, 1, 0, 0])
    counts = np.array([*cases, 200 - cases[0], 20 - cases[1]])
    model = BayesianGLMM(n_draws=3_000, random_state=0).fit(X, y, counts)

    grid = np.stack(np.meshgrid(*[np.linspace(-30, 30, 601)] * 2), axis=-1).reshape(-1, 2)
    eta = grid[:, :1] + grid[:, 1:] * X.T
    mass = softmax((y * eta - np.logaddexp(0, eta)) @ counts - (grid**2).sum(axis=1) / 50)
    mean = mass @ grid
    sd = np.sqrt(mass @ (grid - mean) ** 2)
    assert np.abs((model.draws_.mean(axis=(0, 1)) - mean) / sd).max() < 0.1
    assert model.draws_.std(axis=(0, 1)) == pytest.approx(sd, rel=0.1)
    assert model.predict_proba(X)[:, 1] == pytest.approx(mass @ expit(eta), abs=0.01)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(
    ("n", "prevalence", "strength"), [(1_200, 0.5, 10), (1_200, 0.5, 100), (5_000, 0.004, 1)]
)
def test_mixes_under_separation_and_rare_events(n, prevalence, strength, grouped):
    X, y, _ = logistic_cohort(n, prevalence, strength)
    model = BayesianGLMM(random_state=0).fit(X, y, groups=np.arange(n) // 5 if grouped else None)
    assert model.diagnostics_["groups"] == grouped * n / 5
    assert model.diagnostics_["ess"] >= 200
    assert model.diagnostics_["r_hat"] <= 1.05


def test_risks_are_those_of_a_new_family():
    X, y, groups = families()
    model = BayesianGLMM(random_state=0).fit(X, y, groups=groups)
    risk = model.predict_proba(X)[:, 1]
    assert risk.mean() == pytest.approx(y.mean(), rel=0.05)
    assert expit(model.intercept_ + X @ model.coef_[0]).mean() < 0.75 * y.mean()


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("case_weight", [0.002, 5])
def test_weighted_risks_refer_to_the_weighted_population(case_weight, grouped):
    X, y, groups = families()
    weight = np.where(y, case_weight, 1) * (np.arange(len(y)) % 10 > 0)
    model = BayesianGLMM(random_state=0).fit(X, y, weight, groups if grouped else None)
    assert weight @ model.predict_proba(X)[:, 1] == pytest.approx(weight @ y, rel=0.03)
    assert model.coef_[0, 0] > 0.3


@pytest.mark.parametrize("kind", ["one group", "all alone", "few repeats", "one outcome in each"])
def test_groups_that_cannot_show_a_variance_give_the_plain_model(kind):
    X, y, _ = families()
    rows = np.arange(len(y))
    groups = {
        "one group": rows * 0,
        "all alone": rows,
        "few repeats": np.where(rows < 200, rows // 10, rows),
        "one outcome in each": 2 * (rows // 20) + y,
    }[kind]
    model = BayesianGLMM(random_state=0).fit(X, y, groups=groups)
    assert model.terms_ == {}
    assert model.diagnostics_["groups"] == 0
    assert (model.coef_ == BayesianGLMM(random_state=0).fit(X, y).coef_).all()


def test_a_short_run_is_lengthened():
    X, y, _ = families(300)
    model = BayesianGLMM(n_draws=50, min_ess=500, random_state=0).fit(X, y)
    assert model.draws_.shape[1] > 50
    assert model.diagnostics_["ess"] >= 500


def test_chains_that_disagree_are_reported():
    X, _, groups = families(1_200)
    y = (groups % 3 == 0) ^ (np.arange(1_200) % 200 == 0)  # families all but agree: a vast, vague variance
    with pytest.warns(ConvergenceWarning, match="Raise n_draws"):
        model = BayesianGLMM(n_draws=10, random_state=0).fit(X, y, groups=groups)
    assert model.diagnostics_["r_hat"] > 1.05


def test_refuses_stray_groups_and_too_many_columns():
    X, y, groups = families(300)
    with pytest.raises(InputError, match="each of the 300 rows"):
        BayesianGLMM().fit(X, y, groups=groups[1:])
    with pytest.raises(InputError, match="up to 1,000 columns"):
        BayesianGLMM().fit(np.zeros((300, 1_001)), y)


@pytest.mark.parametrize(("size", "noise"), [(4, 0), (4, 0.5), (12, 1)])
def test_a_count_of_affected_relatives_does_not_turn_the_risks_round(size, noise):
    rng = np.random.default_rng(0)
    family = np.arange(2400) // size
    y = rng.normal(size=2400)[family] + rng.logistic(size=2400) > 1.5
    affected = (np.bincount(family, y)[family] - y + rng.normal(0, noise, 2400))[:, None]
    with warnings.catch_warnings(action="ignore"):
        model = BayesianGLMM(random_state=0).fit(affected, y, groups=family)
    risk = model.predict_proba(affected)[:, 1]
    assert model.coef_[0, 0] > 0
    assert risk.mean() == pytest.approx(y.mean(), rel=0.1)
