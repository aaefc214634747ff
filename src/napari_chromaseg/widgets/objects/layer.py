"""The layer that shows the objects. What the user paints on it becomes an edit."""

import math
from typing import Any
from weakref import ref

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import QTimer

from ...images.image import Image
from ...measurement.grid import Grid
from ...measurement.objects.edits import Edit
from ...measurement.objects.object_set import ObjectSet
from ...measurement.objects.stacks import stack_shape, tile_at
from ...measurement.runs import Runs, Window
from ..base import BaseWidget
from ..layers.arrays import check_displayable
from ..layers.masks import OBJECTS_KEY, class_names
from ..layers.notes import notes_on
from .census import Census
from .colours import as_colormap, object_colours

OWN_KEY = "chromaseg_objects"  # in the metadata of the dock's own layers

_OUTLINED_UP_TO = 2**22  # pixels in a plane; napari draws outlines slowly
_THIN_UP_TO = 2**19
_FILL_OPACITY = 0.65
_MOST_PATCHES = 16  # objects that are redrawn one by one
_FEATURES_MILLISECONDS = 500


class ObjectsLayer:
    def __init__(self, host: BaseWidget, census: Census) -> None:
        self._host, self._viewer, self._census = host, host.viewer, census
        self.measure: str | None = None  # that gives the colours
        self._layer: Labels | None = None
        self._drawn: ObjectSet | None = None
        self._written = np.zeros(0)  # the layer's data as we left it
        self._colours = np.zeros(0)
        self._is_writing = False
        self._painted, self._rested = QTimer(host.native), QTimer(host.native)
        for timer, action in ((self._painted, self._read_safely), (self._rested, self._annotate)):
            timer.setSingleShot(True)
            timer.timeout.connect(action)
        census.updated.connect(self._show)
        census.selection_changed.connect(self.recolour)

    @property
    def layer(self) -> Labels | None:
        return self._layer if self._layer in self._viewer.layers else None

    @property
    def busy(self) -> bool:
        return self._painted.isActive()

    def recolour(self) -> None:
        if (found := self._census.found) and (layer := self.layer) is not None:
            colours = object_colours(found, self.measure, self._census.selected)
            if not np.array_equal(colours, self._colours):
                self._colours, layer.colormap = colours, as_colormap(colours)

    def colour_by(self, measure: str | None) -> None:
        """A scale of colours is hard to read from thin outlines, so it fills the objects."""
        if (layer := self.layer) is not None and (measure is None) != (self.measure is None):
            self._outline(layer, measure is None)
        self.measure = measure
        self.recolour()

    def read_painting(self) -> None:
        """Turn whatever has changed the layer into edits."""
        found, layer = self._drawn, self.layer
        if found is None or layer is None or layer.data.shape != self._written.shape:
            return
        differs = np.asarray(layer.data) != self._written
        if not differs.any():
            return
        grid, shape = Grid.of(found.scene.mask), stack_shape(found.scene.mask)
        painted = np.where(differs, np.asarray(layer.data).astype(np.int64) + 1, 0)
        stack = grid.stacked(painted.reshape(grid.shape))
        edits = []
        for frame in np.flatnonzero(stack.any(axis=tuple(range(1, stack.ndim)))).tolist():
            strokes = Runs.of(stack[frame], shape, (frame, 0, 0, 0))
            values = np.unique(stack[frame][stack[frame] > 0]) - 1
            edits += [_edit(found, v, frame, strokes.own(i)) for i, v in enumerate(values.tolist())]
        self._drawn = None
        self._census.edit(*edits)
        if self._drawn and len(self._drawn.shown) > len(found.shown):
            layer.selected_label = len(self._drawn.shown) - 1  # further strokes add to it

    def _show(self) -> None:
        found, before, layer = self._census.found, self._drawn, self.layer
        self._drawn = found
        if found is None:
            if layer is not None and layer.data.any():
                self._put(np.zeros_like(layer.data))
            return
        windows = None
        if layer is not None and before and layer.data.dtype == found.dtype:
            windows = _changed_windows(before, found)
        if windows is None:
            assert self._census.subject is not None
            check_displayable(self._census.subject.layout.shape)
            labels = np.asarray(found.labels(found.dtype))
            self._put(labels.reshape(self._census.subject.layout.shape))
        for window in windows or ():
            self._patch(found, window)
        self.recolour()
        self._rested.start(_FEATURES_MILLISECONDS)

    def _put(self, labels: np.ndarray) -> None:
        layer, subject = self.layer, self._census.subject
        if layer is not None and layer.ndim != labels.ndim:
            self._viewer.layers.remove(layer)
        if (layer := self.layer) is None:
            layer = self._add(labels)
        elif (layer.data.shape, layer.data.dtype) == (labels.shape, labels.dtype):
            layer.data[...] = labels
            layer.refresh(extent=False, thumbnail=False)
        else:
            layer.data = labels.copy()
        self._written = labels
        if subject and subject.mask is not None and self._drawn:
            subject.layout.placement.apply_to(layer)
            notes_on(layer).made_from = ref(subject.mask)
            name = class_names(subject.mask).get(self._census.recipe.class_id or 0)
            if layer.name.startswith(layer.metadata[OWN_KEY]):  # or the user has named it
                is_telling = name and name.lower() not in ("object", "objects")
                layer.name = layer.metadata[OWN_KEY] = (
                    f"{name} objects" if is_telling else "objects"
                )

    def _add(self, labels: np.ndarray) -> Labels:
        assert self._census.subject is not None
        self._layer = layer = Labels(
            labels.copy(),
            name="objects",
            metadata={OBJECTS_KEY: True, OWN_KEY: "objects"},
            **self._census.subject.layout.placement.options(),
        )
        self._outline(layer, self.measure is None)
        self._colours = np.zeros(0)
        layer.events.paint.connect(self._on_paint)
        layer.bind_key("Control-Z", self._on_undo_key, overwrite=True)
        layer.bind_key("Control-Shift-Z", lambda _layer: None, overwrite=True)
        self._viewer.add_layer(layer)
        return layer

    def _outline(self, layer: Labels, is_wanted: bool) -> None:
        plane = math.prod(layer.data.shape[-2:])
        is_outlined = is_wanted and plane <= _OUTLINED_UP_TO and self._viewer.dims.ndisplay == 2
        layer.opacity = 1 if is_outlined else _FILL_OPACITY
        layer.contour = (1 if plane <= _THIN_UP_TO else 2) if is_outlined else 0

    def _patch(self, found: ObjectSet, window: Window) -> None:
        """Through napari's own call for painting, which redraws only that part."""
        assert self._layer is not None
        assert self._census.subject is not None
        mask, axes = found.scene.mask, self._census.subject.layout.axes
        tile, canvas = tile_at(mask, window), Image(self._written, axes)
        index = mask.index(*tile, axes)
        before = self._written[index].copy()
        canvas.read(*tile)[0] = found.block(tile, found.dtype)
        changed = np.nonzero(self._written[index] != before)
        where = tuple(i + (side.start or 0) for i, side in zip(changed, index, strict=True))
        self._is_writing = True
        try:
            self._layer.data_setitem(where, self._written[where])
        finally:
            self._is_writing = False

    def _annotate(self) -> None:
        """For napari's status bar and other plugins. It is slow, so it waits for a pause."""
        if self._drawn and (layer := self.layer) is not None:
            layer.features = self._drawn.table.assign(index=self._drawn.table["label"])

    def _on_paint(self, _event: object) -> None:
        if not self._is_writing:
            self._painted.start(0)

    def _read_safely(self) -> None:
        with self._host.reporting():
            self.read_painting()

    def _on_undo_key(self, _layer: Any) -> None:
        with self._host.reporting():
            self._census.undo()


def _edit(found: ObjectSet, value: int, frame: int, stretches: np.ndarray) -> Edit:
    is_known = found.shown[value : value + 1].any()
    places = [found.objects.heart(value)] if is_known else []
    return Edit(
        "paint" if value else "erase",
        tuple(place for place in places if place[0] == frame),
        stretches=tuple(map(tuple, stretches.tolist())),
    )


def _changed_windows(before: ObjectSet, after: ObjectSet) -> list[Window] | None:
    """Where the two are drawn differently. None if that is too many places."""
    if before.objects.found is not after.objects.found:
        return None
    size = max(len(before.shown), len(after.shown))
    old, new = (np.pad(own.shown, (0, size - len(own.shown))) for own in (before, after))
    numbers = set(np.flatnonzero(old != new).tolist())
    for number in {*before.objects.changed, *after.objects.changed}:
        runs = [own.objects.changed.get(number) for own in (before, after)]
        if not (runs[0] and runs[1] and np.array_equal(runs[0].stretches, runs[1].stretches)):
            numbers.add(number)
    if len(numbers) > _MOST_PATCHES:
        return None
    return [
        own.objects.runs(number).window([0])
        for own, shown in ((before, old), (after, new))
        for number in numbers
        if shown[number]
    ]
