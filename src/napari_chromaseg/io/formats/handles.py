"""Files that are slow to open, and are read many times."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

from ..info import version_of

_latest: ContextVar[dict[Path, Any]] = ContextVar("the file that was used last")


@contextmanager
def reusing_files() -> Iterator[None]:
    """Within this block, `reused` leaves the latest file open for the next call."""
    if _latest.get(None) is not None:
        yield
        return
    token = _latest.set({})
    try:
        yield
    finally:
        _close_latest()
        _latest.reset(token)


@contextmanager
def reused(opener: Callable[[], Any], path: Path) -> Iterator[Any]:
    """A reader's file. After an error it is opened anew, so that it shows the same fault again."""
    with reusing_files():
        files = _latest.get()
        file = files.pop(path) if path in files else opener()
        try:
            yield file
        except BaseException:
            file.close()
            raise
        _close_latest()
        files[path] = file


def _close_latest() -> None:
    while files := _latest.get():
        files.popitem()[1].close()


@contextmanager
def kept_open(opener: Callable[[Path], Any], path: Path) -> Iterator[Any]:
    """A reader's file, for one thread at a time. The latest two stay open."""
    held = _held(opener, *version_of(path))
    with held.lock:
        yield held.file


class _HeldFile:
    def __init__(self, file: Any) -> None:
        self.file, self.lock = file, Lock()
        weakref.finalize(self, file.close)


@lru_cache(maxsize=2)
def _held(opener: Callable[[Path], Any], path: Path, _modified: int, _size: int) -> _HeldFile:
    return _HeldFile(opener(path))
