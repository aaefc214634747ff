"""Files that are slow to open, and are read many times."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

from ..info import version_of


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
