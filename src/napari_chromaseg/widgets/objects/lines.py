"""Letting the user draw a line on the canvas, which is handed over and then disappears."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Shapes
from qtpy.QtCore import QTimer

from ..base import BaseWidget
from .colours import SELECTED
from .layer import OWN_KEY
from .subject import CountedMask

_WIDTH = 2  # on the screen


class LineTool:
    """`drawn` gets the two ends as (y, x) in the mask's pixels."""

    def __init__(self, host: BaseWidget, name: str, drawn: Callable[[np.ndarray], object]) -> None:
        self._host, self._viewer, self._name, self._drawn = host, host.viewer, name, drawn
        self.layer: Shapes | None = None
        self._released = QTimer(host.native)  # napari is still using the shape at its event
        self._released.setSingleShot(True)
        self._released.timeout.connect(self._hand_over)

    @property
    def busy(self) -> bool:
        return self._released.isActive()

    def start(self, subject: CountedMask) -> None:
        self.stop()
        self.layer = Shapes(
            ndim=2, name=self._name, metadata={OWN_KEY: True}, **subject.flat_placement.options()
        )
        self.layer.current_edge_color = SELECTED
        self.layer.current_edge_width = line_width(self._host, subject)
        self.layer.events.data.connect(self._on_data)
        self._viewer.add_layer(self.layer).mode = "add_line"

    def stop(self) -> None:
        layer, self.layer = self.layer, None
        if layer is not None and layer in self._viewer.layers:
            self._viewer.layers.remove(layer)

    def _on_data(self, event: Any) -> None:
        if event.action == "added":
            self._released.start(0)

    def _hand_over(self) -> None:
        if self.layer is not None and self.layer.data:
            ends = np.asarray(self.layer.data[-1], float)[[0, -1]]
            self.layer.data = []
            with self._host.reporting():
                self._drawn(ends)


def line_width(host: BaseWidget, subject: CountedMask) -> float:
    """In the mask's pixels, for a thin line at the present zoom."""
    pixel = np.linalg.norm(subject.flat_placement.in_world_of(host.viewer).matrix[:-1, 1])
    return float(_WIDTH / (host.viewer.scene.camera.zoom * pixel))
