"""The evaluation on the canvas: the overlay or the outlines, their legend, and the flip key."""

from collections.abc import Callable, Mapping
from weakref import WeakSet

import numpy as np
from magicgui.widgets import Container
from napari.layers import Labels, Layer
from napari.utils.colormaps import DirectLabelColormap
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDockWidget

from ...evaluation import overlay
from ...evaluation.result import Evaluation
from ..base import BaseWidget, dock_around
from ..controls import Choice, column, note, row
from ..layers.layout import Layout
from ..layers.masks import is_mask
from ..layers.outputs import PICTURE_KEY, Output, caveat, output_of
from .side_by_side import SideBySide

FLIP_KEY = "Shift-F"
SIDE_BY_SIDE = "side by side"

_BOTH, _REFERENCE, _PREDICTION = "Both masks", "Reference only", "Prediction only"


class ErrorOverlay(Container):
    def __init__(self, host: BaseWidget, redraw: Callable[[], None]) -> None:
        self._side_by_side = SideBySide(host.viewer)
        self._viewer, self._redraw = host.viewer, redraw
        self._output: Output | None = None
        self._covered: WeakSet[Layer] = WeakSet()
        self._masks: WeakSet[Layer] = WeakSet()
        self._dock: QDockWidget | None = None
        self._codes = list(overlay.NAMES)
        self.style = Choice(
            tooltip="Colour the errors, outline both masks, or show all masks in linked views"
        )
        self.style.offer(
            [
                ("Show errors", "errors"),
                ("Show outlines", "outlines"),
                ("Side by side", SIDE_BY_SIDE),
            ],
            "errors",
        )
        self.class_id = Choice(tooltip="The class to show")
        self.side = Choice(tooltip=f"Press {FLIP_KEY} over the image to flip between the masks")
        self.side.offer([(side, side) for side in (_BOTH, _REFERENCE, _PREDICTION)], _BOTH)
        flip = host.button(f"Flip ({FLIP_KEY})", self.flip, "Reference and prediction in turn")
        self.legend = note()
        self.legend.native.setTextFormat(Qt.TextFormat.RichText)
        for control in (self.style, self.class_id, self.side, flip):
            control.min_height = control.native.sizeHint().height()  # wrapped text squeezes them
        form = column(self.legend, row(self.style, self.class_id), row(self.side, flip))
        super().__init__(widgets=[form], labels=False)
        self.margins = (0, 0, 0, 0)
        self.style.changed.connect(redraw)
        self.class_id.changed.connect(redraw)
        self.side.changed.connect(self._recolour)

    @property
    def layer(self) -> Layer | None:
        return self._output.layer(self._viewer) if self._output else None

    def offer_classes(self, classes: list[tuple[str, int]]) -> None:
        ids = [class_id for _, class_id in classes]
        current = self.class_id.value if self.class_id.value in ids else None
        self.class_id.offer([("All classes", None), *classes], current)

    def painter(self, result: Evaluation) -> Callable[[], np.ndarray]:
        """The work of drawing what the controls now ask for."""
        draw = overlay.overlay if self.style.value == "errors" else overlay.outlines
        class_id = self.class_id.value
        return lambda: np.asarray(draw(result, class_id))

    def show_picture(self, picture: np.ndarray, masks: list[Layer], layout: Layout) -> None:
        self._side_by_side.end()
        self._masks = WeakSet(masks)
        self._output = output_of(next(filter(is_mask, masks)), "evaluation")
        is_mixed = self.style.value == "errors" and picture.max() == overlay.WRONG_CLASS
        self._codes = [c for c in overlay.NAMES if c != overlay.WRONG_CLASS or is_mixed]
        layer = self._output.show(
            self._viewer,
            Labels,
            picture.reshape(layout.shape),
            "Evaluation",
            layout.placement,
            colormap=self._colormap(),
            metadata={PICTURE_KEY: True},
        )
        layer.opacity = 0.7 if self.style.value == "errors" else 1.0
        self._viewer.layers.move(self._viewer.layers.index(layer), len(self._viewer.layers))
        self._take_canvas(True)
        self.bind_key()
        self._follow_dock()

    def show_side_by_side(self, layers: list[Layer], results: Mapping[Layer, Evaluation]) -> None:
        self.legend.value = "Zoom and pan move all views together."
        self._side_by_side.show(layers, results)
        self._follow_dock()

    def _follow_dock(self) -> None:
        if (dock := dock_around(self.native)) and dock is not self._dock:
            dock.visibilityChanged.connect(self._on_dock_shown)  # also for a change of tab
            self._dock = dock

    def set_in_use(self, is_in_use: bool) -> None:
        if is_in_use and self.style.value == SIDE_BY_SIDE:
            self._redraw()
        else:
            self._take_canvas(is_in_use)

    def outdate(self) -> None:
        if self._output:
            self._output.outdate()
        self._take_canvas(False)

    def flip(self, _viewer: object = None) -> None:
        self.side.value = _PREDICTION if self.side.value == _REFERENCE else _REFERENCE

    def bind_key(self) -> None:
        if self._output:
            self._viewer.bind_key(FLIP_KEY, self.flip, overwrite=True)

    def release_key(self) -> None:
        if self._output:
            self._viewer.bind_key(FLIP_KEY, None, overwrite=True)

    def _on_dock_shown(self, is_shown: bool) -> None:
        window = self._dock and self._dock.parentWidget()
        if window and window.isVisible():  # napari is not quitting
            self.set_in_use(is_shown and self.native.isVisibleTo(window))

    def _take_canvas(self, is_taken: bool) -> None:
        """Other labels would read as errors. They come back when the user turns to other work."""
        if not is_taken:
            self._side_by_side.end()
        picture = self.layer
        is_taken = is_taken and picture is not None and not caveat(picture)
        if picture is not None:
            picture.visible = is_taken
        for layer in self._viewer.layers:
            is_in_the_way = isinstance(layer, Labels) or layer in self._masks
            if not is_taken and layer in self._covered:
                layer.visible = True
            elif is_taken and is_in_the_way and layer.visible and layer is not picture:
                layer.visible = False
                self._covered.add(layer)
        if not is_taken:
            self._covered.clear()

    def _recolour(self) -> None:
        colormap = self._colormap()
        if self.layer is not None:
            self.layer.colormap = colormap

    def _colormap(self) -> DirectLabelColormap:
        """The colours for the chosen side. The legend is set to match."""
        names = overlay.NAMES if self.style.value == "errors" else overlay.OUTLINE_NAMES
        colours = {code: overlay.COLOURS[code] for code in self._codes}
        legend = {names[code]: colour for code, colour in colours.items() if code in names}
        if self.side.value != _BOTH:
            own, other = overlay.REFERENCE, overlay.PREDICTION
            own, other = (own, other) if self.side.value == _REFERENCE else (other, own)
            colours = {code: overlay.COLOURS[own] for code in self._codes if code != other}
            legend = {overlay.OUTLINE_NAMES[own]: overlay.COLOURS[own]}
        self.legend.value = " &nbsp; ".join(
            f'<span style="background: {colour}">{"&nbsp;" * 4}</span>&nbsp;'
            + name.replace(" ", "&nbsp;")
            for name, colour in legend.items()
        )
        unlisted: dict[int | None, str] = {None: "transparent"}
        return DirectLabelColormap(color_dict=unlisted | colours)
