import shutil
import time
from pathlib import Path

import pandas as pd
import pytest

from tests.cohorts import clinic, riskbench_cli

SUITE = """
[datasets.clinic]
file = "clinic.csv"
outcome = "dead"
[validation]
folds = 4
repeats = 3
[estimators.logistic]
[estimators.rf]
params = { n_estimators = 20 }
[estimators.local]
use = "troubled.py:Troubled"
params = { pause = 0.04 }
"""


class Study:
    """A suite in a folder, and the predictions of its unbroken run on one worker."""

    def __init__(self, folder):
        self.suite, self.out = folder / "study.toml", folder / "unbroken"
        self.suite.write_text(SUITE)
        clinic(missing=0.05).to_csv(folder / "clinic.csv", index=False)
        shutil.copy(Path(__file__).with_name("troubled.py"), folder)
        self.first = riskbench_cli("run", self.suite, "--out", self.out, "--jobs", 1)
        assert self.first.returncode == 0, self.first.stderr

    def copy_to(self, out):
        return shutil.copytree(self.out, out, dirs_exist_ok=True)

    def assert_same_numbers(self, out):
        pd.testing.assert_frame_equal(
            *(pd.read_parquet(folder / "study" / "predictions.parquet") for folder in (out, self.out)),
            check_exact=True,
        )
        assert (out / "study" / "summary.csv").read_text() == (self.out / "study" / "summary.csv").read_text()

    @staticmethod
    def cell_files(out):
        return sorted(out.glob("study/store/cells/*.arrow"))

    @staticmethod
    def wait_until(condition, process):
        deadline = time.monotonic() + 120
        while not condition():
            assert process.poll() is None, "the run ended too soon"
            assert time.monotonic() < deadline
            time.sleep(0.005)


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("study"))
