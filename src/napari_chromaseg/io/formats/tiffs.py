"""Reading TIFF: plain, ImageJ, OME, BigTIFF, pyramids, and the microscope makers' kinds."""

import logging
import math
import re
import threading
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tifffile import EXTRASAMPLE, TiffFile

from ...errors import InputError
from ...images.axes import CHANNEL, FRAME, SPACE, size_of
from ..chunked import ChunkedArray, RawArray, is_large
from ..info import (
    FileInfo,
    ImageSource,
    Series,
    calibrated,
    check_fits_memory,
    check_level,
    chosen_series,
    distinct_names,
    number,
    with_channels,
)
from . import micromanager
from .handles import kept_open, reused
from .ome import COMPANION_SUFFIX, OmeImage, ome_images
from .tiff_colours import colour_conversion
from .tiff_metadata import stated_in

_DAMAGE = re.compile("corrupted (file|tag list)|invalid page offset|invalid offset to|[Mm]issing")
_ACCESSORY = re.compile(r"(?i)(label|macro|thumbnail|overview|preview)( image)?")
_LARGEST_THUMBNAIL = 256  # pixels along a side
_OUR_LETTERS = {"R": "P", "M": "P", "E": "C"}  # tifffile's region, mosaic tile and wavelength


class _Part(NamedTuple):
    """Where tifffile finds an image."""

    path: Path
    number: int = 0  # among its series
    ome: OmeImage | None = None


def list_series(path: Path) -> list[Series]:
    parts = _parts(path)
    if parts is None:
        return micromanager.list_series(path)
    return [Series(name, part.ome.files if part.ome else (path,)) for name, part in parts.items()]


def open_series(path: Path, series: str | None, level: int, as_labels: bool) -> ImageSource:
    parts = _parts(path)
    if parts is None:
        return micromanager.open_series(path, series, level)
    return _source(path, chosen_series(parts, series), level, as_labels)


def _parts(path: Path) -> dict[str, _Part] | None:
    """The images by name, without labels and thumbnails. None if Micro-Manager lists them."""
    if path.suffix.lower() == COMPANION_SUFFIX:
        return _ome_parts(path)
    with _checked_tiff(_Part(path)) as tiff:
        if tiff.is_mmstack and micromanager.has_index(path):
            return None
        if tiff.is_ome and (parts := _ome_parts(path)):
            return parts
        if not tiff.series:
            raise ValueError("it holds no image")
        first, *others = tiff.series
        kept = [0] + [i for i, other in enumerate(others, 1) if not _is_accessory(other, first)]
        names = distinct_names([tiff.series[index].name for index in kept])
    return {name: _Part(path, index) for name, index in zip(names, kept, strict=True)}


def _ome_parts(path: Path) -> dict[str, _Part]:
    parts = {
        name: _Part(image.files[0], image.number or 0, image)
        for name, image in ome_images(path).items()
    }
    return {name: part for name, part in parts.items() if not _ACCESSORY.fullmatch(name)} or parts


def _is_accessory(series: Any, main: Any) -> bool:
    page, full = series.keyframe, main.keyframe
    shrinkage = full.imagewidth / page.imagewidth
    is_thumbnail = (
        max(page.imagewidth, page.imagelength) <= _LARGEST_THUMBNAIL
        and shrinkage >= 4
        and abs(full.imagelength / shrinkage - page.imagelength) <= 1
    )
    return bool(page.is_reduced or is_thumbnail or _ACCESSORY.fullmatch(series.name))


def _source(path: Path, part: _Part, level: int, as_labels: bool) -> ImageSource:
    files = part.ome.files if part.ome else ()
    if missing := [file.name for file in files if not file.is_file()]:
        raise InputError(
            f"its set of files is incomplete: {missing[0]} is missing ({len(missing)} of "
            f"{len(files)} are). Keep them in one folder, under their own names."
        )
    with _checked_tiff(part) as tiff:
        full = tiff.series[part.number]
        if part.ome and part.ome.number is not None and full.name != (part.ome.name or ""):
            raise ValueError("its pages are not what its OME-XML describes")
        check_level(level, len(full.levels))
        series = full.levels[level]
        _check_complete(series)
        page, shape, dtype = series.keyframe, series.shape, series.dtype
        offset, stored = series.dataoffset, dtype.newbyteorder(tiff.byteorder)
        known, samples = _known_axes(tiff, series, as_labels), series.axes.find("S")
        to_rgb = colour_conversion(tiff, page, as_labels)
        stated = stated_in(tiff, full.keyframe, part.ome)
        lengths = {
            axis: (number(size) * _shrinkage(axis, full, series), unit)
            for axis, (size, unit) in stated.lengths.items()
        }
    in_colour = shape
    if to_rgb:
        in_colour = (*(size for axis, size in enumerate(shape) if axis != samples), 3)
        known = known and "".join(a for axis, a in enumerate(known) if axis != samples) + "C"

    def pixels() -> Any:
        if not to_rgb and is_large(shape, dtype):
            if offset is not None:
                return RawArray(part.path, shape, stored, offset)
            return ChunkedArray(part.path, partial(_as_zarr, part=part, level=level))
        check_fits_memory(in_colour, dtype)
        with _checked_tiff(part) as tiff:
            values = tiff.series[part.number].levels[level].asarray()
        if to_rgb:
            return to_rgb(values if samples < 0 else np.moveaxis(values, samples, -1))
        return values

    info = FileInfo(
        in_colour,
        None if "?" in (known or "?") else known,
        levels=len(full.levels),
        is_tiled=page.is_tiled,
        companions=tuple(file for file in files if file != path),
        known_axes=known if "?" in (known or "") else None,
    )
    info = calibrated(info, lengths, stated.offsets, stated.interval)
    return ImageSource(with_channels(info, stated.channel_names, stated.bits, dtype), pixels)


@contextmanager
def _checked_tiff(part: _Part) -> Iterator[TiffFile]:
    """tifffile only logs some damage, and goes on with fewer or blank planes."""
    complaints: list[str] = []
    thread, logger = threading.get_ident(), logging.getLogger("tifffile")

    def collect(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            complaints.append(re.sub(r"<tifffile.*?> ", "", record.getMessage()))
        return record.thread != thread

    logger.addFilter(collect)
    try:
        with _handle(part) as tiff:
            yield tiff
            for complaint in filter(_DAMAGE.search, complaints):
                raise ValueError(complaint)
    finally:
        logger.removeFilter(collect)


def _handle(part: _Part) -> AbstractContextManager[TiffFile]:
    if part.ome is None:  # parsing a small file takes as long as segmenting it
        return reused(partial(_opened, part), part.path)
    # tifffile reads the pages of all images to find one, so a plate in one file stays open.
    return _opened(part) if part.ome.number is None else kept_open(_ome_tiff, part.path)


def _opened(part: _Part) -> TiffFile:
    if part.ome:
        return _ome_tiff(part.path, part.ome.xml if part.ome.number is None else None)
    with ExitStack() as on_leaving:
        tiff = on_leaving.enter_context(TiffFile(part.path))
        if tiff.is_shaped and len(tiff.series) > 1:  # a stack that a script wrote plane by plane
            return TiffFile(part.path, is_shaped=False)
        on_leaving.pop_all()
        return tiff


def _ome_tiff(path: Path, xml: str | None = None) -> TiffFile:
    return TiffFile(path, omexml=xml, is_shaped=False, is_mmstack=False)


def _check_complete(series: Any) -> None:
    """Refuse at once a file that lacks the pixels it claims, rather than hours into a run."""
    key = series.keyframe
    if series.dataoffset is not None:
        if series.dataoffset + series.nbytes > key.parent.filehandle.size:
            raise ValueError(f"it ends before its {series.shape} pixels do")
        return
    for page in series.pages:
        if page is None or len(page.dataoffsets) < math.prod(key.chunked):
            raise ValueError(f"it claims a size of {series.shape}, but parts are missing")
        if np.add(page.dataoffsets, page.databytecounts).max() > page.parent.filehandle.size:
            raise ValueError(f"it ends before its {series.shape} pixels do")


def _known_axes(tiff: TiffFile, series: Any, as_labels: bool) -> str | None:
    """The axes with '?' for each that the file does not name. None where even Y and X are open."""
    page, letters = series.keyframe, ""
    for stated in series.axes:
        letter = stated if _OUR_LETTERS.get(stated, "") in series.axes else _OUR_LETTERS[stated]
        letters += letter if letter in FRAME + CHANNEL + SPACE and letter not in letters else "?"
    # Unless told otherwise, tifffile stores any axis of 3 or 4 as RGB or RGBA.
    is_bare_array = tiff.is_shaped and "axes" not in (tiff.shaped_metadata or [{}])[0]
    if is_bare_array and ("?" in letters or (as_labels and "S" in letters[:-1])):
        return None
    has_alpha = {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA} & set(page.extrasamples[-1:])
    if has_alpha and not (is_bare_array and page.samplesperpixel == 4):
        return letters
    return letters if "C" in letters else letters.replace("S", "C")


def _shrinkage(axis: str, full: Any, level: Any) -> float:
    return size_of(axis, full.axes, full.shape) / size_of(axis, level.axes, level.shape)


def _as_zarr(path: Path, part: _Part, level: int) -> Any:
    import zarr

    tiff = _opened(part._replace(path=path))
    array = zarr.open_array(tiff.aszarr(series=part.number, level=level), mode="r")
    weakref.finalize(array, tiff.close)
    return array
