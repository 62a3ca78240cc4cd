"""Work on all cores, for kernels that release the GIL."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def side_by_side[T, R](
    work: Callable[[T], R], tasks: Sequence[T], workers: int | None = None
) -> list[R]:
    """``work`` on each task, on all cores by default."""
    workers = min(workers or CORES, len(tasks))
    if workers <= 1:
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, tasks))
