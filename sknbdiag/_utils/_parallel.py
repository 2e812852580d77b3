"""Threads: ours over blocks of work, and those of the linear algebra library."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_IS_WORKER = ContextVar("is_worker", default=False)


def n_threads(n_jobs: int | None) -> int:
    """Resolve ``n_jobs`` by joblib's convention, ``parallel_config`` included.

    joblib's own ``effective_n_jobs`` answers for processes, which a daemon process
    may not start. It may start threads.
    """
    if _IS_WORKER.get():
        return 1
    if n_jobs is None:
        n_jobs = get_active_backend()[1] or 1
    return int(n_jobs if n_jobs > 0 else max(cpu_count() + 1 + n_jobs, 1))


def thread_map(
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> Iterator[Result]:
    """Yield ``function(item)`` in order, so that sums do not depend on ``n_jobs``."""
    threads = 1 if len(items) < 2 else min(n_threads(n_jobs), len(items))
    if threads == 1:
        yield from map(function, items)
        return
    # joblib.Parallel polls for results every 10 ms, longer than many a whole fit. And a
    # ThreadPoolExecutor takes no work once the program's main thread has returned.
    futures = deque(Future[Result]() for _ in items)
    waiting = deque(zip(items, futures, strict=True))

    def work() -> None:
        with suppress(IndexError):  # which says that no item is left
            while True:
                item, future = waiting.popleft()
                try:
                    future.set_result(function(item))
                except BaseException as error:
                    future.set_exception(error)

    # Each sees the caller's context variables, such as the vectors of texts so far.
    workers = [
        threading.Thread(target=copy_context().run, args=[work]) for _ in range(threads)
    ]
    for worker in workers:
        worker.start()
    try:
        while futures:
            yield futures.popleft().result()
    finally:
        waiting.clear()
        for worker in workers:
            worker.join()


def thread_each(
    function: Callable[[Item], object], items: Sequence[Item], n_jobs: int | None
) -> None:
    """Call ``function`` on every item for its effect."""
    for _ in thread_map(function, items, n_jobs):
        pass


def side_by_side(tasks: Sequence[Callable[[], Result]], n_workers: int) -> list[Result]:
    """Return the results of long tasks, each of which then keeps to one thread.

    The workers are threads, unless ``joblib.parallel_config`` names another backend.
    """
    if n_workers == 1:
        return [task() for task in tasks]
    # With no memory maps: numba would compile apart for arrays that are read-only.
    run = Parallel(n_workers, prefer="threads", batch_size=1, max_nbytes=None)
    return list(run(delayed(_on_one_thread)(task) for task in tasks))


def _on_one_thread(task: Callable[[], Result]) -> Result:
    token = _IS_WORKER.set(True)
    try:
        return task()
    finally:
        _IS_WORKER.reset(token)


def in_parts(
    function: Callable[[slice], Result], length: int, item_cost: float
) -> list[Result]:
    """Return ``function`` of runs that cover ``range(length)``, on joblib's ``n_jobs``.

    ``item_cost`` is in simple operations. The runs depend on it alone, so that no
    result depends on the threads, and a small job is one chunk.
    """
    n_parts = min(max(int(length * item_cost) >> 19, 1), 8)
    if n_parts == 1:
        return [function(slice(0, length))]
    return list(thread_map(function, slices(length, -(-length // n_parts)), None))


def slices(length: int, size: int) -> list[slice]:
    """Split ``range(length)`` into chunks of at most ``size``."""
    size = max(size, 1)
    return [slice(i, min(i + size, length)) for i in range(0, length, size)]


@cache
def _blas_libraries() -> ThreadpoolController:
    """Find the loaded libraries once, as the search takes milliseconds."""
    return ThreadpoolController().select(user_api="blas")


class _ProcessLimit:
    """Holds BLAS at one thread from the first caller's entry to the last one's exit.

    Those can be two different threads, and threadpoolctl lets only the thread that
    set a limit lift it. So a thread of our own does both.
    """

    def __init__(self) -> None:
        self._lock, self._n_callers = threading.Lock(), 0
        self._cleanup = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_callers:
                libraries = _blas_libraries()
                is_set, may_end = threading.Event(), threading.Event()

                def hold() -> None:
                    try:
                        with libraries.limit(limits=1):
                            is_set.set()
                            may_end.wait()
                    finally:
                        is_set.set()

                owner = threading.Thread(target=hold, daemon=True)
                owner.start()
                self._cleanup.callback(owner.join)
                self._cleanup.callback(may_end.set)
                is_set.wait()
            self._n_callers += 1

    def __exit__(self, *_: Any) -> None:
        with self._lock:
            self._n_callers -= 1
            if not self._n_callers:
                self._cleanup.close()


_PROCESS_LIMIT = _ProcessLimit()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep linear algebra on one thread, whose sums are the same on every run.

    OpenBLAS has one limit for the whole process. MKL and OpenMP builds have one for
    each thread, which the second limit here sets.
    """
    with _PROCESS_LIMIT, _blas_libraries().limit(limits=1):
        yield
