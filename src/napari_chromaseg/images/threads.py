"""Running independent pieces of work on all cores."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import TypeVar

import numba
from threadpoolctl import ThreadpoolController

from ..progress import report

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 16  # each thread holds a tile's working memory

_blas_turn = threading.Lock()


def thread_count() -> int:
    """The cores that this process may use, or `NUMBA_NUM_THREADS` where that is set."""
    return min(numba.config.NUMBA_NUM_THREADS, _MOST_THREADS)  # type: ignore[attr-defined]


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], stage: str
) -> Iterator[Result]:
    """Yield `work(item)` in order, reporting progress and running only a little ahead."""
    report(stage, 0, len(items))
    threads = min(thread_count(), len(items))
    results = map(work, items) if threads <= 1 else _run_ahead(work, items, threads)
    for done, result in enumerate(results, 1):
        report(stage, done, len(items))
        yield result


def _run_ahead(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    pool = ThreadPoolExecutor(threads, thread_name_prefix="chromaseg")
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 3 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS threads spin on our cores after each call, and make results depend on their number.

    The limit is the whole process's, so callers take turns.
    """
    with _blas_turn, _libraries().limit(limits=1, user_api="blas"):
        yield


@cache
def _libraries() -> ThreadpoolController:
    import_module("scipy.linalg")  # it has a BLAS of its own, and only loaded ones are found
    return ThreadpoolController()
