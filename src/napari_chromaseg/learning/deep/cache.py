"""The features of windows that were seen before, found by their pixels."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

from .backbone import Grids, backbone
from .windows import as_picture

MOST_BYTES = 2**29


class GridCache:
    """Keeps the most recently used. Threads that want the same features compute them once."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self.bytes = 0
        self._kept: OrderedDict[bytes, Grids] = OrderedDict()
        self._pending: dict[bytes, Future[Grids]] = {}
        self._lock = threading.Lock()

    def get(self, key: bytes, compute: Callable[[], Grids]) -> Grids:
        own: Future[Grids] = Future()
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key]
            pending = self._pending.setdefault(key, own)
        if pending is own:
            try:
                own.set_result(compute())
                self._keep(key, own.result())
            except BaseException as error:
                own.set_exception(error)
            finally:
                with self._lock:
                    del self._pending[key]
        return pending.result()

    def _keep(self, key: bytes, grids: Grids) -> None:
        with self._lock:
            self._kept[key] = grids
            self.bytes += _size(grids)
            while self.bytes > self.most_bytes:
                self.bytes -= _size(self._kept.popitem(last=False)[1])


_cache = GridCache(MOST_BYTES)


def window_features(steps: np.ndarray) -> Grids:
    """The features of what `Exposure.steps` gave. An image that was edited is never mistaken."""
    digest = hashlib.sha256(str(steps.shape).encode())
    digest.update(steps.data)
    return _cache.get(digest.digest(), lambda: backbone().grids(as_picture(steps)))


def _size(grids: Grids) -> int:
    return sum(grid.nbytes for grid in grids)
