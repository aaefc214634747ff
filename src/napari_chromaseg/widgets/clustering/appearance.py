"""Showing palette colours as napari shows the image that they came from."""

from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer
from napari.utils.colormaps import ensure_colormap

from ...images.axes import CHANNEL
from ..filling import Display
from ..layers.colours import hex_colour
from ..layers.source import Source

_RGB = ("red", "green", "blue")
_STAINS = ("magenta", "green", "cyan", "yellow", "red", "blue")  # for channels behind a slider


def screen_colours(source: Source, palette: np.ndarray) -> list[str]:
    """Each row of `palette` as "#rrggbb", with the contrast and colours that the layers have."""
    light = np.zeros((len(palette), 3))
    for values, look in zip(palette.T, _channel_looks(source).values(), strict=True):
        low, high = look["contrast_limits"]
        levels = np.clip((values - low) / (high - low), 0, 1) ** look["gamma"]
        light += ensure_colormap(look["colormap"]).map(levels)[:, :3]
    return [hex_colour(colour) for colour in np.minimum(light, 1)]


def quantized_displays(source: Source, method: str) -> list[Display]:
    """One layer like the image's own or, for split or chosen channels, one for each channel."""
    layer = source.layer
    if len(source.layers) == 1 and source.channels is None:
        style = {**_look(layer), "rgb": layer.rgb}
        return [Display((method, "colours"), f"{method} colours", ImageLayer, style, None, True)]
    return [
        Display(
            (method, "colours", channel),
            f"{method} channel {channel}",
            ImageLayer,
            {**look, "rgb": False, "blending": "additive" if plane else "translucent_no_depth"},
            plane,
        )
        for plane, (channel, look) in enumerate(_channel_looks(source).items())
    ]


def _channel_looks(source: Source) -> dict[int, dict[str, Any]]:
    channels = source.channels or range(source.channel_count)
    if len(source.layers) > 1:
        return {channel: _look(source.layers[channel]) for channel in channels}
    look = _look(source.layer)
    if not set(CHANNEL) & set(source.axes) or len(channels) == 1:
        return {channels[0]: look}
    hues = _RGB if source.layer.rgb else _STAINS
    return {channel: {**look, "colormap": hues[channel % len(hues)]} for channel in channels}


def _look(layer: ImageLayer) -> dict[str, Any]:
    return {
        "colormap": layer.colormap,
        "contrast_limits": tuple(layer.contrast_limits),
        "gamma": layer.gamma,
    }
