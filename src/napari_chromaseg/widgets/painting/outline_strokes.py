"""Strokes from outlines: a Shapes layer, ImageJ's ROIs or QuPath's annotations."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Labels, Shapes
from qtpy.QtWidgets import QFileDialog

from ...errors import InputError
from ...images.axes import CHANNEL
from ...learning.strokes import Strokes
from ..base import BaseWidget
from ..controls import Folded, LayerChoice, labelled, row
from ..image_picker import ImagePicker
from ..jobs import JobRunner
from ..layers.placement import Placement
from ..layers.source import Source

if TYPE_CHECKING:
    from ...measurement.outlines import Outline

_FILTER = "ImageJ ROIs and QuPath annotations (*.zip *.roi *.geojson *.json)"


class OutlineStrokes(Folded):
    """Outlines with a class name join the class of that name; others, the selected class."""

    def __init__(
        self, host: BaseWidget, picker: ImagePicker, ready_to_paint: Callable[[], Labels]
    ) -> None:
        self._host, self._picker, self._ready_to_paint = host, picker, ready_to_paint
        self._runner = host.status.follow(JobRunner())
        self.shapes = LayerChoice(
            host.viewer, lambda layer: isinstance(layer, Shapes), tooltip="A Shapes layer"
        )
        super().__init__(
            "Strokes from outlines",
            labelled("Shapes", self.shapes),
            row(
                host.button("Add shapes", self.add_shapes, "Paint them with the selected class"),
                host.button("Add a file…", self.add_file, "ImageJ ROIs or QuPath's GeoJSON"),
            ),
        )

    def add_shapes(self) -> None:
        from ...measurement.outlines import outlines_to_labels

        if self.shapes.value is None:
            raise InputError("Draw outlines in a Shapes layer first.")
        source, class_id = self._picker.required_source(), self._ready_to_paint().selected_label
        outlines, axes = _outlines(self.shapes.value, source), source.image().label_axes
        shape, values = source.label_shape, [class_id] * len(outlines)
        self._add(source, lambda: (outlines_to_labels(outlines, shape, values, axes), {}))

    def add_file(self, path: Path | None = None) -> None:
        from ...io.outlines import read_outline_labels
        from ...measurement.outlines import UNCLASSIFIED

        source = self._picker.required_source()
        if source.level:
            raise InputError("Outlines are in the pixels of the full image. Choose level 0 first.")
        chosen = path or QFileDialog.getOpenFileName(self.native, "Add outlines", "", _FILTER)[0]
        if not chosen:
            return
        selected, classes = self._ready_to_paint().selected_label, self._host.project.classes
        self._host.workspace.strokes.read_all()
        painted = [
            i
            for image in self._host.project.images
            if image.strokes
            for i in image.strokes.counts()
        ]
        known = {i: classes.name(i) for i in {*classes.names, *classes.removed, *painted, selected}}
        shape, axes = source.label_shape, source.image().label_axes

        def read() -> tuple[np.ndarray, dict[int, str]]:
            labels, names = read_outline_labels(chosen, shape, axes, known)
            for class_id in [i for i, name in names.items() if name == UNCLASSIFIED]:
                labels[labels == class_id] = selected
                del names[class_id]
            return labels, {i: known.get(i, name) for i, name in names.items()}

        self._add(source, read)

    def _add(self, source: Source, read: Callable[[], tuple[np.ndarray, dict[int, str]]]) -> None:
        workspace, project = self._host.workspace, self._host.project
        image_id = workspace.image_for(source).id

        def work() -> tuple[Strokes, dict[int, str]]:
            labels, names = read()
            return Strokes.of(labels), names

        def done(found: tuple[Strokes, dict[int, str]]) -> None:
            strokes, names = found
            if not strokes.ids.size:
                raise InputError(f"None of the outlines lies on '{source.name}'.")
            workspace.strokes.read_all()
            project.set_classes(replace(project.classes, names=project.classes.names | names))
            project.paint(image_id, strokes)

        self._runner.start(work, done)


def _outlines(shapes: Shapes, source: Source) -> list["Outline"]:
    from ...measurement.outlines import Outline, from_napari

    count = min(shapes.ndim, len(source.output_axes))
    axes = source.output_axes[-count:]
    image = source.placement.of_axes(range(len(source.output_axes))[-count:])
    own = Placement.of(shapes).of_axes(range(shapes.ndim)[-count:]).in_units(image.units)
    size = np.linalg.norm(own.matrix[:-1, -2]) / np.linalg.norm(image.matrix[:-1, -2])
    outlines = []
    for vertices, kind, width in zip(
        shapes.data, shapes.shape_type, shapes.edge_width, strict=True
    ):
        pixels = image.to_pixels(own.to_world(vertices[:, -count:]))
        steps = {a: round(i) for a, i in zip(axes, pixels[0], strict=True) if a not in CHANNEL}
        plane = pixels[:, [axes.index("Y"), axes.index("X")]]
        geometry = from_napari(plane, kind, width * size)
        outlines.append(Outline(geometry, z=steps.get("Z"), t=steps.get("T", steps.get("P"))))
    return outlines
