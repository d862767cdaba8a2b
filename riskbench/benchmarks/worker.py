"""A worker process, and the handle that drives it.

Process pools can't say which call killed a worker, nor stop one call that hangs. A worker reports each
cell as it ends, so a crash or a hang costs that cell alone. Importing this module is cheap, so workers can
be started while the suite is still being read.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from riskbench.benchmarks.tasks import Task
    from riskbench.results.cells import Cell

# One thread each: the cores are shared out by process, and sums don't depend on how many there are.
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class Attempt(NamedTuple):
    cells: list["Cell"]
    """Those of the task's cells that ended, in order."""
    loss: str | None = None
    """Why the next one did not."""
    timed_out: bool = False


class Worker:
    def __init__(self) -> None:
        environment = os.environ | dict.fromkeys(_THREAD_SETTINGS, "1")
        environment["PYTHONPATH"] = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as worker; worker.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the parent, which saves what has ended
        )
        self._ready = False

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, workload: Path, task: "Task") -> Attempt:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None and replies is not None
        cells, deadline = [], float("inf")
        try:
            self._ready = self._ready or pickle.load(replies)
            pickle.dump((workload, task), requests)
            requests.flush()
            for _ in task.cells:
                deadline = time.monotonic() + task.timeout
                alarm = threading.Timer(task.timeout, self.kill)
                alarm.start()
                try:
                    cells.append(pickle.load(replies))
                finally:
                    alarm.cancel()
        except (EOFError, OSError, pickle.UnpicklingError):
            self.close()
            if time.monotonic() >= deadline:
                return Attempt(
                    cells, f"stopped after {task.timeout:g} s; `timeout` in [validation] sets that", True
                )
            return Attempt(cells, f"its process died ({_cause(self._process.returncode)})")
        return Attempt(cells)

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._process:
            pass


def _cause(status: int) -> str:
    if status >= 0:
        return f"exit status {status}"
    return signal.Signals(-status).name + (", as when memory runs out" if status == -9 else "")


def serve() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a plugin prints must not land among the replies
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()

    gc.disable()  # importing makes many objects and no garbage
    import joblib

    from riskbench.benchmarks.tasks import run_task

    gc.freeze()
    gc.enable()
    load = lru_cache(maxsize=1)(partial(joblib.load, mmap_mode="r"))

    def reply(message: object) -> None:
        pickle.dump(message, replies, protocol=5)
        replies.flush()

    with suppress(EOFError, BrokenPipeError):
        reply(True)
        while True:
            path, task = pickle.load(requests)
            for cell in run_task(load(path), task):
                reply(cell)
    os._exit(0)


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
