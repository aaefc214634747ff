"""Telling images apart by all of their pixels."""

import hashlib
import math
from threading import Lock
from typing import Any

import numpy as np

from ..images.image import loaded

_LARGEST_LAZY_BYTES = 2**28  # reading more than this from a disk or a server is not worth it
_HASHED_AT_ONCE = 2**22  # values


class Fingerprint:
    """A hash of an array, computed when first asked for, on any thread.

    It is None for a very large lazy array, which is then known by its file alone.
    """

    def __init__(self, pixels: Any = None, known: str | None = None) -> None:
        self._pixels, self._value, self._once = pixels, known, Lock()

    @property
    def value(self) -> str | None:
        with self._once:
            if self._pixels is not None:
                self._value, self._pixels = _hash(self._pixels), None
            return self._value

    def matches(self, other: "Fingerprint") -> bool:
        return self.value is not None and self.value == other.value


def _hash(pixels: Any) -> str | None:
    dtype, size = pixels.dtype.newbyteorder("<"), math.prod(pixels.shape)
    if not isinstance(pixels, np.ndarray):
        if size * dtype.itemsize > _LARGEST_LAZY_BYTES:
            return None
        try:
            pixels = loaded(pixels[...])
        except Exception:  # its file has gone, which must not keep the strokes from being saved
            return None
    digest = hashlib.sha256(dtype.str.encode())
    step = max(_HASHED_AT_ONCE * len(pixels) // size, 1)
    for start in range(0, len(pixels), step):
        digest.update(np.ascontiguousarray(pixels[start : start + step], dtype).data)
    return digest.hexdigest()
