"""Checking one mask that is on screen, with its hand edits."""

from typing import Any

import numpy as np
from magicgui.widgets import Container
from napari.layers import Layer

from ...errors import InputError
from ...evaluation.spot_check.check import SpotCheck
from ...learning.strokes import Strokes
from ...measurement.grid import on_one_grid
from ...measurement.masks import read_mask
from ...measurement.numbering import evidently_objects
from ...project.project import OPENED, Project
from ..base import BaseWidget
from ..controls import LayerChoice, column, labelled
from ..evaluation.changes import Changes
from ..layers.channels import is_input_image
from ..layers.layout import Layout
from ..layers.masks import (
    CLUSTERS_KEY,
    OBJECTS_KEY,
    class_names,
    drawn_regions,
    is_labels,
    made_from,
    seems_strokes,
)
from ..layers.outputs import is_output
from ..layers.source import Source, source_of
from .panel import CheckPanel
from .subjects import CheckSubject


class LayerCheck(Container):
    def __init__(self, host: BaseWidget) -> None:
        self._host = host
        self.mask = LayerChoice(host.viewer, _may_be_checked, tooltip="The mask to check")
        self.image = LayerChoice(
            host.viewer, is_input_image, tooltip="The image that it was made from"
        )
        self.panel = CheckPanel(host, self._subject)
        self._choices = column(labelled("Mask", self.mask), labelled("Image", self.image))
        super().__init__(widgets=[self._choices, self.panel], labels=False)
        self.margins = (0, 0, 0, 0)
        self._changes = Changes()
        self._changes.noticed.connect(self._outdate)
        self.mask.changed.connect(self._on_other_mask)
        self.image.changed.connect(self._outdate)
        self.panel.asking.connect(lambda is_asking: self._choices.native.setHidden(is_asking))
        self.panel.strokes_added.connect(self._go_to_painting)
        host.project.changed.connect(self._on_project_changed)
        self.suggest()

    def suggest(self, mask: Layer | None = None) -> None:
        """Choose `mask` or, unless a check is under way, the topmost of our masks in view."""
        if mask is None and self.panel.check is None:
            ours = sorted(
                filter(None, self.mask.choices), key=lambda c: (not is_output(c), not c.visible)
            )
            mask = next(iter(ours), None)
        if mask in self.mask.choices and mask is not self.mask.value:
            self.mask.value = mask
        self._follow_mask()

    def _on_other_mask(self) -> None:
        self._outdate()
        self._follow_mask()

    def _follow_mask(self) -> None:
        origin = None if self.mask.value is None else made_from(self.mask.value)
        if origin in self.image.choices:
            self.image.value = origin

    def _subject(self) -> CheckSubject:
        mask = self.mask.value
        if mask is None:
            raise InputError("There is no mask yet. Segment an image, or open a mask as labels.")
        source = source_of(self._host.viewer, self.image.value)
        source.check_fits(mask)
        self._changes.watch([mask, *source.layers])
        return _LayerSubject(self._host, source, mask)

    def _go_to_painting(self) -> None:
        from ..painting.handover import paint_on

        paint_on(self._host.viewer, source_of(self._host.viewer, self.image.value))

    def _on_project_changed(self, topic: str) -> None:
        if topic in ("regions", OPENED):
            self._outdate()

    def _outdate(self) -> None:
        self._changes.watch([])
        if self.panel.check is not None:
            self._host.status.say("The mask has changed, so the check starts afresh.")
        self.panel.outdate()


class _LayerSubject(CheckSubject):
    def __init__(self, host: BaseWidget, source: Source, mask: Layer) -> None:
        self._workspace, self._source = host.workspace, source
        self._image, self._read = source.image(), Layout.on(source).read(mask)
        self._regions, self._names = drawn_regions(host.workspace, source), class_names(mask)
        self._is_ours = is_output(mask)
        self.can_learn = self._is_ours and not mask.metadata.get(CLUSTERS_KEY)

    def check(self) -> SpotCheck:
        image, names = self._image, self._names
        mask = self._read().data.reshape(image.label_shape)
        if not (self._is_ours or names) and _numbers_objects(mask, image.label_axes):
            mask, names = np.minimum(mask, 1), {0: "Background", 1: "Object"}
        return SpotCheck(None, image, masks=mask, regions=self._regions, class_names=names)

    def paint(self, project: Project, number: int, strokes: Strokes) -> None:
        image_id = self._workspace.image_for(self._source).id
        project.paint(image_id, strokes)
        self._workspace.show(image_id)


def _numbers_objects(mask: Any, axes: str) -> bool:
    """As the masks of other plugins often do."""
    grid, (image,) = on_one_grid([("The mask", mask)], axes, None, None)
    return evidently_objects(read_mask(image, grid, "The mask"))


def _may_be_checked(layer: Layer) -> bool:
    return is_labels(layer) and not seems_strokes(layer) and OBJECTS_KEY not in layer.metadata
