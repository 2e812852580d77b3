"""Threads over blocks of work."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from joblib import effective_n_jobs

Item = TypeVar("Item")
Result = TypeVar("Result")


def n_threads(n_jobs: int | None) -> int:
    """Resolve ``n_jobs`` as joblib does, ``parallel_config`` included."""
    return int(effective_n_jobs(n_jobs))


def thread_map(
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> Iterator[Result]:
    """Yield ``function(item)`` in order, so that sums do not depend on ``n_jobs``."""
    threads = 1 if len(items) < 2 else min(n_threads(n_jobs), len(items))
    if threads == 1:
        yield from map(function, items)
        return
    # joblib.Parallel polls for results every 10 ms, longer than many a whole fit.
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(function, items)


def thread_each(
    function: Callable[[Item], object], items: Sequence[Item], n_jobs: int | None
) -> None:
    """Call ``function`` on every item for its effect."""
    for _ in thread_map(function, items, n_jobs):
        pass


def slices(length: int, size: int) -> list[slice]:
    """Cut ``range(length)`` into runs of at most ``size``."""
    size = max(size, 1)
    return [slice(i, min(i + size, length)) for i in range(0, length, size)]
