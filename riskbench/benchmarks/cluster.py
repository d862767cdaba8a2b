"""Running tasks on a Dask cluster.

Each Dask worker drives worker processes of our own, as a local run does. So the numbers are the same, and
an estimator that crashes takes down neither the Dask worker nor its copy of the cohort.
"""

import platform
import shutil
import tempfile
import threading
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from distributed import Client, KilledWorker, WorkerPlugin, get_worker

from riskbench.benchmarks.pool import LocalPool
from riskbench.benchmarks.tasks import Task
from riskbench.benchmarks.worker import Attempt
from riskbench.errors import InputError, RunError
from riskbench.estimators.fingerprint import library_versions

_FEWEST_SLOTS = 64  # tasks kept queued, for workers that a batch system has yet to start


def _versions() -> dict[str, str]:
    return {"python": ".".join(platform.python_version_tuple()[:2]), **library_versions()}


def _require_versions(wanted: dict[str, str]) -> None:
    if differing := [
        f"{name} {own}, not {wanted.get(name)}"
        for name, own in _versions().items()
        if own != wanted.get(name)
    ]:
        raise InputError(
            f"A Dask worker has {'; '.join(differing)}. Give the workers this machine's versions."
        )


class _Workloads(WorkerPlugin):
    """The scheduler hands this to every worker once, those that join later too."""

    def __init__(self, contents: dict[str, bytes]) -> None:
        self.contents = contents

    def setup(self, worker: Any) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=worker.local_directory))
        paths = {dataset: self.folder / str(number) for number, dataset in enumerate(self.contents)}
        for dataset, path in paths.items():
            path.write_bytes(self.contents.pop(dataset))
        self.pool = LocalPool(worker.state.nthreads)
        self.pool.share(paths)

    def teardown(self, worker: Any) -> None:
        self.pool.close()
        shutil.rmtree(self.folder, ignore_errors=True)


def _run_on_worker(plugin: str, versions: dict[str, str], boxed: "_Boxed") -> "_Boxed":
    _require_versions(versions)
    workloads = get_worker().plugins[plugin]
    assert isinstance(workloads, _Workloads)
    return _Boxed(workloads.pool.run(boxed.content))


class _Boxed:
    """Dask looks inside tuples and dicts for tasks of its own."""

    def __init__(self, content: Any) -> None:
        self.content = content


class DaskPool:
    def __init__(self, address: str) -> None:
        self._address, self._plugin = address, f"riskbench-{uuid4().hex}"
        self._closing = threading.Event()
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
        try:
            self._client.run(_require_versions, _versions())
        except Exception as error:
            self._client.close()
            if isinstance(error, InputError):
                raise
            raise InputError(
                f"The workers at {address} can't run riskbench ({error}). Install it there."
            ) from error
        self.cores = sum(self._client.nthreads().values())
        self.slots = max(2 * self.cores, _FEWEST_SLOTS)

    def share(self, workloads: dict[str, Path]) -> None:
        contents = {dataset: path.read_bytes() for dataset, path in workloads.items()}
        self._client.register_plugin(_Workloads(contents), name=self._plugin)

    def run(self, task: Task) -> Attempt:
        try:
            future = self._client.submit(_run_on_worker, self._plugin, _versions(), _Boxed(task), pure=False)
            return future.result().content
        except KilledWorker:
            return Attempt([], "several Dask workers in turn were lost while fitting it")
        except InputError:
            raise
        except (Exception, CancelledError) as error:
            if self._closing.is_set():
                return Attempt([], "the run was stopped")
            raise RunError(
                f"Lost the Dask cluster at {self._address} ({type(error).__name__}). "
                "The fits that had ended are stored, and the same command resumes."
            ) from error

    def close(self) -> None:
        if self._closing.is_set():
            return
        self._closing.set()
        if self._client.status == "running":
            with suppress(ValueError, OSError):  # nothing was shared, or the scheduler is gone
                self._client.unregister_worker_plugin(self._plugin)
        self._client.close()
