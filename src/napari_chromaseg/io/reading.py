"""Images and labels from files, with their axes and pixel size."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..defaults import MAX_PIXELS
from ..errors import InputError
from ..images.array import ImageArray
from ..images.axes import CHANNEL, Shape
from ..images.image import Image, as_image
from ..images.units import length_unit
from ..storage.atomic import PathName
from ..storage.faults import reading
from . import pictures
from .folders import is_zarr
from .info import FileInfo, Source, check_level
from .labels import as_labels
from .orientation import fitted_to_photo

_TIFF_SIGNATURES = (b"II", b"MM")


def describe(path: PathName, level: int = 0) -> FileInfo:
    """The shape, axes and pixel size that `read_image` would give, without decoding pixels."""
    with reading(path):
        return _source(Path(path), level).info


def read_image(path: PathName, level: int = 0) -> ImageArray:
    """A PNG, JPEG, BMP, TIFF or OME-Zarr image in memory, with `axes`, `spacing` and `unit`.

    Photos are turned upright. `level` counts down a pyramid from 0, the finest.
    """
    with reading(path):
        info, pixels = _source(Path(path), level)
        return ImageArray(np.asarray(pixels()), info.axes, info.spacing, info.unit)


def open_image(
    path: PathName,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    level: int = 0,
    fits: Callable[[str, Shape], bool] | None = None,
    unit: str | None = None,
) -> Image:
    """Like `read_image`, but a large TIFF or a Zarr stays on disk and is read piece by piece.

    `axes`, `spacing` and `unit` replace the file's. Where nothing gives the axes,
    `fits(axes, shape)` may rule out readings.
    """
    with reading(path):
        info, pixels = _source(Path(path), level)
        data = pixels()
        axes = axes or info.axes or as_image(data, spacing=spacing, fits=fits).axes
        image = as_image(Image(data, axes, info.spacing, info.unit), axes, spacing)
        if unit and image.spacing is None:
            raise InputError(f"it has no pixel size for the unit {unit}. Give the spacing too.")
        return replace(image, unit=checked_unit(unit)) if unit else image


def read_labels(path: PathName, photo: PathName | None = None, level: int = 0) -> ImageArray:
    """A mask or painted labels as whole numbers, without a channel axis.

    A palette gives its indices, and a colour mask 0xRRGGBB for each colour. Name the `photo` that
    the labels were painted on to line them up with `read_image(photo)`: napari shows a photo as it
    is stored, which may be on its side.
    """
    with reading(path):
        info, pixels = _source(Path(path), level, for_labels=True)
        labels, axes = as_labels(np.asarray(pixels()), info.axes)
    if photo is not None and labels.ndim == 2 and (code := describe(photo).orientation) > 1:
        labels = fitted_to_photo(labels, read_image(photo), code)
    return ImageArray(labels, axes, info.spacing, info.unit)


def open_labels(path: PathName, photo: PathName, level: int = 0) -> Any:
    """Like `read_labels`, but large labels stay on disk where they need no conversion."""
    with reading(path):
        info, pixels = _source(Path(path), level, for_labels=True)
        sizes = zip(info.axes or "", info.shape, strict=False)
        is_plain = not any(axis in CHANNEL and size > 1 for axis, size in sizes)
        if is_plain and not isinstance(data := pixels(), np.ndarray):
            return data
    return read_labels(path, photo, level)


def checked_unit(name: str) -> str:
    unit = length_unit(name)
    if unit is None:
        raise InputError(f"'{name}' is not a unit of length. Use nm, um, mm, cm or m.")
    return unit


def _source(path: Path, level: int, for_labels: bool = False) -> Source:
    """Choose the reader by content, since extensions are often wrong. Each is slow to import."""
    if is_zarr(path):
        from .zarrs import open_zarr

        source = open_zarr(path, level)
    elif (signature := _signature(path)) in _TIFF_SIGNATURES:
        from .tiffs import open_tiff

        source = open_tiff(path, level, for_labels)
    elif signature in pictures.SIGNATURES:
        check_level(level, 1)
        source = pictures.open_picture(path, signature, for_labels)
    else:
        raise InputError(
            "not a PNG, JPEG, BMP, TIFF or OME-Zarr image. Open other formats in napari with a "
            "reader plugin, or export them as OME-TIFF."
        )
    if not 0 < math.prod(source.info.shape) <= MAX_PIXELS:
        raise InputError(
            f"it claims a size of {source.info.shape}; an image has 1 to {MAX_PIXELS:,} values."
        )
    return source


def _signature(path: Path) -> bytes:
    if not path.is_file():
        raise InputError("this is a folder, not an image. Name a file or an OME-Zarr folder.")
    with path.open("rb") as file:
        signature = file.read(2)
    if not signature:
        raise InputError("the file is empty. Copy or export it again.")
    return signature
