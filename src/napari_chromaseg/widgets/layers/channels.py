"""Channels that napari shows as separate layers."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from ...images.image import loaded
from .outputs import is_output
from .placement import Placement, pixels_of, shape_of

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


def is_input_image(layer: Layer) -> bool:
    return isinstance(layer, ImageLayer) and not is_output(layer)


def stem(layer: Layer) -> str:
    """The name that the layer had before it was split."""
    return _SPLIT_SUFFIX.sub("", layer.name) or layer.name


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

    napari shows channels in different colours, each added to the first. Images that merely have
    the same size cover each other instead.
    """
    if not any(other.blending == "additive" for other in layers):
        return [layer]
    groups: list[list[Layer]] = []
    for other in possible_channels(layers, layer):
        home = next((group for group in reversed(groups) if _belongs(other, group)), None)
        if home is None:
            groups.append([other])
        else:
            home.append(other)
    return _in_stored_order(next((group for group in groups if layer in group), [layer]))


def memory_owner(array: np.ndarray) -> np.ndarray:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _belongs(layer: Layer, group: list[Layer]) -> bool:
    first = group[0]
    is_added = layer.blending == "additive"
    new_colour = all(layer.colormap.name != other.colormap.name for other in group)
    if _share_memory([first, layer]) and stem(layer) == stem(first):
        return is_added or first.blending == "additive"
    return is_added and new_colour and layer.source.path in (None, first.source.path)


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
    return group
