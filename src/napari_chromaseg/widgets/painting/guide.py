"""Paint here next: a ring on each of the places where a stroke would teach the most."""

from collections.abc import Callable

import numpy as np
from napari.layers import Labels, Points

from ...errors import InputError
from ...images.axes import CHANNEL
from ...learning.classifier import PixelClassifier
from ...learning.suggestions import Place, suggest_places
from ..base import BaseWidget
from ..image_picker import ImagePicker
from ..jobs import JobRunner
from ..layers.outputs import output_of
from ..layers.source import Source
from ..layers.view import look_at
from .class_panel import ClassPanel
from .loop import Loop

_RING = "paint here"
_RING_SIZE = 24  # image pixels


class Guide:
    def __init__(
        self,
        host: BaseWidget,
        picker: ImagePicker,
        classes: ClassPanel,
        loop: Loop,
        ready_to_paint: Callable[[], Labels],
    ) -> None:
        self._viewer, self._status = host.viewer, host.status
        self._picker, self._classes = picker, classes
        self._loop, self._ready_to_paint = loop, ready_to_paint
        self._runner = host.status.follow(JobRunner())
        self._found_for: tuple[PixelClassifier, Source] | None = None
        self._places: list[Place] = []
        self._number = 0

    def next_place(self) -> None:
        """Go to the next place on the chosen image. New strokes give a new round of places."""
        source, training = self._picker.required_source(), self._loop.training_set()
        subject, classes = self._loop.subject(source), self._classes.classes
        found_for, known = self._found_for, self._places

        def find() -> tuple[PixelClassifier, list[Place]]:
            model = self._loop.trainer.model_for(training, classes)
            if (model, source) == found_for:
                return model, known
            return model, suggest_places(model, [subject.image], [subject.strokes_for(model)])

        def show(found: tuple[PixelClassifier, list[Place]]) -> None:
            model, places = found
            if self._picker.source != source:
                return
            if not places:
                raise InputError("No place stands out. Paint wherever the mask is wrong.")
            self._number = (self._number + 1) % len(places) if places is self._places else 0
            self._found_for, self._places = (model, source), places
            self._point_at(source, places[self._number])

        self._runner.start(find, show)

    def _point_at(self, source: Source, place: Place) -> None:
        along = iter(place.position)
        position = [0 if axis in CHANNEL else next(along) for axis in source.output_axes]
        ring = output_of(source.layer, _RING).show(
            self._viewer,
            Points,
            np.array([position], float),
            f"{source.name}: {_RING}",
            source.placement,
            size=_RING_SIZE,
            face_color="transparent",
            border_color="white",
            border_width=0.08,
        )
        ring.selected_data = set()
        ring.visible = True
        self._ready_to_paint().events.paint.connect(self._hide_ring)
        look_at(self._viewer, source, position)
        self._loop.remark(
            f"Place {self._number + 1} of {len(self._places)}. Click the class that belongs in "
            "the middle of the ring, and paint it there. Or click again to skip it."
        )

    def _hide_ring(self, _event: object) -> None:
        source = self._picker.source
        ring = source and output_of(source.layer, _RING).layer(self._viewer)
        if ring and ring.visible:
            ring.visible = False
