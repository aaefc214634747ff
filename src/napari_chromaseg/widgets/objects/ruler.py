"""Setting the pixel size from a ruler in the photo."""

import numpy as np
from magicgui.widgets import Container, FloatSpinBox

from ...errors import InputError
from ..base import BaseWidget
from ..controls import Choice, row
from .census import Census
from .lines import LineTool

_UNITS = ("nm", "µm", "mm", "cm", "m", "inch")
_SHORTEST = 5  # pixels; a shorter line was a slip


class Ruler(Container):
    def __init__(self, host: BaseWidget, census: Census) -> None:
        self._host, self._census = host, census
        self.line = LineTool(host, "ruler", self._on_drawn)
        self.length = FloatSpinBox(
            value=10, min=0.001, max=10**6, step=0.001, tooltip="The true length of the line"
        )
        self.length.native.setKeyboardTracking(False)
        self.unit = Choice()
        self.unit.offer([(unit, unit) for unit in _UNITS], "mm")
        self._drawn: tuple[str, float] | None = None  # on which image, and how many pixels long
        draw = host.button("Draw on a ruler", self._draw, "Set the pixel size by drawing a line")
        super().__init__(widgets=[row(self.length, self.unit, draw)], labels=False)
        self.margins = (0, 0, 0, 0)
        self.length.changed.connect(self._on_length_changed)
        self.unit.changed.connect(self._on_length_changed)

    def _draw(self) -> None:
        subject = self._census.subject
        if subject is None or subject.source is None:
            raise InputError("Choose the photo with the ruler under Image.")
        self.line.start(subject)
        length = f"{self.length.value:g} {self.unit.value}"
        self._host.status.say(f"Drag a line that is {length} long on the ruler.")

    def _on_drawn(self, ends: np.ndarray) -> None:
        subject = self._census.subject
        assert subject is not None
        pixels = float(np.linalg.norm((ends[1] - ends[0]) * subject.level_factors))
        if pixels < _SHORTEST:
            raise InputError("That line is too short. Drag along the ruler, from mark to mark.")
        self.line.stop()
        self._drawn = subject.enrolled(), pixels
        self._on_length_changed()

    def _on_length_changed(self) -> None:
        subject = self._census.subject
        if not (self._drawn and subject and subject.source and subject.image_id == self._drawn[0]):
            return
        with self._host.reporting():
            if subject.source.is_volume:
                raise InputError("Type the voxel size of a volume under Image in a painting dock.")
            size, unit = self.length.value / self._drawn[1], self.unit.value
            spacing = (size,) * (3 if "Z" in subject.source.axes else 2)
            self._host.workspace.set_pixel_size(subject.source, spacing, unit)
            self._host.status.say(f"A pixel is {size:.4g} {unit}. The scale bar shows it.")
