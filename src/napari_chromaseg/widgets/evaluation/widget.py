"""The Evaluation widget: how right a mask is, by a reference or by a spot check."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox
from napari import Viewer
from napari.layers import Labels, Layer, Shapes
from qtpy.QtWidgets import QFileDialog, QTabBar

from ...errors import InputError
from ...evaluation.comparison import Entry, segment_by_each_method
from ...evaluation.scoring import evaluate
from ...images.image import Image
from ..base import BaseWidget, open_dock
from ..check.on_layer import LayerCheck
from ..controls import column, row
from ..layers.colours import class_colormap
from ..layers.layout import Layout
from ..layers.masks import CLUSTERS_KEY, METHOD_KEY, READING_KEY, class_names, drawn_regions
from ..layers.outputs import output_of
from ..layers.placement import check_aligned, pixels_of
from ..layers.source import Source
from .changes import Changes
from .inputs import Inputs
from .measures import Measures
from .references import FILE_TYPES, drawn_in, read_reference
from .results import ResultsPanel, Scores

_TABS = {
    "With a reference": "Choose the reference, tick the masks to score, and click Evaluate. "
    "Without a reference, use Check the number.",
    "Check the number": "Say what is at 100 to 200 spots, and get each class's true share with "
    "its margin of error.",
}


class EvaluationWidget(BaseWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._changes = Changes()
        self._changes.noticed.connect(self._outdate)
        self.inputs = Inputs(
            self.viewer,
            self.button("Open…", self._browse, "Open a mask, ImageJ ROIs or QuPath's GeoJSON"),
        )
        self.in_regions = CheckBox(
            value=True, text="Only inside the drawn regions", tooltip="Those of the Objects dock"
        )
        self.results = ResultsPanel(self, self._rescore)
        self.measures = Measures(self._rescore)
        self.check = LayerCheck(self)
        self._scoring = column(
            self.inputs,
            self.in_regions,
            row(
                self.button("Evaluate", self.evaluate, "Score the ticked masks", main=True),
                self.button(
                    "Compare methods",
                    self._compare,
                    "Run LARFSOM, K-means, the classifier and the hybrid, and rank their masks",
                ),
            ),
            self.results,
            self.measures,
            self.button("Count and measure objects…", self._go_to_objects, "Open the Objects dock"),
        )
        self.tabs = QTabBar()
        self.tabs.setDrawBase(False)
        for title in _TABS:
            self.tabs.addTab(title)
        self.set_form(self.tabs, self._scoring, self.check)
        self.tabs.currentChanged.connect(self._on_tab)
        self.in_regions.changed.connect(self._rescore)
        self.inputs.reference.changed.connect(self._on_other_reference)
        self.inputs.strokes.changed.connect(self._outdate)
        self.inputs.image.changed.connect(self._on_other_image)
        self.jobs.failed.connect(self._on_failure)
        self.viewer.layers.events.removed.connect(self._on_removed)
        self.project.changed.connect(self._on_project_changed)
        self._regions = self._drawn_regions()
        self._on_project_changed()
        self._on_tab(0)

    def stop(self) -> None:
        super().stop()
        self.results.display.release_key()

    def resume(self) -> None:
        self.results.display.bind_key()

    def evaluate(self) -> None:
        """Score the ticked masks, as the button does."""
        self.inputs.checked_reference()
        if not self.inputs.ticked:
            raise InputError("Tick a prediction to score, or click Compare methods to make some.")
        self.inputs.tick(self.inputs.ticked)  # so that no later layer takes the tick
        self._score(self.inputs.ticked)

    def open_reference(self, path: Path) -> None:
        """Add a mask, ImageJ ROIs or GeoJSON as a Labels layer, and choose it as the reference."""
        source, ticked = self.inputs.source(), self.inputs.ticked
        layout = Layout.on(source) if source else Layout.of(ticked, None) if ticked else None
        names = class_names(ticked[0]) if ticked else {}

        def show(found: tuple[np.ndarray, dict[str, Any]]) -> None:
            self.inputs.reference.value = self.viewer.add_labels(found[0], **found[1])
            self.status.say(f"{path.name} is the reference. Click Evaluate.")

        self.jobs.start(lambda: read_reference(path, layout, names), show)

    def _browse(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self.native, "Open the reference", "", FILE_TYPES)
        if path:
            self.open_reference(Path(path))

    def _go_to_objects(self) -> None:
        from ..objects.widget import ObjectsWidget

        objects = open_dock(self.viewer, ObjectsWidget, "Objects")
        if ticked := [mask for mask in self.inputs.ticked if mask in objects.mask.choices]:
            objects.mask.value = ticked[0]

    def _on_tab(self, index: int) -> None:
        self._scoring.native.setHidden(index != 0)
        self.check.native.setHidden(index == 0)
        self.results.display.set_in_use(index == 0)
        self.check.suggest()
        self.status.say(list(_TABS.values())[index])

    def _rescore(self) -> None:
        if self.results.scores:
            with self.reporting():
                self._score(list(self.results.scores.results))

    def _score(self, predictions: list[Layer], remark: str = "") -> None:
        reference, source = self.inputs.checked_reference(), self.inputs.source()
        for layer in predictions:
            self.inputs.check_origin(layer)
        rasters = predictions if isinstance(reference, Shapes) else [reference, *predictions]
        strokes = self.inputs.checked_strokes()
        for layer in filter(None, [*rasters[1:], strokes]):
            check_aligned(layer, rasters[0])
        layout = Layout.of(
            rasters, source, self.measures.stack.value if rasters[0].ndim == 3 else None
        )
        read_truth = self._reference_reader(layout, class_names(predictions[0]))
        options = self.measures.keywords(rasters[0], source) | self._region_keywords()
        painted = None if strokes is None else layout.read(strokes)
        masks = [
            (layout.read(layer), self.results.pairing.keywords(layer), f"'{layer.name}'")
            for layer in predictions
        ]
        name, pictures = f"'{reference.name}'", source.layers if source else ()

        def work() -> Scores:
            true, names, stated = read_truth()
            ignore = np.reshape(painted().data, layout.label_shape) if painted else None
            results = [
                evaluate(
                    mask(), true, ignore=ignore, names=(own_name, name), **stated | own, **options
                )
                for mask, own, own_name in masks
            ]
            return Scores(
                reference, names, pictures, layout, dict(zip(predictions, results, strict=True))
            )

        def show(scores: Scores) -> None:
            self.results.show_scores(scores)
            self.status.say(self.results.verdict() + remark)

        self._changes.watch([reference, strokes, *predictions])
        self.jobs.start(work, show)

    def _reference_reader(
        self, layout: Layout, names: dict[int, str]
    ) -> Callable[[], tuple[Image, dict[int, str], dict[str, Any]]]:
        """For any thread: the reference, its classes' names, and what is known of its numbers."""
        reference = self.inputs.checked_reference()
        if not isinstance(reference, Shapes):
            read, own = layout.read(reference), class_names(reference)
            stated = dict(reference.metadata.get(READING_KEY, {}))
            return lambda: (read(), own, stated)
        draw = drawn_in(reference, layout, names)

        def read_drawn() -> tuple[Image, dict[int, str], dict[str, Any]]:
            labels, own, stated = draw()
            return Image(labels, layout.axes, layout.spacing, layout.unit), own, stated

        return read_drawn

    def _compare(self) -> None:
        reference, source = self.inputs.checked_reference(), self.inputs.source()
        if source is None:
            raise InputError("Choose the image that the methods should segment.")
        strokes, image = self.inputs.checked_strokes(), source.image()
        for layer in filter(None, (reference, strokes)):
            if not isinstance(layer, Shapes):
                source.check_fits(layer)
        painted = None if strokes is None else pixels_of(strokes)
        names = {} if strokes is None else class_names(strokes)
        layout, options = Layout.on(source), self._region_keywords()
        read_truth = self._reference_reader(layout, names)

        def work() -> list[Entry]:
            labels = None if painted is None else np.reshape(painted, image.label_shape)
            true, _, stated = read_truth()

            def overlap(mask: np.ndarray) -> float:
                scored = evaluate(
                    mask,
                    true,
                    measures="area",
                    pairing="clusters",
                    ignore=labels,
                    **stated,
                    **options,
                )
                return float(scored.means["iou"])

            return list(segment_by_each_method(image, labels, overlap))

        def show(entries: list[Entry]) -> None:
            self._changes.watch([])
            layers = [self._show_entry(entry, source, names) for entry in entries]
            self.inputs.tick(layers)
            hint = " Choose strokes to add the classifier and the hybrid."
            self._score(layers, hint if strokes is None else "")

        self._changes.watch([reference, strokes, *source.layers])
        self.jobs.start(work, show)

    def _show_entry(self, entry: Entry, source: Source, names: dict[int, str]) -> Layer:
        layer = output_of(source.layer, ("comparison", entry.method)).show(
            self.viewer,
            Labels,
            entry.labels.reshape(source.output_shape),
            f"{entry.method}: {source.name}",
            source.placement,
            colormap=class_colormap(),
            visible=False,
        )
        title = ", ".join(filter(None, (entry.method, entry.setting)))
        layer.metadata.update(
            {METHOD_KEY: title, CLUSTERS_KEY: entry.is_clusters},
            class_names={} if entry.is_clusters else names,
        )
        self.results.pairing.forget(layer)
        return layer

    def _drawn_regions(self) -> Any:
        return drawn_regions(self.workspace, self.inputs.source())

    def _region_keywords(self) -> dict[str, Any]:
        return {"regions": self._drawn_regions() if self.in_regions.value else None}

    def _on_project_changed(self, topic: str = "") -> None:
        if topic in ("", "regions", "opened"):
            before, self._regions = self._regions, self._drawn_regions()
            self.in_regions.native.setHidden(self._regions is None)
            if self.in_regions.value and self._regions != before:
                self._outdate()

    def _outdate(self, _event: object = None) -> None:
        self._changes.watch([])
        if self.results.scores or self.jobs.busy:
            self.jobs.cancel()
            self.results.show_scores(None)
            self.status.say("A layer has changed. Click Evaluate for new scores.")

    def _on_failure(self, _message: str) -> None:
        if not self.results.scores:  # a choice that is out of sight could never be undone
            self.results.pairing.forget()

    def _on_other_reference(self) -> None:
        self.results.pairing.forget()
        self._outdate()

    def _on_other_image(self) -> None:
        self._on_project_changed()
        if self.results.scores and self.results.scores.pictures:
            self._outdate()

    def _on_removed(self, event: Any) -> None:
        layer, scores = event.value, self.results.scores
        if layer not in self._changes.layers:
            return
        if scores and layer in scores.results and len(scores.results) > 1 and not self.jobs.busy:
            left = {other: r for other, r in scores.results.items() if other is not layer}
            self.results.show_scores(replace(scores, results=left))
            self.status.say(self.results.verdict())
            self._changes.watch([other for other in self._changes.layers if other is not layer])
        else:
            self._outdate()


def open_check(viewer: Viewer, mask: Layer | None = None) -> None:
    """Bring up the spot check, for `mask` or else the one in view, unless a reference is open."""
    widget = open_dock(viewer, EvaluationWidget, "Evaluation")
    reference = widget.inputs.reference.value
    widget.tabs.setCurrentIndex(0 if reference is not None and reference.source.path else 1)
    widget.check.suggest(mask)
