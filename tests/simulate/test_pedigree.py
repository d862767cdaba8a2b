import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from riskbench.datasets.build import build_cohort
from riskbench.datasets.spec import DatasetSpec
from riskbench.errors import InputError
from riskbench.simulate.variants import simulate
from tests.pedigrees import score


def cohort_of(variant="signal", **params):
    return build_cohort("families", DatasetSpec(), simulate(f"pedigree/{variant}", params))


def model_risk(cohort):
    return score(cohort.patients.families, cohort.patients.horizon_years, variant="core").value


@pytest.mark.parametrize("women", [1, 3])
def test_under_the_clinical_signal_the_score_is_the_truth(women):
    cohort = cohort_of(n=200, women_per_family=women)
    assert (len(cohort), len({target.family for target in cohort.patients.families})) == (
        200,
        -(-200 // women),
    )
    np.testing.assert_allclose(model_risk(cohort), cohort.true_risk, rtol=1e-10)


@pytest.mark.parametrize(
    "params", [{}, {"women_per_family": 4}, {"signal": "nonlinear", "women_per_family": 4, "prevalence": 0.3}]
)
def test_outcomes_drawn_from_hidden_genes_bear_out_the_true_risk(params):
    women = simulate("pedigree", {"n": 6000, **params}).frame.query("target == 1").sort_values("true_risk")
    for part in np.array_split(women[["true_risk", "breast_cancer"]].to_numpy(), [2000, 4000, 5500]):
        risk, case = part.T
        assert abs(case.sum() - risk.sum()) < 3.5 * np.sqrt((risk * (1 - risk)).sum())


def test_the_nonlinear_signal_is_beyond_the_score():
    cohort = cohort_of(n=1500, signal="nonlinear")
    truth, model = (
        roc_auc_score(cohort.outcome.case, risk) for risk in (cohort.true_risk, model_risk(cohort))
    )
    assert truth > model + 0.05 > 0.6


def test_null_outcomes_owe_nothing_to_the_family():
    cohort = cohort_of("null", n=3000, women_per_family=3, prevalence=0.3)
    assert cohort.true_risk == pytest.approx(0.3)
    assert roc_auc_score(cohort.outcome.case, model_risk(cohort)) == pytest.approx(0.5, abs=0.035)


def test_missing_cells_cost_no_target_and_no_risk():
    cohort = cohort_of("missing", n=300)
    assert len(cohort) == 300
    assert np.isfinite(model_risk(cohort)).all()
    assert cohort.patients.table.series("bmi").isna().mean() == pytest.approx(0.2, abs=0.07)


def test_shape_prevalence_and_seed():
    frame = simulate("pedigree", {"n": 1000, "prevalence": 0.05}).frame
    assert frame["true_risk"].mean() == pytest.approx(0.05)
    assert frame["true_risk"].notna().equals(frame["target"] == 1)
    assert list(frame.groupby("family").size().agg(["min", "max"])) == [3, 80]
    assert frame.equals(simulate("pedigree", {"n": 1000, "prevalence": 0.05}).frame)


def test_sizes():
    assert simulate("pedigree", {"n": 1}).frame["target"].sum() == 1
    with pytest.raises(InputError, match="Lower n"):
        simulate("pedigree", {"n": 1_000_000})
