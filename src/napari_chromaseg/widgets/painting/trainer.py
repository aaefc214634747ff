"""From a frozen copy of the form to a model. Nothing here touches a layer or a control."""

from collections import Counter
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any

from ...defaults import SEED
from ...errors import InputError
from ...images.image import Image
from ...learning.classifier import PixelClassifier
from ...learning.hybrid import Hybrid
from ...learning.strokes import Strokes
from ...progress import report
from ...project.saving import Project
from ..layers.arrays import strokes_in
from .classes import Classes


@dataclass(frozen=True)
class Settings:
    published: bool = False
    seed: int = SEED
    clusters: int | None = None  # only the hybrid has any

    @classmethod
    def of(cls, project: Project) -> "Settings":
        model, saved = project.model, project.settings
        if isinstance(model, PixelClassifier):
            clusters = model.n_clusters if isinstance(model, Hybrid) else None
            return cls(model.as_published, model.seed, clusters)
        return cls(**{name: saved[name] for name in vars(cls()) if name in saved})

    def new_model(self) -> PixelClassifier:
        if self.clusters is None:
            return (PixelClassifier.paper if self.published else PixelClassifier)(seed=self.seed)
        hybrid = Hybrid.paper if self.published else Hybrid
        return hybrid(n_clusters=self.clusters, seed=self.seed)


@dataclass(frozen=True)
class Lesson:
    """All that a model depends on. Images are compared by identity."""

    settings: Settings
    images: tuple[Image, ...]
    strokes: tuple[Strokes, ...]

    def counts(self) -> dict[int, int]:
        """The painted pixels of each class."""
        return dict(sum((Counter(strokes.counts()) for strokes in self.strokes), Counter[int]()))


@dataclass(frozen=True)
class Draft:
    """A lesson whose strokes are still in their layers' arrays, which can be slow to search."""

    settings: Settings
    images: tuple[Image, ...]
    arrays: tuple[Any, ...]

    def read(self) -> Lesson:
        """Images on which nothing is painted are left out."""
        found = {
            image: replace(strokes, shape=image.label_shape)
            for image, array in zip(self.images, self.arrays, strict=True)
            if (strokes := strokes_in(array)).ids.size
        }
        return Lesson(self.settings, tuple(found), tuple(found.values()))


@dataclass(frozen=True)
class Trained:
    model: PixelClassifier
    lesson: Lesson
    is_opened: bool = False  # from a file, so it may have learnt from other strokes


class Trainer:
    """Holds the last good model. A failed or cancelled training leaves it as it is."""

    def __init__(self) -> None:
        self.trained: Trained | None = None
        self._one_at_a_time = Lock()

    @property
    def model(self) -> PixelClassifier | None:
        return self.trained.model if self.trained else None

    @property
    def is_opened(self) -> bool:
        return self.trained is not None and self.trained.is_opened

    def knows(self, lesson: Lesson) -> bool:
        """Whether the model needs no training. With nothing painted, any model will do."""
        trained = self.trained
        return trained is not None and (lesson == trained.lesson or not lesson.strokes)

    def model_for(self, lesson: Lesson, classes: Classes) -> PixelClassifier:
        with self._one_at_a_time:
            if not self.knows(lesson):
                self.trained = Trained(_fitted(lesson, classes), lesson)
            assert self.trained is not None
            return self.trained.model


def _fitted(lesson: Lesson, classes: Classes) -> PixelClassifier:
    if not lesson.strokes:
        raise InputError("Nothing is painted yet. Paint a few strokes on each of two classes.")
    painted = classes.only(lesson.counts())
    model = lesson.settings.new_model().fit(
        list(lesson.images),
        list(lesson.strokes),
        class_names=painted.names,
        class_colours=painted.colours,
    )
    report("Training", 1, 1)  # the last chance for Cancel
    return model
