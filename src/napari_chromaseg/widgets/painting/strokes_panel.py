"""The part of the form that says where the strokes are, and which images to learn from."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from magicgui.widgets import Container
from napari.layers import Labels, Layer
from psygnal import Signal

from ...errors import InputError
from ...images.image import Image
from ..base import BaseWidget
from ..controls import Choice, TickList, column, labelled
from ..image_picker import ImagePicker
from ..layers.channels import is_input_image
from ..layers.outputs import is_output
from ..layers.placement import PLACEMENT_EVENTS, pixels_of
from ..layers.source import Source, choose, reading_changed
from ..layers.view import uncover
from .classes import NAMES_KEY, Classes
from .strokes_layers import (
    Painted,
    fits,
    image_of,
    may_hold_strokes,
    painted_images,
    pair,
    pair_by_name,
    strokes_of,
)
from .trainer import Draft, Settings

# napari sends `paint` before or after the pixels change, and only `set_data` for undo and redo.
_STROKE_EVENTS = ("labels_update", "paint", "set_data", "data", "colormap", *PLACEMENT_EVENTS)
_IMAGE_EVENTS = ("data", "axis_labels", *PLACEMENT_EVENTS)


class StrokesPanel(Container):
    touched = Signal()  # the strokes or their images may have changed
    stroke_begun = Signal()
    stroke_ended = Signal()

    def __init__(self, host: BaseWidget, picker: ImagePicker) -> None:
        self._viewer, self._picker = host.viewer, picker
        self.painted: list[Painted] = []
        self.pool: list[Painted] = []  # those of `painted` that train the model
        self._ticks: WeakKeyDictionary[Layer, bool] = WeakKeyDictionary()
        self._images: dict[tuple[Any, ...], Image] = {}
        self.choice = Choice(tooltip="The Labels layer that you paint on. 0 means unpainted.")
        self.pool_list = TickList()
        self.pool_list.setToolTip("The images whose strokes train the model together")
        self._pool_row = labelled("Learn from", self.pool_list)
        form = column(labelled("Strokes", self.choice), self._pool_row)
        super().__init__(widgets=[form], labels=False)
        self.margins = (0, 0, 0, 0)

        self.choice.changed.connect(self._on_chosen)
        self.pool_list.ticked.connect(self._on_ticked)
        picker.source_changed.connect(self._touch)
        reading_changed.connect(self._touch)
        events = self._viewer.layers.events
        for event in (events.inserted, events.removed, events.reordered):
            event.connect(self._touch)
        events.inserted.connect(self._on_inserted)
        for layer in self._viewer.layers:
            self._watch(layer)

    @property
    def layer(self) -> Labels | None:
        """The chosen image's strokes layer."""
        return strokes_of(self._viewer, self._picker.source) if self._picker.source else None

    @property
    def can_paint(self) -> bool:
        source, layer = self._picker.source, self.layer
        return source is not None and layer is not None and fits(source, layer)

    @property
    def is_learnt_from(self) -> bool:
        return any(painted.layer is self.layer for painted in self.pool)

    def refresh(self, classes: Classes) -> None:
        """Find the strokes layers, and which of them go with the chosen image."""
        pair_by_name(self._viewer)
        self.painted, layer = painted_images(self._viewer), self.layer
        if layer is not None and NAMES_KEY in layer.metadata:
            classes = Classes(layer.metadata[NAMES_KEY])
        ticks = [self._ticks.get(p.layer, self._belongs(p, classes)) for p in self.painted]
        self.pool = [painted for painted, tick in zip(self.painted, ticks, strict=True) if tick]
        self.pool_list.offer([(p.source.name, t) for p, t in zip(self.painted, ticks, strict=True)])
        self._pool_row.visible = [painted.layer for painted in self.painted] not in (
            [],
            [layer] * all(ticks),
        )
        offered = [(c.name, c) for c in reversed(self._viewer.layers) if may_hold_strokes(c)]
        self.choice.offer([("None", None), *offered], layer)

    def learn_from(self, layer: Layer, is_wanted: bool) -> None:
        self._ticks[layer] = is_wanted

    def draft(self, settings: Settings) -> Draft:
        for source, layer in self.pool:
            try:
                source.check_fits(layer)
            except InputError as error:
                raise InputError(f"{error} Or click Start painting for a new layer.") from error
        before, self._images = self._images, {}
        current = [self._picker.source] if self._picker.source else []
        for source in [painted.source for painted in self.pool] + current:
            key = _key(source)
            self._images[key] = before.get(key) or source.image()
        images = tuple(self.image(painted.source) for painted in self.pool)
        return Draft(settings, images, tuple(painted.layer.data for painted in self.pool))

    def image(self, source: Source) -> Image:
        """An image of the last draft: the very same object for as long as it is unchanged."""
        return self._images[_key(source)]

    def reread_images(self) -> None:
        """Pixels that are changed in place send no event."""
        self._images = {}

    def share_channels(self, channels: tuple[int, ...] | None, count: int) -> None:
        """One model reads the same channels of all its images."""
        current = [self._picker.source] if self._picker.source else []
        for source in [painted.source for painted in self.pool] + current:
            if source.channel_count == count and source.channels != channels:
                choose(source.layers, channels=channels)

    def bring_forward(self) -> None:
        """Show the chosen image and its strokes, and hide those of images in the same place."""
        if source := self._picker.source:
            painted = painted_images(self._viewer)
            uncover(self._viewer, source, {p.source.layer: p.layer for p in painted})

    def _belongs(self, painted: Painted, classes: Classes) -> bool:
        current, other = self._picker.source, painted.source
        return classes.agree_with(painted.layer) and (
            current is None or _kind(current) == _kind(other)
        )

    def _on_chosen(self, labels: Labels | None) -> None:
        if source := self._picker.source:
            pair(self._viewer, source, labels)
        self._touch()

    def _on_ticked(self) -> None:
        for painted, tick in zip(self.painted, self.pool_list.ticks, strict=True):
            if tick != (painted in self.pool):
                self.learn_from(painted.layer, tick)
        self._touch()

    def _on_inserted(self, event: Any) -> None:
        self._watch(event.value)

    def _watch(self, layer: Layer) -> None:
        if not is_output(layer):
            layer.events.name.connect(self._touch)
        if may_hold_strokes(layer):
            for name in _STROKE_EVENTS:
                getattr(layer.events, name).connect(self._on_labels_event)
        elif is_input_image(layer):
            for name in _IMAGE_EVENTS:
                getattr(layer.events, name).connect(self._touch)

    def _on_labels_event(self, event: Any) -> None:
        if image_of(self._viewer, event.source) is not None:
            signals = {"labels_update": self.stroke_begun, "paint": self.stroke_ended}
            signals.get(event.type, self.touched).emit()

    def _touch(self, _cause: object = None) -> None:
        self.touched.emit()


def _key(source: Source) -> tuple[Any, ...]:
    return replace(source, layers=()), *(id(pixels_of(c, source.level)) for c in source.layers)


def _kind(source: Source) -> tuple[int, bool]:
    return source.channel_count, Image(source.data, source.axes).is_volume
