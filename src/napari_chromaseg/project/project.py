"""The one owner of the user's work."""

from collections.abc import Collection, Iterable
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast

from psygnal import SignalInstance

from ..errors import InputError
from ..io.patterns import Stacking
from ..io.references import absolute
from ..learning.settings import ModelSettings
from ..learning.strokes import Strokes
from ..model import Model
from ..storage.archive import State
from ..storage.atomic import PathName
from .classes import Classes
from .edits import overlaid, selected
from .image import PixelSize, ProjectImage
from .parts import Part
from .set_aside import RemovedStrokes

AnyPart = TypeVar("AnyPart", bound=Part)

# What `Project.changed` sends, beside the keys of parts.
IMAGES, STROKES, EDITS = "images", "strokes", "edits"
CLASSES, MODEL, SETTINGS, OPENED = "classes", "model", "settings", "opened"

# Other fields of an image follow from its file or its layers.
_WORK_FIELDS = {"strokes", "edits", "chosen", "channels", "classes", "is_learnt_from"}
_TRAINING_FIELDS = (_WORK_FIELDS - {"edits", "chosen"}) | {"axes", "spacing", "level", "pixels"}


class Project:
    """Images, classes, strokes, hand edits, the model, and any further `Part`.

    All that it holds is replaced, never changed in place, so `snapshot` costs nothing. Change it
    on one thread only, through its methods: each change sends `changed`, and `OPENED` means that
    everything has changed.
    """

    def __init__(
        self,
        model: Model | None = None,
        images: Iterable[ProjectImage] = (),
        classes: Classes | None = None,
        settings: ModelSettings | None = None,
        parts: Iterable[Part] = (),
    ) -> None:
        self.changed = SignalInstance((str,))
        self.model = model
        self.is_model_current = model is not None  # False if strokes have changed since
        self.classes = classes or Classes()
        self.settings = settings or ModelSettings()
        self.bit_depth: int | None = None  # of images whose files do not say, if the user did
        self.typed_size: PixelSize | None = None  # the last one that the user gave any image
        self.path: Path | None = None
        self.unknown_parts: dict[str, State] = {}  # of a later version; they are saved again
        self.revision = 0  # counts changes to the work
        self._saved_revision = 0
        self._images = {image.id: image for image in images}
        self._parts = {part.key: part for part in parts}

    @property
    def images(self) -> list[ProjectImage]:
        return list(self._images.values())

    @property
    def is_saved(self) -> bool:
        return self.revision == self._saved_revision

    @property
    def has_unsaved_work(self) -> bool:
        """Whether there is more to lose than a few settings."""
        is_worked_on = any(image.is_painted or image.is_edited for image in self.images)
        return not self.is_saved and bool(is_worked_on or self._parts)

    def image(self, image_id: str | None) -> ProjectImage | None:
        return self._images.get(image_id or "")

    def find(self, paths: Iterable[PathName], series: str | None = None) -> ProjectImage | None:
        """The image in these files, if the project knows it."""
        wanted = set(map(absolute, paths))
        found = [i for i in self.images if i.series == series and wanted == set(i.paths) != set()]
        return max(found, key=lambda image: (image.is_painted, image.is_edited), default=None)

    def find_or_add(
        self,
        name: str,
        paths: Iterable[PathName],
        series: str | None = None,
        stacking: Stacking = (),
    ) -> ProjectImage:
        files = tuple(map(absolute, paths))
        return self.find(files, series) or self.add(ProjectImage(name, files, series, stacking))

    def add(self, image: ProjectImage) -> ProjectImage:
        image = replace(image, paths=tuple(map(absolute, image.paths)))
        self._images = self._images | {image.id: image}
        self.is_model_current &= not image.is_painted
        self._announce(IMAGES, is_work=image.is_painted or image.is_edited)
        return image

    def update(self, image_id: str, **changes: Any) -> ProjectImage:
        """Change some fields of an image, such as `strokes=` or `edits=`."""
        before = self._images[image_id]
        image = replace(before, **changes)
        if image.paths != before.paths:
            image = replace(image, paths=tuple(map(absolute, image.paths)))
        self._images = self._images | {image_id: image}
        differing = {name for name in changes if getattr(image, name) != getattr(before, name)}
        if image.typed_size != before.typed_size:
            self.typed_size = image.typed_size
            differing.add("chosen")
        if differing & _TRAINING_FIELDS and (image.is_painted or before.is_painted):
            self.is_model_current = False
        for topic in {name if name in (STROKES, EDITS) else IMAGES for name in differing}:
            self._announce(topic, is_work=bool(differing & _WORK_FIELDS))
        return image

    def paint(self, image_id: str, strokes: Strokes) -> None:
        """Add strokes to those that an image has, on top of them."""
        before = self._images[image_id].strokes
        if before and before.ids.size and before.shape != strokes.shape:
            raise InputError(
                f"Strokes of shape {strokes.shape} do not fit those of {before.shape}."
            )
        self.update(
            image_id, strokes=overlaid(before, strokes) if before and before.ids.size else strokes
        )

    def remove(self, image_id: str) -> None:
        """Take an image out, with all work on it. Nothing else ever does."""
        self.is_model_current &= not self._images[image_id].is_painted
        self._images = {key: image for key, image in self._images.items() if key != image_id}
        for part in self._parts.values():
            if without_image := getattr(part, "without_image", None):
                self.put(without_image(image_id))
        self._announce(IMAGES)

    def set_classes(self, classes: Classes) -> None:
        if classes != self.classes:
            self.classes = classes
            self._announce(CLASSES)

    def switch_classes(self, classes: Classes, image_ids: Collection[str]) -> None:
        """Go on with other classes, on these images. The rest keep the classes that they had."""
        for image in self.images:
            if image.id in image_ids:
                self.update(image.id, classes=None)
            elif image.strokes is not None:
                self.update(image.id, classes=self.classes_of(image))
        self.set_classes(classes)

    def remove_class(self, class_id: int) -> None:
        """Erase its strokes. They and its name are kept aside, for `restore_class`."""
        removed = self.get(RemovedStrokes)
        for image in self.images:
            if image.strokes and image.classes is None:
                is_erased = image.strokes.ids == class_id
                removed = removed.with_marks(image.id, class_id, selected(image.strokes, is_erased))
                self.update(image.id, strokes=selected(image.strokes, ~is_erased))
        if removed.marks:
            self.put(removed)
        self.set_classes(self.classes.without(class_id))

    def restore_class(self, class_id: int) -> None:
        """Bring a removed class back, with its strokes wherever none have been painted since."""
        self.set_classes(self.classes.named(class_id, self.classes.name(class_id)))
        for image in self.images:
            removed = self.get(RemovedStrokes)
            kept, now = removed.marks.get((image.id, class_id)), image.strokes
            if kept and image.classes is None and image.fits(kept.shape):
                self.put(removed.with_marks(image.id, class_id, None))
                self.update(image.id, strokes=overlaid(kept, now) if now else kept)

    def classes_of(self, image: ProjectImage) -> Classes:
        return image.classes or self.classes

    def set_bit_depth(self, bits: int | None) -> None:
        if bits != self.bit_depth:
            self.bit_depth = bits
            self._announce(SETTINGS)

    def set_settings(self, settings: ModelSettings) -> None:
        if settings != self.settings:
            self.settings, self.is_model_current = settings, False
            self._announce(SETTINGS, is_work=False)

    def set_model(self, model: Model | None) -> None:
        """Take a model that has learnt from the present strokes."""
        if model is not self.model or self.is_model_current != (model is not None):
            self.model, self.is_model_current = model, model is not None
            self._announce(MODEL, is_work=False)

    def get(self, kind: type[AnyPart]) -> AnyPart:
        """The project's part of this kind, or an empty one."""
        return cast(AnyPart, self._parts[kind.key]) if kind.key in self._parts else kind()

    def put(self, part: Part) -> None:
        """Replace the project's part of this kind."""
        self._parts = self._parts | {part.key: part}
        self._announce(part.key)

    def part_states(self) -> dict[str, State]:
        return self.unknown_parts | {key: part.state() for key, part in self._parts.items()}

    def snapshot(self) -> "Project":
        """The work as it is now, for another thread. Nothing observes it."""
        frozen = copy(self)
        frozen.changed = SignalInstance((str,))
        return frozen

    def become(self, other: "Project", *, is_saved: bool = True) -> None:
        """Hold another project's work in place of this one's, and keep the observers."""
        revision, changed = self.revision + 1, self.changed
        vars(self).update(vars(other), changed=changed, revision=revision)
        self._saved_revision = revision if is_saved else -1
        self.changed.emit(OPENED)

    def mark_saved(self, revision: int, path: Path | None = None) -> None:
        """Note that the work, as it was at `revision`, is safe. Any thread may call this."""
        self.path = absolute(path) if path else self.path
        self._saved_revision = max(self._saved_revision, revision)

    def _announce(self, topic: str, is_work: bool = True) -> None:
        self.revision += is_work
        self.changed.emit(topic)
