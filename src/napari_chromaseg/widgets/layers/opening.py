"""From files to image layers, each of which remembers its origin."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Image as ImageLayer

from ... import samples
from ...errors import InputError
from ...images.axes import CHANNEL, SPACE
from ...io.folders import image_name
from ...io.reading import describe, open_image
from ...storage.faults import reading
from .origins import ORIGIN_KEY, OWN_READER, Origin

_CHANNEL_COLOURS = ("magenta", "green", "cyan", "yellow", "red", "blue")
_SAMPLES = {"tissue": samples.tissue, "seedlings": samples.seedlings}


class Pixels(NamedTuple):
    """An array, or the levels of a pyramid, and where it is from."""

    levels: list[Any]
    origin: Origin

    def channel(self, axis: int, index: int) -> "Pixels":
        where = (*(slice(None),) * axis, index)
        levels = [_sliceable(level)[where] for level in self.levels]
        return Pixels(levels, replace(self.origin, channel=(axis, index)))

    def layer(self, **options: Any) -> ImageLayer:
        is_pyramid = len(self.levels) > 1
        return ImageLayer(
            self.levels if is_pyramid else self.levels[0],
            multiscale=is_pyramid,
            metadata={ORIGIN_KEY: asdict(self.origin)},
            **options,
        )


def read_origin(origin: Origin) -> list[Pixels]:
    """The whole images in a file or sample, read by the reader that `origin` names."""
    origin = replace(origin, channel=None)
    if origin.sample in _SAMPLES:
        return [Pixels([_SAMPLES[origin.sample]().image], origin)]
    path = str(origin.path)
    if origin.reader == OWN_READER:
        info = describe(path)
        axes = info.axes or "PTCZYX"[-len(info.shape) :]  # any will do to get at the pixels
        levels = [open_image(path, axes, level=level).data for level in range(info.levels)]
        return [Pixels(list(map(_sliceable, levels)), origin)]
    import npe2

    with reading(path):
        try:
            found = npe2.read([path], stack=False, plugin_name=origin.reader)
        except ValueError as error:
            raise InputError(f"napari cannot open it ({error}).") from error
    arrays = [layer_data[0] for layer_data in found if layer_data[0] is not None]
    return [Pixels([data] if hasattr(data, "dtype") else list(data), origin) for data in arrays]


def layers_for_file(path: Path) -> list[ImageLayer]:
    """A file with its axes and pixel size. Channels other than colours get a layer each."""
    info = describe(path)
    (whole,) = read_origin(Origin(str(path.resolve()), OWN_READER))
    if info.axes is None:
        return [whole.layer(name=image_name(path))]
    axes = [axis for axis in info.axes if axis not in CHANNEL]
    spatial = [axis for axis in SPACE if axis in axes]
    sizes = dict(zip(spatial[::-1], (info.spacing or ())[::-1], strict=False))
    options = {
        "name": image_name(path),
        "axis_labels": axes,
        "scale": [sizes.get(axis, 1) for axis in axes],
        "units": [(axis in sizes and info.unit) or "pixel" for axis in axes],
    }
    axis = next((i for i, letter in enumerate(info.axes) if letter in CHANNEL), None)
    if axis is None:
        return [whole.layer(rgb=False, **options)]
    count, is_8_bit = info.shape[axis], whole.levels[0].dtype == np.uint8
    if axis == len(axes) and count in (3, 4) and (is_8_bit or info.axes[axis] == "S"):
        return [whole.layer(rgb=True, **options)]
    count -= info.axes[axis] == "S" and count == 2  # grey with alpha
    return [
        whole.channel(axis, index).layer(
            rgb=False,
            colormap=_CHANNEL_COLOURS[index % len(_CHANNEL_COLOURS)] if count > 1 else "gray",
            blending="additive" if index else "translucent_no_depth",
            **options,
        )
        for index in range(count)
    ]


def _sliceable(data: Any) -> Any:
    """An array whose slices stay on disk if it is."""
    import dask.array as da

    return data if isinstance(data, np.ndarray | da.Array) else da.from_array(data)
