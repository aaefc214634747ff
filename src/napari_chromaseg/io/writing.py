"""Writing a result as TIFF, PNG or OME-Zarr, from tiles that arrive in any order."""

import math
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..images.axes import CHANNEL, SPACE, Shape
from ..images.image import reordered
from ..images.tiles import Piece
from ..storage.atomic import PathName, written_whole
from .chunked import ChunkedArray
from .info import FileInfo, check_fits_memory

FORMATS = {".tif": "tiff", ".tiff": "tiff", ".png": "png", ".zarr": "zarr"}

_HELD_WHOLE_UP_TO = 2**26  # bytes
_TILE = 512
_UNIT_NAMES = {
    "Å": "angstrom",
    "nm": "nanometer",
    "µm": "micrometer",
    "mm": "millimeter",
    "cm": "centimeter",
    "m": "meter",
    "inch": "inch",
}
_ZARR_ORDER = "TPC" + SPACE
_ZARR_COMPRESSOR: Any = {"id": "blosc", "cname": "zstd", "clevel": 1, "shuffle": 0}


def save_image(path: PathName, values: np.ndarray, axes: str) -> None:
    with written_whole(path) as draft:
        write_image(draft, FileInfo(values.shape, axes), values.dtype, in_one_piece(values))


def in_one_piece(values: np.ndarray) -> list[Piece]:
    return [((slice(None),) * values.ndim, values)]


def write_image(draft: Path, info: FileInfo, dtype: np.dtype, pieces: Iterable[Piece]) -> None:
    """Write an image in the format of its suffix to `draft`, a path from `written_whole`."""
    axes = str(info.axes).replace("S", "C")
    dtype = np.dtype(np.uint8) if dtype.kind == "b" else dtype
    kind = FORMATS[draft.suffix.lower()]
    if kind == "zarr":
        _write_ome_zarr(draft, info, axes, dtype, pieces)
    elif kind == "png":
        _write_png(draft, info.shape, axes, dtype, pieces)
    elif math.prod(info.shape) * dtype.itemsize <= _HELD_WHOLE_UP_TO:
        _write_tiff(draft, assembled(info.shape, dtype, pieces), info, axes, info.is_tiled)
    else:
        from .formats.zarrs import open_array

        # TIFF takes its tiles plane by plane, which is not the order they are computed in.
        spool = draft.with_suffix(".spool")
        _write_chunks(spool, info.shape, axes, axes, dtype, pieces)
        _write_tiff(draft, ChunkedArray(spool, open_array), info, axes, tiled=True)


def assembled(shape: Shape, dtype: np.dtype, pieces: Iterable[Piece]) -> np.ndarray:
    check_fits_memory(shape, dtype)
    whole = np.empty(shape, dtype)
    for index, values in pieces:
        whole[index] = values
    return whole


def _write_png(
    path: Path, shape: Shape, axes: str, dtype: np.dtype, pieces: Iterable[Piece]
) -> None:
    from imagecodecs import png_encode

    kept = {axis: size for axis, size in zip(axes, shape, strict=True) if size > 1 or axis in "YX"}
    is_flat = set(kept) <= set("YXC") and kept.get("C", 3) == 3
    if not is_flat or dtype not in (np.uint8, np.uint16):
        raise InputError(
            f"PNG cannot hold a result of shape {shape} ({axes}, {dtype}). Write TIFF instead."
        )
    whole = reordered(assembled(shape, dtype, pieces), axes, "YXC"[: len(kept)])
    path.write_bytes(png_encode(np.ascontiguousarray(whole)))


def _write_tiff(path: Path, data: Any, info: FileInfo, axes: str, tiled: bool) -> None:
    from tifffile import imwrite

    shape, samples = data.shape, 1
    if axes[-1] in CHANNEL:
        samples = shape[-1]
        axes, shape = (axes[:-1] + "S", shape) if samples > 1 else (axes[:-1], shape[:-1])
    pixels = _tiles(data, planes=len(axes.rstrip("S")) - 2, has_samples=samples > 1)
    imwrite(
        path,
        pixels if tiled else data.reshape(shape),
        shape=shape,
        dtype=data.dtype,
        tile=(_TILE, _TILE) if tiled else None,
        bigtiff=math.prod(shape) * data.dtype.itemsize > 2**31,
        photometric="rgb" if samples == 3 else "minisblack",
        planarconfig="contig" if samples > 1 else None,
        extrasamples=(0,) * (samples - 1) if samples not in (1, 3) else None,
        compression="zlib",
        compressionargs={"level": 1},
        buffersize=2**24,
        **_tiff_metadata(data, info, axes, samples, tiled),
    )


def _tiles(data: Any, planes: int, has_samples: bool) -> Iterator[np.ndarray]:
    height, width = data.shape[planes : planes + 2]
    for plane in np.ndindex(data.shape[:planes]):
        for y, x in product(range(0, height, _TILE), range(0, width, _TILE)):
            tile = data[(*plane, slice(y, y + _TILE), slice(x, x + _TILE))]
            yield tile if has_samples else tile.reshape(tile.shape[:2])


def _tiff_metadata(
    data: Any, info: FileInfo, axes: str, samples: int, tiled: bool
) -> dict[str, Any]:
    """ImageJ's own form where it fits, else OME, else tifffile's, which holds any axes."""
    sizes = _pixel_sizes(info)
    notes: dict[str, Any] = {"axes": axes}
    options: dict[str, Any] = {"metadata": notes, "ome": False}
    if sizes:
        options |= {"resolution": (1 / sizes["X"], 1 / sizes["Y"]), "resolutionunit": "none"}
    fits_imagej = (
        not tiled
        and axes == "".join(axis for axis in "TZCYXS" if axis in axes)
        and data.dtype.char in {1: "BHf", 3: "B"}.get(samples, "")
    )
    fits_ome = axes.rstrip("S").endswith("YX") and "P" not in axes and data.dtype.char in "bBhHiIfd"
    if fits_ome and not fits_imagej:
        for axis, size in sizes.items():
            notes |= {f"PhysicalSize{axis}": size, f"PhysicalSize{axis}Unit": info.unit or "pixel"}
        return options | {"ome": True}
    if "Z" in sizes:
        notes["spacing"] = sizes["Z"]
    if sizes and info.unit:
        notes["unit"] = {"µm": "um", "Å": "angstrom"}.get(info.unit, info.unit)
    if fits_imagej and samples == 1 and "C" not in axes:
        notes |= {"min": 0, "max": float(data.max())}  # or labels 1 and 2 would both look black
    return options | {"imagej": fits_imagej}


def _pixel_sizes(info: FileInfo) -> dict[str, float]:
    return dict(zip("XYZ", reversed(info.spacing or ()), strict=False))


def _write_ome_zarr(
    path: Path, info: FileInfo, axes: str, dtype: np.dtype, pieces: Iterable[Piece]
) -> None:
    """Version 0.4, which more programs read than 0.5. It fixes the order of the axes."""
    import zarr

    order = "".join(axis for axis in _ZARR_ORDER if axis in axes)
    sizes = _pixel_sizes(info)
    described = [{"name": axis.lower()} for axis in order]
    for axis, entry in zip(order, described, strict=True):
        entry["type"] = {"T": "time", "P": "position", "C": "channel"}.get(axis, "space")
        if axis in sizes and info.unit:
            entry["unit"] = _UNIT_NAMES[info.unit]
    scale = {"type": "scale", "scale": [sizes.get(axis, 1.0) for axis in order]}
    level = {"path": "0", "coordinateTransformations": [scale]}
    pyramid = {"version": "0.4", "name": path.stem, "axes": described, "datasets": [level]}
    zarr.create_group(path, zarr_format=2, attributes={"multiscales": [pyramid]})  # type: ignore[dict-item]
    _write_chunks(path / "0", info.shape, axes, order, dtype, pieces)


def _write_chunks(
    path: Path, shape: Shape, axes: str, order: str, dtype: np.dtype, pieces: Iterable[Piece]
) -> None:
    import zarr

    moved = [axes.index(axis) for axis in order]
    sides = {"Z": 8, "Y": 256, "X": 256} if "Z" in axes else {"Y": _TILE, "X": _TILE}
    array = zarr.create_array(
        path,
        shape=[shape[i] for i in moved],
        chunks=tuple(min(sides.get(axes[i], 1), shape[i]) for i in moved),
        dtype=dtype,
        zarr_format=2,
        chunk_key_encoding={"name": "v2", "separator": "/"},
        compressors=_ZARR_COMPRESSOR,
    )
    for index, values in pieces:
        array[tuple(index[i] for i in moved)] = values.transpose(moved)
