"""The quickstart, from a built wheel that is unpacked outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hatchling.builders.wheel import WheelBuilder


def test_the_quickstart_runs_from_a_wheel_with_nowhere_to_cache_its_kernels(tmp_path):
    site = tmp_path / "site"
    (wheel,) = WheelBuilder(str(Path(__file__).parents[1])).build(
        directory=str(tmp_path), versions=["standard"]
    )
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    # Files in the place of the cache folders can't be written into, even by root.
    for package in site.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    environment = os.environ | {"PYTHONPATH": str(site), "HOME": str(home), "XDG_CACHE_HOME": str(home)}
    environment.pop("NUMBA_CACHE_DIR", None)

    def python(*arguments):
        ran = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    assert str(site) in python("-c", "import riskbench; print(riskbench.__file__)")
    assert "rotterdam: cv" in python("-m", "riskbench", "run", "quickstart")
    board = pd.read_csv(tmp_path / "results" / "quickstart" / "leaderboard.csv", keep_default_na=False)
    areas = board.query("estimator == 'rf' and rebalance == 'none'").set_index("dataset").auc.astype(float)
    assert areas.to_list() == pytest.approx([0.75, 0.98, 0.5], abs=0.04)
