"""Worker processes on this machine, which map one copy of each cohort."""

import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from riskbench.benchmarks.worker import Attempt, Worker
from riskbench.errors import InputError

if TYPE_CHECKING:
    from riskbench.benchmarks.tasks import Task


class Pool(Protocol):
    """Where tasks run."""

    slots: int
    """How many threads should call `run` at once."""
    cores: int
    """How many tasks can make progress at once."""

    def share(self, workloads: dict[str, Path]) -> None:
        """Make each dataset's workload file available to the workers."""

    def run(self, task: "Task") -> Attempt: ...

    def close(self) -> None:
        """Stop all work. Calls of `run` return soon after."""


def open_pool(jobs: int | None, scheduler: str | None) -> Pool:
    if scheduler is None:
        return LocalPool(jobs)
    try:
        from riskbench.benchmarks.cluster import DaskPool
    except ModuleNotFoundError as error:
        raise InputError("--scheduler needs Dask. Install riskbench with its `cluster` extra.") from error
    return DaskPool(scheduler)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalPool:
    def __init__(self, jobs: int | None = None) -> None:
        if jobs is not None and jobs < 1 and jobs != -1:
            raise InputError(f"jobs is {jobs}. Give 1 or more, or leave it out to use all cores.")
        self.slots = available_cores() if jobs in (None, -1) else int(jobs or 1)
        self.cores = min(self.slots, available_cores())
        self._workloads: dict[str, Path] = {}
        self._lock = threading.Lock()
        self._closed = False
        # It imports its libraries while this process imports its own.
        self._idle = [Worker()]
        self._busy: set[Worker] = set()

    def share(self, workloads: dict[str, Path]) -> None:
        self._workloads = workloads

    def run(self, task: "Task") -> Attempt:
        with self._lock:
            if self._closed:
                return Attempt([], "the run was stopped")
            worker = self._idle.pop() if self._idle else Worker()
            self._busy.add(worker)
        attempt = worker.run(self._workloads[task.dataset], task)
        with self._lock:
            self._busy.remove(worker)
            if worker.alive and not self._closed:
                self._idle.append(worker)
            else:
                worker.close()
        return attempt

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.kill()
            while self._idle:
                self._idle.pop().close()
