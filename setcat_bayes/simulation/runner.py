"""One function over many tasks: on this machine's cores, or on a Dask cluster."""

import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from importlib.util import find_spec

import joblib
import pandas as pd
import scipy.linalg  # noqa: F401  (a BLAS must be loaded before its threads can be limited)
from rich import progress as bars
from rich.console import Console
from threadpoolctl import threadpool_limits

from setcat_bayes import __version__
from setcat_bayes.errors import InputError
from setcat_bayes.simulation.checkpoints import Checkpoint, Tables

CONNECT_SECONDS = 10
_one_at_a_time = threading.Lock()


def run_tasks[Task](
    function: Callable[[Task], Tables],
    tasks: Sequence[Task],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    checkpoint: Checkpoint | None = None,
    progress: bool = True,
) -> Tables:
    """Run ``function`` on every task, and stack its tables of each name in the tasks' order.

    The result does not depend on the workers, provided that each task carries its own seed.

    Parameters
    ----------
    function : takes a task and returns DataFrames by name; bind shared inputs with ``partial``
    tasks : numbers, strings, tuples, dataclasses or anything else that can be written as JSON
    workers : local processes (default: one per core; 1 runs in this process)
    scheduler : the address of a Dask scheduler, whose workers then run the tasks
    checkpoint : where finished tasks are kept, so that an interrupted run goes on from there
    """
    results = {
        place: checkpoint.read(task)
        for place, task in enumerate(tasks)
        if checkpoint is not None and checkpoint.holds(task)
    }
    waiting = [place for place in range(len(tasks)) if place not in results]
    finished = as_finished(
        function,
        [tasks[place] for place in waiting],
        workers=workers,
        scheduler=scheduler,
        progress=progress,
        done_before=len(results),
    )
    with closing(finished):
        for turn, tables in finished:
            results[waiting[turn]] = tables
            if checkpoint is not None:
                checkpoint.write(tasks[waiting[turn]], tables)
    stacks: dict[str, list[pd.DataFrame]] = {}
    for place in range(len(tasks)):
        for name, table in results[place].items():
            stacks.setdefault(name, []).append(table)
    return {name: pd.concat(stack, ignore_index=True) for name, stack in stacks.items()}


def as_finished[Task, Result](
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    done_before: int = 0,
) -> Generator[tuple[int, Result]]:
    """Yield each task's place and result as it finishes. The options are those of `run_tasks`."""
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, got {workers}.")
    if workers is not None and scheduler is not None:
        raise InputError("Give workers or scheduler, not both: a cluster has its own workers.")
    if not tasks:
        return
    run = partial(_run_one, function, __version__)
    numbered = list(enumerate(tasks))
    bar = bars.Progress(
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        disable=not progress,
    )
    if scheduler is None:
        results = _run_locally(run, numbered, workers)
    else:
        results = _run_on_cluster(run, numbered, scheduler, bar.console)
    with bar, closing(results):
        line = bar.add_task("", total=done_before + len(tasks), completed=done_before)
        for result in results:
            yield result
            bar.advance(line)


def _run_one[Task, Result](
    function: Callable[[Task], Result], version: str, numbered: tuple[int, Task]
) -> tuple[int, Result]:
    if version != __version__:
        raise InputError(f"A worker has setcat-bayes {__version__}. Install {version} there.")
    place, task = numbered
    # Sums round differently on several BLAS threads, and the limit is one for the whole process.
    with _one_at_a_time, threadpool_limits(1):
        return place, function(task)


def _run_locally[Task, Result](
    run: Callable[[Task], Result], tasks: list[Task], workers: int | None
) -> Generator[Result]:
    processes = min(workers or joblib.cpu_count(), len(tasks))
    pool = joblib.Parallel(processes, return_as="generator_unordered", max_nbytes=None)
    yield from pool(joblib.delayed(run)(task) for task in tasks)


def _run_on_cluster[Task, Result](
    run: Callable[[Task], Result], tasks: list[Task], address: str, console: Console
) -> Generator[Result]:
    if find_spec("distributed") is None:
        raise InputError("A scheduler needs the extra: pip install 'setcat-bayes[cluster]'.")
    from distributed import Client, as_completed

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}). "
            "Give the address that `dask scheduler` printed, such as tcp://10.0.0.5:8786."
        ) from None
    with client:
        if not client.nthreads():
            console.print("The scheduler has no workers yet. Waiting for `dask worker`.")
        # A result that dies with its worker is computed again, and `result` waits for that.
        for future in as_completed(client.map(run, tasks, pure=False), loop=client.loop):
            yield future.result()
