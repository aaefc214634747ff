"""The colours of classes."""

from collections.abc import Mapping
from typing import Any

from napari.layers import Labels
from napari.utils.color import ColorValue
from napari.utils.colormaps import DirectLabelColormap

from ...defaults import MAX_CLASSES

# The first six stay apart for colour-blind eyes.
_PALETTE = [
    *("#2f80ff", "#ffd21f", "#f23fa6", "#19d3b5", "#ff7a1a", "#b9e6ff"),
    *("#8e4dff", "#8ddb2c", "#e03131", "#a9744f", "#ffb8d9", "#0b7a5b"),
]
_UNLISTED = "#c8c8c8"


def default_colour(class_id: int) -> str:
    return _PALETTE[(class_id - 1) % len(_PALETTE)]


def class_colormap(colours: Mapping[int, str] | None = None) -> DirectLabelColormap:
    """`colours`, and default ones for other classes, so that no stroke is ever invisible."""
    defaults = {class_id: default_colour(class_id) for class_id in range(1, MAX_CLASSES + 1)}
    listed: dict[Any, str] = {0: "transparent", **defaults, **(colours or {})}
    return DirectLabelColormap(color_dict=listed | {None: _UNLISTED})


def colour_in(layer: Labels, class_id: int) -> str:
    """The colour that a layer gives to a class, or the default if it has none of its own."""
    colour = shown_colour(layer, class_id)
    return default_colour(class_id) if colour in (_UNLISTED, "#000000") else colour


def shown_colour(layer: Labels, class_id: int) -> str:
    colormap = layer.colormap
    if isinstance(colormap, DirectLabelColormap):
        return hex_colour(colormap.color_dict.get(class_id, colormap.default_color))
    return hex_colour(colormap.colors[(class_id - 1) % (len(colormap.colors) - 1) + 1])


def hex_colour(colour: object) -> str:
    return "#" + "".join(f"{round(255 * float(part)):02x}" for part in ColorValue(colour)[:3])
