"""What a reader knows about a file before it decodes any pixel."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..defaults import MAX_BYTES_IN_MEMORY
from ..errors import InputError
from ..images.axes import Shape
from ..images.units import conversion, length_unit


@dataclass(frozen=True)
class FileInfo:
    """An image file's layout. `axes`, `spacing` and `unit` are None where it does not say."""

    shape: Shape
    axes: str | None
    spacing: tuple[float, ...] | None = None  # along (Z,) Y and X
    unit: str | None = None
    levels: int = 1  # of a pyramid
    is_tiled: bool = False
    orientation: int = 1  # a photo's EXIF code; `shape` is upright
    companions: tuple[Path, ...] = ()  # other files that hold some of the planes
    channel_names: tuple[str, ...] | None = None
    bit_depth: int | None = None  # the bits that the camera used, where the file states them
    frame_interval: float | None = None  # seconds
    translation: tuple[float, ...] | None = None  # of the first pixel's centre, like `spacing`


class Series(NamedTuple):
    """One of the images in a file or data set."""

    name: str
    files: tuple[Path, ...]  # all that it needs; the first is the one to open


class ImageSource(NamedTuple):
    info: FileInfo
    pixels: Callable[[], Any]  # a numpy array, or a lazy one for a large image


def pixel_size(lengths: Sequence[tuple[Any, Any]]) -> tuple[tuple[float, ...] | None, str | None]:
    """A spacing and its unit, from a (length, unit) per axis as a file states them."""
    sizes = [float(length or 0) for length, _ in lengths]
    units = [length_unit(name) for _, name in lengths]
    unit = units[-1] if all(units) else None
    if not all(0 < size < math.inf for size in sizes) or (not unit and set(sizes) == {1}):
        return None, None
    if any(units) and not unit:
        return None, None
    # Nine digits drop the error of TIFF's fractions: 0.65 stays 0.65.
    converted = (size * conversion(own, unit) for size, own in zip(sizes, units, strict=True))
    return tuple(float(f"{size:.9g}") for size in converted), unit


def check_fits_memory(shape: Shape, dtype: np.dtype) -> None:
    size = math.prod(shape) * dtype.itemsize
    if size > MAX_BYTES_IN_MEMORY:
        raise InputError(
            f"its size of {shape} needs {size / 2**30:,.0f} GiB at once, and the limit is "
            f"{MAX_BYTES_IN_MEMORY // 2**30} GiB. Store larger images as tiled TIFF or OME-Zarr, "
            "which chromaseg segment and open_image read piece by piece."
        )


def check_level(level: int, levels: int) -> None:
    if not 0 <= level < levels:
        raise InputError(
            f"it has no pyramid level {level}. Choose from 0 (the finest) to {levels - 1}."
        )
