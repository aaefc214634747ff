"""TIFFs whose values are not yet red, green and blue: palettes, CMYK and YCbCr."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile

from ..info import OWN_SOFTWARE

ToRgb = Callable[[np.ndarray], np.ndarray]

_SMOOTH_STEP = 16  # of 255, between neighbouring entries of a display table
_SMOOTH_SHARE = 0.75  # it may have a few steps, and marker colours
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.APERIO_JP2000_YCBC)
_LUMA = 0.299, 0.587, 0.114


def colour_conversion(tiff: TiffFile, page: Any, as_labels: bool) -> ToRgb | None:
    """What turns stored values, with any samples last, into RGB; None if they are right."""
    if page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4:
        return _from_cmyk
    is_raw = page.compression not in _JPEG and page.samplesperpixel == 3  # JPEG converts its own
    if page.photometric == PHOTOMETRIC.YCBCR and is_raw:
        return _from_ycbcr
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None or as_labels:
        return None
    table = page.colormap.T
    table = (table >> 8 if table.max() > 255 else table).astype(np.uint8)
    is_scientific = tiff.is_imagej or tiff.is_ome or tiff.is_sem or tiff.is_fei or tiff.is_lsm
    if is_scientific or tiff.is_stk or page.software == OWN_SOFTWARE or _is_display_table(table):
        return None
    return partial(np.take, table, axis=0)


def _is_display_table(table: np.ndarray) -> bool:
    """One that tints intensities runs smoothly. A picture's palette jumps, and may be padded."""
    steps = np.abs(np.diff(table.astype(int), axis=0)).max(axis=1)
    steps = np.trim_zeros(steps, "b")
    return bool(steps.size and np.mean(steps <= _SMOOTH_STEP) >= _SMOOTH_SHARE)


def _from_cmyk(values: np.ndarray) -> np.ndarray:
    white = np.iinfo(values.dtype).max
    rgb: np.ndarray = np.rint((white - values[..., :3]) * (1 - values[..., 3:4] / white))
    return rgb.astype(values.dtype)


def _from_ycbcr(values: np.ndarray) -> np.ndarray:
    white = np.iinfo(values.dtype).max
    luma, blue, red = np.moveaxis(values.astype(np.float32), -1, 0)
    red = luma + (red - (white + 1) // 2) * (2 - 2 * _LUMA[0])
    blue = luma + (blue - (white + 1) // 2) * (2 - 2 * _LUMA[2])
    green = (luma - _LUMA[0] * red - _LUMA[2] * blue) / _LUMA[1]
    rgb: np.ndarray = np.rint(np.stack([red, green, blue], axis=-1))
    return rgb.clip(0, white).astype(values.dtype)
