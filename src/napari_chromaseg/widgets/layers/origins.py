"""The file that a layer came from, which napari forgets when the user splits its channels."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from weakref import finalize

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from ...errors import InputError
from ...images.axes import CHANNEL, Shape
from ...io.info import FileInfo
from ...io.reading import describe
from .channels import memory_owner
from .placement import pixels_of

PLUGIN = "napari-chromaseg"
OWN_READER = "chromaseg"  # as opposed to one of napari's reader plugins
ORIGIN_KEY = "chromaseg_origin"  # in the metadata of layers that we open


@dataclass(frozen=True)
class Origin:
    """A file or a sample, the plugin that reads it, and the part of it that a layer shows."""

    path: str | None = None
    reader: str | None = None
    sample: str | None = None  # the key of one of ours
    channel: tuple[int, int] | None = None  # axis and index


class _Whole(NamedTuple):
    origin: Origin
    address: int
    shape: Shape
    strides: Shape


_wholes: dict[int, _Whole] = {}  # by the id of the array that owns the memory, while it lives


def remember_origin(layer: Layer) -> None:
    """Note where a layer's pixels came from, in case it is split later."""
    if isinstance(layer, ImageLayer) and isinstance(layer.data, np.ndarray):
        origin, data = _stated_origin(layer), layer.data
        if origin and not origin.channel and id(owner := memory_owner(data)) not in _wholes:
            _wholes[id(owner)] = _Whole(origin, data.ctypes.data, data.shape, data.strides)
            finalize(owner, _wholes.pop, id(owner))


def origin_of(layer: Layer) -> Origin | None:
    data = layer.data
    if isinstance(data, np.ndarray) and (whole := _wholes.get(id(memory_owner(data)))):
        for axis, stride in enumerate(whole.strides):
            rest = [sizes[:axis] + sizes[axis + 1 :] for sizes in (whole.shape, whole.strides)]
            if rest == [data.shape, data.strides]:
                index = (data.ctypes.data - whole.address) // stride
                return replace(whole.origin, channel=(axis, index))
    return _stated_origin(layer)


def file_info(layer: Layer) -> FileInfo | None:
    """What the file says about the pixels of this layer, which may be one of its channels."""
    origin = origin_of(layer)
    if not (origin and origin.path and Path(origin.path).exists()):
        return None
    info = _described(origin.path, Path(origin.path).stat().st_mtime_ns)
    shape = tuple(pixels_of(layer).shape)
    if info is None or tuple(info.shape) == shape:
        return info
    kept = [i for i, axis in enumerate(info.axes or "") if axis not in CHANNEL]
    if info.axes and tuple(info.shape[i] for i in kept) == shape:
        return FileInfo(shape, "".join(info.axes[i] for i in kept), info.spacing, info.unit)
    return None


def _stated_origin(layer: Layer) -> Origin | None:
    stated: dict[str, Any] | None = layer.metadata.get(ORIGIN_KEY)
    if stated:
        return Origin(**stated)
    source = layer.source
    if source.sample and source.sample[0] == PLUGIN:
        return Origin(sample=source.sample[1])
    return Origin(str(source.path), source.reader_plugin) if source.path else None


@lru_cache(maxsize=64)
def _described(path: str, _modified: int) -> FileInfo | None:
    try:
        return describe(path)
    except InputError:  # a format that only a reader plugin knows
        return None
