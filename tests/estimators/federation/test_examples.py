import shutil
from pathlib import Path

import pytest

import riskbench

EXAMPLES = Path(__file__).parents[3] / "examples"


def aucs(example, files, folder, **options):
    for file in (EXAMPLES / example, *files):
        shutil.copy(file, folder)
    summary = riskbench.run(folder / example, folder / "results", jobs=1, quiet=True, **options).summary
    overall = summary[(summary.metric == "auc") & (summary.subgroup.fillna("") == "")]
    return overall.set_index("estimator").value


def test_exact_federation_costs_nothing_in_the_four_heart_hospitals(shared, tmp_path):
    auc = aucs("heart.toml", (shared / "cohorts/uci_heart").glob("*.data"), tmp_path)
    for learner in ("logistic", "bayes_net"):
        assert auc[learner] > 0.75
        assert auc[f"{learner}_exact"] == pytest.approx(auc[learner], abs=1e-8)
        assert 0 < abs(auc[f"{learner}_average"] - auc[learner]) < 0.03


def test_the_maastro_example_comes_near_the_published_auc(shared, tmp_path):
    auc = aucs("maastro.toml", [shared / "cohorts/Stage3_anonymized.csv"], tmp_path, quick=True)
    assert auc.notna().sum() == 7
    assert auc["bayes_net"] == pytest.approx(0.62, abs=0.03)
