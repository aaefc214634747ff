"""Noticing that a scored layer has changed, so that no stale figure stays on show."""

import zlib
from collections.abc import Iterable

import numpy as np
from napari.layers import Layer, Shapes
from psygnal import Signal
from qtpy.QtCore import QTimer

from ...progress import report
from ..jobs import JobRunner
from ..layers.placement import PLACEMENT_EVENTS, pixels_of

_CERTAIN = ("data", "paint", *PLACEMENT_EVENTS)
# Undo and live updates send only these, but so do the sliders and renaming.
_POSSIBLE = ("set_data", "name")
_SETTLING_MILLISECONDS = 50


class Changes:
    noticed = Signal()

    def __init__(self) -> None:
        self.layers: list[Layer] = []
        self._checksums: list[int] | None = None
        self._jobs = JobRunner()
        self._settled = QTimer(self._jobs)
        self._settled.setSingleShot(True)
        self._settled.timeout.connect(self._check)

    def watch(self, layers: Iterable[Layer | None]) -> None:
        """Watch these from now on, and no others."""
        self._wire("disconnect")
        self.layers = [layer for layer in layers if layer is not None]
        self._wire("connect")
        self._checksums = None
        self._jobs.cancel()
        self._check()

    def _wire(self, action: str) -> None:
        for layer in self.layers:
            for name in {*_CERTAIN, *_POSSIBLE} & set(layer.events):
                slot = self._notice if name in _CERTAIN else self._check_soon
                getattr(layer.events[name], action)(slot)

    def _notice(self, _event: object) -> None:
        self.noticed.emit()

    def _check_soon(self, _event: object) -> None:
        self._settled.start(_SETTLING_MILLISECONDS)

    def _check(self) -> None:
        if self._checksums is not None or not self._jobs.busy:
            rasters = (pixels_of(layer) for layer in self.layers if not isinstance(layer, Shapes))
            arrays = [array for array in rasters if isinstance(array, np.ndarray)]
            self._jobs.start(lambda: _checksums(arrays), self._compare)

    def _compare(self, checksums: list[int]) -> None:
        before, self._checksums = self._checksums, checksums
        if before not in (None, checksums):
            self.noticed.emit()


def _checksums(arrays: list[np.ndarray]) -> list[int]:
    checksums = []
    for done, array in enumerate(arrays):
        report("Checking", done, len(arrays))
        checksums.append(zlib.crc32(np.ascontiguousarray(array).data))
    return checksums
