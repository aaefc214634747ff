"""Writing OME-Zarr 0.4, which more programs read than later versions."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ...errors import InputError
from ...images.axes import SPACE, Shape
from ...images.tiles import Piece
from ..info import FileInfo, by_axis

_ORDER = "TPC" + SPACE
_TYPES = {"T": "time", "P": "position", "C": "channel"}
_UNIT_NAMES = {
    "Å": "angstrom",
    "nm": "nanometer",
    "µm": "micrometer",
    "mm": "millimeter",
    "cm": "centimeter",
    "m": "meter",
    "inch": "inch",
}
_COMPRESSOR: Any = {"id": "blosc", "cname": "zstd", "clevel": 1, "shuffle": 0}
_SIDE_OF_TOP_LEVEL = 256
_CHUNKS_SHRUNK_AT_ONCE = 4  # along Y and along X


def write_ome_zarr(
    path: Path,
    info: FileInfo,
    dtype: np.dtype,
    pieces: Iterable[Piece],
    label_colours: Mapping[int, list[int]] | None,
) -> None:
    """An image with a pyramid. With `label_colours`, even empty ones, it is marked as labels."""
    axes = str(info.axes)
    if {"P", "C"} <= set(axes):
        raise InputError("OME-Zarr cannot hold both positions and channels. Write TIFF instead.")
    order = "".join(axis for axis in _ORDER if axis in axes)
    longest = max(info.shape[axes.index(axis)] for axis in "YX")
    levels = 1 + max(math.ceil(math.log2(longest / _SIDE_OF_TOP_LEVEL)), 0)
    datasets = [
        {"path": str(level), "coordinateTransformations": _placement(info, order, level)}
        for level in range(levels)
    ]
    pyramid = {"version": "0.4", "name": path.stem, "axes": _axes(info, order), "type": "nearest"}
    attributes: dict[str, Any] = {"multiscales": [{**pyramid, "datasets": datasets}]}
    if label_colours is not None:
        colours = [{"label-value": v, "rgba": [*rgb, 255]} for v, rgb in label_colours.items()]
        attributes["image-label"] = {"version": "0.4"} | ({"colors": colours} if colours else {})
    zarr.create_group(path, zarr_format=2, attributes=attributes)
    array = write_chunks(path / "0", info.shape, axes, order, dtype, pieces)
    for level in range(1, levels):
        shape = (*array.shape[:-2], *(math.ceil(side / 2) for side in array.shape[-2:]))
        array = write_chunks(path / str(level), shape, order, order, dtype, _halved(array))


def write_chunks(
    path: Path, shape: Shape, axes: str, order: str, dtype: np.dtype, pieces: Iterable[Piece]
) -> Any:
    """A Zarr array with the axes of `order`, from pieces that have `axes`."""
    moved = [axes.index(axis) for axis in order]
    sides = {"Z": 8, "Y": 256, "X": 256} if "Z" in axes else {"Y": 512, "X": 512}
    array = zarr.create_array(
        path,
        shape=[shape[i] for i in moved],
        chunks=tuple(min(sides.get(axes[i], 1), shape[i]) for i in moved),
        dtype=dtype,
        zarr_format=2,
        chunk_key_encoding={"name": "v2", "separator": "/"},
        compressors=_COMPRESSOR,
    )
    for index, values in pieces:
        array[tuple(index[i] for i in moved)] = values.transpose(moved)
    return array


def _axes(info: FileInfo, order: str) -> list[dict[str, str]]:
    units = dict.fromkeys(by_axis(info.spacing), _UNIT_NAMES[info.unit]) if info.unit else {}
    if info.frame_interval:
        units["T"] = "second"
    return [
        {"name": axis.lower(), "type": _TYPES.get(axis, "space")}
        | ({"unit": units[axis]} if axis in units else {})
        for axis in order
    ]


def _placement(info: FileInfo, order: str, level: int) -> list[dict[str, Any]]:
    """Each level keeps every second pixel of the one before, so the first never moves."""
    sizes = by_axis(info.spacing) | {"T": info.frame_interval or 1.0}
    scale = [sizes.get(axis, 1.0) * (2**level if axis in "YX" else 1) for axis in order]
    steps = [{"type": "scale", "scale": scale}]
    if starts := by_axis(info.translation):
        steps.append({"type": "translation", "translation": [starts.get(a, 0.0) for a in order]})
    return steps


def _halved(array: Any) -> Iterator[Piece]:
    sides = [*array.chunks[:-2], *(2 * _CHUNKS_SHRUNK_AT_ONCE * n for n in array.chunks[-2:])]
    for corner in product(*map(range, [0] * array.ndim, array.shape, sides)):
        box = [slice(start, start + side) for start, side in zip(corner, sides, strict=True)]
        target = [*box[:-2], *(slice(side.start // 2, side.stop // 2) for side in box[-2:])]
        yield tuple(target), array[tuple(box)][..., ::2, ::2]
