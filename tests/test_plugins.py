"""Every way in, from a script without a main guard, each time in a new process."""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import pandas as pd
import pytest
from typer.testing import CliRunner

import riskbench
from riskbench.cli import app
from riskbench.estimators.registry import ESTIMATORS

DUCK = """
class Duck:
    def fit(self, X, y):
        self.model = LogisticRegression(C=strength()).fit(X, y)

    def predict_proba(self, X):
        return self.model.predict_proba(X)
"""
IMPORT = "from sklearn.linear_model import LogisticRegression\n"
STRENGTH = "def strength():\n    return 1.0\n"
SCRIPT = f"""
import json, sys
import riskbench
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
{IMPORT}{STRENGTH}
@riskbench.register("decorated", inputs="scaled"){DUCK}
estimators = {{
    "decorated": {{}},
    "fresh": {{"params": {{"n_estimators": 40}}}},
    "imported": {{"use": "on_path:Duck"}},
    "local": {{"use": "models/local.py:Duck"}},
    "pipeline": {{"use": make_pipeline(MinMaxScaler(), LogisticRegression(C=2.0))}},
}}
suite = {{
    "datasets": {{"clinic": {{"builtin": "clinic"}}, "toy": {{"simulate": "toy/missing"}}}},
    "validation": {{"folds": 2, "repeats": 1, "rebalance": "none", "permutation": False}},
    "estimators": estimators,
}}
if sys.argv[1] == "run":
    results = riskbench.run(suite, jobs=2)
    for label in ("decorated", "fresh", "imported", "local"):
        riskbench.export(results, label, f"exports/{{label}}", dataset="clinic")
else:
    from riskbench.benchmarks.plan import make_plan
    from riskbench.benchmarks.suite_file import read_suite

    models = make_plan(*read_suite(suite)).datasets[0].models
    print(json.dumps({{model.recipe.label: model.key for model in models}}))
"""
DATA = """
import numpy as np, pandas as pd
from riskbench import Source

def toy(rng, n: int = 200):
    x = rng.normal(size=n)
    risk = 1 / (1 + np.exp(-2 * x))
    frame = pd.DataFrame({"x": x, "z": rng.normal(size=n), "ill": rng.random(n) < risk, "true_risk": risk})
    return Source(frame, {"outcome": "ill"})

def clinic():
    "Our clinic's patients."
    return Source(toy(np.random.default_rng(0)).frame.drop(columns="true_risk"), {"outcome": "ill"})
"""


def install(site, name, groups):
    """What pip leaves of a package's metadata."""
    (info := site / f"{name}-0.1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 0.1\n")
    lines = [
        line
        for group, entries in groups.items()
        for line in (f"[{group}]", *(f"{key} = {path}" for key, path in entries.items()))
    ]
    (info / "entry_points.txt").write_text("\n".join(lines))


def python(folder, *arguments, path="site"):
    environment = os.environ | {"PYTHONPATH": str(folder / path), "PYTHONHASHSEED": "random"}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    CliRunner().invoke(app, ["plugin", "new", "fresh", "--out", str(folder / "new")], catch_exceptions=False)
    shutil.copytree(folder / "new" / "src", folder / "site")
    groups = tomllib.loads((folder / "new" / "pyproject.toml").read_text())["project"]["entry-points"]
    install(folder / "site", "fresh", groups)
    groups = {"riskbench.cohorts": {"clinic": "data:clinic"}, "riskbench.simulators": {"toy": "data:toy"}}
    install(folder / "site", "others", groups | {"riskbench.estimators": {"broken": "absent:Model"}})
    files = {
        "script.py": SCRIPT,
        "site/data.py": DATA,
        "site/on_path.py": f"{IMPORT}from on_path_helper import strength\n{DUCK}",
        "site/on_path_helper.py": STRENGTH,
        "models/local.py": f"{IMPORT}from helper import strength\n{DUCK}",
        "models/helper.py": STRENGTH,
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    python(folder, "script.py", "run")
    return folder


def test_every_way_in_is_fitted_by_two_workers(project):
    results = riskbench.load(project / "results" / "suite")
    board = results.leaderboard.query("estimator != 'truth'")
    assert results.failures.empty and len(board) == 10 and (board.auc > 0.7).all()


@pytest.mark.parametrize(
    "edits",
    [
        {},
        {"decorated": ("script.py", "1.0"), "fresh": ("site/riskbench_fresh/__init__.py", "10,")},
        {"local": ("models/helper.py", "1.0"), "pipeline": ("script.py", "2.0")},
        {"imported": ("site/on_path_helper.py", "1.0")},
    ],
    ids=lambda edits: "+".join(edits) or "unedited",
)
def test_an_edit_refits_its_own_cells_and_no_others(project, tmp_path, edits):
    shutil.copytree(project, tmp_path / "copy", ignore=shutil.ignore_patterns("results", "exports"))
    for name, number in edits.values():
        path = tmp_path / "copy" / name
        path.write_text(path.read_text().replace(number, f"3{number}"))
    keys = json.loads(python(tmp_path / "copy", "script.py", "plan"))
    stored = json.loads((project / "results/suite/store/study.json").read_text())["datasets"][0]["models"]
    assert {each["estimator"] for each in stored if keys[each["estimator"]] != each["key"]} == set(edits)


def test_exports_run_where_the_plugins_are_not_installed(project):
    pd.DataFrame({"x": [-2, 2], "z": 0}).to_csv(project / "exports" / "rows.csv", index=False)
    code = """
from pathlib import Path
from riskbench.results.scoring import score_file
for label in ("decorated", "fresh", "imported", "local"):
    print(*score_file(label, Path("rows.csv"), {})[0].risk)
"""
    risks = [[*map(float, line.split())] for line in python(project / "exports", "-c", code).splitlines()]
    assert len(risks) == 4 and all(low < 0.5 < high for low, high in risks)


def test_a_broken_plugin_is_named_and_the_others_are_listed(project, monkeypatch):
    monkeypatch.syspath_prepend(project / "site")
    assert "From others 0.1" in CliRunner().invoke(app, ["list"]).stdout
    assert "riskbench_fresh" not in sys.modules
    listed = "".join(CliRunner().invoke(app, ["list", kind]).stdout for kind in ("estimators", "datasets"))
    assert "Broken. The estimator 'broken' (absent:Model)" in listed
    assert "Extremely randomised trees" in listed and "Our clinic's patients" in listed
    with pytest.raises(riskbench.InputError, match=r"'broken'.*No module named 'absent'"):
        riskbench.estimator("broken")


def test_a_package_can_take_neither_our_names_nor_anothers(tmp_path, monkeypatch):
    install(tmp_path, "one", {"riskbench.estimators": {"logistic": "one:A", "twice": "one:B"}})
    install(tmp_path, "two", {"riskbench.estimators": {"twice": "two:B"}})
    monkeypatch.syspath_prepend(tmp_path)
    assert ESTIMATORS.load("logistic").__name__ == "Logistic"
    with pytest.raises(riskbench.InputError, match="both one:B and two:B"):
        ESTIMATORS.load("twice")


def test_the_scaffolds_own_test_passes(project):
    python(
        project / "new",
        "-c",
        "import runpy; runpy.run_path('tests/test_fresh.py')['test_conforms']()",
        path="src",
    )


@pytest.mark.parametrize("name", ["logistic", "../up", "2fast", "a b", "taken"])
def test_the_scaffold_refuses_bad_names_and_used_folders(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken" / "mine").mkdir(parents=True)
    with pytest.raises(riskbench.InputError):
        CliRunner().invoke(app, ["plugin", "new", name], catch_exceptions=False)
    assert [path.name for path in tmp_path.rglob("*")] == ["taken", "mine"]
