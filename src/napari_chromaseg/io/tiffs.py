"""Reading TIFF: plain, ImageJ, OME, BigTIFF and pyramids."""

import logging
import math
import re
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, RESUNIT, TiffFile, xml2dict

from ..errors import InputError
from ..images.axes import CHANNEL, FRAME, SPACE
from .chunked import ChunkedArray, RawArray, is_large
from .info import FileInfo, ImageSource, Series, check_fits_memory, check_level, pixel_size

_READ_WHOLE_UP_TO = 2**25  # bytes
_MICROMETRES = {
    RESUNIT.INCH: 25400,
    RESUNIT.CENTIMETER: 1e4,
    RESUNIT.MILLIMETER: 1e3,
    RESUNIT.MICROMETER: 1,
}
_COARSEST_PLAIN_PIXEL = 20  # µm; coarser resolution tags are a screen's or a printer's dpi
_DAMAGE = re.compile("corrupted (file|tag list)|invalid page offset|invalid offset to|[Mm]issing")


def list_series(path: Path) -> list[Series]:
    return [Series("", (path,))]


def open_series(path: Path, name: str | None, level: int, as_labels: bool) -> ImageSource:
    with _checked_tiff(path) as tiff:
        full = _only_series(tiff)
        check_level(level, len(full.levels))
        series = full.levels[level]
        _check_complete(series)
        page, shape, dtype = series.keyframe, series.shape, series.dtype
        axes = _axes(tiff, series, as_labels)
        spacing, unit = pixel_size(_lengths(tiff, full, level))
        colours = None if as_labels else _indexed_colours(page)
        is_cmyk = page.photometric == PHOTOMETRIC.SEPARATED and series.axes.endswith("S")
        offset, stored = series.dataoffset, dtype.newbyteorder(tiff.byteorder)
        levels, is_tiled = len(full.levels), page.is_tiled
        holders = {p.parent.filehandle.path for p in series.pages} if series.is_multifile else ()
        companions = tuple(sorted(map(Path, holders)))
    in_colour = shape
    if colours is not None or is_cmyk:
        in_colour = (*shape[: -1 if is_cmyk else None], 3)
        axes = axes and axes.rstrip(CHANNEL) + "C"

    def pixels() -> Any:
        if in_colour == shape and (is_large(shape, dtype) or not _READ_WHOLE_UP_TO):
            if offset is not None:
                return RawArray(path, shape, stored, offset)
            return ChunkedArray(path, partial(_as_zarr, level=level))
        check_fits_memory(in_colour, dtype)
        with _checked_tiff(path) as tiff:
            values = tiff.series[0].levels[level].asarray()
        if is_cmyk:
            white = np.iinfo(dtype).max
            return np.rint((white - values[..., :3]) * (1 - values[..., 3:4] / white)).astype(dtype)
        return values if colours is None else colours[values]

    info = FileInfo(in_colour, axes, spacing, unit, levels, is_tiled, companions=companions)
    return ImageSource(info, pixels)


@contextmanager
def _checked_tiff(path: Path) -> Iterator[TiffFile]:
    """tifffile only logs some damage, and goes on with fewer or blank planes."""
    complaints: list[str] = []
    thread, logger = threading.get_ident(), logging.getLogger("tifffile")

    def collect(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            complaints.append(re.sub(r"<tifffile.*?> ", "", record.getMessage()))
        return record.thread != thread

    logger.addFilter(collect)
    try:
        with _opened(path) as tiff:
            yield tiff
    finally:
        logger.removeFilter(collect)
    for complaint in filter(_DAMAGE.search, complaints):
        raise ValueError(complaint)


def _opened(path: Path) -> TiffFile:
    with ExitStack() as on_leaving:
        tiff = on_leaving.enter_context(TiffFile(path))
        if tiff.is_shaped and len(tiff.series) > 1:  # a stack that a script wrote plane by plane
            return TiffFile(path, is_shaped=False)
        on_leaving.pop_all()
        return tiff


def _only_series(tiff: TiffFile) -> Any:
    if not tiff.series:
        raise ValueError("it holds no image")
    first, *others = tiff.series
    # Slide scanners add a thumbnail and a photo of the label, which are far smaller.
    count = 1 + sum(2 * other.size > first.size for other in others)
    if count > 1 and not tiff.is_svs:
        raise InputError(
            f"it holds {count} separate images (series). Export each to a file of its own, for "
            "example with Bio-Formats."
        )
    return first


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


def _axes(tiff: TiffFile, series: Any, as_labels: bool) -> str | None:
    axes, page = series.axes, series.keyframe
    # Unless told otherwise, tifffile stores any axis of 3 or 4 as RGB or RGBA.
    is_bare_array = tiff.is_shaped and "axes" not in (tiff.shaped_metadata or [{}])[0]
    if set(axes) - set(FRAME + CHANNEL + SPACE) or len(set(axes)) < len(axes):
        return None
    if as_labels and is_bare_array and "S" in axes[:-1]:
        return None
    has_alpha = {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA} & set(page.extrasamples[-1:])
    if has_alpha and not (is_bare_array and page.samplesperpixel == 4):
        return axes
    return axes if "C" in axes else axes.replace("S", "C")


def _lengths(tiff: TiffFile, full: Any, level: int) -> list[tuple[Any, Any]]:
    """The (length, unit) of a pixel along (Z,) Y and X."""
    page, shrunk = full.keyframe, full.levels[level]
    stated = _stated_lengths(tiff, page)
    lengths = []
    for axis in SPACE:
        if axis in shrunk.axes:
            length, unit = stated.get(axis, (0, None))
            factor = full.shape[full.axes.index(axis)] / shrunk.shape[shrunk.axes.index(axis)]
            lengths.append((float(length or 0) * factor, unit))
    return lengths


def _stated_lengths(tiff: TiffFile, page: Any) -> dict[str, tuple[Any, Any]]:
    if tiff.is_ome:
        images = xml2dict(tiff.ome_metadata or "")["OME"].get("Image", {})
        pixels = (images[0] if isinstance(images, list) else images).get("Pixels", {})
        if "PhysicalSizeX" in pixels:
            return {
                axis: (
                    pixels.get(f"PhysicalSize{axis}"),
                    pixels.get(f"PhysicalSize{axis}Unit", "µm"),
                )
                for axis in SPACE
            }
    if tiff.is_svs and (size := re.search(r"MPP = ([\d.]+)", page.description)):
        return dict.fromkeys("YX", (size[1], "µm"))
    width, height = (1 / pixels if pixels else 0 for pixels in page.resolution)
    notes = tiff.imagej_metadata or (tiff.shaped_metadata or [{}])[0]
    unit = notes.get("unit")
    # ImageJ turns a photo's dpi into a calibration in inches.
    if unit != "inch" and (unit or (notes and page.resolutionunit == RESUNIT.NONE)):
        return {
            "Z": (notes.get("spacing", 1), notes.get("zunit", unit)),
            "Y": (height, notes.get("yunit", unit)),
            "X": (width, unit),
        }
    scale = _MICROMETRES.get(page.resolutionunit, 0)
    if width * scale < _COARSEST_PLAIN_PIXEL:
        return {"Y": (height * scale, "µm"), "X": (width * scale, "µm")}
    return {}


def _indexed_colours(page: Any) -> np.ndarray | None:
    """The (index, RGB) table of a palette image. A smooth one merely tints real intensities."""
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None:
        return None
    table = page.colormap.T
    table = (table >> 8 if table.max() > 255 else table).astype(np.uint8)
    steps = np.abs(np.diff(table[1:-1].astype(int), axis=0))  # the ends may mark saturation
    return table if steps.max(initial=0) > 64 else None


def _as_zarr(path: Path, level: int) -> Any:
    import zarr

    tiff = _opened(path)
    array = zarr.open_array(tiff.aszarr(series=0, level=level), mode="r")
    weakref.finalize(array, tiff.close)
    return array
