"""Channels that napari shows as separate layers."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from ...batch.drawing import CHANNEL_COLOURS
from ...images.image import loaded
from .origins import channels_in_file, memory_owner, origin_of
from .outputs import is_output
from .placement import Placement, pixels_of, shape_of

CHANNEL_SEPARATOR = ": "  # in a layer's name, as napari-ome-zarr has it too
_SPLIT_SUFFIX = re.compile(r"( layer \d+| \[\d+\])+$")  # what napari adds to the name


class ChannelStack:
    """Arrays of one shape as the first axis of one array, without a copy."""

    def __init__(self, channels: Sequence[Any]) -> None:
        self._channels = list(channels)
        self.shape = (len(channels), *channels[0].shape)
        self.ndim = len(self.shape)
        self.dtype = np.result_type(*(channel.dtype for channel in channels))

    def __getitem__(self, index: tuple[slice, ...]) -> np.ndarray:
        parts = [loaded(channel[index[1:]]) for channel in self._channels[index[0]]]
        return np.stack(parts, dtype=self.dtype)


def channel_colour(index: int) -> str:
    return CHANNEL_COLOURS[index % len(CHANNEL_COLOURS)]


def is_input_image(layer: Layer) -> bool:
    return isinstance(layer, ImageLayer) and not is_output(layer)


def stem(layer: Layer) -> str:
    """The name that the layer had before it was split."""
    name = _SPLIT_SUFFIX.sub("", layer.name) or layer.name
    origin = origin_of(layer)
    is_split = origin and origin.path and (origin.channel or channels_in_file(layer))
    return (is_split and name.partition(CHANNEL_SEPARATOR)[0]) or name


def possible_channels(layers: Sequence[Layer], layer: Layer) -> list[Layer]:
    """The grey layers that lie exactly on `layer`, itself included, from the bottom up."""
    if layer.rgb:
        return [layer]
    shape, placement = shape_of(layer), Placement.of(layer)
    return [
        other
        for other in layers
        if is_input_image(other)
        and not other.rgb
        and shape_of(other) == shape
        and np.array_equal(other.level_shapes, layer.level_shapes)
        and Placement.of(other).matches(placement, shape)
    ]


def sibling_channels(layers: Sequence[Layer], layer: Layer) -> list[Layer]:
    """The layers that seem to be one image with `layer`.

    The channels of a file belong together. Otherwise, napari shows channels in different colours,
    each added to the first, while images that merely have the same size cover each other.
    """
    if not (channels_in_file(layer) or any(other.blending == "additive" for other in layers)):
        return [layer]
    groups: list[list[Layer]] = []
    for other in possible_channels(layers, layer):
        home = next((group for group in reversed(groups) if _belongs(other, group)), None)
        if home is None:
            groups.append([other])
        else:
            home.append(other)
    return _in_stored_order(next((group for group in groups if layer in group), [layer]))


def _belongs(layer: Layer, group: list[Layer]) -> bool:
    first = group[0]
    count, origins = channels_in_file(first), [origin_of(member) for member in (layer, *group)]
    if count > 1 and origins[0] and origins[1] and origins[0].path:
        is_repeat = len(group) >= count or (origins[0].channel and origins[0] in origins[1:])
        return origins[0].ref == origins[1].ref and channels_in_file(layer) > 0 and not is_repeat
    is_added = layer.blending == "additive"
    new_colour = all(layer.colormap.name != other.colormap.name for other in group)
    if _share_memory([first, layer]) and stem(layer) == stem(first):
        return is_added or first.blending == "additive"
    if layer.source.path and layer.source.path == first.source.path:  # in a format not ours
        return is_added and (new_colour or stem(layer) not in map(stem, group))
    return is_added and new_colour and not layer.source.path and not channels_in_file(layer)


def _share_memory(layers: list[Layer]) -> bool:
    arrays = [pixels_of(layer) for layer in layers]
    return all(
        isinstance(array, np.ndarray) and memory_owner(array) is memory_owner(arrays[0])
        for array in arrays
    )


def _in_stored_order(group: list[Layer]) -> list[Layer]:
    """The file's order, also after the user has moved layers, so that a model fits the file."""
    if _share_memory(group):
        return sorted(group, key=lambda layer: pixels_of(layer).ctypes.data)
    places = {
        layer: origin.channel for layer in group if (origin := origin_of(layer)) and origin.channel
    }
    return sorted(group, key=places.__getitem__) if len(places) == len(group) else group
