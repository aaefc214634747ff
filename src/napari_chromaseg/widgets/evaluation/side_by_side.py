"""The image and the masks next to each other, in napari's grid, whose views move together."""

from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from napari import Viewer
from napari.layers import Labels, Layer
from napari.utils.colormaps import DirectLabelColormap

from ...evaluation.result import Evaluation
from ...project.classes import default_colour
from ..layers.masks import CLUSTERS_KEY


class SideBySide:
    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._before: WeakKeyDictionary[Layer, dict[str, Any]] = WeakKeyDictionary()
        self._named: list[Any] = []  # the overlays with layers' names that we turned on
        self._grid: dict[str, Any] | None = None

    def show(self, layers: Sequence[Layer], results: Mapping[Layer, Evaluation]) -> None:
        self.end()
        grid = self._viewer.canvas.grid
        self._grid = {name: getattr(grid, name) for name in ("stride", "shape", "enabled")}
        for layer in self._viewer.layers:
            look: dict[str, Any] = {"visible": layer in layers}
            if layer in layers:
                look["opacity"] = 1
            if layer in results and isinstance(layer, Labels) and layer.metadata.get(CLUSTERS_KEY):
                look["colormap"] = _by_paired_class(results[layer])
            self._before[layer] = {name: getattr(layer, name) for name in look}
            _restyle(layer, look)
        self._named = [layer.name_overlay for layer in layers if not layer.name_overlay.visible]
        for overlay in self._named:
            overlay.visible = True
        grid.update({"stride": 1, "shape": (-1, -1), "enabled": True})
        self._viewer.fit_to_view()

    def end(self) -> None:
        """Put the canvas back as it was."""
        if self._grid is not None:
            self._viewer.canvas.grid.update(self._grid)
            for layer, look in list(self._before.items()):
                _restyle(layer, look)
            for overlay in self._named:
                overlay.visible = False
            self._grid, self._named = None, []
            self._before.clear()
            self._viewer.fit_to_view()


def _restyle(layer: Layer, look: dict[str, Any]) -> None:
    for name, value in look.items():
        setattr(layer, name, value)


def _by_paired_class(result: Evaluation) -> DirectLabelColormap:
    """Clusters in the colours of the classes that they were scored as."""
    objects = result.classes.index[~result.classes["background"]]
    colours = {class_id: default_colour(rank) for rank, class_id in enumerate(objects, 2)}
    shown: dict[Any, str] = {
        v: colours[c] for v, c in result.pairing.classes.items() if c in colours
    }
    return DirectLabelColormap(color_dict=shown | {None: "transparent"})
