"""Writing TIFF: in ImageJ's own form where it fits, else OME, else tifffile's, which holds all."""

import math
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import TiffWriter

from ...errors import InputError
from ..info import OWN_SOFTWARE, FileInfo, by_axis

_TILE = 512
_OME_TYPES = "bBhHiIfd"


def stored_axes(path: Path, axes: str) -> str:
    """OME has planes of Y and X, and positions as images of their own."""
    if not _is_ome(path) or (_has_planes(axes) and "P" not in axes[1:]):
        return axes
    return "".join(axis for axis in "PTZCYX" if axis in axes)


def write_tiff(path: Path, data: Any, info: FileInfo, palette: np.ndarray | None) -> None:
    axes, shape, samples = str(info.axes), data.shape, 1
    if axes[-1] == "C":
        samples = shape[-1]
        axes, shape = (axes[:-1] + "S", shape) if samples > 1 else (axes[:-1], shape[:-1])
    fits_ome = _has_planes(axes) and data.dtype.char in _OME_TYPES
    fits_imagej = (
        not (info.is_tiled or _is_ome(path))
        and axes == "".join(axis for axis in "TZCYXS" if axis in axes)
        and data.dtype.char in {1: "BHf", 3: "B"}.get(samples, "")
    )
    if _is_ome(path) and not fits_ome:
        raise InputError(f"OME-TIFF cannot hold values of type {data.dtype}. Write a plain .tif.")
    is_ome = _is_ome(path) or (fits_ome and not fits_imagej and "P" not in axes)
    positions: list[tuple[int, ...]] = [()]
    if is_ome and axes[0] == "P":
        positions, axes, shape = [*np.ndindex(shape[0])], axes[1:], shape[1:]
    notes = _ome_notes(info, axes, shape) if is_ome else _imagej_notes(info)
    if fits_imagej and samples == 1 and "C" not in axes:
        # Without a palette or a range, labels 1 and 2 would both look black.
        notes |= {"min": 0, "max": float(data.max()) if palette is None else 255}
    sizes = by_axis(info.spacing)
    options: dict[str, Any] = {
        "shape": shape,
        "dtype": data.dtype,
        "tile": (_TILE, _TILE) if info.is_tiled else None,
        "photometric": "rgb" if samples == 3 else "minisblack" if palette is None else "palette",
        "colormap": None if palette is None else palette.T.astype(np.uint16) * 257,
        "planarconfig": "contig" if samples > 1 else None,
        "extrasamples": (0,) * (samples - 1) if samples not in (1, 3) else None,
        "compression": "zlib",
        "compressionargs": {"level": 1},
        "buffersize": 2**24,
        "software": OWN_SOFTWARE,
        "resolution": (1 / sizes["X"], 1 / sizes["Y"]) if sizes else None,
        "resolutionunit": "none",
    }
    is_big = math.prod(data.shape) * data.dtype.itemsize > 2**31
    with TiffWriter(path, bigtiff=is_big, imagej=fits_imagej, ome=is_ome) as tiff:
        for position in positions:
            pixels = (
                _tiles(data, position, axes, shape)
                if info.is_tiled
                else data[position].reshape(shape)
            )
            tiff.write(pixels, metadata={"axes": axes, **notes}, **options)


def _is_ome(path: Path) -> bool:
    return path.stem.lower().endswith(".ome")


def _has_planes(axes: str) -> bool:
    return axes.endswith(("YX", "YXC", "YXS"))


def _tiles(data: Any, position: tuple[int, ...], axes: str, shape: Any) -> Iterator[np.ndarray]:
    planes = len(axes.rstrip("S")) - 2
    height, width = shape[planes : planes + 2]
    for plane in np.ndindex(shape[:planes]):
        for y, x in product(range(0, height, _TILE), range(0, width, _TILE)):
            tile = data[(*position, *plane, slice(y, y + _TILE), slice(x, x + _TILE))]
            yield tile if axes[-1] == "S" else tile.reshape(tile.shape[:2])


def _ome_notes(info: FileInfo, axes: str, shape: tuple[int, ...]) -> dict[str, Any]:
    unit = {"inch": "in", None: "pixel"}.get(info.unit, info.unit)
    sizes = by_axis(info.spacing)
    notes: dict[str, Any] = {}
    for axis, size in sizes.items():
        notes |= {f"PhysicalSize{axis}": size, f"PhysicalSize{axis}Unit": unit}
    if info.frame_interval:
        notes |= {"TimeIncrement": info.frame_interval, "TimeIncrementUnit": "s"}
    planes = [dict(zip(axes, at, strict=False)) for at in np.ndindex(shape[: axes.index("Y")])]
    places: dict[str, list[Any]] = {}
    for axis, start in by_axis(info.translation).items():
        places[f"Position{axis}"] = [start + at.get(axis, 0) * sizes.get(axis, 0) for at in planes]
        places[f"Position{axis}Unit"] = [unit] * len(planes)
    return {**notes, "Plane": places} if places else notes


def _imagej_notes(info: FileInfo) -> dict[str, Any]:
    sizes = by_axis(info.spacing)
    notes: dict[str, Any] = {"finterval": info.frame_interval} if info.frame_interval else {}
    if "Z" in str(info.axes) and sizes:
        notes["spacing"] = sizes.get("Z", 0)  # or it would be taken for 1
    if sizes and info.unit:
        # A plain 'inch' is what ImageJ makes of a photo's dpi.
        notes["unit"] = {"µm": "um", "Å": "angstrom", "inch": "inches"}.get(info.unit, info.unit)
    for axis, start in by_axis(info.translation).items():
        notes[f"{axis.lower()}origin"] = -start / sizes.get(axis, 1)
    return notes
