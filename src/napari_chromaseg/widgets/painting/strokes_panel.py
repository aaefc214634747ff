"""The part of the form that says where the strokes are, and which images to learn from."""

from typing import Any

from magicgui.widgets import Container
from napari.layers import Labels, Layer
from psygnal import Signal

from ...errors import InputError
from ...learning.label_kinds import CHOICES, STROKES
from ...project.image import ProjectImage
from ..base import BaseWidget
from ..controls import Choice, TickList, column, labelled, shortened
from ..image_picker import ImagePicker
from ..layers.channels import is_input_image
from ..layers.notes import notes_on
from ..layers.outputs import is_output
from ..layers.placement import PLACEMENT_EVENTS
from ..layers.source import Source
from ..layers.view import uncover
from ..workspace.strokes_layers import fits, may_hold_strokes
from .adoption import adopt, kind_of, namesakes

_IMAGE_EVENTS = ("data", "axis_labels", *PLACEMENT_EVENTS)


class StrokesPanel(Container):
    touched = Signal()  # the layers or their names may have changed

    def __init__(self, host: BaseWidget, picker: ImagePicker) -> None:
        self._host, self._viewer, self._picker = host, host.viewer, picker
        self._workspace, self._project = host.workspace, host.project
        self._listed: list[ProjectImage] = []
        self._in_doubt: tuple[Layer, Labels] | None = None  # an image, and a mask or its strokes
        self.choice = Choice(tooltip="The Labels layer that you paint on. 0 means unpainted.")
        self.kind = Choice(tooltip="In strokes, 0 is unpainted. In a mask, 0 is the background.")
        self.pool_list = TickList()
        self.pool_list.setToolTip("The images whose strokes train the model together")
        self._kind_row = labelled("It holds", self.kind)
        self._pool_row = labelled("Learn from", self.pool_list)
        form = column(labelled("Strokes", self.choice), self._kind_row, self._pool_row)
        super().__init__(widgets=[form], labels=False)
        self.margins = (0, 0, 0, 0)
        self._kind_row.visible = self._pool_row.visible = False

        self.choice.changed.connect(self._on_chosen)
        self.kind.changed.connect(self._on_kind_chosen)
        self.pool_list.ticked.connect(self._on_ticked)
        picker.source_changed.connect(self._touch)
        events = self._viewer.layers.events
        for event in (events.inserted, events.removed, events.reordered):
            event.connect(self._touch)
        events.inserted.connect(self._on_inserted)
        for layer in self._viewer.layers:
            self._watch(layer)

    @property
    def image(self) -> ProjectImage | None:
        """The chosen image, if the project has it."""
        return self._workspace.find(self._picker.source) if self._picker.source else None

    @property
    def layer(self) -> Labels | None:
        """The chosen image's strokes layer."""
        return self._workspace.strokes.layer_of(image.id) if (image := self.image) else None

    @property
    def can_paint(self) -> bool:
        source, layer = self._picker.source, self.layer
        return source is not None and layer is not None and fits(source, layer)

    @property
    def is_learnt_from(self) -> bool:
        image = self.image
        return image is not None and image.strokes is not None and image.teaches

    @property
    def question(self) -> str | None:
        """What the user has to answer before a layer can be learnt from."""
        if self._doubted is None or self.kind.value is not None:
            return None
        return f"Is '{self._doubted.name}' strokes or a whole mask? Say which beside It holds."

    @property
    def pool(self) -> list[Source]:
        """The images on screen that train the model."""
        return [source for image, source in self._on_screen() if image.teaches]

    def refresh(self) -> None:
        """Take up new strokes layers, and tell the project how its images are shown now."""
        self._workspace.recognise_layers()
        for source, labels in namesakes(self._workspace):
            notes_on(labels).was_considered = True
            if kind_of(source, labels) == STROKES:
                adopt(self._workspace, source, labels)
            else:  # it may be a reference, so nothing is learnt from it unasked
                self._ask(source, labels, None)
        for _, source in self._on_screen():
            self._workspace.image_for(source)
        self._keep_unlike_images_apart()
        self._show()

    def check_alignment(self) -> None:
        for image, source in self._on_screen():
            layer = self._workspace.strokes.layer_of(image.id)
            try:
                if layer is not None and image.teaches:
                    source.check_fits(layer)
            except InputError as error:
                raise InputError(f"{error} Or click Start painting for a new layer.") from error

    def share_channels(self, channels: tuple[int, ...] | None, count: int) -> None:
        """One model reads the same channels of all its images."""
        for source in filter(None, [*self.pool, self._picker.source]):
            if source.channel_count == count and source.channels != channels:
                self._workspace.choose(source, channels=channels)

    def bring_forward(self) -> None:
        """Show the chosen image and its strokes, and hide those of images in the same place."""
        if source := self._picker.source:
            layer_of = self._workspace.strokes.layer_of
            layers = {shown.layer: layer_of(image.id) for image, shown in self._on_screen()}
            uncover(self._viewer, source, layers)

    @property
    def _doubted(self) -> Labels | None:
        image, labels = self._in_doubt or (None, None)
        source = self._picker.source
        return (
            labels if source and image in source.layers and labels in self._viewer.layers else None
        )

    def _with_strokes(self) -> list[ProjectImage]:
        return [image for image in self._project.images if image.strokes is not None]

    def _on_screen(self) -> list[tuple[ProjectImage, Source]]:
        pairs = [(image, self._workspace.source_for(image.id)) for image in self._with_strokes()]
        return [(image, source) for image, source in pairs if source]

    def _keep_unlike_images_apart(self) -> None:
        """The chosen image leads: those with other classes or channels keep their own classes."""
        project, images = self._project, self._with_strokes()
        teaching = [image for image in images if image.teaches]
        own = self.image
        lead = own if own in images and own and own.is_learnt_from else next(iter(teaching), None)
        if lead is None or (lead.teaches and all(_are_alike(lead, image) for image in teaching)):
            return
        classes = project.classes_of(lead)
        members = [
            image.id
            for image in images
            if _are_alike(lead, image) and classes.agree_with(project.classes_of(image))
        ]
        project.switch_classes(classes, members)

    def _show(self) -> None:
        own, self._listed = self.image, self._with_strokes()
        lines = [
            (
                i.name if self._workspace.bindings.layers_of(i.id) else f"{i.name} (closed)",
                i.teaches,
            )
            for i in self._listed
        ]
        self.pool_list.offer(lines)
        self._pool_row.visible = any(image != own or not image.teaches for image in self._listed)
        layers = filter(may_hold_strokes, reversed(self._viewer.layers))
        offered = [("None", None), *((shortened(layer.name), layer) for layer in layers)]
        self.choice.offer(offered, self._doubted if self.question else self.layer)
        self._kind_row.visible = self._doubted is not None

    def _ask(self, source: Source, labels: Labels, kind: str | None) -> None:
        self._in_doubt = source.layer, labels
        self.kind.offer(CHOICES if kind else [("Choose…", None), *CHOICES], kind)

    def _on_chosen(self, labels: Labels | None) -> None:
        source, image, self._in_doubt = self._picker.source, self.image, None
        try:
            if source and labels is not None:
                source.check_fits(labels)
                kind = kind_of(source, labels)
                self._ask(source, labels, kind)
                if kind:
                    adopt(self._workspace, source, labels, kind)
            elif image and self.layer is not None:
                self._workspace.strokes.release(image.id)
                self._project.update(image.id, strokes=None)
        except InputError as error:
            self._show()
            self._host.status.warn(str(error))
        else:
            self._touch()

    def _on_kind_chosen(self, kind: str | None) -> None:
        if kind and (labels := self._doubted) is not None:
            with self._host.reporting():
                adopt(self._workspace, self._picker.required_source(), labels, kind)
                self._touch()

    def _on_ticked(self) -> None:
        own = self.image
        for image, tick in zip(self._listed, self.pool_list.ticks, strict=True):
            if tick != image.teaches:
                joins = tick and not (own and image.id == own.id)  # the chosen image leads instead
                classes = None if joins else image.classes
                self._project.update(image.id, is_learnt_from=tick, classes=classes)
        self._touch()

    def _on_inserted(self, event: Any) -> None:
        self._watch(event.value)

    def _watch(self, layer: Layer) -> None:
        if not is_output(layer):
            layer.events.name.connect(self._touch)
        for name in _IMAGE_EVENTS if is_input_image(layer) else ():
            getattr(layer.events, name).connect(self._touch)

    def _touch(self, _cause: object = None) -> None:
        self.touched.emit()


def _are_alike(image: ProjectImage, other: ProjectImage) -> bool:
    """Whether one model can read both. One that has not been opened yet is taken to fit."""
    opened = filter(None, (image.pixels.image, other.pixels.image))
    return len({(pixels.channel_count, pixels.is_volume) for pixels in opened}) < 2
