"""The Labels layers on which the project's strokes are shown and painted."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Labels, Layer
from psygnal import Signal

from ...errors import InputError
from ...images.axes import Shape
from ...learning.strokes import Strokes
from ...project.classes import Classes
from ...project.edits import nothing, overlaid, selected
from ...project.project import CLASSES, IMAGES, STROKES, Project
from ..jobs import JobRunner, single_shot
from ..layers.arrays import paintable, strokes_in
from ..layers.bindings import bindings_of
from ..layers.colours import class_colormap, classes_in, show_classes
from ..layers.notes import notes_on
from ..layers.outputs import is_output
from ..layers.placement import PLACEMENT_EVENTS, shape_of
from ..layers.source import Source, source_of

_BRUSHES_ACROSS_IMAGE = 100
_BRUSH_SIZES = (3, 30)
_READ_AT_ONCE = 2**23  # values; larger layers are searched in the background


def may_hold_strokes(layer: Layer) -> bool:
    return isinstance(layer, Labels) and not layer.multiscale and not is_output(layer)


def fits(source: Source, labels: Labels) -> bool:
    try:
        source.check_fits(labels)
    except InputError:
        return False
    return True


class StrokesLayers:
    """What is painted on a layer goes into the project, and the other way round."""

    touched = Signal()  # a layer may have changed
    stroke_ended = Signal()

    def __init__(self, viewer: Viewer, project: Project) -> None:
        self._viewer, self._project = viewer, project
        self._layers: dict[str, Labels] = {}  # by image id
        self._last_read: dict[str, Strokes] = {}
        self._changed: set[str] = set()
        self._is_colouring = False
        self._reader = JobRunner()
        self._soon = single_shot(self._reader, self.read_changed)
        viewer.layers.events.removed.connect(self._on_removed, position="first")
        project.changed.connect(self._on_project_changed)

    @property
    def busy(self) -> bool:
        return self._soon.isActive() or self._reader.busy

    def layer_of(self, image_id: str | None) -> Labels | None:
        return self._layers.get(image_id or "")

    def image_id_of(self, layer: Layer | None) -> str | None:
        return next((image_id for image_id, own in self._layers.items() if own is layer), None)

    def show(self, image_id: str, source: Source) -> Labels:
        """The image's strokes layer, above it. One is made if there is none that fits."""
        layers, layer = self._viewer.layers, self.layer_of(image_id)
        if layer is None or not fits(source, layer):
            self.release(image_id)
            layer = self._twin(image_id, source) or self._new_layer(image_id, source)
            self.pair(image_id, source, layer)
            layer.visible = True
        if layer not in layers:
            self._viewer.add_layer(layer)
        elif layers.index(layer) < max(map(layers.index, source.layers)):
            layers.move(layers.index(layer), len(layers))
        return layer

    def pair(self, image_id: str, source: Source, layer: Labels) -> None:
        """Make `layer` the strokes of an image. It takes in those that are not on screen."""
        image = self._project.image(image_id)
        assert image is not None
        hidden = None if self.layer_of(image_id) is not None else image.strokes
        self.release(image_id)
        self.release(self.image_id_of(layer))
        own = self._last_read[image_id] = _read(layer, source.label_shape)
        self._layers[image_id] = layer
        notes_on(layer).was_considered = True
        for name in ("paint", "set_data", "data", *PLACEMENT_EVENTS):
            getattr(layer.events, name).connect(self._on_layer_event)
        layer.events.colormap.connect(self._on_recoloured)
        strokes = overlaid(hidden, own) if hidden and hidden.shape == own.shape else own
        self._project.update(image_id, strokes=strokes)
        self._on_project_changed(STROKES)
        self._on_project_changed(CLASSES)
        self.touched.emit()

    def release(self, image_id: str | None) -> None:
        """Stop following an image's layer. The project keeps the strokes, and so does the layer."""
        if image_id in self._layers:
            self._read_now(image_id)
            del self._layers[image_id], self._last_read[image_id]
            self.touched.emit()

    def release_all(self) -> None:
        for image_id, layer in list(self._layers.items()):
            self.release(image_id)
            layer.visible = False

    def read_all(self) -> None:
        self._reader.cancel()
        for image_id in list(self._layers):
            self._read_now(image_id)

    def read_changed(self) -> bool:
        """False if that goes on in the background. `touched` tells when it has ended."""
        self._soon.stop()
        for image_id in list(self._changed):
            if math.prod(self._layers[image_id].data.shape) <= _READ_AT_ONCE:
                self._read_now(image_id)
        if self._changed and not self._reader.is_working:
            self._read_in_background(next(iter(self._changed)))
        return not self._changed

    def _read_now(self, image_id: str) -> None:
        layer, shape = self._layers[image_id], self._last_read[image_id].shape
        try:
            strokes = _read(layer, shape)
        except InputError:  # it holds something else now; the project keeps the last strokes
            strokes = self._last_read[image_id]
        self._take(image_id, strokes)

    def _read_in_background(self, image_id: str) -> None:
        layer, before = self._layers[image_id], self._last_read[image_id]

        def work() -> Strokes:
            try:
                return _read(layer, before.shape)
            except InputError:
                return before

        def done(strokes: Strokes) -> None:
            if self._last_read.get(image_id) is before:
                self._take(image_id, strokes)
            self._soon.start()
            self.touched.emit()

        self._reader.start(work, done)

    def _take(self, image_id: str, strokes: Strokes) -> None:
        self._changed.discard(image_id)
        if strokes != self._last_read[image_id] and self._project.image(image_id):
            self._last_read[image_id] = strokes
            self._project.update(image_id, strokes=strokes)

    def _twin(self, image_id: str, source: Source) -> Labels | None:
        """A layer that holds these very strokes already, as after opening a project again."""
        image = self._project.image(image_id)
        for layer in filter(may_hold_strokes, self._viewer.layers):
            is_free = self.image_id_of(layer) is None and fits(source, layer)
            if is_free and image and _read(layer, source.label_shape) == image.strokes:
                return layer
        return None

    def _new_layer(self, image_id: str, source: Source) -> Labels:
        image, shape = self._project.image(image_id), source.output_shape
        assert image is not None
        if not image.fits(source.label_shape):
            raise InputError(f"The work on '{image.name}' does not fit its shape {shape}.")
        layer = Labels(
            paintable(image.strokes or nothing(Strokes, shape), shape),
            name=f"{source.name} strokes",
            opacity=1.0,
            colormap=class_colormap(),
            **source.placement.options(),
        )
        height = shape[source.output_axes.index("Y")]
        layer.brush_size = int(np.clip(round(height / _BRUSHES_ACROSS_IMAGE), *_BRUSH_SIZES))
        notes_on(layer).follows_image = True
        for name in PLACEMENT_EVENTS:
            getattr(source.layer.events, name).connect(self._follow_images)
        return layer

    def _follow_images(self, _event: object) -> None:
        for image_id, layer in self._layers.items():
            shown = bindings_of(self._viewer).layers_of(image_id)
            if shown and notes_on(layer).follows_image:
                source = source_of(self._viewer, shown[0])
                if source.output_shape == shape_of(layer):
                    source.placement.apply_to(layer)

    def _on_layer_event(self, event: Any) -> None:
        """napari sends `paint` before or after the pixels change, and only `set_data` for undo."""
        if (image_id := self.image_id_of(event.source)) is None:
            return
        self._changed.add(image_id)
        self._reader.cancel()
        self._soon.start()
        (self.stroke_ended if event.type == "paint" else self.touched).emit()

    def _on_recoloured(self, event: Any) -> None:
        image = self._project.image(self.image_id_of(event.source))
        if image and image.classes is None and not self._is_colouring:
            classes = self._project.classes
            colours = classes_in(event.source, {*classes.names, *classes.colours}).colours
            self._project.set_classes(replace(classes, colours=colours))

    def _on_removed(self, event: Any) -> None:
        self.release(self.image_id_of(event.value))

    def _on_project_changed(self, topic: str) -> None:
        for image_id, layer in list(self._layers.items()):
            image = self._project.image(image_id)
            if image is None:
                self.release(image_id)
            elif topic in (CLASSES, IMAGES):
                self._colour(layer, self._project.classes_of(image))
            elif topic == STROKES and image.strokes is not (before := self._last_read[image_id]):
                self._last_read[image_id] = after = image.strokes or nothing(Strokes, before.shape)
                _repaint(layer, before, after)

    def _colour(self, layer: Labels, classes: Classes) -> None:
        self._is_colouring = True
        try:
            show_classes(layer, classes)
        finally:
            self._is_colouring = False


def _read(layer: Labels, shape: Shape) -> Strokes:
    if [n for n in layer.data.shape if n > 1] != [n for n in shape if n > 1]:
        raise InputError(f"'{layer.name}' does not have the shape {shape}.")
    return replace(strokes_in(layer.data), shape=shape)


def _repaint(layer: Labels, before: Strokes, after: Strokes) -> None:
    """Make the change from `before` to `after` on a layer, as one step to undo."""
    if before == after:
        return
    was = overlaid(replace(after, ids=np.zeros_like(after.ids)), before)
    now = overlaid(replace(before, ids=np.zeros_like(before.ids)), after)
    changes = selected(now, now.ids != was.ids)
    if changes.ids.max() > np.iinfo(layer.data.dtype).max:
        layer.data = layer.data.astype(np.promote_types(layer.data.dtype, changes.ids.dtype))
    with layer.block_history():
        for class_id in changes.counts():
            where = np.unravel_index(changes.indices[changes.ids == class_id], layer.data.shape)
            layer.data_setitem(where, class_id)
