"""Images and labels from files, with their axes and pixel size."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np

from ..defaults import MAX_PIXELS
from ..errors import InputError
from ..images.array import ImageArray
from ..images.axes import CHANNEL, Shape
from ..images.image import Image, as_image, checked_bit_depth, only_reading
from ..images.units import length_unit
from ..measurement.scale import in_unit
from ..storage.atomic import PathName
from ..storage.faults import cause, reading
from .folders import is_zarr
from .formats.handles import reusing_files
from .info import FileInfo, ImageSource, Series
from .labels import as_labels
from .orientation import fitted_to_photo
from .references import ImageRef
from .stacks import joined_files

ImageName = PathName | ImageRef

# By a file's first bytes, since extensions are often wrong.
_READERS = {
    b"II": "tiffs",
    b"MM": "tiffs",
    b"\x89P": "pictures",
    b"\xff\xd8": "pictures",
    b"BM": "pictures",
    b"ZI": "zeiss",
    b"\xda\xce": "nikon",
    b"p\0": "leica",
}
_READERS_BY_SUFFIX = {".ome": "tiffs", ".nd2": "nikon"}  # the oldest ND2 starts as JPEG 2000 does
_VENDORS = {"zeiss": "CZI", "nikon": "ND2", "leica": "LIF"}


class Reader(Protocol):
    """A module that reads one format."""

    def list_series(self, path: Path) -> list[Series]: ...

    def open_series(
        self, path: Path, series: str | None, level: int, as_labels: bool
    ) -> ImageSource: ...


def series_in(path: PathName) -> list[Series]:
    """The images in a file, or in the data set that it is part of."""
    with reading(path):
        return _reader(Path(path)).list_series(Path(path))


def describe(path: ImageName, level: int = 0) -> FileInfo:
    """The shape, axes and pixel size that `read_image` would give, without decoding pixels."""
    with _opened(path, level) as source:
        return source.info


def read_image(
    path: ImageName, level: int = 0, series: str | None = None, bit_depth: int | None = None
) -> ImageArray:
    """An image file in memory, with `axes`, `spacing`, `unit` and `channel_names`.

    Parameters
    ----------
    path
        A PNG, JPEG, BMP, TIFF, OME-Zarr, CZI, ND2 or LIF file, or one of `find_images`' results.
        Photos are turned upright.
    level
        The level of a pyramid, from 0, the finest.
    series
        The name of a scene, position or well, where the file holds several.
    bit_depth
        The bits that the camera used, such as 12, where the file does not say.
    """
    with _opened(path, level, series) as (info, pixels):
        if bit_depth is not None:
            info = replace(info, bit_depth=checked_bit_depth(bit_depth))
        return ImageArray(np.asarray(pixels()), info.axes, **_stated(info))


def open_image(
    path: ImageName,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    level: int = 0,
    fits: Callable[[str, Shape], bool] | None = None,
    unit: str | None = None,
    series: str | None = None,
) -> Image:
    """Like `read_image`, but a large image stays on disk and is read piece by piece.

    Parameters
    ----------
    path, level, series
        As for `read_image`.
    axes, spacing, unit
        These replace the file's own. A unit alone converts the file's pixel size.
    fits
        Where nothing gives the axes, `fits(axes, shape)` may rule out readings.
    """
    with _opened(path, level, series) as (info, pixels):
        axes = axes or info.axes or only_reading(info.shape, spacing, fits, known=info.known_axes)
        image = as_image(Image(pixels(), info.axes or axes, **_stated(info)), axes, spacing)
        if unit and image.spacing is None:
            raise InputError(f"it has no pixel size for the unit {unit}. Give the spacing too.")
        return in_unit(image, unit and checked_unit(unit))


def open_pixels(path: ImageName, level: int = 0) -> Any:
    """An image's bare array, whether or not its axes are known. A large one stays on disk."""
    with _opened(path, level) as source:
        return source.pixels()


def read_labels(path: ImageName, photo: ImageName | None = None, level: int = 0) -> ImageArray:
    """A mask or painted labels as whole numbers, without a channel axis.

    A palette gives its indices, and a colour mask 0xRRGGBB for each colour.

    Parameters
    ----------
    path, level
        As for `read_image`.
    photo
        The photo that the labels were painted on, to line them up with `read_image(photo)`:
        napari shows a photo as it is stored, which may be on its side.
    """
    with _opened(path, level, for_labels=True) as (info, pixels):
        labels, axes = as_labels(np.asarray(pixels()), info.axes)
    if photo is not None and labels.ndim == 2 and (code := describe(photo).orientation) > 1:
        labels = fitted_to_photo(labels, read_image(photo), code)
    return ImageArray(labels, axes, **_stated(replace(info, channel_names=None, bit_depth=None)))


def open_labels(path: ImageName, photo: ImageName, level: int = 0) -> Any:
    """Like `read_labels`, but large labels stay on disk where they need no conversion."""
    with _opened(path, level, for_labels=True) as (info, pixels):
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


def _stated(info: FileInfo) -> dict[str, Any]:
    names = ("spacing", "unit", "channel_names", "bit_depth", "frame_interval", "translation")
    return {name: getattr(info, name) for name in names}


@contextmanager
def _opened(
    name: ImageName, level: int, series: str | None = None, for_labels: bool = False
) -> Iterator[ImageSource]:
    """An image's layout and pixels. Whatever goes wrong in the block is blamed on its file."""
    ref = ImageRef.of(name, series)
    open_file = partial(_open_file, series=ref.series, level=level, for_labels=for_labels)
    with reading(ref.path if isinstance(name, ImageRef) else name), reusing_files():
        if ref.stacking:
            source = joined_files(ref, partial(_open_member, open_file, ref.path))
        else:
            source = open_file(ref.path)
        if not 0 < math.prod(source.info.shape) <= MAX_PIXELS:
            raise InputError(
                f"it claims a size of {source.info.shape}; an image has 1 to {MAX_PIXELS:,} values."
            )
        yield source


def _open_file(path: Path, series: str | None, level: int, for_labels: bool) -> ImageSource:
    return _reader(path).open_series(path, series, level, for_labels)


def _open_member(open_file: Callable[[Path], ImageSource], first: Path, path: Path) -> ImageSource:
    """One file of a set, named in its errors."""

    def blamed(call: Callable[[], Any]) -> Any:
        try:
            with reading(path):
                return call()
        except InputError as error:
            name = "" if path == first else f"{path.name}: "
            raise InputError(name + cause(error, path)) from error

    info, pixels = blamed(partial(open_file, path))
    return ImageSource(info, partial(blamed, pixels))


def _reader(path: Path) -> Reader:
    """Each is slow to import, so only the one that is needed is."""
    name = "zarrs" if is_zarr(path) else _READERS.get(_signature(path))
    name = name or _READERS_BY_SUFFIX.get(path.suffix.lower())
    if name is None:
        raise InputError(
            "not a PNG, JPEG, BMP, TIFF, OME-Zarr, CZI, ND2 or LIF image. Open other formats in "
            "napari with a reader plugin, or export them as OME-TIFF."
        )
    try:
        return cast(Reader, import_module(f".formats.{name}", __package__))
    except ModuleNotFoundError as error:
        if name not in _VENDORS:
            raise
        raise InputError(
            f"{_VENDORS[name]} files need a reader that is not installed. Run: "
            'pip install "napari-chromaseg[formats]"'
        ) from error


def _signature(path: Path) -> bytes:
    if not path.is_file():
        raise InputError("this is a folder, not an image. Name a file or an OME-Zarr folder.")
    with path.open("rb") as file:
        signature = file.read(2)
    if not signature:
        raise InputError("the file is empty. Copy or export it again.")
    return signature
