"""What a reader knows about a file before it decodes any pixel."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..defaults import MAX_BYTES_IN_MEMORY
from ..errors import InputError
from ..images.axes import CHANNEL, Shape, size_of
from ..images.image import Image
from ..images.units import conversion, in_seconds, length_unit
from .wording import some_of

Quantity = tuple[Any, Any]  # a value and its unit, as a file writes them
OWN_SOFTWARE = "Chromaseg"  # in the files that we write

_Item = TypeVar("_Item")
_MOST_LISTED = 6


@dataclass(frozen=True)
class FileInfo:
    """An image file's layout. `axes`, `spacing` and `unit` are None where it does not say."""

    shape: Shape
    axes: str | None
    spacing: tuple[float, ...] | None = (
        None  # along (Z,) Y and X; without Z where its size is unknown
    )
    unit: str | None = None
    levels: int = 1  # of a pyramid
    is_tiled: bool = False
    orientation: int = 1  # a photo's EXIF code; `shape` is upright
    companions: tuple[Path, ...] = ()  # other files that hold some of the planes
    channel_names: tuple[str, ...] | None = None
    bit_depth: int | None = None  # the bits that the camera used, where the file states them
    frame_interval: float | None = None  # seconds
    translation: tuple[float, ...] | None = None  # of the first pixel's centre, like `spacing`
    known_axes: str | None = None  # such as "?YXC", where `axes` is None


class Series(NamedTuple):
    """One of the images in a file or data set."""

    name: str
    files: tuple[Path, ...]  # all that it needs; the first is the one to open
    stands_alone: bool = False  # whether that file holds no other image


class ImageSource(NamedTuple):
    info: FileInfo
    pixels: Callable[[], Any]  # a numpy array, or a lazy one for a large image


def layout_of(image: Image, shape: Shape, axes: str, is_tiled: bool = False) -> FileInfo:
    """The layout of a result that lies on `image`."""
    return FileInfo(
        shape,
        axes,
        image.spacing,
        image.unit,
        is_tiled=is_tiled,
        frame_interval=image.frame_interval,
        translation=image.translation,
    )


def calibrated(
    info: FileInfo,
    lengths: Mapping[str, Quantity],
    offsets: Mapping[str, Quantity] | None = None,
    interval: Quantity = (None, None),
) -> FileInfo:
    """`info` with a pixel's size and the image's place, as a file states them by axis letter."""
    axes = info.axes or ""
    frame_interval = seconds(*interval) if "T" in axes else None
    (height, y_unit), (width, x_unit) = (_length(lengths, axis) for axis in "YX")
    if not (height and width) or bool(y_unit) != bool(x_unit):
        return replace(info, frame_interval=frame_interval)
    sizes = {"Y": height * conversion(y_unit, x_unit), "X": width}
    depth, z_unit = _length(lengths, "Z")
    if "Z" in axes and depth and bool(z_unit) == bool(x_unit):
        sizes = {"Z": depth * conversion(z_unit, x_unit), **sizes}
    elif "Z" in axes and info.shape[axes.index("Z")] == 1:
        sizes = {"Z": width, **sizes}
    places = [(offsets or {}).get(axis, (0, None)) for axis in sizes]
    shifts = [number(value) * conversion(length_unit(unit), x_unit) for value, unit in places]
    is_known = x_unit or set(sizes.values()) != {1}
    return replace(
        info,
        spacing=tuple(map(_rounded, sizes.values())) if is_known else None,
        unit=x_unit,
        frame_interval=frame_interval,
        translation=tuple(map(_rounded, shifts)) if any(shifts) else None,
    )


def with_channels(info: FileInfo, names: Iterable[Any], bits: Any, dtype: np.dtype) -> FileInfo:
    """`info` with the channels' names if each has its own, and the bit depth if it says anything.

    Programs state the type's full depth when they do not know better.
    """
    named = tuple(str(name or "") for name in names)
    count = size_of(CHANNEL, info.axes or "", info.shape) if info.axes else 0
    is_short = dtype.kind in "ui" and 8 <= number(bits) < 8 * dtype.itemsize
    return replace(
        info,
        channel_names=named if all(named) and 0 < len(set(named)) == len(named) == count else None,
        bit_depth=int(number(bits)) if is_short else None,
    )


def by_axis(values: Sequence[float] | None) -> dict[str, float]:
    """A spacing or a translation by axis letter."""
    return dict(zip("XYZ", reversed(values or ()), strict=False))


def number(value: Any) -> float:
    """A number from a file's metadata; 0 for whatever else stands there."""
    try:
        return float(value) if math.isfinite(float(value)) else 0.0
    except (TypeError, ValueError):
        return 0.0


def seconds(value: Any, unit: Any) -> float | None:
    return _rounded(number(value) * in_seconds(unit)) or None


def distinct_names(names: Sequence[Any], noun: str = "Image") -> list[str]:
    """Names for a file's images. Those that are missing or repeated get a number."""
    stated = [str(name or "").strip() for name in names]
    counts = Counter(stated)
    return [
        name if name and counts[name] == 1 else f"{name or noun} #{position}"
        for position, name in enumerate(stated, 1)
    ]


def chosen_series(by_name: Mapping[str, _Item], name: str | None) -> _Item:
    """The image that is called `name`, or the only one."""
    if not by_name:
        raise ValueError("it holds no image")
    if name in by_name:
        return by_name[str(name)]
    if name is None and len(by_name) == 1:
        return next(iter(by_name.values()))
    listed = some_of(map(repr, by_name), _MOST_LISTED)
    if name is not None:
        raise InputError(f"it has no image called '{name}', only {listed}.")
    raise InputError(
        f"it holds {len(by_name)} separate images: {listed}. Choose one with series=, or list "
        "them with find_images."
    )


def version_of(path: Path) -> tuple[Path, int, int]:
    """A key under which what was read from a file may be kept."""
    status = path.stat()
    return path.absolute(), status.st_mtime_ns, status.st_size


def _length(lengths: Mapping[str, Quantity], axis: str) -> tuple[float, str | None]:
    value, unit = lengths.get(axis, (0, None))
    return abs(number(value)), length_unit(unit)


def _rounded(value: float) -> float:
    """Nine digits drop the error of TIFF's fractions: 0.65 stays 0.65."""
    return float(f"{value:.9g}")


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
