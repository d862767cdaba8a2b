"""Every fault ends in the numbers of an unbroken run, or in a clear message with nothing lost."""

import json
import random
import resource
import shutil
import signal
import socket
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

import riskbench
from tests.cohorts import COMMAND, clinic, riskbench_cli, suite_for

TROUBLED = f"{Path(__file__).with_name('troubled.py')}:Troubled"


def start(study, out, *more, **options):
    command = [*COMMAND, "run", study.suite, "--out", out, *more]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def finish(study, out):
    finished = riskbench_cli("run", study.suite, "--out", out)
    assert finished.returncode == 0, finished.stderr
    study.assert_same_numbers(out)
    assert logged_runs(out) == 6
    return finished


def logged_runs(out):
    with closing(sqlite3.connect(out / "mlflow.db")) as database:
        return database.execute("select count(*) from runs where lifecycle_stage = 'active'").fetchone()[0]


def test_two_commands_on_one_new_folder_both_finish_with_one_workers_numbers(study, tmp_path):
    both = [start(study, tmp_path, "--jobs", "2") for _ in range(2)]
    said = [process.communicate()[0] for process in both]
    assert [process.returncode for process in both] == [0, 0], said
    assert sorted("Waiting for it to finish" in each for each in said) == [False, True]
    study.assert_same_numbers(tmp_path)
    assert logged_runs(tmp_path) == 6


def test_a_run_killed_again_and_again_resumes(study, tmp_path):
    moments = [
        lambda: (tmp_path / "study" / "store").exists(),
        lambda: any(
            path.is_file() and ".db" in path.name and path.stat().st_size for path in tmp_path.iterdir()
        ),
        lambda: len(study.cell_files(tmp_path)) >= 7,
        lambda: (tmp_path / "study" / "summary.csv").exists(),
    ]
    rng = random.Random(0)
    for moment in moments:
        with start(study, tmp_path, "--jobs", "1") as process:
            study.wait_until(moment, process)
            time.sleep(rng.uniform(0, 0.02))
            process.kill()
    assert "already in the store" in finish(study, tmp_path).stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_cleanly_and_keeps_what_had_ended(study, tmp_path, how):
    with start(
        study, tmp_path, "--jobs", "1", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        study.wait_until(lambda: study.cell_files(tmp_path), process)
        process.send_signal(how)
        said = process.communicate(timeout=60)[0]
    assert process.returncode == 130
    assert "the same command resumes" in said
    assert "Traceback" not in said
    assert not (tmp_path / "study" / "store" / "scratch").exists()
    partial = riskbench.load(tmp_path / "study")
    assert partial.leaderboard["rank"].isna().all()
    assert partial.failures.error.str.contains("not fitted yet").all()


def test_troubled_plugins_fail_alone_and_are_not_ranked(tmp_path):
    estimators = {"logistic": {}} | {
        trouble: {"use": TROUBLED, "params": {"trouble": trouble}}
        for trouble in ("raise", "hang", "crash", "nan", "vandalise")
    }
    estimators["killed once"] = {
        "use": TROUBLED,
        "params": {"trouble": "crash", "marker": str(tmp_path / "marker")},
    }
    results = riskbench.run(suite_for(clinic(), estimators, timeout=4), tmp_path, jobs=1)
    causes = results.failures.groupby("estimator").error.agg(" ".join)
    assert dict.fromkeys(causes.index).keys() == {"raise", "hang", "crash", "nan"}
    for label, cause in {
        "raise": "no luck (in fit, line",
        "hang": "after 4 s",
        "crash": "SIGKILL",
        "nan": "gave nan",
    }.items():
        assert cause in causes[label]
    assert set(results.leaderboard.dropna(subset="rank").estimator) == {
        "logistic",
        "vandalise",
        "killed once",
    }
    assert results.summary[results.summary.estimator.isin(causes.index)].value.isna().all()
    alone = riskbench.run(suite_for(clinic()), tmp_path / "alone", jobs=1)
    assert (
        results.predictions.query("estimator == 'logistic'").risk.to_list()
        == alone.predictions.risk.to_list()
    )


def test_failed_fits_give_status_1_and_are_tried_again(study, tmp_path):
    suite = study.suite.with_name("flaky.toml")
    trouble = f"trouble = 'raise', marker = '{tmp_path / 'marker'}'"
    suite.write_text(study.suite.read_text().replace("pause = 0.04", trouble))
    failed = riskbench_cli("run", suite, "--out", tmp_path, "--quick", "--jobs", 1)
    assert (failed.returncode, "no luck" in failed.stdout, "quick look" in failed.stdout) == (1, True, True)
    assert riskbench_cli("run", suite, "--out", tmp_path, "--quick").returncode == 0


def test_a_full_disk_is_explained_and_the_run_resumes(study, tmp_path):
    study.copy_to(tmp_path)
    for path in study.cell_files(tmp_path)[:3]:
        path.unlink()
    no_room = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))  # noqa: E731
    refused = riskbench_cli("run", study.suite, "--out", tmp_path, preexec_fn=no_room)
    assert refused.returncode == 1
    assert "run the same command again" in refused.stderr
    assert "Traceback" not in refused.stderr
    assert "60 of 78 fits are already" in finish(study, tmp_path).stderr


def test_damaged_cell_files_are_fitted_again(study, tmp_path):
    study.copy_to(tmp_path)
    truncated, emptied, altered = sorted(study.cell_files(tmp_path), key=lambda path: path.stat().st_size)[
        -3:
    ]
    truncated.write_bytes(truncated.read_bytes()[:-100])
    emptied.write_bytes(b"")
    content = bytearray(altered.read_bytes())
    content[-1000:-992] = bytes(8)
    altered.write_bytes(content)
    assert finish(study, tmp_path).stderr.count("is damaged") == 3


def test_results_survive_an_unreachable_mlflow_and_are_logged_later_from_another_place(study, tmp_path):
    out = tmp_path / "first"
    shutil.copytree(study.out / "study" / "store", out / "study" / "store")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        uri = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        ran = riskbench_cli("run", study.suite, "--out", out, "--tracking-uri", uri)
    assert ran.returncode == 0
    assert "logs them later" in ran.stderr
    study.assert_same_numbers(out)
    moved = out.rename(tmp_path / "moved")
    (moved / "study" / "summary.csv").unlink()
    assert riskbench_cli("report", moved / "study").returncode == 0
    study.assert_same_numbers(moved)
    assert logged_runs(moved) == 6


@pytest.mark.parametrize("command", ["run", "report"])
def test_a_store_of_a_newer_format_is_left_untouched(study, tmp_path, command):
    study.copy_to(tmp_path)
    index = tmp_path / "study" / "store" / "study.json"
    index.write_text(newer := json.dumps({"format": 2}))
    arguments = [study.suite, "--out", tmp_path] if command == "run" else [tmp_path / "study"]
    refused = riskbench_cli(command, *arguments)
    assert (refused.returncode, "Upgrade riskbench" in refused.stderr, index.read_text()) == (2, True, newer)
