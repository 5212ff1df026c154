"""Run one function over many tasks, here or on a Dask cluster, and yield the results in order."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import TypeVar

from annot.errors import AnnotError

Task = TypeVar("Task")
Result = TypeVar("Result")

_PATIENCE = 20  # seconds to wait for a scheduler, and for its first worker


def run_in_order(
    function: Callable[[Task], Result], tasks: Iterable[Task], threads: int = 1, scheduler: str | None = None
) -> Iterator[Result]:
    """`threads` of 0 is every core granted. On a cluster, the workers' own threads count instead."""
    if threads < 0:
        raise AnnotError(f"--threads is 1 or more, or 0 for every core, not {threads}.")
    if threads == 1 and scheduler is None:
        yield from map(function, tasks)
        return
    from joblib import Parallel, delayed, parallel_config

    with _cluster(scheduler) if scheduler else parallel_config("threading", n_jobs=threads or -1):
        yield from Parallel(return_as="generator", batch_size=1)(map(delayed(function), tasks))


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    from joblib import parallel_config

    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise AnnotError("--scheduler needs Dask: install annot with its [dask] extra.") from error
    try:
        client = Client(address, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise AnnotError(
            f"No Dask scheduler answers at {address}: give its address, as tcp://HOST:PORT."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError as error:
            raise AnnotError(
                f"The Dask scheduler at {address} has no workers: start some with `dask worker`."
            ) from error
        try:
            with parallel_config("dask", n_jobs=-1):
                yield
        except (KilledWorker, CancelledError) as error:
            raise AnnotError(
                f"The Dask cluster at {address} lost a chunk for good: see its workers' logs."
            ) from error
