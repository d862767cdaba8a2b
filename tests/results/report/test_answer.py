import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from riskbench.results.lookup import Lookup
from riskbench.results.report.answer import answer
from riskbench.results.report.dataset import Dataset
from tests.results.tables.studies import blurred, make_cohort, make_evaluation, make_model, make_study


def contest(score_error, *learner_errors, cohort=None, **score_recipe):
    """A score and some learners, each missing the true log-odds by so much."""

    def models(cohort, splits):
        risk = cohort.true_risk
        score = make_model("score", blurred(risk, score_error)(None), splits, fixed=True, **score_recipe)
        learners = enumerate(learner_errors, 1)
        return [score, *(make_model(f"m{at}", blurred(risk, error, at), splits) for at, error in learners)]

    return make_study(make_evaluation(cohort or make_cohort(n=800), models=models))


def validation(cohort, risk):
    def models(cohort, splits):
        return [make_model("score", risk, splits, fixed=True)]

    return make_study(make_evaluation(cohort, "fixed", models))


def test_a_winner_is_named_with_its_adjusted_p_and_its_optimism(report):
    page = report(contest(2.5, 0.6, 0.05, 2.5))
    assert page.headlines == ["m2 discriminates better than score."]
    gap = page.tables.comparisons.query("estimator == 'm2' and metric == 'auc' and subgroup == ''").iloc[0]
    assert f"+{gap.difference:.3f} ({gap.lower:.3f} to {gap.upper:.3f}), adjusted p < 0.001" in page.answer
    assert "Also better than score: m1." in page.answer
    assert "As the best of 3" in page.answer


def test_no_detectable_difference_is_an_answer(report):
    page = report(contest(0.2, 0.2))
    assert page.headlines == ["No detectable difference between score and m1."]
    assert "is not ruled out" in page.answer
    assert "flattered" not in page.answer and "had inputs" not in page.answer


def test_the_reference_can_win(report):
    assert report(contest(0, 3, 4)).headlines == ["score discriminates better than every other model."]


def test_an_unadjusted_lead_is_not_called_a_win(report):
    study = contest(2.5, 0.05, 2.5)
    tables = report(study).tables
    tables.comparisons["p_adjusted"] = 0.06
    found = answer(Dataset(study.evaluations[0], Lookup(tables)))
    assert found.headline.startswith("No detectable difference")
    assert "The interval excludes zero" in found.evidence


def test_noise_is_called_chance_and_worse_than_the_prevalence(report):
    page = report(contest(1, 1, 1, cohort=make_cohort(n=800, signal=0)))
    assert page.headlines == ["No model does detectably better than chance."]
    assert "Worse than predicting the prevalence for everyone, by Brier score: every model." in page.answer


def test_a_scores_target_and_missing_inputs_are_pointed_out(report):
    page = report(contest(1, 0.2, predictors=["age"], describes="PREDICT: death from any cause"))
    assert "m1 had inputs that score did not (size and grade)" in page.answer
    assert "The target of score is “PREDICT: death from any cause”; the event here is" in page.answer


@pytest.mark.parametrize(
    ("shift", "stretch", "fault"),
    [(0.6, 1, "too high"), (-0.6, 1, "too low"), (0, 2, "too extreme"), (0, 0.5, "too close together")],
)
def test_miscalibration_is_named(report, shift, stretch, fault):
    cohort = make_cohort(n=3000, intercept=0)
    page = report(validation(cohort, expit(shift + stretch * logit(cohort.true_risk))))
    assert f"score is miscalibrated: its risks are {fault}" in page.answer


@pytest.mark.parametrize("drift", [0, 0.4])
def test_drift_is_found_only_where_it_was_put(report, drift):
    period = np.arange(6000) % 3
    cohort = make_cohort(
        n=6000, subgroups={"period": pd.Categorical.from_codes(period, ["early", "mid", "late"])}
    )
    answer = report(validation(cohort, expit(logit(cohort.true_risk) + drift * (period - 1)))).answer
    assert ("miscalibrated" in answer) == bool(drift)
    assert ("where period is late, to" in answer and "where it is early" in answer) == bool(drift)


def test_a_site_where_all_died_raises_no_alarm_and_has_no_say(report):
    died = np.flatnonzero(make_cohort().outcome.case)[:3]
    site = pd.Categorical(np.where(np.isin(np.arange(400), died), "tiny", np.arange(400) % 3))
    cohort = make_cohort(site=site)
    page = report(validation(cohort, cohort.true_risk))
    assert "miscalibrated" not in page.answer
    assert page.tables.sites.query("estimator == 'score'").sites.eq(3).all()


def test_patients_without_a_risk_are_counted(report):
    cohort = make_cohort()
    risk = np.where(np.arange(400) < 30, np.nan, cohort.true_risk)
    assert "No risk could be given to 30 patients" in report(validation(cohort, risk)).answer


def test_a_failed_model_is_not_ranked_even_if_it_is_the_reference(report):
    def models(cohort, splits):
        risk = cohort.true_risk
        flaky = make_model("logistic", lambda split: None if split.fold == 0 else risk, splits)
        return [flaky, *(make_model(name, blurred(risk, 1, len(name)), splits) for name in ("rf", "knn"))]

    page = report(make_study(make_evaluation(models=models)))
    assert page.headlines[0].endswith("could not be tested against a reference.")
    assert "Not ranked, because fits failed or did not run: logistic." in page.answer
    assert "logistic ValueError: it broke 3 of 15" in page.text


def test_a_rival_that_is_detectably_worse_is_not_called_level(report):
    study = contest(0, 2, 4)
    tables = report(study).tables
    tables.comparisons.loc[tables.comparisons.estimator == "m2", "p_adjusted"] = 0.2
    found = answer(Dataset(study.evaluations[0], Lookup(tables)))
    assert found.headline == "No model discriminates detectably better than score."
    assert found.evidence.startswith("The AUC of m1")


def test_a_score_the_wrong_way_round_is_called_so(report):
    cohort = make_cohort()
    answer = report(validation(cohort, 1 - cohort.true_risk)).answer
    assert "below chance" in answer and "includes chance" not in answer


def test_recalibrated_rows_change_no_finding(report):
    def page(with_twins):
        def models(cohort, splits):
            risks = {"score": blurred(cohort.true_risk, 1)(None), "rf": cohort.true_risk}
            twins = [make_model(f"{name} 2", risks[name], splits, recalibrates=name) for name in risks]
            originals = [make_model(name, risks[name], splits, fixed=name == "score") for name in risks]
            return originals + twins * with_twins

        return report(make_study(make_evaluation(make_cohort(), "external", models)))

    without, beside = page(False), page(True)
    pd.testing.assert_frame_equal(
        beside.tables.comparisons.query("estimator == 'rf'"), without.tables.comparisons
    )
    assert beside.between("<h3>", "</p>") == without.between("<h3>", "</p>")


def test_a_quick_run_says_so(report):
    study = make_study()
    assert "--quick" not in report(study).text
    study.manifest["quick"] = True
    assert "--quick" in report(study).between("<main>", "The answer")
