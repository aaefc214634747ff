"""The RBF Borders widget."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, FloatSpinBox
from napari import Viewer

from ..batch.methods import borders_method, regions_method
from ..batch.run import Method
from ..defaults import BORDER_ALPHA, BORDER_P
from ..images.axes import size_of
from ..palettes.borders import plan_borders
from ..palettes.regions import plan_regions
from .controls import Choice, Folded, column, labelled
from .filling import Display, QuickTask, Task
from .layers.colours import class_colormap
from .layers.outputs import PICTURE_KEY, output_of
from .layers.source import Source
from .one_click import OneClickWidget

_DIRECTIONS = [("All", None), ("Left to right (X)", "X"), ("Top to bottom (Y)", "Y")]
_DEPTH_DIRECTIONS = [("Within each plane (YX)", "YX"), ("Between planes (Z)", "Z")]


class BordersWidget(OneClickWidget):
    method = "borders"
    title = "RBF Borders"
    action = "Find borders"
    advice = "Click Find borders to outline the regions of different colour or brightness."

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.automatic = CheckBox(
            value=True,
            text="Automatic",
            tooltip="Thin borders, tuned to the image. Untick to set the published rule by hand.",
        )
        self.alpha = _share(BORDER_ALPHA, "alpha: higher keeps only the stronger borders")
        self.p = _share(BORDER_P, "p: the weight of the nearest pixel against the one beyond it")
        self.direction = Choice(tooltip="The direction in which neighbouring colours are compared")
        self.closed_regions = CheckBox(
            text="Closed regions too",
            tooltip="Closes the gaps in the borders, and gives each region inside them a number",
        )
        self._by_hand = column(labelled("Selectivity", self.alpha), labelled("Sharpness", self.p))
        self.set_form(
            self.picker,
            self.automatic,
            self._by_hand,
            labelled("Direction", self.direction),
            self.closed_regions,
            Folded("Advanced", labelled("Seed", self.seed)),
            self.run_button,
            self.whole_button,
        )
        self.set_footer(self.folder_button)
        self.automatic.changed.connect(self._update_form)
        self.picker.source_changed.connect(self._update_form)
        self._update_form()

    def run(self) -> None:
        source, rule = self.picker.required_source(), self._rule()
        image, is_closed = source.image(), self.closed_regions.value
        style = {
            "colormap": class_colormap({1: "#00ffff"}),
            "opacity": 1.0,
            "metadata": {PICTURE_KEY: True},
        }

        def prepare() -> tuple[None, list[Task]]:
            plan = plan_borders(image, **rule)
            plan = replace(plan, operation=replace(plan.operation, dtype=np.uint8))  # as in napari
            task = Task if source.is_lazy else QuickTask
            tasks = [task(plan, Display((self.method,), "borders", style=style))]
            if is_closed:
                display = Display(
                    (self.method, "regions"), "closed regions", style={"opacity": 0.4}
                )
                tasks.insert(0, QuickTask(plan_regions(image, **rule), display))
            return None, tasks

        self._start(source, prepare, lambda _: None)
        if not is_closed:
            output_of(source.layer, (self.method, "regions")).outdate()

    def _folder_method(self) -> Callable[[], Method]:
        source = self.picker.source
        method = regions_method if self.closed_regions.value else borders_method
        return partial(method, **self._rule(), channels=source and source.channels)

    def _rule(self) -> dict[str, Any]:
        by_hand = {} if self.automatic.value else {"alpha": self.alpha.value, "p": self.p.value}
        return {**by_hand, "directions": self.direction.value, "seed": self.seed.value}

    def _on_filled(self) -> None:
        super()._on_filled()
        layer = self._source and output_of(self._source.layer, (self.method,)).layer(self.viewer)
        if layer is None:
            return
        if not isinstance(layer.data, np.ndarray) or layer.data.any():
            self.status.say(f"The borders are in '{layer.name}'. Zoom in if they look broken.")
        elif self.automatic.value:
            self.status.say("No borders were found: nothing stands out from the image's noise.")
        else:
            self.status.say("No borders were found. Lower the selectivity, or tick Automatic.")

    def _depends_on(self, source: Source) -> object:
        proportions = np.divide(source.spacing, min(source.spacing)) if source.spacing else ()
        stretched = {axis: round(n, 6) for axis, n in enumerate(proportions) if n != 1}
        return super()._depends_on(source), stretched

    def _update_form(self, *_: object) -> None:
        self._by_hand.visible = not self.automatic.value
        source = self.picker.source
        has_depth = source is not None and size_of("Z", source.axes, source.data.shape) > 1
        offered = [*_DIRECTIONS, *_DEPTH_DIRECTIONS] if has_depth else _DIRECTIONS
        chosen = self.direction.value
        self.direction.offer(offered, chosen if chosen in dict(offered).values() else None)


def _share(value: float, tooltip: str) -> FloatSpinBox:
    return FloatSpinBox(value=value, min=0.01, max=1, step=0.02, tooltip=tooltip)
