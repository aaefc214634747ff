"""From a frozen copy of the form to a model. Nothing here touches a layer or a control."""

from dataclasses import dataclass
from threading import Lock
from typing import NamedTuple

import numpy as np

from ...images.image import Image
from ...learning.classifier import PixelClassifier
from ...learning.strokes import Strokes
from ...progress import report
from ...project.classes import Classes
from ...project.edits import selected
from ...project.image import HeldImage
from ...project.training import TrainingSet, with_bit_depth


class Subject(NamedTuple):
    """The image to segment, with the strokes that correct its mask."""

    pixels: HeldImage
    strokes: Strokes | None
    bit_depth: int | None

    @property
    def image(self) -> Image:
        assert self.pixels.image is not None
        return with_bit_depth(self.pixels.image, self.bit_depth)

    def strokes_for(self, model: PixelClassifier) -> Strokes | None:
        """A model from a file may not know every class that is painted."""
        return self.strokes and selected(self.strokes, np.isin(self.strokes.ids, model.classes))


@dataclass(frozen=True)
class Trained:
    model: PixelClassifier
    training: TrainingSet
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

    def knows(self, training: TrainingSet) -> bool:
        """Whether the model needs no training. With nothing painted, any model will do."""
        trained = self.trained
        return trained is not None and (training == trained.training or not training.strokes)

    def model_for(self, training: TrainingSet, classes: Classes) -> PixelClassifier:
        with self._one_at_a_time:
            if not self.knows(training):
                model = training.fit(classes)
                report("Training", 1, 1)  # the last chance for Cancel
                self.trained = Trained(model, training)
            assert self.trained is not None
            return self.trained.model
