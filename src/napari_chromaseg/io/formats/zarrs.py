"""Reading OME-Zarr 0.4 and 0.5, and plain Zarr arrays."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ...errors import InputError
from ...images.axes import CHANNEL, FRAME, SPACE
from ..chunked import ChunkedArray
from ..info import FileInfo, ImageSource, Series, check_level, pixel_size

_BY_TYPE = {"time": "T", "channel": "C"}


def list_series(path: Path) -> list[Series]:
    return [Series("", (path,))]


def open_series(path: Path, series: str | None, level: int, as_labels: bool) -> ImageSource:
    root: Any = zarr.open(path, mode="r")
    if isinstance(root, zarr.Array):
        check_level(level, 1)
        names: Any = getattr(root.metadata, "dimension_names", None) or root.attrs.get(
            "_ARRAY_DIMENSIONS", []
        )
        inner, axes = "", _letters([{"name": name} for name in names], root.ndim)
        info = FileInfo(root.shape, axes or ("YX" if root.ndim == 2 else None), is_tiled=True)
    else:
        inner, info = _pyramid_level(_image_group(root), level)
    return ImageSource(info, partial(ChunkedArray, path, partial(open_array, inner=inner)))


def open_array(path: Path, inner: str = "") -> Any:
    return zarr.open_array(path, path=inner, mode="r")


def _ome(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs)  # 0.5 nests what 0.4 has at the top


def _image_group(root: Any) -> Any:
    if "multiscales" in _ome(root):
        return root
    # bioformats2raw puts each image in a numbered group.
    images = [group for _, group in root.groups() if "multiscales" in _ome(group)]
    if len(images) != 1:
        raise InputError(
            "this Zarr folder is not one OME-Zarr image. Name the image or array inside it, such "
            "as plate.zarr/A/1/0."
        )
    return images[0]


def _pyramid_level(group: Any, level: int) -> tuple[str, FileInfo]:
    pyramid = _ome(group)["multiscales"][0]
    check_level(level, len(pyramid["datasets"]))
    dataset = pyramid["datasets"][level]
    array = group[dataset["path"]]
    described = [
        {"name": axis} if isinstance(axis, str) else axis for axis in pyramid.get("axes", "tczyx")
    ]
    axes = _letters(described, array.ndim)
    spacing = unit = None
    if axes:
        scale = np.ones(array.ndim)
        for owner in (dataset, pyramid):
            for step in owner.get("coordinateTransformations", []):
                scale *= step.get("scale", 1)
        lengths = {a: (scale[i], described[i].get("unit")) for i, a in enumerate(axes)}
        if "Z" in axes and array.shape[axes.index("Z")] == 1 and not lengths["Z"][1]:
            lengths["Z"] = lengths["X"]  # a lone plane often has no stated depth
        spacing, unit = pixel_size([lengths[axis] for axis in SPACE if axis in axes])
    return array.path, FileInfo(array.shape, axes, spacing, unit, len(pyramid["datasets"]), True)


def _letters(described: list[dict[str, Any]], count: int) -> str | None:
    letters = [_BY_TYPE.get(axis.get("type", ""), str(axis["name"]).upper()) for axis in described]
    known = set(letters) & set(FRAME + CHANNEL + SPACE)
    return "".join(letters) if len(known) == len(letters) == count and {"Y", "X"} <= known else None
