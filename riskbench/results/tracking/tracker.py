"""Keeps a suite's MLflow experiment equal to its results."""

import getpass
import hashlib
import os
import re
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from riskbench.results.records import Study
from riskbench.results.tables.schema import Tables
from riskbench.results.tracking.environment import configure_mlflow
from riskbench.results.tracking.leaderboard import DIGEST_TAG, leaderboard_tags
from riskbench.results.tracking.local import ENDED, LocalStore
from riskbench.results.tracking.runs import RunRecord, aggregate_files, describe_runs

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment, RunInfo


_PROBE_SECONDS = 3
_NOTE = "One run for each dataset, estimator and rebalancing. Compare runs within a dataset."


class TrackingError(RuntimeError):
    """MLflow could not be written to. The results themselves are safe."""


class Tracker:
    """Logs to `tracking_uri`, else to MLFLOW_TRACKING_URI, else to mlflow.db in `out_dir`."""

    def __init__(self, out_dir: Path | str, tracking_uri: str | None = None) -> None:
        self._store = LocalStore(out_dir)
        self._uri = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or None
        self._client: MlflowClient | None = None
        self._preparing = threading.Lock()
        configure_mlflow()

    def prepare(self) -> None:
        """The slow start, which may run on another thread. `log` calls it too, so a failure here can wait."""
        with self._explaining(), self._preparing:
            if self._client is not None:
                return
            if self._uri is None:
                self._store.make_ready()
            elif self._uri.startswith(("http://", "https://")):
                _probe(self._uri)

            from mlflow import MlflowClient

            self._client = MlflowClient(self._uri or self._store.uri)

    def log(self, study: Study, tables: Tables, folder: Path | str) -> None:
        """Log the runs that are new or changed, and then delete those that no longer match a result."""
        with self._explaining():
            files = aggregate_files(Path(folder))
            hashed = hashlib.sha256(b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files))
            records = {record.digest(hashed.hexdigest()): record for record in describe_runs(study, tables)}
            if self._uri is None and self._store.holds(study.name, records):
                return
        self.prepare()
        assert self._client is not None
        with self._explaining(), self._store.lock:
            experiment = self._experiment(self._client, study.name)
            _Sync(self._client, experiment, files, shared=self._uri is not None).apply(records)

    def _experiment(self, client: "MlflowClient", name: str) -> "Experiment":
        experiment = client.get_experiment_by_name(name)
        if experiment is None:
            # A server chooses where artifacts go; a database would choose the working directory.
            is_server = (self._uri or "").startswith(("http", "databricks"))
            location = None if is_server else self._store.artifacts.as_uri()
            return client.get_experiment(client.create_experiment(name, location, leaderboard_tags(name, ())))
        if experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)  # It would block the name.
        return experiment

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = (str(error).strip() or type(error).__name__).splitlines()[0][:300].rstrip(".")
            message = f"Could not log to MLflow at {self._uri or self._store.database}: {cause}."
            raise TrackingError(re.sub(r"://[^/\s]*@", "://", message)) from error


class _Sync:
    """One pass over one experiment. A run counts only once it has ended, so a pass may stop anywhere."""

    def __init__(
        self, client: "MlflowClient", experiment: "Experiment", files: list[Path], shared: bool
    ) -> None:
        self.client, self.experiment, self.files, self.shared = client, experiment, files, shared
        self.user = getpass.getuser()
        self.copies: Path | None = None

    def apply(self, records: dict[str, RunRecord]) -> None:
        runs: dict[str, str] = {}
        stale = []
        for run in self._our_runs():
            digest = run.data.tags[DIGEST_TAG]
            if digest in records and digest not in runs and run.info.status in ENDED:
                runs[digest] = run.info.run_id
            else:
                stale.append(run.info.run_id)
        for position, (digest, record) in enumerate(records.items()):
            if digest not in runs:
                runs[digest] = self._start_run(record, digest, leads=position == 0)
                if position == 0:
                    self._tag_experiment(records, leader=runs[digest])
                self.client.set_terminated(runs[digest], "FAILED" if record.failed else "FINISHED")
        for run_id in stale:
            self.client.delete_run(run_id)

    def _our_runs(self) -> Iterator[Any]:
        """On a shared server, a colleague's runs of a suite with the same name are not ours."""
        token = None
        while True:
            page = self.client.search_runs([self.experiment.experiment_id], page_token=token)
            for run in page:
                tags = run.data.tags
                if DIGEST_TAG in tags and (not self.shared or tags.get("riskbench.user") == self.user):
                    yield run
            if not (token := page.token):
                return

    def _start_run(self, record: RunRecord, digest: str, leads: bool) -> str:
        from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param

        tags = {**record.tags, DIGEST_TAG: digest, "riskbench.user": self.user, "mlflow.user": self.user}
        run = self.client.create_run(self.experiment.experiment_id, tags=tags, run_name=record.name).info
        now = int(time.time() * 1000)
        self.client.log_batch(
            run.run_id,
            metrics=[Metric(key, value, now, step) for key, step, value in record.metrics],
            params=[Param(key, value) for key, value in record.params.items()],
            synchronous=True,
        )
        dataset = Dataset(record.params["dataset"][:500], record.data_hash[:36], "code", '{"tags": {}}')
        context = InputTag("mlflow.data.context", "evaluation")
        self.client.log_inputs(run.run_id, [DatasetInput(dataset, [context])])
        self._attach_files(run, leads)

        return run.run_id

    def _attach_files(self, run: "RunInfo", leads: bool) -> None:
        """On disk, every run has hard links to one copy. A server gets the files once, in the first run."""
        from mlflow.utils.file_utils import local_file_uri_to_path

        if not run.artifact_uri.startswith("file:"):
            for file in self.files if leads else ():
                self.client.log_artifact(run.run_id, str(file))
            return
        folder = Path(local_file_uri_to_path(run.artifact_uri))
        folder.mkdir(parents=True, exist_ok=True)
        for file in self.files:
            _link_or_copy(self.copies and self.copies / file.name, file, folder / file.name)
        self.copies = folder

    def _tag_experiment(self, records: dict[str, RunRecord], leader: str) -> None:
        experiment = self.experiment
        logged = {key for record in records.values() for key, _, _ in record.metrics}
        tags = leaderboard_tags(experiment.name, logged)
        note = experiment.tags.get("mlflow.note.content", _NOTE)
        if self.files and note.startswith(_NOTE):
            link = f"#/experiments/{experiment.experiment_id}/runs/{leader}/artifacts/{self.files[0].name}"
            tags["mlflow.note.content"] = (
                f"{_NOTE} [Report and tables]({link}?workflowType=machine_learning)."
            )
        for key, value in tags.items():
            if experiment.tags.get(key) != value:
                self.client.set_experiment_tag(experiment.experiment_id, key, value)


def _link_or_copy(twin: Path | None, source: Path, destination: Path) -> None:
    if twin is not None:
        with suppress(OSError):  # Some file systems have no hard links.
            destination.hardlink_to(twin)
    if not destination.exists():
        shutil.copyfile(source, destination)


def _probe(server: str) -> None:
    """Fail in seconds where MLflow would retry. Any answer will do: MLflow handles logins and TLS."""
    import requests

    try:
        requests.get(f"{server.rstrip('/')}/health", timeout=_PROBE_SECONDS, allow_redirects=False)
    except requests.exceptions.SSLError:
        return
    except requests.RequestException as error:
        raise ConnectionError("the server does not answer. Check the address, and that it runs") from error
