import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mutual_info_score, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.utils.estimator_checks import check_estimator

from riskbench.errors import InputError
from riskbench.estimators.network.model import BayesNet


def read_reference(reference, file):
    frame = pd.read_csv(reference / file, dtype=str)
    return frame.drop(columns="y"), frame["y"].astype(int)


def renamed(node):
    return "outcome" if node == "y" else node


@pytest.mark.parametrize(
    ("case", "file", "tolerance"), [("complete", "network.csv", 1e-12), ("em", "network_missing.csv", 1e-8)]
)
def test_tables_and_risks_match_the_reference(reference, case, file, tolerance):
    expected = json.loads((reference / "network.json").read_text())
    arcs = [[renamed(tail), renamed(head)] for head, tails in expected["parents"].items() for tail in tails]
    model = BayesNet(arcs, equivalent_sample_size=expected["iss"], tol=1e-12, max_iter=1000)
    network = model.fit(*read_reference(reference, file)).details_["network"]
    for node, cells in expected[case]["cpt"].items():
        fitted = network[renamed(node)]
        for cell in cells:
            states = {renamed(name): state for name, state in cell.items()}
            index = tuple(states[name] for name in [*fitted["parents"], renamed(node)])
            assert np.array(fitted["table"])[index] == pytest.approx(cell["p"], abs=tolerance)
    risk = model.predict_proba(read_reference(reference, "network_missing.csv")[0][:100])[:, 1]
    assert risk == pytest.approx(expected[case]["posterior_first_100"], abs=tolerance)


def test_follows_the_scikit_learn_contract():
    check_estimator(BayesNet(), on_skip=None)


def test_auc_on_the_maastro_patients(shared):
    frame = pd.read_csv(shared / "cohorts/Stage3_anonymized.csv", sep=";", decimal=",", skipinitialspace=True)
    frame = frame[(frame.deadstat == 1) | (frame.survyear > 2)]
    y = (frame.survyear <= 2).to_numpy()
    X = frame[["age", "who3g", "tstage", "nstage", "eqd2"]]
    X = X.astype(dict.fromkeys(["who3g", "tstage", "nstage"], "category"))
    aucs = [
        roc_auc_score(y[test], BayesNet().fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])[:, 1])
        for train, test in RepeatedStratifiedKFold(n_splits=5, n_repeats=10, random_state=0).split(X, y)
    ]
    assert np.mean(aucs) == pytest.approx(0.62, abs=0.025)


@pytest.fixture(scope="module")
def wide():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 70))
    y = X[:, 0] + X[:, 1] / 2 + rng.logistic(size=len(X)) > 1
    return np.where(rng.random(X.shape) < 0.2, np.nan, X), y


def test_naive_bayes_takes_seventy_incomplete_columns_in_one_round(wide):
    X, y = wide
    model = BayesNet().fit(X[:1500], y[:1500])
    assert model.n_iter_ == 1
    assert list(np.argsort(-model.feature_importances_)[:2]) == [0, 1]
    assert roc_auc_score(y[1500:], model.predict_proba(X[1500:])[:, 1]) > 0.6


def test_a_long_chain_does_not_underflow():
    rng = np.random.default_rng(1)
    X = (
        pd.DataFrame(rng.integers(20, size=(60, 300)).astype(str))
        .add_prefix("x")
        .mask(rng.random((60, 300)) < 0.02)
    )
    for arcs in ([[f"x{j}", f"x{j + 1}"] for j in range(299)], [["x0", f"x{j}"] for j in range(1, 300)]):
        model = BayesNet([*arcs, ["outcome", "x0"]], max_iter=2, alpha=1e4).fit(X, np.arange(60) % 2)
        assert model.predict_proba(X.assign(x0=None))[:, 1] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("structure", "message"),
    [
        ("into_outcome", "table of 'outcome', with 70 parents"),
        (
            [[f"x{a}", f"x{b}"] for a in range(70) for b in {a + 1, a + 7, 2 * a + 1, 69 - a} if a < b < 70],
            "around",
        ),
        ([["x0", "x1"], ["x1", "outcome"], ["outcome", "x0"]], "cycle"),
        ([["x0", "outcom"]], "Did you mean 'outcome'"),
        (["x0", "outcome"], "is no arc"),
    ],
)
def test_unusable_structures_are_refused(wide, structure, message):
    X, y = wide
    with pytest.raises(InputError, match=message):
        BayesNet(structure).fit(pd.DataFrame(np.digitize(X, [-1, 0]).astype(str)).add_prefix("x"), y)


@pytest.mark.parametrize("structure", ["naive", "into_outcome"])
def test_what_training_never_saw_gets_the_usual_risk(structure):
    colour = pd.Categorical(["red"] * 500 + ["blue"] * 500, categories=["blue", "green", "red"])
    X = pd.DataFrame(
        {"colour": colour, "empty": np.nan, "constant": 0.1, "outcome": pd.Series([None] * 1000)}
    )
    model = pickle.loads(pickle.dumps(BayesNet(structure).fit(X, np.arange(1000) < 10)))
    new = X[:4].assign(colour=["green", "mauve", None, "red"], empty=3.0)
    assert model.predict_proba(new)[:, 1] == pytest.approx([0.01, 0.01, 0.01, 0.02], rel=0.2)
    assert list(model.details_["network"])[-2:] == ["outcome", "outcome_"]


def test_categories_are_matched_by_label_and_columns_by_name(reference):
    X, y = read_reference(reference, "network_missing.csv")
    model = BayesNet("into_outcome").fit(X, y)
    shuffled = X[X.columns[::-1]].astype(pd.CategoricalDtype(["2", "0", "1"]))
    assert model.predict_proba(shuffled) == pytest.approx(model.predict_proba(X), abs=1e-14)
    with pytest.raises(InputError, match="'x1' held categories"):
        model.predict_proba(X.assign(x1=1.0))


def test_weights_count_as_repeated_rows(wide):
    X, y = wide[0][:300, :4], wide[1][:300]
    weight = np.random.default_rng(2).integers(4, size=300)
    weighted = BayesNet([["x0", "outcome"], ["x1", "outcome"]]).fit(X, y, weight)
    repeated = BayesNet(weighted.structure).fit(X.repeat(weight, axis=0), y.repeat(weight))
    assert weighted.predict_proba(X) == pytest.approx(repeated.predict_proba(X), abs=1e-12)


def test_importance_is_mutual_information(reference):
    X, y = read_reference(reference, "network.csv")
    expected = [mutual_info_score(X[name], y) for name in X]
    assert BayesNet(alpha=1e-9).fit(X, y).feature_importances_ == pytest.approx(expected, abs=1e-9)
