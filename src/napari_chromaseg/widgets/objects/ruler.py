"""Setting the pixel size, by typing it or from a ruler in the photo."""

import numpy as np
from magicgui.widgets import Container, FloatSpinBox

from ...errors import InputError
from ..base import BaseWidget
from ..controls import Choice, Folded, row
from ..pixel_size import UNITS, PixelSizeForm
from .census import Census
from .lines import LineTool

_SHORTEST = 5  # pixels; a shorter line was a slip


class PixelSizePanel(Folded):
    def __init__(self, host: BaseWidget, census: Census) -> None:
        self._census = census
        self.typed, self.ruler = PixelSizeForm(host), Ruler(host, census)
        super().__init__("Pixel size", self.typed, self.ruler)
        census.subject_changed.connect(self._refresh)

    def _refresh(self) -> None:
        source = self._census.subject.source if self._census.subject else None
        self.typed.follow(source)
        self.ruler.native.setHidden(bool(source and source.is_volume))
        is_known = source and source.spacing and source.unit
        size = f"{source.spacing[-1]:.3g} {source.unit}" if source and source.spacing else ""
        self.retitle(f"Pixel size: {size if is_known else 'not set'}")


class Ruler(Container):
    def __init__(self, host: BaseWidget, census: Census) -> None:
        self._host, self._census = host, census
        self.line = LineTool(host, "ruler", self._on_drawn)
        self.length = FloatSpinBox(
            value=10, min=0.001, max=10**6, step=0.001, tooltip="The true length of the line"
        )
        self.length.native.setKeyboardTracking(False)
        self.length.native.setStyleSheet("min-width: 40px")
        self.unit = Choice()
        self.unit.native.setMinimumContentsLength(2)
        self.unit.offer([(unit, unit) for unit in UNITS], "mm")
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
            size, unit = self.length.value / self._drawn[1], self.unit.value
            spacing = (size,) * (3 if "Z" in subject.source.axes else 2)
            self._host.workspace.set_pixel_size(subject.source, spacing, unit)
            self._host.status.say(f"A pixel is {size:.4g} {unit}. The scale bar shows it.")
