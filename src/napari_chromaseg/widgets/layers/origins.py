"""The file that a layer came from, which napari forgets when the user splits its channels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from weakref import finalize

import numpy as np
from napari.components import LayerList
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from ...errors import InputError
from ...images.axes import CHANNEL, Shape, size_of
from ...io.folders import relative_name
from ...io.info import FileInfo, version_of
from ...io.patterns import Stacking
from ...io.reading import describe, series_in
from ...io.references import ImageRef, absolute
from ...project.marks import NAPARI_READER
from .notes import notes_on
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
    series: str | None = None  # which of the file's images
    joined: tuple[str, ...] = ()  # the further files of a set, relative to the first one's folder
    stacking: Stacking = ()

    def __post_init__(self) -> None:
        # JSON gives lists.
        object.__setattr__(self, "joined", tuple(self.joined))
        object.__setattr__(self, "stacking", tuple((a, tuple(s)) for a, s in self.stacking))

    @classmethod
    def of(cls, ref: ImageRef) -> "Origin":
        """An image as our own reader gives it."""
        joined = tuple(relative_name(file, ref.path.parent) for file in ref.files[1:])
        return cls(str(ref.path), OWN_READER, None, None, ref.series, joined, ref.stacking)

    @property
    def ref(self) -> ImageRef | None:
        if self.path is None:
            return None
        first = absolute(self.path)
        files = (first, *(absolute(first.parent / name) for name in self.joined))
        return ImageRef(files, self.series, self.stacking)


class _Whole(NamedTuple):
    origin: Origin
    address: int
    shape: Shape
    strides: Shape


class SplitLayers:
    """Tells the channels that napari splits off a viewer's layers which file they came from."""

    def __init__(self, layers: LayerList) -> None:
        self._wholes: dict[int, _Whole] = {}  # by the id of the array that owns the memory
        layers.events.inserted.connect(self._on_inserted, position="first")
        for layer in layers:
            self._note(layer)

    def _on_inserted(self, event: Any) -> None:
        self._note(event.value)

    def _note(self, layer: Layer) -> None:
        if not (isinstance(layer, ImageLayer) and isinstance(data := layer.data, np.ndarray)):
            return
        owner = memory_owner(data)
        if whole := self._wholes.get(id(owner)):
            for axis, stride in enumerate(whole.strides):
                rest = [sizes[:axis] + sizes[axis + 1 :] for sizes in (whole.shape, whole.strides)]
                if rest == [data.shape, data.strides]:
                    index = (data.ctypes.data - whole.address) // stride
                    notes_on(layer).origin = replace(whole.origin, channel=(axis, index))
        elif (origin := origin_of(layer)) and not origin.channel:
            self._wholes[id(owner)] = _Whole(origin, data.ctypes.data, data.shape, data.strides)
            finalize(owner, self._wholes.pop, id(owner))


def origin_of(layer: Layer) -> Origin | None:
    return notes_on(layer).origin or _stated_origin(layer)


def file_info(layer: Layer) -> FileInfo | None:
    """What the file says about the pixels of this layer, which may be one of its channels."""
    info = _described([layer])
    shape = tuple(pixels_of(layer).shape)
    if info is None or tuple(info.shape) == shape:
        return info
    kept = [i for i, axis in enumerate(info.axes or "") if axis not in CHANNEL]
    if info.axes and tuple(info.shape[i] for i in kept) == shape:
        axes = "".join(info.axes[i] for i in kept)
        return replace(info, shape=shape, axes=axes, channel_names=None)
    return None


def stated_for(layers: Sequence[Layer]) -> dict[str, Any]:
    """Fields for the `Image` of these layers, just as a folder run reads them from its files."""
    info, own = _described(layers), file_info(layers[0])
    if info is None or own is None:
        return {}
    names = info.channel_names or ()
    channels = [origin.channel for origin in map(origin_of, layers) if origin and origin.channel]
    if len(channels) == len(layers):
        names = tuple(names[index] for _, index in channels if index < len(names))
    if own != info and len(names) != len(layers):  # some of the channels, and we know not which
        names = ()
    is_as_stored = pixels_of(layers[0]).dtype.kind in "ui"
    return {
        "channel_names": names or None,
        "bit_depth": info.bit_depth if is_as_stored else None,
        "frame_interval": info.frame_interval,
    }


def channels_in_file(layer: Layer) -> int:
    """How many channels there are in the file that this layer is a single channel of; else 0."""
    whole, own = _described([layer]), file_info(layer)
    return size_of(CHANNEL, str(whole.axes), whole.shape) if whole and own and own != whole else 0


def memory_owner(array: np.ndarray) -> np.ndarray:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _stated_origin(layer: Layer) -> Origin | None:
    stated: dict[str, Any] | None = layer.metadata.get(ORIGIN_KEY)
    if stated:
        return Origin(**stated)
    source = layer.source
    if source.sample and source.sample[0] == PLUGIN:
        return Origin(sample=source.sample[1])
    if not source.path:
        return None
    path = Path(source.path)
    is_napari = source.reader_plugin == NAPARI_READER and path.is_file()
    series = _series_shown_by_napari(*version_of(path)) if is_napari else None
    return Origin(str(source.path), source.reader_plugin, series=series)


@lru_cache(maxsize=256)
def _series_shown_by_napari(path: Path, _modified: int, _size: int) -> str | None:
    """Of a TIFF with several images, napari opens the first."""
    try:
        found = series_in(path)
    except InputError:
        return None
    is_one = len(found) < 2 or _description(ImageRef.of(path), version_of(path))
    return None if is_one else next((s.name for s in found if s.files[0] == path), None)


def _described(layers: Sequence[Layer]) -> FileInfo | None:
    refs = [*dict.fromkeys((origin_of(layer) or Origin()).ref for layer in layers)]
    known = [ref for ref in refs if ref and ref.path.exists()]
    if len(known) < len(refs):
        return None
    ref = known[0]
    if known[1:]:  # a file per channel
        ref = ImageRef.of(ImageRef.of_files([channel.path for channel in known]), ref.series)
    return _description(ref, version_of(ref.path))


@lru_cache(maxsize=256)
def _description(ref: ImageRef, _version: object) -> FileInfo | None:
    try:
        return describe(ref)
    except InputError:  # a format that only a reader plugin knows
        return None
