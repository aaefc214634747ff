"""The Pixel Classifier and Hybrid widgets, which differ only in their model."""

from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from magicgui.widgets import CheckBox, SpinBox
from napari import Viewer
from napari.layers import Labels
from qtpy.QtWidgets import QFileDialog, QMessageBox

from ...defaults import HYBRID_CLUSTERS, MAX_CLUSTERS
from ...errors import InputError
from ...io.training import check_model_path
from ...learning.classifier import PixelClassifier
from ...learning.hybrid import Hybrid
from ...learning.settings import ModelSettings
from ...learning.warm_up import warm_up
from ...project.classes import Classes
from ...project.project import EDITS
from ...storage.atomic import PathName
from ..base import BaseWidget, compile_in_background, mark_as_main
from ..controls import Folded, labelled, row, seed_box
from ..image_picker import ImagePicker
from ..layers.channels import is_input_image
from ..layers.source import Source
from ..saving import RecoveryOffer, save_project
from .border_fill import BorderFill
from .class_panel import ClassPanel
from .guide import Guide
from .loop import Loop
from .next_steps import NextSteps
from .opening import open_project, restore
from .outline_strokes import OutlineStrokes
from .overlays import Overlays
from .shares import Shares
from .strokes_panel import StrokesPanel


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
        self.loop = Loop(
            self, self.picker, self.strokes, self.classes, self.overlays, self._settings
        )
        self.border_fill = BorderFill(self, self.picker, self.strokes, self.ready_to_paint)
        self.outlines = OutlineStrokes(self, self.picker, self.ready_to_paint)
        self.recovery_offer = RecoveryOffer(self, lambda work: restore(self, work))
        self._guide = Guide(self, self.picker, self.classes, self.loop, self.ready_to_paint)
        self._shares = Shares(self, self.picker, self.overlays, self.classes.list)
        self.mask_finished = self.loop.filler.finished
        self._build_form()
        if self.project.settings.method == self.method:
            self.show_settings(self.project.settings)
        with self.reporting():
            self.loop.take_model()

        self.live.changed.connect(self.loop.set_live)
        self.deep.changed.connect(lambda is_on: self._untick_if(is_on, self.published))
        self.published.changed.connect(lambda is_on: self._untick_if(is_on, self.deep))
        for changed in (self.clusters.changed, self.seed.valueChanged):
            changed.connect(self.loop.check_soon)
        self.loop.checked.connect(self._show_next_step)
        self.loop.halted.connect(self._shares.drop_if_stale)
        self.mask_finished.connect(self._shares.count)
        self.project.changed.connect(self._on_project_changed)
        self.picker.layer.native.activated.connect(self._on_image_picked)
        self.picker.source_changed.connect(self._share_channels)
        self.picker.source_changed.connect(self._shares.drop)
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
        self.strokes.refresh()
        image = self.workspace.image_for(source)
        if not self.strokes.can_paint:
            model = self.model
            is_foreign = model and model.signature.channel_count != source.channel_count
            if is_foreign and image.strokes is None:
                self.project.switch_classes(Classes(), [image.id])
            self.overlays.reserve_mask(source)
        layer = self.workspace.strokes.show(image.id, source)
        self.strokes.refresh()
        self.strokes.bring_forward()
        self.viewer.dims.ndisplay = 2
        self.viewer.layers.selection.active = layer
        if not layer.visible:  # as after an evaluation, which also hides the mask
            for hidden in filter(None, (layer, self.overlays.mask(source).layer(self.viewer))):
                hidden.visible = True
        if self.border_fill.box.value:
            layer.mode = "pan_zoom"
        elif layer.mode not in ("paint", "polygon"):
            layer.mode = "paint"
        return layer

    def go_to(self, source: Source) -> None:
        """Choose an image, and show it with its strokes."""
        self.picker.layer.value = source.layer
        self.picker.refresh()
        self.viewer.layers.selection.active = self.strokes.layer or source.layer
        self.strokes.bring_forward()

    def save_project(self, path: PathName | None = None) -> None:
        """Save all work to `path`, or ask where. `busy` is True until it is written."""
        self._publish()
        save_project(self, Path(path) if path else None, self.loop.remark)

    def save_model(self, path: PathName | None = None) -> None:
        """Save the model alone to `path`, or ask where."""
        if target := Path(path) if path else self.workspace.keeper.ask_where("model"):
            check_model_path(target)
            model = self.loop.current_model()
            self.workspace.keeper.run(
                lambda: model().save(target),
                lambda _: self.loop.remark(f"Saved {target.name}."),
                self.status.warn,
            )

    def open_project(self, path: PathName | None = None) -> None:
        """Open the project or model at `path`, or ask which, in the dock of its method."""
        open_project(self, Path(path) if path else None)

    def remove_image(self) -> None:
        """Take the chosen image, with all work on it, out of the project, once the user agrees."""
        self.workspace.read_layers()
        if (image := self.strokes.image) is None:
            raise InputError("The project holds no work on this image.")
        question = f"Delete the strokes, hand edits and all other work on '{image.name}'?"
        if (
            QMessageBox.question(self.native, "Chromaseg", question)
            == QMessageBox.StandardButton.Yes
        ):
            self.workspace.remove(image.id)

    def show_settings(self, settings: ModelSettings) -> None:
        self.published.value, self.deep.value = settings.published, settings.features == "deep"
        self.clusters.value = settings.clusters
        self.seed.setValue(settings.seed)

    def cancel(self) -> None:
        super().cancel()
        self.loop.cancel()

    def stop(self) -> None:
        super().stop()
        self.border_fill.switch_off()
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
        self.deep = CheckBox(
            text="Deep features (slower)",
            tooltip="Adds pretrained networks that see texture and context. Downloads 103 MB once.",
        )
        self.seed = seed_box("The same strokes and seed give the same mask")
        self._start_button = self.button(
            "Start painting", self._start, "Add a strokes layer that fits the image", main=True
        )
        self._segment_button = self.button(
            "Segment", self.segment, "Train on the strokes and segment the whole image", main=True
        )
        hybrid_only = [labelled("Clusters", self.clusters)] if self.method == Hybrid.kind else []
        self.advanced = Folded(
            "Advanced",
            *hybrid_only,
            self.published,
            labelled("Seed", self.seed),
            self.button("Deep weights from a folder…", self._install_weights, "For use offline"),
            self.button("Save model only…", self.save_model, "A small file with no strokes"),
            self.button("Restore class", self.classes.restore_last, "The one removed last"),
            self.button("Drop hand edits", self._drop_edits, "Those on this image's mask"),
            self.button("Remove image…", self.remove_image, "Take it out of the project"),
        )
        guide = self.button(
            "Paint here next", self._guide.next_place, "Go where a stroke would teach the most"
        )
        self.set_form(
            self.recovery_offer,
            self.picker,
            self.strokes,
            self.classes,
            self._start_button,  # below the list, which must not move when this goes
            row(self._segment_button, self.live),
            row(guide, self.border_fill.box),
            self.deep,
            self.overlays,
            self.outlines,
            self.advanced,
        )
        self.set_footer(
            row(
                self.button("Save project…", self.save_project, "All your work, in one file"),
                self.button("Open…", self.open_project, "Open a saved project or model"),
            ),
            NextSteps(self, self.picker, self.overlays, self._publish),
        )

    def _publish(self) -> None:
        with suppress(InputError):  # a form that cannot train must not hold back the work
            self.loop.publish()

    def _settings(self) -> ModelSettings:
        features = "deep" if self.deep.value else "filters"
        chosen = (self.published.value, self.seed.value(), self.clusters.value)
        return ModelSettings(self.method, features, *chosen)

    def _untick_if(self, is_on: bool, other: CheckBox) -> None:
        if is_on:
            other.value = False
        self.loop.check_soon()

    def _install_weights(self) -> None:
        from ...learning.deep.weights import install_weights

        if folder := QFileDialog.getExistingDirectory(self.native, "The folder with the weights"):
            self.workspace.keeper.run(
                lambda: install_weights(folder),
                lambda _: self.loop.remark("The weights are installed. Tick Deep features."),
                self.status.warn,
            )

    def _drop_edits(self) -> None:
        self.workspace.read_layers()
        if not ((image := self.strokes.image) and image.is_edited):
            raise InputError("This image's mask has no hand edits.")
        self.project.update(image.id, edits=None)
        self.loop.remark("The mask is the model's again.")

    def _on_project_changed(self, topic: str) -> None:
        if topic == EDITS:
            self._shares.count()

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
        lead = pool[0] if is_other_image and pool else self.picker.source
        if lead and self.loop.is_running:
            self.strokes.share_channels(lead.channels, lead.channel_count)

    def _follow_selection(self, event: Any) -> None:
        """Work on the image whose strokes are selected, or on any if nothing is under way."""
        shown = self.workspace.source_for(self.workspace.strokes.image_id_of(event.value))
        painted = shown.layer if shown else None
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


class ClassifierWidget(PaintingWidget):
    title, method = "Pixel Classifier", PixelClassifier.kind


class HybridWidget(PaintingWidget):
    title, method = "Hybrid", Hybrid.kind
