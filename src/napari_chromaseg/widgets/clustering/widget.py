"""The LARFSOM Quantization and K-means widgets."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from magicgui.widgets import CheckBox, FloatSpinBox, SpinBox, Widget
from napari import Viewer

from ...batch.methods import classes_method
from ...batch.run import Method
from ...defaults import ACTIVITY_THRESHOLD, CLUSTERS, MAX_ACTIVITY_THRESHOLD, MAX_CLUSTERS
from ...errors import InputError
from ...model import Model
from ...palettes.kmeans import KMeans
from ...palettes.larfsom import Larfsom
from ...palettes.mapping import Quality
from ...palettes.one_pass import OnePass
from ...palettes.palette import PaletteModel
from ..controls import Folded, column, labelled, note
from ..filling import Display, QuickTask, Task
from ..layers.colours import class_colormap, default_colour
from ..layers.masks import CLUSTERS_KEY
from ..layers.outputs import output_of
from ..layers.source import Source
from ..one_click import OneClickWidget
from ..saving import SaveRow
from .appearance import quantized_displays, screen_colours
from .classes import ClassesPanel, Clusters

_MEASURING_SECONDS = 0.01  # usually enough, so that the figures come with the layers' drawing


class ClusteringWidget(OneClickWidget):
    """Fits a palette, and shows it as layers, swatches and figures."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.figures = note()
        self.figures.tooltip = (
            "PSNR: how closely the palette matches the image; higher is closer.\n"
            "TWCV: the summed squared distance of the pixels to their cluster's colour."
        )
        self.classes = ClassesPanel(self)
        self._results = column(self.figures, self.classes)
        self._results.visible = False
        self._measure: Callable[[], Quality] | None = None  # for the last run

    def run(self) -> None:
        source = self.picker.required_source()
        image, model, blend = source.image(), self._model(), self._blends()
        colours = quantized_displays(source, self.method)
        # The colours layer covers the clusters, so drawing them would only take time.
        style = {"opacity": 1.0, "visible": False, "metadata": {CLUSTERS_KEY: True}}
        numbers = Display((self.method, "clusters"), f"{self.method} clusters", style=style)

        def prepare() -> tuple[Callable[[], Quality], list[Task]]:
            model.fit(image)
            shared, task = OnePass(model, image), Task if source.is_lazy else QuickTask
            quantized = model.plan_quantized(image, True) if blend else shared.quantized
            measure = partial(model.measure, image, True) if blend else shared.measure
            labels = model.plan(image) if blend else shared.labels
            return measure, [task(labels, numbers), task(quantized, *colours)]

        self._start(source, prepare, partial(self._show, source, model))

    def _cancel_run(self) -> None:
        self.classes.cancel()
        super()._cancel_run()

    def _folder_method(self) -> Callable[[], Model | Method]:
        panel = self.classes
        if panel.clusters is None:
            raise InputError(f"Click {self.action} first: the folder gets this image's palette.")
        model = panel.clusters.model
        if panel.is_grouped:
            names = panel.class_names
            colours = {label: default_colour(label) for label in names}
            return partial(classes_method, model, list(panel.classes), names, colours)
        return lambda: model

    def _model(self) -> PaletteModel:
        raise NotImplementedError

    def _blends(self) -> bool:
        return False

    def _match(self, quality: Quality) -> str:
        return "An exact match" if math.isinf(quality.psnr) else f"PSNR {quality.psnr:.2f} dB"

    def _lay_out(self, settings: list[Widget], advanced: list[Widget]) -> None:
        self.set_form(
            self.picker,
            *settings,
            Folded("Advanced", *advanced, labelled("Seed", self.seed)),
            self.run_button,
            self.whole_button,
            self._results,
            SaveRow(self),
        )
        self.set_footer(self.folder_button)

    def _show(self, source: Source, model: PaletteModel, measure: Callable[[], Quality]) -> None:
        colours = screen_colours(source, model.palette)
        self._measure = measure
        wanted = [display.role for display in quantized_displays(source, self.method)]
        for role, output in self._outputs(source).items():
            if role[0] == "colours" and (self.method, *role) not in wanted:
                output.remove(self.viewer)  # from a run on other channels
        self.classes.show_clusters(Clusters(source, model), colours)
        self.figures.value = _size(model)
        self._results.visible = True
        if layer := output_of(source.layer, (self.method, "clusters")).layer(self.viewer):
            layer.colormap = class_colormap(dict(enumerate(colours, 1)))
            if self._filler.is_previewing:  # or the table follows in a moment, with the shares
                layer.features = _table(model, None)
        if self.classes.is_grouped and self._filler.is_previewing:
            self.classes.show_mask(everything=False)

    def _on_filled(self) -> None:
        super()._on_filled()
        clusters, measure, self._measure = self.classes.clusters, self._measure, None
        assert clusters is not None and measure is not None
        source, model = clusters.source, clusters.model

        def done(quality: Quality) -> None:
            self.figures.value = f"{_size(model)}\n{self._match(quality)}"
            self.classes.show_shares(quality.shares.tolist())
            if layer := output_of(source.layer, (self.method, "clusters")).layer(self.viewer):
                layer.features = _table(model, quality)
            if self.classes.is_grouped:
                self.classes.show_mask(everything=True)
            self.status.say("For a mask, click the swatches that belong to your objects.")

        self.jobs.start(measure, done)
        self.jobs.wait(_MEASURING_SECONDS)

    def _forget(self, *, is_out_of_date: bool) -> None:
        super()._forget(is_out_of_date=is_out_of_date)
        self.classes.forget()
        self._measure = None
        self._results.visible = False


class LarfsomWidget(ClusteringWidget):
    method = title = "LARFSOM"
    action = "Quantize"
    advice = "Click Quantize to reduce the image to as many colours as it needs."

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.detail = FloatSpinBox(
            value=ACTIVITY_THRESHOLD,
            min=0.1,
            max=MAX_ACTIVITY_THRESHOLD,
            step=0.25,
            tooltip="The activity threshold a_T: higher gives more colours",
        )
        self.interpolate = CheckBox(
            text="Blend colours",
            tooltip="Interpolation: mix each pixel's three nearest colours, for a smoother image",
        )
        self.paper = CheckBox(
            text="Train exactly as published",
            tooltip="The paper's algorithm. Its result depends much more on the seed.",
        )
        self._lay_out([labelled("Detail", self.detail), self.interpolate], [self.paper])

    def _model(self) -> PaletteModel:
        return (Larfsom.paper if self.paper.value else Larfsom)(self.detail.value, self.seed.value)

    def _blends(self) -> bool:
        return bool(self.interpolate.value)


class KMeansWidget(ClusteringWidget):
    method = title = "K-means"
    action = "Find clusters"
    advice = "Choose how many clusters of colour to look for, and click Find clusters."

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.clusters = SpinBox(
            value=CLUSTERS, min=1, max=MAX_CLUSTERS, tooltip="k: the number of clusters"
        )
        self._lay_out([labelled("Clusters", self.clusters)], [])

    def _model(self) -> PaletteModel:
        return KMeans(self.clusters.value, self.seed.value)

    def _match(self, quality: Quality) -> str:
        return f"{super()._match(quality)}, TWCV {quality.twcv:.4g}"


def _table(model: PaletteModel, quality: Quality | None) -> dict[str, np.ndarray]:
    """The palette as a layer's features, which napari shows under the mouse and can export."""
    table = {"index": np.arange(1, len(model.palette) + 1)}
    if quality is not None:
        table["share"] = quality.shares
    names = (f"channel {channel}" for channel in model.signature.channels)
    return table | dict(zip(names, model.palette.T, strict=True))


def _size(model: PaletteModel) -> str:
    counts = {"colour": len(model.palette), "iteration": model.iterations}
    return ", ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
