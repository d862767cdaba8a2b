"""The SQLite store in a results folder: created safely, and usable wherever the folder goes."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from riskbench.results.tracking.leaderboard import DIGEST_TAG, SUITE_TAG

ENDED = ("FINISHED", "FAILED")
"""The states of a run that was logged in full."""

_LOCK_SECONDS = 300


class LocalStore:
    def __init__(self, out_dir: Path | str) -> None:
        self.folder = Path(out_dir).resolve()
        self.database = self.folder / "mlflow.db"
        self.artifacts = self.folder / "mlflow.artifacts"
        self.lock = FileLock(self.folder / "mlflow.lock", timeout=_LOCK_SECONDS)

    @property
    def uri(self) -> str:
        return _sqlite_uri(self.database)

    def make_ready(self) -> None:
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        if not self.database.exists():
            with self.lock:
                if not self.database.exists():
                    self._create()
        self._repair_artifact_paths()
        # MLflow keeps connections for the life of the process, even to a file that has since been replaced.
        if engine := SqlAlchemyStore._engine_map.get(self.uri):
            engine.dispose()

    def holds(self, suite: str, digests: Iterable[str]) -> bool:
        """Whether the suite has just these runs. Asking MLflow would cost a second of imports."""
        if not self.database.exists():
            return False
        self._repair_artifact_paths()
        with self._connect() as database:
            logged = database.execute(
                "SELECT value, status IN (?, ?) FROM tags"
                " JOIN runs USING (run_uuid) JOIN experiments USING (experiment_id)"
                " WHERE experiments.name = ? AND key = ? AND runs.lifecycle_stage = 'active'",
                (*ENDED, suite, DIGEST_TAG),
            ).fetchall()
        return sorted(logged) == sorted((digest, True) for digest in digests)

    def _connect(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self.database, timeout=_LOCK_SECONDS))

    def _create(self) -> None:
        """MLflow's migrations survive neither a rival process nor Ctrl-C, so they run on a draft."""
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        for leftover in self.folder.glob("mlflow.db.draft*"):
            leftover.unlink()
        draft = self.folder / "mlflow.db.draft"
        # Windows can't rename a file that a pooled connection holds open.
        SqlAlchemyStore(_sqlite_uri(draft), self.artifacts.as_uri()).engine.dispose()
        draft.replace(self.database)

    def _repair_artifact_paths(self) -> None:
        """MLflow stores absolute paths, which a moved or copied folder would leave pointing at its origin."""
        here = self.artifacts.as_uri()
        with self._connect() as database, database:
            origins = database.execute(
                "SELECT DISTINCT artifact_location FROM experiments"
                " JOIN experiment_tags USING (experiment_id)"
                " WHERE key = ? AND artifact_location LIKE ? AND artifact_location != ?",
                (SUITE_TAG, f"%/{self.artifacts.name}", here),
            ).fetchall()
            for (origin,) in origins:
                for table, column in (
                    ("experiments", "artifact_location"),
                    ("runs", "artifact_uri"),
                    ("logged_models", "artifact_location"),
                ):
                    database.execute(
                        f"UPDATE {table} SET {column} = :here || substr({column}, length(:origin) + 1)"
                        f" WHERE substr({column} || '/', 1, length(:origin) + 1) = :origin || '/'",
                        {"here": here, "origin": origin},
                    )


def _sqlite_uri(path: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=path.as_posix()).render_as_string()
