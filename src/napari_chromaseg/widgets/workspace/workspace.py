"""What all docks of a viewer share: one project, and the way between its images and layers."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from napari import Viewer
from napari.layers import Layer
from psygnal import Signal

from ...project.image import ProjectImage
from ...project.project import Project
from ..evaluation.references import let_picture_through
from ..layers.bindings import bindings_of, shows
from ..layers.channels import is_input_image
from ..layers.notes import attached, notes_on
from ..layers.origins import SplitLayers
from ..layers.outputs import outputs_of
from ..layers.records import files_of, fingerprint_of, records_of, recover_origins
from ..layers.rereading import Rereader
from ..layers.source import Source, source_of
from .keeper import Keeper
from .pixel_sizes import PixelSizes
from .restoring import Restorer
from .strokes_layers import StrokesLayers


def workspace_of(viewer: Viewer) -> "Workspace":
    viewer = getattr(viewer, "__wrapped__", viewer)
    return attached(viewer.layers, "workspace", lambda: Workspace(viewer))


class Workspace:
    """It lives as long as the viewer, so work is noted also while every dock is closed."""

    reading_changed = Signal()  # the axes, channels, level or pixel size of an image

    def __init__(self, viewer: Viewer) -> None:
        self.viewer = viewer
        self.bindings = bindings_of(viewer)
        self.project = self.bindings.project
        self.strokes = StrokesLayers(viewer, self.project)
        self.keeper = Keeper(viewer, self.project, self.read_layers)
        self._rereader = Rereader(viewer)
        self._split_layers = SplitLayers(viewer.layers)
        self._sizes = PixelSizes(viewer)
        viewer.layers.events.removing.connect(self._on_removing)
        viewer.layers.events.inserted.connect(self._on_inserted)
        for layer in viewer.layers:
            let_picture_through(viewer, layer)

    @property
    def busy(self) -> bool:
        return self.strokes.busy or self.keeper.busy or self._rereader.busy

    def find(self, source: Source) -> ProjectImage | None:
        return self.bindings.image_of(source.layers)

    def image_for(self, source: Source) -> ProjectImage:
        """The project's image, as it is shown now. It is added if need be."""
        image = self.find(source)
        if image is None:
            image = self.project.add(ProjectImage(source.name))
            self.bindings.bind(image.id, source.layers)
        return self.project.update(image.id, **_description(source, image))

    def source_for(self, image_id: str | None) -> Source | None:
        """None if the image is not on screen."""
        layers = self.bindings.layers_of(image_id or "")
        return source_of(self.viewer, layers[0]) if layers else None

    def image_under(self, layer: Layer) -> Source | None:
        """The image that a mask, another result or strokes belong to, if it is on screen."""
        made_from = notes_on(layer).made_from
        image = made_from() if made_from else None
        if image is not None and image in self.viewer.layers and is_input_image(image):
            return source_of(self.viewer, image)
        return self.source_for(self.strokes.image_id_of(layer))

    def show(self, image_id: str, restorer: Restorer | None = None) -> Source:
        """Bring an image on screen, from its files if need be, with its strokes."""
        self.recognise_layers()
        image = self.project.image(image_id)
        assert image is not None
        if not self.bindings.layers_of(image_id):
            (restorer or Restorer(self.viewer, self.project)).restore(image)
        source = self.source_for(image_id)
        assert source is not None
        self._welcome(self.image_for(source), source)
        return source

    def recognise_layers(self) -> None:
        """Give images that have come back their strokes and their pixel size."""
        if any(not self.bindings.layers_of(image.id) for image in self.project.images):
            for layer in filter(is_input_image, list(self.viewer.layers)):
                source_of(self.viewer, layer)
        while self.bindings.returned:
            if source := self.source_for(self.bindings.returned.pop()):
                self._welcome(self.image_for(source), source)

    def choose(
        self, source: Source, layers: tuple[Layer, ...] | None = None, **choices: Any
    ) -> None:
        """Say which `layers` make an image, or its axes, spacing and unit, channels or level."""
        self.strokes.read_all()
        before = self.image_for(source)
        given = {name for name in ("axes", "spacing", "level") if choices.get(name) is not None}
        chosen = (before.chosen - set(choices)) | given
        if layers and layers != source.layers:
            chosen -= {"axes"}
            self.bindings.bind(before.id, layers)
            for layer in layers:
                notes_on(layer).is_grouped_by_hand = True
        self.project.update(before.id, chosen=chosen, **choices)
        shape, source = source.label_shape, source_of(self.viewer, (layers or source.layers)[0])
        if source.label_shape != shape:
            self._keep_apart(before, source)
        self.image_for(source)
        self.reading_changed.emit()

    def set_pixel_size(
        self, source: Source, spacing: tuple[float, ...] | None, unit: str | None
    ) -> None:
        """Give an image its size along (Z,) Y and X, or None for its own. The scale bar follows."""
        self._sizes.show(source, spacing, unit)
        self.choose(source, spacing=spacing, unit=unit)

    def remove(self, image_id: str) -> None:
        """Take an image and all work on it out of the project. Its own layers stay."""
        strokes, layers = self.strokes.layer_of(image_id), self.bindings.layers_of(image_id)
        self.project.update(image_id, edits=None)
        self.project.remove(image_id)
        if strokes is not None:
            self.viewer.layers.remove(strokes)
        for output in outputs_of(layers[0]).values() if layers else ():
            output.outdate()

    def read_layers(self, folder: Path | None = None) -> None:
        """Bring the project up to date, also with changes that napari does not announce.

        Layers that have forgotten their file are looked for in `folder`.
        """
        self.strokes.read_all()
        for layer in self.viewer.layers:
            _read_edits(layer)
        for image in self.project.images:
            if source := self.source_for(image.id):
                if folder:
                    recover_origins(source.layers, folder)
                self.image_for(source)

    def open(self, project: Project, *, is_saved: bool = True) -> Restorer:
        """Go on with another project. Strokes of the last one stay on screen, set aside."""
        self.strokes.release_all()
        for layer in list(self.viewer.layers):
            if hand_edits := notes_on(layer).hand_edits:
                hand_edits.detach()
        self.project.become(project, is_saved=is_saved)
        restorer = Restorer(self.viewer, self.project, asks=True)
        # A check may have put strokes on every image of a folder. Those train without layers.
        seen = [image for image in project.images if image.view]
        painted = [image for image in project.images if image.strokes is not None]
        for image in [image for image in painted if image.view] or (painted or seen)[:1]:
            with restorer.noting_problems():
                self.show(image.id, restorer)
        return restorer

    def _welcome(self, image: ProjectImage, source: Source) -> None:
        if image.typed_size and image.typed_size != self._sizes.shown(source):
            self._sizes.show(source, *image.typed_size)
        elif image.typed_size:
            self._sizes.recall(source)
        if image.strokes is not None and image.fits(source.label_shape):
            self.strokes.show(image.id, source)

    def _keep_apart(self, before: ProjectImage, source: Source) -> None:
        """Work on another grid of pixels stays in the project, and returns with its reading."""
        after, is_worked_on = self.project.image(before.id), not before.fits(source.label_shape)
        assert after is not None
        if (layer := self.strokes.layer_of(before.id)) is not None:
            self.strokes.release(before.id)
            layer.visible = False
        waiting = [i for i in self.project.images if not self.bindings.layers_of(i.id)]
        twins = (i for i in waiting if i.fits(source.label_shape) and shows(source.layers, i))
        work = next((image for image in twins if image.is_painted or image.is_edited), None)
        if not (work or is_worked_on):
            self.project.update(before.id, strokes=None, edits=None)
            return
        kept = before if is_worked_on else replace(before, strokes=None)
        self.project.add(replace(kept, is_learnt_from=False))
        work = work or ProjectImage("")
        image = replace(after, id=work.id, strokes=work.strokes, edits=work.edits)
        self.bindings.bind(self.project.add(replace(image, is_learnt_from=True)).id, source.layers)
        self.bindings.returned.add(image.id)

    def _on_inserted(self, event: Any) -> None:
        let_picture_through(self.viewer, event.value)

    def _on_removing(self, event: Any) -> None:
        layer = self.viewer.layers[event.index]
        _read_edits(layer)
        if hand_edits := notes_on(layer).hand_edits:
            hand_edits.detach()


def _read_edits(layer: Layer) -> None:
    if hand_edits := notes_on(layer).hand_edits:
        hand_edits.expect_change()
        hand_edits.read()


def _description(source: Source, image: ProjectImage) -> dict[str, Any]:
    files = files_of(source.layers)
    description = {
        "name": source.name,
        "view": {"layers": records_of(source.layers)},
        "fingerprints": tuple(map(fingerprint_of, source.layers)),
        "pixels": source.held_image(),
        "axes": source.axes,
        "spacing": source.spacing,
        "unit": source.unit,
        "level": source.level,
        **files._asdict(),
    }
    if (
        image.paths and not files.paths
    ):  # a copy of the file's pixels, which knows nothing of the file
        return {key: description[key] for key in ("pixels", "axes", "spacing", "unit", "level")}
    return description
