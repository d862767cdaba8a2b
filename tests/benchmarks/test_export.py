import io
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import riskbench
from riskbench.cli import app
from riskbench.errors import InputError
from riskbench.results.exports.folder import read_export
from riskbench.results.scoring import score_file

SUITE = """
[datasets.clinic]
file = "clinic.csv"
outcome = "status"
time = "months"
time_unit = "months"
horizon = 24
id = "patient"
missing = { size = [99] }
categorical = ["grade"]
recode = { stage = { IIIa = "III", IIIb = "III" } }
derive = { size = "size / 10", large = "size > 2", year = "seen >= '2015-01-01'" }
bins = { age = [50, 65] }
exclude = { "<b>too old</b>" = "age > 88" }

[datasets.abroad]
file = "abroad.csv"
validates = "clinic"

[validation]
folds = 2
repeats = 1
rebalance = "none"
permutation = false

[estimators.logistic]
rebalance = ["none", "smote"]
[estimators.typed]
use = "formula"
params = { form = "cox", terms = { size = 0.3 }, baseline_survival = { 2 = 0.8, 5 = 0.5 } }
calibrate = "sigmoid"
[estimators.cox]
predictors = ["stage"]
scores = "typed"
[estimators.knn]
[estimators.neighbours]
use = "sklearn.neighbors:KNeighborsClassifier"
"""


def patients(seed, n):
    rng = np.random.default_rng(seed)
    size = rng.uniform(5, 50, n)
    columns = {
        "patient": [f"P{seed}-{row:04}" for row in range(n)],
        "age": rng.integers(30, 90 if seed == 1 else 88, n),
        "size": np.where(rng.random(n) < 0.1, 99, size),
        "grade": rng.integers(1, 4, n),
        "stage": rng.choice(["I", "II", "IIIa", "IIIb", "?"], n),
        "gene": rng.choice(["AA", "Aa", "aa"], n),
        "seen": rng.choice(["2012-03-01", "2019-11-20"], n),
        "months": rng.exponential(600 / size),
        "status": (rng.random(n) < 0.8).astype(int),
    }
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    patients(1, 300).to_csv(folder / "clinic.csv", index=False)
    patients(2, 60).to_csv(folder / "abroad.csv", index=False)
    (folder / "study.toml").write_text(SUITE)
    results = riskbench.run(folder / "study.toml", folder / "results", jobs=1, quiet=True)
    command = ["export", str(results.folder), "logistic", "--out", str(folder / "model")]
    CliRunner().invoke(app, command, catch_exceptions=False)
    return folder


def export(study, estimator, out, **options):
    return riskbench.export(study / "results" / "study", estimator, out, **options)


def validated(study, estimator="logistic", rebalance="none"):
    rows = riskbench.load(study / "results" / "study").predictions
    rows = rows[(rows.dataset == "abroad") & (rows.estimator == estimator) & (rows.rebalance == rebalance)]
    return rows.set_index("row").risk.reindex(range(60)).to_numpy()


def same(risks, expected):
    np.testing.assert_allclose(np.array(risks, dtype=float), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("estimator", "rebalance"), [("logistic", "smote"), ("typed", "none"), ("cox", "none")]
)
def test_it_is_the_model_that_was_validated(study, tmp_path, estimator, rebalance):
    out = export(study, estimator, tmp_path / "model", rebalance=rebalance)
    same(score_file(str(out), study / "abroad.csv", {})[0].risk, validated(study, estimator, rebalance))


def test_columns_match_by_name_in_any_order_and_spelling(study, tmp_path):
    rows = patients(2, 60).drop(columns=["months", "status"]).iloc[:, ::-1].replace({"size": {99: -1}})
    rows = rows.rename(columns={"age": "AGE", "gene": "genotype"})
    rows.to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    settings = {"columns": {"gene": "genotype"}, "missing": {"size": [-1]}}
    table, remarks = score_file(str(study / "model"), tmp_path / "new.csv", settings)
    same(table.risk, validated(study))
    assert any(remark.startswith("size is missing") for remark in remarks)
    with pytest.raises(InputError, match="needs 'gene'"):
        score_file(str(study / "model"), tmp_path / "new.csv", {})


def test_a_rows_risk_does_not_depend_on_its_company(study):
    model, rows, expected = read_export(study / "model")[0], patients(2, 60), validated(study)
    for chosen in (np.flatnonzero(rows.gene != "aa"), np.flatnonzero(rows.stage == "?")[:1], [5]):
        same(model.risk(rows.iloc[chosen]).value, expected[chosen])


def test_an_unseen_category_counts_as_missing_and_a_stray_word_is_refused(study):
    model, rows = read_export(study / "model")[0], patients(2, 3)
    unseen = model.risk(rows.assign(stage="IV"))
    same(unseen.value, model.risk(rows.assign(stage=None)).value)
    assert any("training did not have" in remark for remark in unseen.remarks)
    with pytest.raises(InputError, match="'old' in data row 1"):
        model.risk(rows.assign(age="old"))


def test_the_folder_describes_the_model_and_holds_no_patient(study):
    folder, rows = study / "model", patients(1, 300)
    card = (folder / "MODEL_CARD.md").read_text()
    area = riskbench.load(study / "results/study").summary.query(
        "metric == 'auc' and estimator == 'logistic'"
    )
    assert all(f"{value:.3f}" in card for value in area[area.rebalance == "none"].value)
    assert "within 24 months" in card and "| abroad | external |" in card and r"\<b>too old\</b>" in card
    assert all("==" in line for line in (folder / "requirements.txt").read_text().splitlines())
    assert "riskbench" not in (folder / "requirements.txt").read_text()
    own = [
        path for path in folder.rglob("*") if path.is_file() and "code" not in path.relative_to(folder).parts
    ]
    content = b"".join(path.read_bytes() for path in own)
    assert b"P1-" not in content and str(study).encode() not in content
    for size in rows["size"][rows["size"] != 99]:
        forms = (np.float64(size).tobytes(), np.float64(size / 10).tobytes(), repr(size).encode()[:10])
        assert not any(form in content for form in forms)
    assert (folder / "data" / "model.pkl").stat().st_size < 8 * len(rows) * 4


@pytest.mark.parametrize("estimator", ["knn", "neighbours"])
def test_a_model_that_stores_rows_leaves_only_on_request(study, tmp_path, estimator):
    with pytest.raises(InputError, match="--include-rows"):
        export(study, estimator, tmp_path / "model")
    assert not any(tmp_path.iterdir())
    out = export(study, estimator, tmp_path / "model", include_rows=True)
    assert "holds patients' rows" in (out / "MODEL_CARD.md").read_text()


def test_only_an_untouched_export_is_replaced(study, tmp_path):
    shutil.copytree(study / "model", out := tmp_path / "model")
    assert (export(study, "cox", out) / "MODEL_CARD.md").read_text().startswith("# cox")
    (out / "notes.txt").write_text("mine")
    for path, message in ((out, r"notes\.txt"), (tmp_path, "not an earlier"), (out / "notes.txt", "not an")):
        with pytest.raises(InputError, match=message):
            export(study, "logistic", path)
    assert (out / "notes.txt").read_text() == "mine"


def test_changed_data_or_settings_and_unknown_names_are_refused(study, tmp_path):
    suite = tmp_path / "study.toml"
    suite.write_text(SUITE.replace('predictors = ["stage"]', 'predictors = ["grade"]'))
    patients(1, 300).to_csv(tmp_path / "clinic.csv", index=False)
    with pytest.raises(InputError, match="no longer the model that was validated"):
        export(study, "cox", tmp_path / "model", suite=suite)
    patients(1, 300).iloc[1:].to_csv(tmp_path / "clinic.csv", index=False)
    with pytest.raises(InputError, match="data of clinic have changed"):
        export(study, "logistic", tmp_path / "model", suite=suite)
    with pytest.raises(InputError, match="Did you mean 'logistic'"):
        export(study, "logistik", tmp_path / "model")


@pytest.mark.skipif(sys.platform == "win32", reason="it ends a process group")
def test_a_new_process_gives_the_same_risks_over_http(study):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", study / "model"]
    command += ["--env-manager", "local", "--host", "127.0.0.1", "--port", str(port)]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    opener = build_opener(ProxyHandler({}))

    def post(body, kind="application/json"):
        request = Request(f"http://127.0.0.1:{port}/invocations", body.encode(), {"Content-Type": kind})
        with opener.open(request, timeout=60) as reply:
            return [row["risk"] for row in json.load(reply)["predictions"]]

    server = subprocess.Popen(command, cwd=study, env=environment, start_new_session=True)
    try:
        deadline = time.monotonic() + 180
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), opener.open(f"http://127.0.0.1:{port}/ping", timeout=5):
                break
            time.sleep(0.3)
        records = patients(2, 60).to_dict("records")
        blanked = [{key: None if cell in (99, "?") else cell for key, cell in row.items()} for row in records]
        expected, alone = validated(study), next(at for at, row in enumerate(blanked) if row["size"] is None)
        for rows in (records, blanked):
            same(post(json.dumps({"dataframe_records": rows})), expected)
        same(post(json.dumps({"dataframe_records": [blanked[alone]]})), expected[[alone]])
        same(post((study / "abroad.csv").read_text(), "text/csv"), expected)
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def test_loading_in_python_leaves_later_workers_our_own_code(study, monkeypatch):
    import mlflow.pyfunc

    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if str(study) not in entry])
    same(mlflow.pyfunc.load_model(study / "model").predict(patients(2, 60)).risk, validated(study))
    assert sys.path.index(str(study / "model" / "code")) == len(sys.path) - 1


def test_the_command_scores_with_an_export(study):
    result = CliRunner().invoke(app, ["score", str(study / "model"), str(study / "abroad.csv")])
    same(pd.read_csv(io.StringIO(result.stdout)).risk, validated(study))
