"""The one owner of the user's work."""

import os
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast

from psygnal import SignalInstance

from ..errors import InputError
from ..model import Model
from ..storage.archive import State
from ..storage.atomic import PathName
from ..storage.faults import cause
from .classes import Classes
from .image import PixelSize, ProjectImage
from .parts import Part

AnyPart = TypeVar("AnyPart", bound=Part)

# What `Project.changed` sends, beside the keys of parts.
IMAGES, STROKES, EDITS = "images", "strokes", "edits"
CLASSES, MODEL, SETTINGS, OPENED = "classes", "model", "settings", "opened"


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
        settings: dict[str, Any] | None = None,
        stored_parts: dict[str, State] | None = None,
    ) -> None:
        self.changed = SignalInstance((str,))
        self.model = model
        self.is_model_current = model is not None  # False if strokes have changed since
        self.classes = classes or Classes()
        self.settings = settings or {}  # for training
        self.typed_size: PixelSize | None = None  # the last one that the user gave any image
        self.path: Path | None = None
        self.revision = 0  # counts changes to the work
        self._saved_revision = 0
        self._images = {image.id: image for image in images}
        self._parts: dict[str, Part] = {}
        self._stored_parts = stored_parts or {}  # those that nothing has asked for yet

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
        return not self.is_saved and bool(is_worked_on or self._parts or self._stored_parts)

    def image(self, image_id: str | None) -> ProjectImage | None:
        return self._images.get(image_id or "")

    def find(self, paths: Iterable[PathName], series: str | None = None) -> ProjectImage | None:
        """The image in these files, if the project knows it."""
        wanted = set(map(real_path, paths))
        found = [i for i in self.images if i.series == series and wanted == set(i.paths) != set()]
        return max(found, key=lambda image: (image.is_painted, image.is_edited), default=None)

    def find_or_add(
        self, name: str, paths: Iterable[PathName], series: str | None = None
    ) -> ProjectImage:
        files = tuple(map(real_path, paths))
        return self.find(files, series) or self.add(ProjectImage(name, files, series))

    def add(self, image: ProjectImage) -> ProjectImage:
        image = replace(image, paths=tuple(map(real_path, image.paths)))
        self._images = self._images | {image.id: image}
        self.is_model_current &= not image.is_painted
        self._announce(IMAGES, is_work=image.is_painted or image.is_edited)
        return image

    def update(self, image_id: str, **changes: Any) -> ProjectImage:
        """Change some fields of an image, such as `strokes=` or `edits=`."""
        before = self._images[image_id]
        image = replace(before, **changes)
        image = replace(image, paths=tuple(map(real_path, image.paths)))
        self._images = self._images | {image_id: image}
        if image.typed_size != before.typed_size:
            self.typed_size = image.typed_size
        differing = {name for name in changes if getattr(image, name) != getattr(before, name)}
        if differing & {"strokes", "is_learnt_from"}:
            self.is_model_current = False
        for topic in {name if name in (STROKES, EDITS) else IMAGES for name in differing}:
            self._announce(topic, is_work=bool(differing - {"view", "fingerprints", "name"}))
        return image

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

    def set_settings(self, settings: dict[str, Any]) -> None:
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
        if kind.key not in self._parts and kind.key in self._stored_parts:
            try:
                self._parts = self._parts | {
                    kind.key: kind.from_state(self._stored_parts[kind.key])
                }
            except (KeyError, TypeError, ValueError) as error:
                raise InputError(
                    f"{self.path}: the file is damaged ({kind.key}: {cause(error)})."
                ) from error
        return cast(AnyPart, self._parts[kind.key]) if kind.key in self._parts else kind()

    def put(self, part: Part) -> None:
        """Replace the project's part of this kind."""
        self._parts = self._parts | {part.key: part}
        self._announce(part.key)

    def part_states(self) -> dict[str, State]:
        return self._stored_parts | {key: part.state() for key, part in self._parts.items()}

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

    def mark_saved(self, revision: int) -> None:
        """Note that the work, as it was at `revision`, is safe."""
        self._saved_revision = max(self._saved_revision, revision)

    def _announce(self, topic: str, is_work: bool = True) -> None:
        self.revision += is_work
        self.changed.emit(topic)


def real_path(path: PathName) -> Path:
    """One spelling for each file, with a link to a file left as it is."""
    absolute = Path(os.path.abspath(path))  # noqa: PTH100
    return absolute.parent.resolve() / absolute.name
