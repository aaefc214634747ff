"""Running independent pieces of work on all cores."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numba

from ..progress import report

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 16  # each thread holds a tile's working memory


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
