"""Reading OME-Zarr 0.4 to 0.6, with plates, and plain Zarr arrays."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ...errors import InputError
from ...images.axes import CHANNEL, FRAME, SPACE
from ..chunked import ChunkedArray
from ..folders import entries, is_zarr
from ..info import (
    FileInfo,
    ImageSource,
    Series,
    calibrated,
    check_level,
    chosen_series,
    with_channels,
)

_BY_TYPE = {"time": "T", "channel": "C"}


def list_series(path: Path) -> list[Series]:
    return [Series(name, (image,), stands_alone=True) for name, image in _images(path).items()]


def open_series(path: Path, series: str | None, level: int, as_labels: bool) -> ImageSource:
    image = chosen_series(_images(path), series)
    node: Any = zarr.open(image, mode="r")
    if isinstance(node, zarr.Array):
        check_level(level, 1)
        names: Any = getattr(node.metadata, "dimension_names", None)
        names = names or node.attrs.get("_ARRAY_DIMENSIONS", [])
        inner, axes = "", _letters([{"name": name} for name in names], node.ndim)
        info = FileInfo(node.shape, axes or ("YX" if node.ndim == 2 else None), is_tiled=True)
    else:
        inner, info = _pyramid_level(node, level)
    return ImageSource(info, partial(ChunkedArray, image, partial(open_array, inner=inner)))


def open_array(path: Path, inner: str = "") -> Any:
    return zarr.open_array(path, path=inner, mode="r")


def _ome(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs)  # 0.5 nests what 0.4 has at the top


def _images(path: Path) -> dict[str, Path]:
    node = zarr.open(path, mode="r")
    found = [path] if isinstance(node, zarr.Array) else list(_pyramids(path, node))
    if not found:
        raise InputError("this Zarr folder holds no OME-Zarr image. Name an array inside it.")
    return {image.relative_to(path).as_posix(): image for image in found}


def _pyramids(path: Path, group: Any) -> Iterator[Path]:
    """The images in a plate, a well or a collection. An image's own labels are not among them."""
    if "multiscales" in _ome(group):
        yield path
        return
    for inner in filter(is_zarr, entries(path)):
        if isinstance(node := zarr.open(inner, mode="r"), zarr.Group):
            yield from _pyramids(inner, node)


def _pyramid_level(group: Any, level: int) -> tuple[str, FileInfo]:
    pyramid = _ome(group)["multiscales"][0]
    check_level(level, len(pyramid["datasets"]))
    dataset = pyramid["datasets"][level]
    array = group[dataset["path"]]
    steps = dataset.get("coordinateTransformations", [])
    if "coordinateSystems" in pyramid:  # 0.6, where further steps lead to other systems
        described = _system(pyramid["coordinateSystems"], steps)["axes"]
    else:
        described = pyramid.get("axes", "tczyx")
        steps = [*steps, *pyramid.get("coordinateTransformations", [])]
    described = [{"name": axis} if isinstance(axis, str) else axis for axis in described]
    axes = _letters(described, array.ndim)
    info = FileInfo(array.shape, axes, levels=len(pyramid["datasets"]), is_tiled=True)
    if axes:
        units = [axis.get("unit") for axis in described]
        lengths, offsets = (
            dict(zip(axes, zip(values, units, strict=True), strict=True))
            for values in _applied(steps, np.ones(array.ndim), np.zeros(array.ndim))
        )
        info = calibrated(info, lengths, offsets, lengths.get("T", (None, None)))
    names = [channel.get("label") for channel in _ome(group).get("omero", {}).get("channels", ())]
    return array.path, with_channels(info, names, None, array.dtype)


def _system(systems: list[Any], steps: list[Any]) -> Any:
    output = steps[-1].get("output") if steps else None
    name = output.get("name") if isinstance(output, dict) else output
    return next((system for system in systems if system.get("name") == name), systems[0])


def _applied(steps: list[Any], scale: np.ndarray, shift: np.ndarray) -> tuple[np.ndarray, ...]:
    for step in steps:
        scale, shift = _applied(step.get("transformations", []), scale, shift)
        factor = np.asarray(step.get("scale", 1), float)
        scale, shift = scale * factor, shift * factor + step.get("translation", 0)
    return scale, shift


def _letters(described: list[dict[str, Any]], count: int) -> str | None:
    letters = [_BY_TYPE.get(axis.get("type", ""), str(axis["name"]).upper()) for axis in described]
    known = set(letters) & set(FRAME + CHANNEL + SPACE)
    return "".join(letters) if len(known) == len(letters) == count and {"Y", "X"} <= known else None
