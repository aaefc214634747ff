"""The Pixel Classifier and Hybrid widgets, which differ only in their model."""

from pathlib import Path
from typing import Any, ClassVar

from magicgui.widgets import CheckBox, SpinBox
from napari import Viewer
from napari.layers import Labels

from ...defaults import HYBRID_CLUSTERS, MAX_CLUSTERS, SEED
from ...learning.classifier import PixelClassifier
from ...learning.hybrid import Hybrid
from ...learning.warm_up import warm_up
from ...project.saving import Project
from ..base import BaseWidget, compile_in_background, mark_as_main, open_dock
from ..controls import Folded, labelled, row
from ..folder import FolderPanel
from ..image_picker import ImagePicker
from ..layers.channels import is_input_image
from .class_panel import ClassPanel
from .classes import Classes
from .guide import Guide
from .loop import Loop
from .overlays import Overlays
from .saving import Saving
from .strokes_layers import add_strokes_layer, image_of
from .strokes_panel import StrokesPanel
from .trainer import Settings

_LARGEST_SEED = 2**31 - 1


class PaintingWidget(BaseWidget):
    title: ClassVar[str]
    method: ClassVar[str]

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        compile_in_background(warm_up)
        self.picker = ImagePicker(self)
        self.strokes = StrokesPanel(self, self.picker)
        self.classes = ClassPanel(self, self.strokes, self.ready_to_paint)
        self.overlays = Overlays(self.viewer, self.method)
        parts = (self, self.picker, self.strokes, self.classes)
        self.loop = Loop(*parts, self.overlays, self._settings)
        self._guide = Guide(*parts, self.loop, self.ready_to_paint)
        self._saving = Saving(*parts, self.loop)
        self.mask_finished = self.loop.filler.finished
        self._build_form()

        self.live.changed.connect(self.loop.set_live)
        for control in (self.clusters, self.published, self.seed):
            control.changed.connect(self.loop.check_soon)
        self.loop.checked.connect(self._show_next_step)
        self.picker.layer.native.activated.connect(self._on_image_picked)
        self.picker.source_changed.connect(self._share_channels)
        self.viewer.layers.selection.events.active.connect(self._follow_selection)
        self.viewer.layers.events.inserted.connect(self._on_inserted)
        self._show_next_step()
        self.loop.check_soon()

    @property
    def model(self) -> PixelClassifier | None:
        """The last good model, for use in napari's console."""
        return self.loop.trainer.model

    @property
    def busy(self) -> bool:
        return super().busy or self.loop.busy

    def segment(self) -> None:
        self.loop.segment()

    def ready_to_paint(self) -> Labels:
        """Select the image's strokes layer, which is made if need be, and take up the brush."""
        source = self.picker.required_source()
        self.strokes.refresh(self.classes.classes)
        if not self.strokes.can_paint:
            model = self.model
            is_foreign = model and model.signature.channel_count != source.channel_count
            classes = Classes() if is_foreign and not self.strokes.pool else self.classes.classes
            self.overlays.reserve_mask(source)
            add_strokes_layer(self.viewer, source, classes)
            self.strokes.refresh(self.classes.classes)
        layer = self.strokes.layer
        assert layer is not None
        self.strokes.bring_forward()
        self.viewer.dims.ndisplay = 2
        self.viewer.layers.selection.active = layer
        if not layer.visible:  # as after an evaluation, which also hides the mask
            for hidden in filter(None, (layer, self.overlays.mask(source).layer(self.viewer))):
                hidden.visible = True
        if layer.mode not in ("paint", "polygon"):
            layer.mode = "paint"
        return layer

    def save_project(self, path: Path | None = None) -> None:
        if path := path or self._saving.ask_where("project"):
            self._saving.save_project(path)

    def save_model(self, path: Path | None = None) -> None:
        if path := path or self._saving.ask_where("model"):
            self._saving.save_model(path)

    def open_project(self, path: Path | None = None) -> None:
        """Open a project or a model, in the widget of its method."""
        if chosen := path or self._saving.ask_which():
            self._saving.read(chosen, lambda project: self._pass_on(project, chosen))

    def cancel(self) -> None:
        super().cancel()
        self.loop.cancel()

    def stop(self) -> None:
        super().stop()
        self.loop.stop()

    def resume(self) -> None:
        self.loop.resume()

    def _build_form(self) -> None:
        self.live = CheckBox(text="Live update", value=True, tooltip="Retrain after every stroke")
        self.clusters = SpinBox(
            value=HYBRID_CLUSTERS,
            min=2,
            max=MAX_CLUSTERS,
            tooltip="How many colour groups K-means forms (k). The network decides unclear pixels.",
        )
        self.published = CheckBox(
            text="Published method (colour only)",
            tooltip="The paper's network of 8 units, which sees no neighbours and no texture",
        )
        self.seed = SpinBox(
            value=SEED, max=_LARGEST_SEED, tooltip="The same strokes and seed give the same mask"
        )
        self._start_button = self.button(
            "Start painting", self._start, "Add a strokes layer that fits the image", main=True
        )
        self._segment_button = self.button(
            "Segment", self.segment, "Train on the strokes and segment the whole image", main=True
        )
        self.folder = FolderPanel(self, self.picker, self.loop.current_model)
        self.advanced = Folded(
            "Advanced",
            self.published,
            labelled("Seed", self.seed),
            self.button("Save model only…", self.save_model, "A small file with no strokes"),
        )
        self.set_form(
            self.picker,
            self.strokes,
            self._start_button,
            self.classes,
            *[labelled("Clusters", self.clusters)] * (self.method == Hybrid.kind),
            row(self._segment_button, self.live),
            self.loop.score.label,
            self.button(
                "Paint here next", self._guide.next_place, "Go where a stroke would teach the most"
            ),
            self.overlays,
            row(
                self.button("Save project…", self.save_project, "The model, classes and strokes"),
                self.button("Open…", self.open_project, "Open a saved project or model"),
            ),
            self.folder,
            self.advanced,
        )

    def _settings(self) -> Settings:
        clusters = self.clusters.value if self.method == Hybrid.kind else None
        return Settings(self.published.value, self.seed.value, clusters)

    def _start(self) -> None:
        self.ready_to_paint()
        self.classes.paint_with(self.classes.list.ids[0])

    def _show_next_step(self) -> None:
        self._start_button.visible = not self.strokes.can_paint
        mark_as_main(self._segment_button, self.strokes.can_paint)

    def _on_image_picked(self, _index: int) -> None:
        self.picker.refresh()
        self.strokes.bring_forward()
        if self.strokes.can_paint:
            self.ready_to_paint()
        elif (source := self.picker.source) is not None:
            self.viewer.layers.selection.active = source.layer

    def _share_channels(self, is_other_image: bool) -> None:
        """A newly chosen image takes the channels of those that are painted, and not vice versa."""
        pool = self.strokes.pool
        lead = pool[0].source if is_other_image and pool else self.picker.source
        if lead and self.loop.is_running:
            self.strokes.share_channels(lead.channels, lead.channel_count)

    def _follow_selection(self, event: Any) -> None:
        """Work on the image whose strokes are selected, or on any if nothing is under way."""
        painted = image_of(self.viewer, event.value)
        image = painted or (event.value if self.strokes.layer is None else None)
        source = self.picker.source
        is_other = image in self.picker.layer.choices and not (source and image in source.layers)
        if is_other and self.loop.is_running:
            self.picker.layer.value = image
            if painted:
                self.strokes.bring_forward()

    def _on_inserted(self, event: Any) -> None:
        if is_input_image(event.value) and self.strokes.layer is not None:
            self.loop.remark(f"To segment or paint '{event.value.name}', choose it under Image.")

    def _pass_on(self, project: Project, path: Path) -> None:
        settings = Settings.of(project)
        kind = ClassifierWidget if settings.clusters is None else HybridWidget
        widget = self if isinstance(self, kind) else open_dock(self.viewer, kind, kind.title)
        if widget is not self:
            self.live.value = False  # or both would answer each stroke
        widget.published.value, widget.seed.value = settings.published, settings.seed
        widget.clusters.value = settings.clusters or HYBRID_CLUSTERS
        widget._saving.show(project, path)


class ClassifierWidget(PaintingWidget):
    title, method = "Pixel Classifier", PixelClassifier.kind


class HybridWidget(PaintingWidget):
    title, method = "Hybrid", Hybrid.kind
