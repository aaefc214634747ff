"""From a project's strokes to its model."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ..errors import InputError
from ..images.image import Image, as_image
from ..io.reading import open_image
from ..learning.settings import ModelSettings
from ..learning.strokes import Strokes
from ..model import Model
from .classes import Classes
from .image import HeldImage, ProjectImage
from .marks import marks_of, orientation_of
from .project import Project

if TYPE_CHECKING:
    from ..learning.classifier import PixelClassifier


@dataclass(frozen=True)
class TrainingSet:
    """All that a model depends on. Pixels are compared by identity."""

    settings: ModelSettings
    pixels: tuple[HeldImage, ...]
    strokes: tuple[Strokes, ...]
    bit_depth: int | None
    images: tuple[ProjectImage, ...] = field(compare=False)

    @classmethod
    def of(cls, project: Project, settings: ModelSettings | None = None) -> "TrainingSet":
        """The painted images that teach, on screen or not, but for those that cannot be found."""
        images = [i for i in project.images if i.is_painted and i.teaches and can_be_opened(i)]
        strokes = tuple(image.strokes for image in images if image.strokes)
        pixels = tuple(image.pixels for image in images)
        return cls(settings or project.settings, pixels, strokes, project.bit_depth, tuple(images))

    def counts(self) -> dict[int, int]:
        """The painted pixels of each class."""
        return dict(sum((Counter(strokes.counts()) for strokes in self.strokes), Counter[int]()))

    def fit(self, classes: Classes) -> "PixelClassifier":
        if not self.strokes:
            raise InputError("Nothing is painted yet. Paint a few strokes on each of two classes.")
        painted = classes.only(self.counts())
        images, strokes = zip(*map(_pixels_and_strokes, self.images), strict=True)
        return self.settings.new_model().fit(
            [with_bit_depth(image, self.bit_depth) for image in images],
            list(strokes),
            class_names=painted.names,
            class_colours=painted.colours,
            labels_are="strokes",
        )


def needs_training(project: Project) -> bool:
    return not project.is_model_current and len(TrainingSet.of(project).counts()) > 1


def current_model(project: Project) -> Model:
    """The model of the project's present strokes, trained if need be. Pass threads a snapshot."""
    if needs_training(project):
        return TrainingSet.of(project).fit(project.classes)
    if project.model is None:
        raise InputError("This project has no trained model. Paint strokes of two classes first.")
    return project.model


def with_bit_depth(image: Image, bits: int | None) -> Image:
    """What the file states wins, since the user is asked only about files that do not."""
    return replace(image, bit_depth=bits) if bits and not image.bit_depth else image


def can_be_opened(image: ProjectImage) -> bool:
    has_files = bool(image.paths) and all(path.exists() for path in image.paths)
    return image.pixels.image is not None or has_files


def _pixels_and_strokes(image: ProjectImage) -> tuple[Image, Strokes | None]:
    if image.pixels.image is not None:
        return image.pixels.image, image.strokes
    assert image.ref is not None
    read = open_image(image.ref, level=image.level)
    if size := image.typed_size:
        read = replace(read, spacing=size.spacing, unit=size.unit)
    read = as_image(read, channels=image.channels)
    if orientation_of(image) == 1:  # or its strokes would not lie on the pixels that are held
        image.pixels.image = read
    return read, marks_of(image, read.label_shape).strokes
