import json
import os
import sys

import pytest
from typer.testing import CliRunner

from riskbench.cli.federate import app
from riskbench.errors import InputError

STUDY = 'train = "maastro"\n[estimators.logistic]\n'
COORDINATE = "coordinate study.toml --keys keys/coordinator --out out --port 0 --wait 0"


@pytest.fixture
def run(hospitals, monkeypatch):
    monkeypatch.chdir(hospitals)
    (hospitals / "study.toml").write_text(STUDY)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def test_keys_are_private_and_each_site_gets_only_its_own(run, hospitals):
    run("keys new north south --host hub.example")
    folder = hospitals / "new"
    assert {path.name for path in (folder / "north").iterdir()} == {"certificate.pem", "private.pem"}
    assert len({path.read_text() for path in folder.glob("*/private.pem")}) == 3
    assert os.name == "nt" or not any(path.stat().st_mode & 0o077 for path in folder.rglob("*"))


def test_check_shows_the_first_message(run):
    assert json.loads(run("check michigan.toml"))["patients"] == 139


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("keys keys north", "never overwritten"),
        ("keys new ../north", "can't name a site"),
        ("keys new north North", "is taken"),
        ("keys new north --host hub.example:1", "Leave out any port"),
        ("check absent.toml", "no file absent.toml"),
        ("check maastro.csv", "not valid TOML"),
        ("check michigan.toml --min-patients 200", "It has 139"),
        ("site maastro.toml --keys keys", "has no private.pem"),
        ("site maastro.toml --keys keys/maastro --coordinator 127.0.0.1", "Write HOST:PORT"),
        ("site maastro.toml --keys keys/maastro --log absent/log", "Can't write the log"),
        (COORDINATE.replace("keys/coordinator", "keys/maastro"), "no public key for the site 'maastro'"),
        (COORDINATE, "maastro did not join"),
    ],
)
def test_mistakes_get_one_clear_message(run, hospitals, line, message):
    with pytest.raises(InputError, match=message):
        run(line)
    assert not list(hospitals.glob("out/*"))


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (STUDY.replace("logistic", "rf"), "can't learn from sums"),
        (STUDY + "tune = true", "unknown key 'tune'"),
        ("[estimators.logistic]", "needs the sites to learn from"),
        ('held_out = "maastro"\n' + STUDY, "named twice"),
    ],
)
def test_a_faulty_study_is_refused_before_listening(run, hospitals, study, message):
    (hospitals / "study.toml").write_text(study)
    with pytest.raises(InputError, match=message):
        run(COORDINATE)


def test_missing_flower_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "flwr", None)
    with pytest.raises(InputError, match="its `federated` extra"):
        run("keys new north")
