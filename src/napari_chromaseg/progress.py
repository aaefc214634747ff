"""Progress reports and cancellation, without a parameter on every call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, int, int], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Send this thread's reports to `watcher(stage, done, total)`, which may raise `Cancelled`."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(stage: str, done: int, total: int) -> None:
    """Tell the watcher, if any, how far `stage` is. Work can be cancelled at each report."""
    if watcher := _watcher.get():
        watcher(stage, done, total)
