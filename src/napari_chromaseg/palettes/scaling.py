"""The scale on which colours are compared. It is the same for all channels, as in K-means."""

import math
from typing import cast

import numpy as np

from ..images.depth import full_scales
from ..images.intensity import IntensityRange
from ..images.signature import Signature

_TAIL = 0.001  # the share of pixels at each end that may lie outside the range
_MOST_HOT_PIXELS = 4
_LARGEST_CAMERA_VALUE = 2**16


def full_scale(signature: Signature) -> float:
    """The value that stands for full brightness: 255 for 8 bits, 4095 for 12, 1 for most floats."""
    bright = signature.levels[1]
    if bright > _LARGEST_CAMERA_VALUE:  # sums and the like, whose type's range says nothing
        return 2.0 ** math.ceil(math.log2(bright))
    return full_scales(np.dtype(signature.dtype), bright)[0]


def used_range(block: np.ndarray) -> IntensityRange:
    """The range that (channels, pixels) really spans, whatever a few outliers do."""
    low, high = _ends(block, _tail(block))
    span = (high - low).max() or np.abs(low).max() or 1.0
    return IntensityRange(tuple(low.tolist()), tuple((low + span).tolist()))


def channel_spans(block: np.ndarray) -> np.ndarray:
    """The width of each channel's own range."""
    low, high = _ends(block, _tail(block))
    return cast(np.ndarray, high - low)


def without_hot_pixels(block: np.ndarray) -> np.ndarray:
    """Leave out the very few pixels that lie more than a whole range beyond all others."""
    low, high = _ends(block, _hot_pixels(block))
    span = (high - low).max() * 1.0001  # off any exact tie, which rounding would decide
    hot = (block.min(axis=1) < low - span) | (block.max(axis=1) > high + span)
    if not hot.any():
        return block
    kept = ((block >= (low - span)[:, None]) & (block <= (high + span)[:, None])).all(axis=0)
    return block.compress(kept, axis=1) if kept.any() else block


def _tail(block: np.ndarray) -> int:
    return max(int(_TAIL * block.shape[1]), _hot_pixels(block))


def _hot_pixels(block: np.ndarray) -> int:
    return min(block.shape[1] // 200, _MOST_HOT_PIXELS)


def _ends(block: np.ndarray, skipped: int) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's least and greatest value but for `skipped`, unless those are all there is."""
    ordered = np.sort(block, axis=1)
    if (ordered[:, skipped] == ordered[:, -1 - skipped]).all():
        skipped = 0
    return ordered[:, skipped].astype(float), ordered[:, -1 - skipped].astype(float)
