"""The measures beyond area and count, and their settings."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import CheckBox, FloatSpinBox
from napari.layers import Layer

from ...defaults import BOUNDARY_TOLERANCE, MATCH_IOU, MEASURES
from ..controls import Choice, Folded, labelled, row
from ..layers.source import Source

_OPTIONAL = {
    "Shape": (
        ("perimeter", "form_factor", "eccentricity"),
        "AUMA and RUMA of perimeter, form factor and eccentricity",
    ),
    "Intensity": (("mean_intensity",), "AUMA and RUMA of the mean intensity in the image"),
    "Outline": (("boundary",), "Boundary F-score and 95% Hausdorff distance"),
}


class Measures(Folded):
    def __init__(self, rescore: Callable[[], None]) -> None:
        self.boxes = {
            name: CheckBox(text=name, tooltip=tip) for name, (_, tip) in _OPTIONAL.items()
        }
        self.match_iou = FloatSpinBox(
            value=MATCH_IOU, min=0.05, max=1, step=0.05, tooltip="The IoU at which objects match"
        )
        self.tolerance = FloatSpinBox(
            value=BOUNDARY_TOLERANCE,
            step=0.5,
            tooltip="Outlines this many pixels apart still agree",
        )
        self.stack = Choice(tooltip="For a stack that does not say. Objects never span time.")
        self.stack.offer([("Automatic", None), ("Depth", "ZYX"), ("Time", "TYX")], None)
        super().__init__(
            "More measures",
            row(*self.boxes.values()),
            labelled("Match IoU", self.match_iou),
            labelled("Tolerance", self.tolerance),
            labelled("Planes are", self.stack),
        )
        controls: list[Any] = [*self.boxes.values(), self.match_iou, self.tolerance, self.stack]
        for control in controls:
            control.changed.connect(rescore)

    def keywords(self, mask: Layer, source: Source | None) -> dict[str, Any]:
        """For `evaluate`."""
        ticked = (_OPTIONAL[name][0] for name, box in self.boxes.items() if box.value)
        measures = [*MEASURES, *(measure for group in ticked for measure in group)]
        image = None
        if source and "mean_intensity" in measures:
            source.check_fits(mask)
            image = source.image()
        settings = {"match_iou": self.match_iou.value, "tolerance": self.tolerance.value}
        return {"measures": measures, "image": image, **settings}
