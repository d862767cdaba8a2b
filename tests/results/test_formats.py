"""What a released version stored opens, whole, in this one."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import riskbench
from riskbench.results.report import write_report
from riskbench.results.store import FORMAT


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_every_format_gives_the_results_that_it_gave(number, tmp_path):
    stored = Path(__file__).parents[1] / "data" / f"format-{number}"
    shutil.copytree(stored / "store", tmp_path / "store")
    results = riskbench.load(tmp_path)

    assert results.failures.empty
    predictions = pd.read_parquet(stored / "predictions.parquet")
    pd.testing.assert_frame_equal(results.predictions, predictions.astype(results.predictions.dtypes))
    columns = ["dataset", "estimator", "rebalance", "auc", "brier", "oe_ratio"]
    pd.testing.assert_frame_equal(
        results.leaderboard[columns], pd.read_csv(stored / "leaderboard.csv")[columns]
    )
    assert (
        results.tables.tuning.value.to_list() == pd.read_csv(stored / "tuning.csv", dtype=str).value.to_list()
    )
    assert "abroad" in write_report(results.study, results.tables, tmp_path).read_text(encoding="utf-8")
