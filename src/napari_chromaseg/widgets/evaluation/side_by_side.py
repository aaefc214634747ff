"""The image and the masks next to each other, in napari's grid, whose views move together."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from napari import Viewer
from napari.layers import Layer


class SideBySide:
    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._before: WeakKeyDictionary[Layer, tuple[bool, float, bool]] = WeakKeyDictionary()
        self._grid: dict[str, object] | None = None

    def show(self, layers: Sequence[Layer]) -> None:
        self.end()
        grid = self._viewer.canvas.grid
        self._grid = {name: getattr(grid, name) for name in ("stride", "shape", "enabled")}
        for layer in self._viewer.layers:
            self._before[layer] = layer.visible, layer.opacity, layer.name_overlay.visible
            layer.visible = layer in layers
            if layer in layers:
                layer.opacity, layer.name_overlay.visible = 1, True
        grid.update({"stride": 1, "shape": (-1, -1), "enabled": True})
        self._viewer.fit_to_view()

    def end(self) -> None:
        """Put the canvas back as it was."""
        if self._grid is not None:
            self._viewer.canvas.grid.update(self._grid)
            for layer in filter(self._before.__contains__, self._viewer.layers):
                layer.visible, layer.opacity, layer.name_overlay.visible = self._before[layer]
            self._grid = None
            self._before.clear()
            self._viewer.fit_to_view()
