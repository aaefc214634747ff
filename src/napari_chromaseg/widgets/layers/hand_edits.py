"""Painting on a mask itself. The project keeps those pixels, and each new mask gets them back."""

from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Layer

from ...images.axes import Shape
from ...images.tiles import Index
from ...project.edits import Edits, nothing, overlaid, selected
from ...project.project import EDITS, Project
from ...project.set_aside import PaletteEdits
from ..jobs import single_shot
from .arrays import copy_of, edits_in, put_values, values_at
from .notes import notes_on


class HandEdits:
    """Keeps a mask layer and the edits of its image in step, through painting and undo.

    `unedited` is the mask without edits; by default, what the layer holds now. `shape` is that of
    the image's labels, if the layer has a further axis of length 1. `palette` is the kind of
    palette that made the mask, if the painted model did not.
    """

    def __init__(
        self,
        project: Project,
        image_id: str,
        layer: Layer,
        unedited: Any = None,
        shape: Shape | None = None,
        palette: str | None = None,
    ) -> None:
        if earlier := notes_on(layer).hand_edits:
            earlier.detach()
        self.image_id, self._palette = image_id, palette
        self._project, self._layer = project, layer
        self._unedited = copy_of(layer.data if unedited is None else unedited)
        self._shape = shape or tuple(layer.data.shape)
        self._shown = nothing(Edits, tuple(layer.data.shape))
        self._is_changed = self._was_painted = False
        self._soon = single_shot(None, self.read)
        notes_on(layer).hand_edits = self
        layer.events.paint.connect(self.expect_change)
        layer.events.data.connect(self.expect_change)
        layer.events.set_data.connect(self._on_redrawn)
        project.changed.connect(self._on_project_changed)
        self._on_project_changed(EDITS)

    @property
    def fits(self) -> bool:
        """False once the layer holds something else, or the project has no such image."""
        is_known = self._project.image(self.image_id) is not None
        return is_known and self._layer.data.shape == self._unedited.shape

    def expect_change(self, _event: object = None) -> None:
        """napari announces some changes before it makes them."""
        self._is_changed = self._was_painted = True
        self._soon.start()

    def read(self) -> None:
        """Bring the project up to date with the layer."""
        self._soon.stop()
        is_changed, self._is_changed = self._is_changed, False
        if not (is_changed and self.fits):
            return
        data, before = self._layer.data, self._shown
        # An edit that the model has come to agree with is still an edit.
        standing = selected(
            before, values_at(data, before.indices) == before.ids.astype(data.dtype)
        )
        self._shown = overlaid(edits_in(data, self._unedited), standing)
        if self._shown != before:
            self._store(replace(self._shown, shape=self._shape))

    def write(self, index: Index, values: np.ndarray) -> None:
        """Put a piece of a new mask in the layer's array, under the edits."""
        self.read()
        self._unedited[index] = values
        self._layer.data[index] = self._shown.applied(values, index)

    def detach(self) -> None:
        self.read()
        notes_on(self._layer).hand_edits = None
        self._project.changed.disconnect(self._on_project_changed)
        for event in (self._layer.events.paint, self._layer.events.data):
            event.disconnect(self.expect_change)
        self._layer.events.set_data.disconnect(self._on_redrawn)

    def _store(self, edits: Edits) -> None:
        project = self._project
        if self._palette:
            project.put(project.get(PaletteEdits).with_marks(self.image_id, self._palette, edits))
        else:
            project.update(self.image_id, edits=edits)

    def _stored(self) -> Edits | None:
        if self._palette:
            return self._project.get(PaletteEdits).marks.get((self.image_id, self._palette))
        image = self._project.image(self.image_id)
        return image.edits if image else None

    def _on_redrawn(self, _event: object) -> None:
        """Undo and redo send nothing else."""
        if self._was_painted:
            self.expect_change()

    def _on_project_changed(self, topic: str) -> None:
        if topic not in (EDITS, PaletteEdits.key) or not self.fits:
            return
        data, before, stored = self._layer.data, self._shown, self._stored()
        edits = stored if stored and stored.shape == self._shape else None
        self._shown = replace(edits, shape=before.shape) if edits else nothing(Edits, before.shape)
        if self._shown != before:
            put_values(data, before.indices, values_at(self._unedited, before.indices))
            put_values(data, self._shown.indices, self._shown.ids)
            self._layer.refresh()
