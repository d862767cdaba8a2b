import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from riskbench.results.records import Fit
from riskbench.results.tracking.local import LocalStore
from riskbench.results.tracking.tracker import Tracker, TrackingError
from tests.results.tables.studies import make_cohort, make_evaluation, make_model, make_study, usual_models

ALL = {"clinic / score", "clinic / logistic", "clinic / rf", "clinic / rf + smote", "clinic / truth"}


def client_of(out):
    from mlflow import MlflowClient

    return MlflowClient(LocalStore(out).uri)


def runs_in(client, name="study"):
    runs = client.search_runs([client.get_experiment_by_name(name).experiment_id])
    by_name = {run.info.run_name: run for run in runs}
    assert len(by_name) == len(runs), "twin runs"
    return by_name


def ids(runs):
    return {name: run.info.run_id for name, run in runs.items()}


def artifacts(client, run):
    return sorted(file.path for file in client.list_artifacts(run.info.run_id))


def study_of(models):
    return make_study(make_evaluation(make_cohort(true_risk=None), models=models))


def test_a_run_holds_the_results_and_no_patient_rows(out, log):
    study = make_study()
    study.manifest["versions"]["numpy"] = "2.1"
    tables = log(study, out)
    client = client_of(out)
    runs = runs_in(client)
    assert set(runs) == ALL
    run = runs["clinic / rf + smote"]
    ours = "estimator == 'rf' and rebalance == 'smote'"
    auc = tables.summary.query(f"{ours} and metric == 'auc' and subgroup == ''").iloc[0]
    gap = tables.comparisons.query(f"{ours} and metric == 'auc' and subgroup == ''").iloc[0]
    logged = run.data.metrics
    assert [logged["auc"], logged["auc_lower"], logged["auc_upper"]] == [auc.value, auc.lower, auc.upper]
    assert logged["vs score/auc_difference"] == gap.difference
    series = sorted(client.get_metric_history(run.info.run_id, "fold/auc"), key=lambda point: point.step)
    assert [point.value for point in series] == tables.folds.query(ours).auc.tolist()
    assert {"dataset": "clinic", "estimator": "rf", "rebalance": "smote"}.items() <= run.data.params.items()
    assert run.data.tags["version.numpy"] == "2.1"
    assert run.inputs.dataset_inputs[0].dataset.digest == study.evaluations[0].cohort.digest
    assert all(artifacts(client, each) == ["report.html", "summary.csv"] for each in runs.values())


def test_the_same_results_are_not_logged_twice(out, log):
    log(make_study(), out)
    before = (out / "mlflow.db").read_bytes()
    log(make_study(), out)
    assert (out / "mlflow.db").read_bytes() == before


def test_changed_results_replace_our_runs_and_leave_the_users(out, log):
    log(make_study(), out)
    client = client_of(out)
    old = runs_in(client)
    experiment = client.get_experiment_by_name("study").experiment_id
    client.create_run(experiment, run_name="my own")
    client.set_experiment_tag(experiment, "mlflow.note.content", "My notes")
    log(make_study(make_evaluation(make_cohort(seed=1), models=lambda *given: usual_models(*given)[:2])), out)
    new = runs_in(client)
    assert set(new) == {"clinic / score", "clinic / logistic", "clinic / truth", "my own"}
    assert new["clinic / score"].data.metrics["auc"] != old["clinic / score"].data.metrics["auc"]
    assert client.get_experiment(experiment).tags["mlflow.note.content"] == "My notes"


def test_a_half_logged_run_is_redone_alone(out, log):
    log(make_study(), out)
    client = client_of(out)
    before = ids(runs_in(client))
    client.update_run(before["clinic / rf"], status="RUNNING")
    log(make_study(), out)
    after = runs_in(client)
    assert {name for name in ALL if ids(after)[name] != before[name]} == {"clinic / rf"}
    assert after["clinic / rf"].info.status == "FINISHED"


def test_a_deleted_experiment_comes_back(out, log):
    log(make_study(), out)
    client = client_of(out)
    client.delete_experiment(client.get_experiment_by_name("study").experiment_id)
    log(make_study(), out)
    assert set(runs_in(client)) == ALL


def test_odd_names_long_values_and_failures_are_logged(out, log):
    risk = make_cohort().true_risk
    params = {"a@b": "x" * 20_000, "a(b": 1, "../..//": None, "k" * 300: float("nan"), "größe": [1, 2]}
    diagnostics = {"r[hat]": 1.0, "wild": float("inf")}

    def models(cohort, splits):
        odd = make_model(
            "=SUM(A1) <b>@ " + "x" * 180,
            risk,
            splits,
            params=params,
            fit=lambda: Fit(diagnostics=diagnostics, chosen={"depth": 3}),
        )
        return [odd, make_model("broken", lambda split: None, splits)]

    log(study_of(models), out)
    runs = runs_in(client_of(out))
    broken = runs.pop("clinic / broken")
    assert (broken.info.status, broken.data.tags["error"]) == ("FAILED", "ValueError: it broke")
    assert "auc" not in broken.data.metrics
    (odd,) = (run.data for run in runs.values())
    assert sum(key.startswith("params.") for key in odd.params) == len(params)
    assert odd.params["params.a_b"].startswith("xxx") and odd.params["tuned.depth"] == "3"
    assert [key for key in odd.metrics if key.startswith("diagnostics")] == ["diagnostics/r_hat_"]


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_the_folder_works_wherever_it_goes(out, log, carry):
    log(make_study(), out)
    there = Path(carry(out, out.with_name("thèse 100% #1")))
    left_behind = sorted(out.rglob("*"))
    Tracker(there).prepare()
    client = client_of(there)
    run = runs_in(client)["clinic / rf"]
    assert artifacts(client, run) == ["report.html", "summary.csv"]
    assert run.info.artifact_uri.startswith(there.as_uri())
    log(make_study(make_evaluation(make_cohort(seed=1))), there)
    assert artifacts(client, runs_in(client)["clinic / rf"]) == ["report.html", "summary.csv"]
    assert sorted(out.rglob("*")) == left_behind


def test_two_commands_share_a_new_store_that_a_third_left_half_made(tmp_path):
    (tmp_path / "mlflow.db.draft").write_text("interrupted")
    script = """
import os, sys
from riskbench.results.tables.build import build_tables
from riskbench.results.tracking.tracker import Tracker
from tests.results.tables.studies import make_study
study, tracker = make_study(), Tracker(sys.argv[1])
assert "mlflow" not in sys.modules and os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true"
tracker.log(study, build_tables(study), sys.argv[1])
"""
    quiet = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW")}
    root = Path(__file__).parents[3]
    commands = [
        subprocess.Popen(
            [sys.executable, "-c", script, tmp_path], cwd=root, env=quiet, stderr=subprocess.PIPE
        )
        for _ in range(2)
    ]
    assert [(command.communicate()[1], command.returncode) for command in commands] == [(b"", 0)] * 2
    assert set(runs_in(client_of(tmp_path))) == ALL
    again = f"{script}assert 'mlflow' not in sys.modules, 'a finished suite should not wait for it'"
    subprocess.run([sys.executable, "-c", again, tmp_path], cwd=root, env=quiet, check=True)


def test_a_damaged_store_gets_one_clear_error(tmp_path):
    (tmp_path / "mlflow.db").write_text("not a database " * 100)
    with pytest.raises(TrackingError, match=r"mlflow\.db: file is not a database"):
        Tracker(tmp_path).prepare()


@pytest.mark.parametrize("listening", [False, True], ids=["refuses", "hangs"])
def test_a_silent_server_gets_one_clear_error_without_the_password(tmp_path, listening):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listening:
            ours.listen()
        with pytest.raises(TrackingError, match=r"at http://127\.0\.0\.1:\d+: the server does not answer"):
            Tracker(tmp_path, f"http://me:hush@127.0.0.1:{ours.getsockname()[1]}").prepare()


@pytest.fixture
def server(out):
    """A real tracking server, which keeps the artifacts itself."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", LocalStore(out).uri]
    options = [
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--workers",
        "1",
        "--uvicorn-opts",
        "--lifespan off",
    ]
    lean = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}
    with subprocess.Popen(
        command + options, cwd=out, env=os.environ | lean, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as process:
        try:
            assert any(b"Uvicorn running" in line for line in process.stderr)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def test_a_server_gets_the_runs_and_one_copy_of_the_files(server, tmp_path, log, monkeypatch):
    from mlflow import MlflowClient

    client, here = MlflowClient(server), tmp_path / "here"
    log(make_study(), here, server)
    first = runs_in(client)
    assert set(first) == ALL
    assert sorted(artifacts(client, run) for run in first.values())[-2:] == [
        [],
        ["report.html", "summary.csv"],
    ]

    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    log(make_study(), here)
    assert ids(runs_in(client)) == ids(first)
    assert not (here / "mlflow.db").exists()

    monkeypatch.setenv("LOGNAME", "a colleague")
    log(make_study(make_evaluation(make_cohort("other"))), here)
    assert ids(first).items() < ids(runs_in(client)).items()


def test_a_store_that_was_replaced_under_a_running_process_is_logged_to(out, log, empty_database):
    log(make_study(), out)
    shutil.rmtree(out)
    out.mkdir()
    shutil.copy(empty_database, out)
    log(make_study(name="second"), out)
    with closing(sqlite3.connect(out / "mlflow.db")) as database:
        assert database.execute("SELECT count(*) FROM runs").fetchone() == (len(ALL),)
