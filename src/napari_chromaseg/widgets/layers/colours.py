"""The colours of classes."""

from collections.abc import Iterable, Mapping
from typing import Any

from napari.layers import Labels
from napari.utils.color import ColorValue
from napari.utils.colormaps import DirectLabelColormap

from ...defaults import MAX_CLASSES
from ...project.classes import Classes
from ...project.classes import default_colour as default_colour
from .notes import notes_on

NAMES_KEY = "class_names"  # in a layer's metadata: a label for other docks and plugins to read

_UNLISTED = "#c8c8c8"


def class_colormap(
    colours: Mapping[int, str] | None = None, clear: int | None = None
) -> DirectLabelColormap:
    """`colours`, and default ones for other classes, so that no stroke is ever invisible.

    The class `clear` is not drawn, but keeps its colour for legends.
    """
    return DirectLabelColormap(color_dict=_colour_table(colours or {}, clear))


def _colour_table(colours: Mapping[int, str], clear: int | None) -> dict[Any, str]:
    defaults = {class_id: default_colour(class_id) for class_id in range(1, MAX_CLASSES + 1)}
    hidden = {clear: f"{colours.get(clear) or default_colour(clear)}00"} if clear else {}
    return {0: "transparent", **defaults, **colours, **hidden, None: _UNLISTED}


def classes_in(layer: Labels, painted: Iterable[int] = ()) -> Classes:
    """The names that a layer is labelled with, and the colours that it gives to classes."""
    names = dict(layer.metadata.get(NAMES_KEY, {}))
    return Classes(names, {i: colour_in(layer, i) for i in {1, 2, *names, *painted}})


def show_classes(layer: Labels, classes: Classes, clear: int | None = None) -> None:
    """Label a layer with the names, and give it the colours. The class `clear` is not drawn."""
    layer.metadata[NAMES_KEY] = dict(classes.names)
    wanted, own = _colour_table(classes.colours, clear), getattr(layer.colormap, "color_dict", {})
    if notes_on(layer).colours != (wanted, id(own)):
        layer.colormap = DirectLabelColormap(color_dict=wanted)
        notes_on(layer).colours = wanted, id(layer.colormap.color_dict)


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
