"""Run one function over many tasks, here or on a Dask cluster, and yield the results in order."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


def run_in_order(
    function: Callable[[Task], Result], tasks: Iterable[Task], threads: int = 1, scheduler: str | None = None
) -> Iterator[Result]:
    if threads == 1 and scheduler is None:
        yield from map(function, tasks)
        return
    from joblib import Parallel, delayed

    yield from Parallel(threads or -1, backend="threading", return_as="generator")(
        map(delayed(function), tasks)
    )
