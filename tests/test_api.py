import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import riskbench
from riskbench.results.exports.folder import read_export

X, Y = make_classification(200, 4, random_state=0, n_redundant=0)


@pytest.fixture(scope="module")
def suite():
    frame = pd.DataFrame(X, columns=list("abcd")).assign(ill=Y).set_axis(range(1000, 1200))
    frame.loc[1000, "a"] = np.nan
    return {
        "datasets": {"<clinic>": {"data": frame, "outcome": "ill"}},
        "validation": {"folds": 2, "repeats": 1, "rebalance": "none", "impute": "complete-case"},
        "estimators": {"logistic": {}, "mine": {"use": riskbench.estimator("lda", shrinkage=0.5)}},
    }


@pytest.fixture(scope="module")
def results(suite, tmp_path_factory):
    return riskbench.run(suite, tmp_path_factory.mktemp("results"), jobs=1, quiet=True)


def test_a_dataframe_runs_and_loads_again(results):
    loaded = riskbench.load(str(results.folder))
    pd.testing.assert_frame_equal(loaded.summary, results.summary)
    assert set(results.predictions.row) == set(range(1, 200))
    assert "<table" in loaded._repr_html_() and "&lt;clinic&gt;" in loaded._repr_html_()
    assert "logistic" in repr(loaded) and "AUC" in repr(loaded)


def test_a_dicts_model_is_exported_only_with_the_dict_at_hand(suite, results, tmp_path):
    with pytest.raises(riskbench.InputError, match="suite=that dict"):
        riskbench.export(results.folder, "mine", tmp_path / "model")
    out = riskbench.export(results.folder, "mine", tmp_path / "model", suite=suite)
    with pytest.raises(riskbench.InputError, match="no exported model"):
        read_export(tmp_path)
    risks = read_export(out)[0].predict(suite["datasets"]["<clinic>"]["data"])
    assert risks.note[1000] == "a is missing" and np.isnan(risks.risk[1000])
    assert roc_auc_score(Y[1:], risks.risk.iloc[1:]) > 0.8


@pytest.mark.parametrize(
    ("name", "grid"), [("logistic", {"C": [1e-4, 1]}), ("rf", {"n_estimators": [1, 30]})]
)
def test_our_learners_work_in_a_pipeline_under_a_search(name, grid):
    pipeline = make_pipeline(StandardScaler(), riskbench.estimator(name))
    grid = {f"{pipeline.steps[1][0]}__{key}": values for key, values in grid.items()}
    search = GridSearchCV(pipeline, grid, cv=3, scoring="neg_log_loss").fit(X, np.array(["no", "yes"])[Y])
    assert search.best_index_ == 1 and set(search.predict(X)) == {"no", "yes"}


def test_metrics_stand_alone():
    risk = 1 / (1 + np.exp(-X[:, 0]))
    assert riskbench.metrics.measure("auc", Y, risk).value == pytest.approx(roc_auc_score(Y, risk))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: riskbench.estimator("bcrat"), "fits nothing"),
        (lambda: riskbench.register(dict), "needs a name"),
        (lambda: riskbench.register("rf")(dict), "built-in"),
        (lambda: riskbench.load("nowhere"), "no results"),
    ],
)
def test_mistakes_are_explained(call, message):
    with pytest.raises(riskbench.InputError, match=message):
        call()


def test_public_names_exist_and_cost_nothing_until_used():
    assert all(getattr(riskbench, name).__doc__ for name in riskbench.__all__)
    code = "import sys, riskbench.cli; sys.exit(len({'numpy', 'pandas', 'pydantic'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
