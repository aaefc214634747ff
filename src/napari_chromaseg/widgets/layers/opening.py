"""From files to image layers, each of which remembers its origin."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Image as ImageLayer
from napari.utils.notifications import show_warning
from qtpy.QtWidgets import QApplication

from ... import samples
from ...errors import InputError
from ...images.axes import CHANNEL
from ...io.finding import find_images
from ...io.info import FileInfo, by_axis
from ...io.reading import describe, open_pixels
from ...io.references import ImageRef
from ...storage.atomic import PathName
from ...storage.faults import reading
from .channels import CHANNEL_SEPARATOR, channel_colour
from .choosing import choose_images
from .origins import ORIGIN_KEY, OWN_READER, Origin

LayerData = tuple[Any, dict[str, Any], str]

_MOST_CHANNEL_LAYERS = 8  # more, as in a spectrum, get a slider
_SAMPLES = {"tissue": samples.tissue, "seedlings": samples.seedlings}


class Pixels(NamedTuple):
    """An array, or the levels of a pyramid, and where it is from."""

    levels: list[Any]
    origin: Origin

    def channel(self, axis: int, index: int) -> "Pixels":
        where = (*(slice(None),) * axis, index)
        levels = [_sliceable(level)[where] for level in self.levels]
        return Pixels(levels, replace(self.origin, channel=(axis, index)))

    def layer_data(self, **options: Any) -> LayerData:
        is_pyramid = len(self.levels) > 1
        options |= {"multiscale": is_pyramid, "metadata": {ORIGIN_KEY: asdict(self.origin)}}
        return self.levels if is_pyramid else self.levels[0], options, "image"

    def layer(self, **options: Any) -> ImageLayer:
        return _as_layer(self.layer_data(**options))


def read_origin(origin: Origin) -> list[Pixels]:
    """The whole images in a file or sample, read by the reader that `origin` names."""
    origin = replace(origin, channel=None)
    if origin.sample in _SAMPLES:
        return [Pixels([_SAMPLES[origin.sample]().image], origin)]
    path = str(origin.path)
    if origin.reader == OWN_READER and origin.ref:
        info = describe(origin.ref)
        levels = [open_pixels(origin.ref, level) for level in range(info.levels)]
        return [Pixels(list(map(_sliceable, levels)), origin)]
    import npe2

    with reading(path):
        try:
            found = npe2.read([path], stack=False, plugin_name=origin.reader)
        except ValueError as error:
            raise InputError(f"napari cannot open it ({error}).") from error
    arrays = [layer_data[0] for layer_data in found if layer_data[0] is not None]
    return [Pixels([data] if hasattr(data, "dtype") else list(data), origin) for data in arrays]


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[LayerData]]:
    """For File > Open, on the formats that napari has no reader for."""
    return _read_for_napari


def layers_for_files(paths: Sequence[PathName], pattern: str | None = None) -> list[ImageLayer]:
    """The images in files and folders, as a folder run finds them. Of many, the user picks some."""
    return [layer for ref in _picked(paths, pattern, asks=True) for layer in layers_for_file(ref)]


def layers_for_file(image: PathName | ImageRef) -> list[ImageLayer]:
    """One image with its axes and pixel size. A few channels get a layer each, unless RGB."""
    return list(map(_as_layer, _layer_data(ImageRef.of(image))))


def _read_for_napari(path: str | list[str]) -> list[LayerData]:
    refs = _picked(path, None, asks=QApplication.activeWindow() is not None)
    return [data for ref in refs for data in _layer_data(ref)] or [(None,)]  # type: ignore[list-item]


def _picked(
    paths: PathName | Sequence[PathName], pattern: str | None, asks: bool
) -> list[ImageRef]:
    found = find_images(paths, pattern)
    for ref, problem in found.failed.items():
        show_warning(f"{ref.relative_name}: {problem}")
    return choose_images(found.images) if asks else found.images


def _layer_data(ref: ImageRef) -> list[LayerData]:
    info = describe(ref)
    (whole,) = read_origin(Origin.of(ref))
    if info.axes is None:
        return [whole.layer_data(name=ref.stem)]
    axis = next((i for i, letter in enumerate(info.axes) if letter in CHANNEL), None)
    if axis is None or info.shape[axis] > _MOST_CHANNEL_LAYERS:
        return [whole.layer_data(name=ref.stem, rgb=False, **_placed(info, info.axes))]
    options = _placed(info, info.axes.replace(info.axes[axis], ""))
    count, is_8_bit = info.shape[axis], whole.levels[0].dtype == np.uint8
    is_last = axis == len(info.axes) - 1
    if is_last and count in (3, 4) and (is_8_bit or info.axes[axis] == "S"):
        return [whole.layer_data(name=ref.stem, rgb=True, **options)]
    count -= info.axes[axis] == "S" and count == 2  # grey with alpha
    names = (count > 1 and info.channel_names) or [""] * count
    return [
        whole.channel(axis, index).layer_data(
            name=CHANNEL_SEPARATOR.join(filter(None, [ref.stem, names[index]])),
            rgb=False,
            colormap=channel_colour(index) if count > 1 else "gray",
            blending="additive" if index else "translucent_no_depth",
            **options,
        )
        for index in range(count)
    ]


def _placed(info: FileInfo, axes: str) -> dict[str, Any]:
    sizes = by_axis(info.spacing)
    if "Z" in axes and "Z" not in sizes:  # a scale of 1 would pass for the distance between planes
        sizes = {}
    return {
        "axis_labels": list(axes),
        "scale": [sizes.get(axis, 1) for axis in axes],
        "units": [(axis in sizes and info.unit) or "pixel" for axis in axes],
    }


def _as_layer(layer_data: LayerData) -> ImageLayer:
    data, options, _ = layer_data
    return ImageLayer(data, **options)


def _sliceable(data: Any) -> Any:
    """An array whose slices stay on disk if it is."""
    import dask.array as da

    return data if isinstance(data, np.ndarray | da.Array) else da.from_array(data, name=False)
