import shutil

import pytest

from riskbench.results.files import write_csv
from riskbench.results.tables.build import build_tables
from riskbench.results.tracking.tracker import Tracker


@pytest.fixture(autouse=True)
def no_tracking_uri(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        Tracker(folder).prepare()
    return folder / "mlflow.db"


@pytest.fixture
def out(tmp_path, empty_database):
    """A results folder with a store. Copying one is far quicker than creating it."""
    folder = tmp_path / "results"
    folder.mkdir()
    shutil.copy(empty_database, folder)
    return folder


@pytest.fixture
def log():
    """Writes a study's files as a run would, logs it, and returns its tables."""

    def write_and_log(study, out, tracking_uri=None):
        tables, folder = build_tables(study), out / study.name
        write_csv(tables.summary, folder / "summary.csv")
        (folder / "report.html").write_text("<p>The report</p>")
        for private in ("predictions.parquet", "patients.csv", "manifest.json"):
            (folder / private).write_text("private")
        Tracker(out, tracking_uri).log(study, tables, folder)
        return tables

    return write_and_log
