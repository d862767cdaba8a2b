"""What a fit is handed, what it chooses, and what it reports."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from riskbench.errors import InputError
from riskbench.estimators.fitting import fit
from riskbench.estimators.recipe import Recipe
from riskbench.estimators.training import Training
from tests.cohorts import clinic, cross_validated, fit_here, plan_for, suite_for


class LikesSmallSamples:
    """Ranks by age if the controls were cut down to the cases' number, and backwards otherwise."""

    sizes = None

    def fit(self, X, y):
        self.sizes.append(len(y))
        self.sign_ = 1 if y.mean() == 0.5 and len(np.unique(X, axis=0)) == len(y) else -1

    def predict_proba(self, X):
        return expit(self.sign_ * X[:, :1] * [-1, 1])


def test_changing_a_test_row_changes_no_other_risk_in_its_fold():
    frame = clinic(missing=0.1)
    estimators = {"logistic": {"tune": {"trials": 2}, "splines": "age", "calibrate": "sigmoid"}}
    settings = {"rebalance": "race", "racers": ["smote", "enn"], "impute": "multiple", "imputations": 2}
    dataset, before = fit_here(suite_for(frame, estimators, **settings))
    split = dataset.design.splits[0]
    frame.loc[dataset.design.held_out_rows(split)[0], ["age", "noise", "stage"]] = [500, -40, "IV"]
    after = fit_here(suite_for(frame, estimators, **settings))[1]
    risks = [cells["logistic", "race"][split].risks["clinic"][0] for cells in (before, after)]
    assert risks[0][0] != risks[1][0]
    np.testing.assert_allclose(risks[0][1:], risks[1][1:], rtol=1e-12)


def test_inner_folds_keep_a_bootstrap_samples_copies_together():
    cohort = plan_for(suite_for(clinic())).datasets[0].cohort
    inner, held = Training(cohort.take(np.arange(300).repeat(2)), seed=0).inner(3, 0)
    assert len(held) == pytest.approx(200, abs=4)
    assert not set(inner.cohort.row) & set(held.row)


def test_tuning_finds_the_better_value_and_keeps_its_trials():
    estimators = {
        "knn": {"tune": {"trials": 8, "space": {"n_neighbors": [1, 40]}}},
        "qda": {"params": {"pooling": 1}, "tune": {"trials": 12}},
    }
    cells = fit_here(suite_for(clinic(), estimators))[1]
    assert cells["knn", "none"][None].fit.chosen == {"n_neighbors": 40}
    searched = cells["qda", "none"][None].fit
    assert list(searched.chosen) == ["reg_param"]
    assert len(searched.trials) == 12
    assert {trial["state"] for trial in searched.trials} == {"complete", "pruned"}


def test_a_race_picks_the_best_rebalancer_and_drops_losers_early(monkeypatch):
    monkeypatch.setattr(LikesSmallSamples, "sizes", [])
    racers = ["oversample", "none", "undersample", "tomek"]
    suite = suite_for(
        clinic(600), {"x": {"use": LikesSmallSamples}}, rebalance="race", racers=racers, calibrate="none"
    )
    cells = fit_here(suite)[1]["x", "race"]
    assert {cell.fit.chosen["rebalance"] for cell in cells.values()} == {"undersample"}
    assert len(LikesSmallSamples.sizes) == len(cells) * (4 + 2 + 1)


def test_coefficients_are_on_the_datas_own_scale():
    frame = clinic()
    terms = fit_here(suite_for(frame, {"logistic": {"params": {"C": np.inf}}}))[1]["logistic", "none"][
        None
    ].fit.coefficients
    X = pd.get_dummies(frame.drop(columns="dead"), drop_first=True, prefix_sep="=")
    theirs = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(X, frame.dead)
    assert terms == pytest.approx(
        {"intercept": theirs.intercept_[0], **dict(zip(X, theirs.coef_[0], strict=True))}
    )


def test_importance_is_by_original_column_and_finds_what_matters():
    estimators = {"logistic": {}, "xgboost": {}, "bagged_enet": {}, "knn": {}}
    dataset, cells = fit_here(
        suite_for(clinic(1500, missing=0.05), estimators, permutation=True, impute="unknown", repeats=2)
    )
    first, last = dataset.design.splits[0], dataset.design.splits[-1]
    assert [list(by_split[last].fit.importance) for by_split in cells.values()] == [
        ["effect size"],
        ["split frequency"],
        ["selection frequency"],
        [],
    ]
    for by_split in cells.values():
        for values in by_split[first].fit.importance.values():
            assert list(values) == ["age", "noise", "stage", "smoker"]
            assert values["age"] == max(values.values())
        assert by_split[first].fit.importance["permutation"]["age"] > 0.1


def test_splines_let_a_regression_follow_a_curve():
    frame = clinic(1000)
    frame["dead"] = np.random.default_rng(1).random(1000) < expit(((frame.age - 60) / 10) ** 2 - 2)
    areas = cross_validated(
        suite_for(frame, {"logistic": {}, "curved": {"use": "logistic", "splines": "age"}})
    ).auc
    assert areas["logistic"].item() < 0.6 < 0.7 < areas["curved"].item()


def test_a_score_runs_as_published_recalibrated_and_as_a_predictor():
    frame = clinic(1500).assign(risk=lambda rows: expit((rows.age - 60) / 10 + 1))
    estimators = {
        "column": {},
        "updated": {"use": "column", "calibrate": "sigmoid"},
        "added": {"use": "logistic", "predictors": ["stage", "smoker"], "scores": "column"},
    }
    measures = cross_validated(suite_for(frame, estimators)).droplevel(1)
    assert measures.oe["column"] < 0.7
    assert measures.oe["updated"] == pytest.approx(1, abs=0.02)
    assert measures.auc["added"] > measures.auc["column"] == pytest.approx(measures.auc["updated"])


def test_a_scores_inputs_are_mapped_recoded_and_imputed():
    frame = clinic(missing=0.1).rename(columns={"age": "years"})
    formula = {
        "use": "formula",
        "params": {
            "form": "logistic",
            "intercept": -6,
            "terms": {"age": 0.1, "late": 1, "treated": -1},
        },
        "columns": {"age": "years", "late": "stage"},
        "constants": {"treated": 1},
        "recode": {"late": {"i": 0, "II": 0, "III": 1}},
    }

    def log_odds(**validation):
        return logit(
            fit_here(suite_for(frame, {"f": formula}, scheme="fixed", **validation))[1]["f", "none"][
                None
            ].risks["clinic"]
        )

    expected = (0.1 * frame.years - 7 + frame.stage.map({"I": 0, "II": 0, "III": 1})).to_numpy()
    np.testing.assert_allclose(log_odds()[0], expected, atol=1e-9)
    imputed, known = log_odds(impute="multiple", imputations=3), ~np.isnan(expected)
    np.testing.assert_allclose(imputed[:, known], np.tile(expected[known], (3, 1)), atol=1e-9)
    assert np.ptp(imputed[:, ~known], axis=0).mean() > 0.3
    formula["recode"] = {"late": {"I": 0, "III": 1}}
    with pytest.raises(InputError, match="no code for 'II'"):
        log_odds()


def test_recalibration_never_turns_a_ranking_over():
    frame = clinic(600).assign(risk=lambda rows: expit((60 - rows.age) / 10))
    measures = cross_validated(
        suite_for(frame, {"column": {}, "updated": {"use": "column", "calibrate": "sigmoid"}})
    )
    assert measures.auc["updated"].item() == pytest.approx(measures.auc["column"].item())
    assert measures.auc.max() < 0.3
    assert measures.oe["updated"].item() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(("group", "rebalance"), [(None, "oversample"), (np.arange(600) // 4, "smote")])
def test_a_learner_is_told_which_rows_stem_from_one_patient_or_group(group, rebalance):
    class Spy:
        def fit(self, X, y, units):
            self.X, self.units = X, units

        def predict_proba(self, X):
            return np.full((len(X), 2), 0.5)

    cohort = plan_for(suite_for(clinic())).datasets[0].cohort.take(np.arange(300).repeat(2))
    recipe = Recipe("spy", Spy, predictors=cohort.predictors, rebalance=rebalance, calibrate="none")
    spy = fit(recipe, Training(replace(cohort, group=group), seed=0)).members[0].learner
    assert len(spy.units) > 600
    assert len(set(spy.units)) == (300 if group is None else 150)
    assert pd.Series(spy.units).groupby(list(spy.X.T)).nunique().max() == 1
