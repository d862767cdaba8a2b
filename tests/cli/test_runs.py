"""The commands around a run, as real processes."""

import os

import pandas as pd
import pytest

import riskbench
from tests.cohorts import clinic, plan_for, riskbench_cli, suite_for

LABEL = "=SUM(A1) [bold]<b>"


@pytest.fixture
def suite(tmp_path):
    clinic().to_csv(tmp_path / "clinic.csv", index=False)
    (tmp_path / "study.toml").write_text(
        f'[datasets.clinic]\nfile = "clinic.csv"\noutcome = "dead"\n[estimators."{LABEL}"]\nuse = "lda"\n'
    )
    return tmp_path / "study.toml"


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["list"], ["run", "--help"]])
def test_quick_answers_import_nothing_heavy(arguments):
    answered = riskbench_cli(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in answered.stderr.splitlines()}
    assert (answered.returncode, "typer" in imported) == (0, True)
    assert not imported & {"numpy", "pandas", "sklearn", "pydantic", "mlflow"}
    expected = {"--version": riskbench.__version__, "list": "quickstart"}
    assert expected.get(arguments[0], "Examples:") in answered.stdout


def test_the_shell_completes_a_suites_name():
    asking = {"_RISKBENCH_COMPLETE": "complete_bash", "COMP_WORDS": "riskbench run qui", "COMP_CWORD": "2"}
    assert riskbench_cli(env=os.environ | asking).stdout.split() == ["quickstart"]


def test_a_piped_run_is_plain_and_users_text_stays_text(suite, tmp_path):
    ran = riskbench_cli("run", suite, "--quick", cwd=tmp_path)
    assert ran.returncode == 0, ran.stderr
    assert LABEL in ran.stdout
    assert "\x1b" not in ran.stdout + ran.stderr
    assert ran.stderr.count("fits done") <= 4
    assert "1 = event (124)" in ran.stderr
    assert set(pd.read_csv(tmp_path / "results" / "study" / "summary.csv").estimator) == {f"'{LABEL}"}
    assert set(riskbench.load(tmp_path / "results" / "study").summary.estimator) == {LABEL}


def test_a_dry_run_gives_the_plan_and_a_time_and_writes_nothing(suite, tmp_path):
    coloured = os.environ | {"FORCE_COLOR": "1", "NO_COLOR": "1"}
    ran = riskbench_cli("run", suite, "--dry-run", cwd=tmp_path, env=coloured)
    assert "402 fits to do. Estimated time: about" in ran.stdout
    assert "\x1b[3" not in ran.stdout
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "quickstrat"], "Did you mean 'quickstart'"),
        (["run", "clinic.csv"], "riskbench init"),
        (["run", "study.toml", "--jobs", "0"], "1 or more"),
        (["run", "study.toml", "--out", "clinic.csv"], "Can't write"),
        (["report", "."], "holds no results"),
        (["init", "clinic.csv", "--outcome", "dead", "--out", "study.toml"], "exists already"),
        (["simulate", "bcrat", "--set", "n", "--out", "a.csv"], "KEY=VALUE"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(suite, tmp_path, arguments, message):
    refused = riskbench_cli(*arguments, cwd=tmp_path)
    assert refused.returncode == 2
    assert message in refused.stderr.splitlines()[-1]
    assert "Traceback" not in refused.stderr


def test_simulate_writes_the_cohort_that_a_suite_gets(tmp_path):
    assert riskbench_cli("simulate", "bcrat", "--set", "n=90", "--out", tmp_path / "a.csv").returncode == 0
    plan = plan_for(suite_for(None) | {"datasets": {"d": {"simulate": "bcrat", "params": {"n": 90}}}})
    assert pd.read_csv(tmp_path / "a.csv").true_risk.to_list() == pytest.approx(
        plan.datasets[0].cohort.true_risk
    )
