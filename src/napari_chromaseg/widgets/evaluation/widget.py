"""The Evaluation widget: which mask is right, where it is wrong, and by how much."""

from dataclasses import replace
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, FloatSpinBox
from napari import Viewer
from napari.layers import Labels, Layer

from ...defaults import BOUNDARY_TOLERANCE, MATCH_IOU, MEASURES
from ...errors import InputError
from ...evaluation.comparison import Entry, segment_by_each_method
from ...evaluation.result import Evaluation
from ...evaluation.scoring import evaluate
from ..base import BaseWidget
from ..controls import Choice, Folded, labelled, row
from ..layers.colours import class_colormap
from ..layers.outputs import output_of
from ..layers.placement import check_aligned, pixels_of
from ..layers.source import Source
from .changes import Changes
from .inputs import Inputs
from .layout import Layout
from .masks import CLUSTERS_KEY, METHOD_KEY, OBJECTS_KEY, class_names
from .objects_panel import ObjectsPanel
from .results import Results, Scores

_OPTIONAL_MEASURES = {
    "Shape": (
        ("perimeter", "form_factor", "eccentricity"),
        "AUMA and RUMA of perimeter, form factor and eccentricity",
    ),
    "Intensity": (("mean_intensity",), "AUMA and RUMA of the mean intensity in the image"),
    "Outline": (("boundary",), "Boundary F-score and 95% Hausdorff distance"),
}


class EvaluationWidget(BaseWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._changes = Changes()
        self._changes.noticed.connect(self._outdate)
        self.inputs = Inputs(self.viewer)
        self.results = Results(self, self._rescore)
        self.objects = ObjectsPanel(self)
        self.measures = {
            name: CheckBox(text=name, tooltip=tooltip)
            for name, (_, tooltip) in _OPTIONAL_MEASURES.items()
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
        self.advanced = Folded(
            "More measures",
            row(*self.measures.values()),
            labelled("Match IoU", self.match_iou),
            labelled("Tolerance", self.tolerance),
            labelled("Planes are", self.stack),
        )
        self.counting = Folded("Count and measure objects", self.objects)
        self.set_form(
            self.inputs,
            row(
                self.button("Evaluate", self.evaluate, "Score the ticked masks", main=True),
                self.button(
                    "Compare methods",
                    self._compare,
                    "Run LARFSOM, K-means, the classifier and the hybrid, and rank their masks",
                ),
            ),
            self.results,
            self.advanced,
            self.counting,
        )
        settings: list[Any] = [*self.measures.values(), self.match_iou, self.tolerance, self.stack]
        for control in settings:
            control.changed.connect(self._rescore)
        self.inputs.reference.changed.connect(self._on_other_reference)
        self.inputs.strokes.changed.connect(self._outdate)
        self.jobs.failed.connect(self._on_failure)
        self.counting.toggle.changed.connect(self._suggest_objects)
        self.viewer.layers.events.removed.connect(self._on_removed)
        self.status.say(
            "Choose the reference, tick the masks to score, and click Evaluate. "
            "Counting objects needs no reference."
        )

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
        self._score(self.inputs.ticked)

    def _rescore(self) -> None:
        if self.results.scores:
            with self.reporting():
                self._score(list(self.results.scores.results))

    def _score(self, predictions: list[Layer], remark: str = "") -> None:
        reference, source = self.inputs.checked_reference(), self.inputs.source()
        strokes = self.inputs.checked_strokes()
        for layer in predictions:
            check_aligned(layer, reference)
        axes = self.stack.value if reference.ndim == 3 else None
        layout = Layout.of([reference, *predictions], source, axes)
        options = self._options(reference, source)
        true, painted = layout.read(reference), None if strokes is None else layout.read(strokes)
        masks = [
            (layout.read(layer), self.results.pairing.keywords(layer), f"'{layer.name}'")
            for layer in predictions
        ]
        name = f"'{reference.name}'"

        def work() -> list[Evaluation]:
            ignore = np.reshape(painted().data, layout.label_shape) if painted else None
            return [
                evaluate(mask(), true(), ignore=ignore, names=(own_name, name), **own, **options)
                for mask, own, own_name in masks
            ]

        def show(results: list[Evaluation]) -> None:
            is_new = not self.results.scores or list(self.results.scores.results) != predictions
            by_layer = dict(zip(predictions, results, strict=True))
            self.results.show_scores(Scores(reference, layout, by_layer))
            self.status.say(self.results.verdict() + remark)
            if is_new and len(results) > 1:
                self.reveal(self.results.overview)

        self._changes.watch([reference, strokes, *predictions])
        self.jobs.start(work, show)

    def _options(self, reference: Layer, source: Source | None) -> dict[str, Any]:
        ticked = (_OPTIONAL_MEASURES[name][0] for name, box in self.measures.items() if box.value)
        measures = [*MEASURES, *(measure for group in ticked for measure in group)]
        image = None
        if source and "mean_intensity" in measures:
            source.check_fits(reference)
            image = source.image()
        settings = {"match_iou": self.match_iou.value, "tolerance": self.tolerance.value}
        return {"measures": measures, "image": image, **settings}

    def _compare(self) -> None:
        reference, source = self.inputs.checked_reference(), self.inputs.source()
        if source is None:
            raise InputError("Choose the image that the methods should segment.")
        source.check_fits(reference)
        strokes, image = self.inputs.checked_strokes(), source.image()
        painted = None if strokes is None else pixels_of(strokes)
        names = {} if strokes is None else class_names(strokes)

        def work() -> list[Entry]:
            labels = None if painted is None else np.reshape(painted, image.label_shape)
            return list(segment_by_each_method(image, labels))

        def show(entries: list[Entry]) -> None:
            self._changes.watch([])
            layers = []
            for method, labels, is_clusters in entries:
                layer = output_of(source.layer, ("comparison", method)).show(
                    self.viewer,
                    Labels,
                    labels.reshape(source.output_shape),
                    f"{method}: {source.name}",
                    source.placement,
                    colormap=class_colormap(),
                    visible=False,
                )
                layer.metadata.update(
                    {METHOD_KEY: method, CLUSTERS_KEY: is_clusters},
                    class_names={} if is_clusters else names,
                )
                self.results.pairing.forget(layer)
                layers.append(layer)
            self.inputs.tick(layers)
            hint = " Choose strokes to add the classifier and the hybrid."
            self._score(layers, hint if strokes is None else "")

        self._changes.watch([reference, strokes, *source.layers])
        self.jobs.start(work, show)

    def _suggest_objects(self) -> None:
        likely = [self.results.chosen, *self.inputs.ticked, self.inputs.reference.value]
        masks = (m for m in likely if m is not None and OBJECTS_KEY not in m.metadata)
        self.objects.suggest(next(masks, None), self.inputs.image.value)
        self.reveal(self.counting)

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
