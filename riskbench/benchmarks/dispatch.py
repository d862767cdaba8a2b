"""Handing tasks to a pool, storing what comes back, and getting past crashes and hangs."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from riskbench.benchmarks.pool import Pool
from riskbench.benchmarks.tasks import Task
from riskbench.results.cells import Cell
from riskbench.results.records import Fit


def dispatch(tasks: Sequence[Task], pool: Pool, save: Callable[[list[Cell]], None]) -> None:
    """Run the tasks, and close the pool. Whatever stops this, the cells that had ended are saved."""
    stopping = threading.Event()
    given_up: dict[tuple[str, int], str] = {}

    def see_through(task: Task) -> None:
        ended: list[Cell] = []
        waiting, crashed_once = dict(task.cells), set()
        while waiting and not stopping.is_set():
            for key, number in list(waiting.items()):
                if reason := given_up.get((task.dataset, number)):
                    ended.append(Cell(key, Fit(f"not tried, since in another split {reason}")))
                    del waiting[key]
            if not waiting:
                break
            attempt = pool.run(task._replace(cells=waiting))
            ended += attempt.cells
            waiting = dict(list(waiting.items())[len(attempt.cells) :])
            if attempt.loss is None or not waiting or stopping.is_set():
                continue
            # A process can be killed from outside, so a cell gets a second try. One that fails again
            # leaves its model unranked, and its other splits are not worth the wait.
            culprit = next(iter(waiting))
            if attempt.timed_out or culprit in crashed_once:
                given_up[task.dataset, waiting.pop(culprit)] = attempt.loss
                ended.append(Cell(culprit, Fit(attempt.loss)))
            crashed_once.add(culprit)
        if ended:
            save(ended)

    threads = ThreadPoolExecutor(pool.slots)
    try:
        for finished in as_completed([threads.submit(see_through, task) for task in tasks]):
            finished.result()
    finally:
        stopping.set()
        pool.close()
        threads.shutdown(cancel_futures=True)
