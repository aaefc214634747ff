"""Layers from files that seem to hold one channel each, such as a_w1.tif and a_w2.tif."""

import re
from collections.abc import Sequence

from napari.layers import Layer

from .channels import channel_colour, possible_channels
from .origins import channels_in_file, origin_of

_DYES = r"dapi|hoechst|e?[gyrc]fp|fitc|tritc|txred|mcherry|cy\d|brightfield|red|green|blue"
_CHANNEL_WORD = re.compile(
    rf"(?i)(?<![a-z])(?:(?:w|ch|channel)[ _-]?\d+|(?<!\d)c\d(?!\d)|(?:{_DYES})(?![a-z]))"
)


def channel_files(layers: Sequence[Layer], layer: Layer) -> list[Layer]:
    """Those whose files are named like that of `layer` but for the channel, in their order.

    It is only a guess, since w1 may be week 1. Empty if there is no other.
    """
    own = _file_of(layer)
    if own is None:
        return []
    named = {file: c for c in possible_channels(layers, layer) if (file := _file_of(c))}
    files = [file for file in named if _CHANNEL_WORD.sub("", file) == _CHANNEL_WORD.sub("", own)]
    files.sort(key=lambda file: (len(file), file))
    return [(named | {own: layer})[file] for file in files] if len(files) > 1 else []


def tint(layers: Sequence[Layer]) -> None:
    """Show grey layers, which cover each other, as the channels of one picture."""
    if len(layers) > 1 and all(layer.colormap.name == "gray" for layer in layers):
        for index, layer in enumerate(layers):
            layer.colormap, layer.blending = channel_colour(index), "additive"


def _file_of(layer: Layer) -> str | None:
    origin = origin_of(layer)
    is_whole = origin and not (origin.joined or origin.channel or channels_in_file(layer))
    return origin.path if origin and is_whole else None
