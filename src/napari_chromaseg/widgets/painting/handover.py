"""From another widget to the Pixel Classifier, with strokes to start from."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from napari import Viewer

from ...learning.strokes import Strokes
from ..base import open_dock
from ..layers.outputs import outputs_of
from ..layers.source import Source
from .classes import Classes
from .strokes_layers import add_strokes_layer, fits, pair_by_name, strokes_of
from .widget import ClassifierWidget


def start_painting(
    viewer: Viewer,
    source: Source,
    strokes: Any,
    class_names: Mapping[int, str],
    class_colours: Mapping[int, str],
) -> ClassifierWidget:
    """Open the classifier on `source`, trained on `strokes` (shaped like its labels).

    They join the image's own strokes on unpainted pixels, as one step to undo. If those number
    their classes differently they are set aside, untouched, for a new layer.
    """
    starter = replace(Strokes.of(strokes), shape=source.output_shape)
    classes = Classes(dict(class_names), dict(class_colours))
    pair_by_name(viewer)
    layer = strokes_of(viewer, source)
    if layer is not None and fits(source, layer) and classes.agree_with(layer):
        where = np.unravel_index(starter.indices, layer.data.shape)
        is_free = np.asarray(layer.data[where]) == 0
        with layer.block_history():
            for class_id in starter.counts():
                chosen = is_free & (starter.ids == class_id)
                layer.data_setitem(tuple(axis[chosen] for axis in where), class_id)
        replace(classes, names=Classes.of(layer).names | classes.names).write_to(layer)
    else:
        if layer is not None:
            layer.visible = False
        add_strokes_layer(viewer, source, classes, starter)
    widget = open_dock(viewer, ClassifierWidget, ClassifierWidget.title)
    widget.picker.layer.value = source.layer
    for output in outputs_of(source.layer).values():
        if (shown := output.layer(viewer)) is not None:
            shown.visible = output is widget.overlays.mask(source)
    widget.ready_to_paint()
    widget.segment()
    return widget
