import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from typer.testing import CliRunner

from riskbench import InputError, Risks, Score, declare
from riskbench.cli import app
from riskbench.conformance import assert_conforms, check
from riskbench.estimators.registry import ESTIMATORS

EXAMPLE = Path(__file__).parents[1] / "examples" / "lightgbm_plugin" / "riskbench_lightgbm.py"


@pytest.mark.parametrize("name", ESTIMATORS.built_in)
def test_every_built_in_estimator_conforms(name):
    statuses = [finding.status for finding in check(name)]
    assert "failed" not in statuses and statuses.count("passed") >= 5


def test_the_example_plugin_conforms():
    pytest.importorskip("lightgbm")
    assert_conforms(f"{EXAMPLE}:LightGBM")


class Duck:
    def fit(self, X, y):
        self.model = LogisticRegression().fit(X, y)

    def risk(self, X):
        return self.model.predict_proba(X)[:, 1]

    def predict_proba(self, X):
        risk = self.risk(X)
        return np.column_stack([1 - risk, risk])


def duck(traits=None, **methods):
    return declare(**traits or {})(type("Flawed", (Duck,), methods))


def with_risk(change):
    return duck(risk=lambda self, X: change(Duck.risk(self, X)))


def keeping(make):
    def fit(self, X, y):
        Duck.fit(self, X, y)
        self.kept = make(X)

    return duck(fit=fit)


def unseeded_fit(self, X, y):
    rows = np.random.default_rng().integers(len(y), size=len(y))
    Duck.fit(self, X[rows], y[rows])


def remembering():
    earlier, latest = {}, {}

    def fit(self, X, y):
        earlier.update(latest)
        latest.update(zip(X[:, 0], y, strict=True))
        Duck.fit(self, X, y)

    def risk(self, X):
        return np.array([earlier.get(age, own) for age, own in zip(X[:, 0], Duck.risk(self, X), strict=True)])

    return duck({"inputs": "encoded"}, fit=fit, risk=risk)


def fit_without_groups(self, X, y, groups=None):
    assert groups is None
    Duck.fit(self, X, y)


FLAWS = [
    (with_risk(lambda risk: 100 * risk), "risks from 0 to 1", "two columns"),
    (duck({"inputs": "raw"}), "risks from 0 to 1", "DataFrame"),
    (duck({"inputs": "sparse"}), "risks from 0 to 1", "Declare `inputs`"),
    (duck(fit=unseeded_fit), "same seed, same result", "random_state"),
    (remembering(), "no signal in null data", "earlier fit"),
    (with_risk(lambda risk: 1 - risk), "signal in signal data", "swap"),
    (with_risk(lambda risk: 0 * risk), "signal in signal data", "learns from"),
    (with_risk(lambda risk: rankdata(risk) / len(risk)), "rows are scored independently", "other rows"),
    (keeping(lambda X: threading.Lock()), "pickles", "lock"),
    (duck({"missing": True}), "takes missing values", "drop missing=True"),
    (duck(fit=lambda self, X, y, sample_weight: Duck.fit(self, X, y)), "uses weights", "sample_weight"),
    (duck(fit=fit_without_groups), "takes groups and sites", "codes"),
    (duck(fit=lambda self, X, y, time: Duck.fit(self, X, y)), "follows the horizon", "Take `horizon`"),
    (duck({"space": lambda trial: {"depth": 3}}), "can be tuned", "constructor's parameters"),
    (duck({"regression": True}), "has coefficients", "coef_"),
    (duck({"importance": "gain"}), "has importances", "feature_importances_"),
    (declare(exact_shift=True)(with_risk(lambda risk: 0.2 + risk / 10)), "shifts exactly", "Drop"),
    (keeping(lambda X: X.astype("float32")), "keeps no rows undeclared", "keeps_rows=True"),
    (make_pipeline(MinMaxScaler(), KNeighborsClassifier(20)), "keeps no rows undeclared", "KNeighbors"),
]


def failures(*arguments, **options):
    return {each.check: each.advice for each in check(*arguments, **options) if each.status == "failed"}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("plugin", "name", "advice"), FLAWS, ids=[name for _, name, _ in FLAWS])
def test_each_flaw_fails_its_own_check_alone(plugin, name, advice):
    failed = failures(plugin)
    assert list(failed) == [name] and advice in failed[name]


class AgeScore(Score):
    inputs = {"age": None}  # noqa: RUF012

    def __init__(self, rule):
        self.rule = rule

    def risk(self, inputs, horizon_years, families):
        return Risks(self.rule(inputs["age"].to_numpy()))


@pytest.mark.parametrize(
    ("rule", "name"),
    [
        (lambda age: age, "risks from 0 to 1"),
        (lambda age: np.random.default_rng().random(len(age)), "same rows, same result"),
        (lambda age: age / age.max(), "rows are scored independently"),
        (lambda age, lock=threading.Lock(): age / 100, "pickles"),  # noqa: B008
        (lambda age: np.where(age > 60, np.nan, 0.1), "a reason for each missing risk"),
    ],
)
def test_a_flawed_score_fails(rule, name):
    assert name in failures(AgeScore(rule), data=pd.DataFrame({"age": [40, 50, 70]}))


def test_what_can_not_be_checked_is_refused():
    with pytest.raises(InputError, match="--data"):
        check(AgeScore(None))
    with pytest.raises(InputError, match="predict_proba"):
        check("sklearn.svm:LinearSVC")
    with pytest.raises(AssertionError, match="swap"):
        assert_conforms(with_risk(lambda risk: 1 - risk))


@pytest.mark.parametrize(("strategy", "status"), [("logistic", 0), ("sklearn.dummy:DummyClassifier", 1)])
def test_the_command_exits_with_its_verdict(strategy, status):
    result = CliRunner().invoke(app, ["plugin", "check", strategy])
    assert result.exit_code == status and ("failed   signal in signal data" in result.stdout) == bool(status)
