"""Timing and printing, shared by the benchmarks."""

import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

from threadpoolctl import threadpool_limits


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of `repeats` calls on one thread. Warm up kernels first."""
    best = float("inf")
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.process_time()
            work()
            best = min(best, time.process_time() - start)
    return best


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, ready for docs/."""
    for cells in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    print()
