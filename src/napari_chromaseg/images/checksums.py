"""Telling quickly whether an array has changed."""

from typing import Any

import numpy as np


def checksum(array: np.ndarray) -> int:
    """CRC-32, by libdeflate, which is several times as fast as zlib."""
    from imagecodecs import deflate_crc32

    buffer: Any = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return int(deflate_crc32(buffer))
