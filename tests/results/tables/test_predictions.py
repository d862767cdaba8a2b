import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from riskbench.results.tables import build_tables, write_predictions
from tests.results.tables.studies import make_cohort, make_evaluation, make_model, make_study

COLUMNS = "dataset estimator rebalance evaluation repeat fold row id observed time weight risk"


def written(study, folder):
    write_predictions(study, folder / "predictions.parquet")
    return pd.read_parquet(folder / "predictions.parquet")


@pytest.mark.parametrize("scheme", ["cv", "bootstrap"])
def test_the_folds_can_be_recomputed_from_the_file(scheme, tmp_path):
    study = make_study(make_evaluation(make_cohort(timed=True), scheme))
    predictions = written(study, tmp_path)
    assert list(predictions.columns) == COLUMNS.split()
    assert (predictions.observed.isna() == (predictions.weight == 0)).all()
    splits = (
        predictions.dropna(subset="observed").query("estimator == 'logistic'").groupby(["repeat", "fold"])
    )
    recomputed = [roc_auc_score(rows.observed, rows.risk, sample_weight=rows.weight) for _, rows in splits]
    np.testing.assert_allclose(recomputed, build_tables(study).folds.query("estimator == 'logistic'").auc)


def test_rows_ids_imputations_and_failures(tmp_path):
    ids = np.array(["007", None, "=A1"], dtype=object)
    cohort = make_cohort(n=3, row=np.array([4, 7, 9]), id=ids, true_risk=None)

    def models(_, splits):
        imputed = np.array([[0.25, 0.5, np.nan], [0.75, 0.5, np.nan]], dtype=np.float32)
        return [make_model("score", imputed, splits), make_model("broken", lambda _: None, splits)]

    predictions = written(make_study(make_evaluation(cohort, "fixed", models)), tmp_path)
    assert predictions.row.tolist() == [4, 7, 9]
    assert predictions.id.fillna("").tolist() == ["007", "", "=A1"]
    np.testing.assert_array_equal(predictions.risk, [0.5, 0.5, np.nan])
