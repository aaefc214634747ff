"""Learning the training images' light, and giving each frame the transform that undoes its own."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...images.image import Frame, Image
from ...images.intensity import IntensityRange
from ...images.threads import in_threads
from ...storage.archive import State
from ..features.intensity import IntensityScaling, IntensityTransform
from ..sampling.training_data import TileSample
from .covering import Cover
from .evidence import RULES, FrameCorrection
from .mixture import ColourMixture
from .probes import Probes, probe

_STAGE = "Measuring the light"


@dataclass(frozen=True, eq=False)
class Illumination:
    """The part of a hybrid that knows the light it was trained under."""

    mixture: ColourMixture
    version: int = max(RULES)  # of the rule that decides on a correction

    @classmethod
    def fit(
        cls,
        images: Sequence[Image],
        scaling: IntensityScaling,
        storage_factors: Sequence[float],
        samples: Sequence[TileSample],
        targets: np.ndarray,
        rng: np.random.Generator,
    ) -> "Illumination | None":
        spans = [scaling.range.times(factor) for factor in storage_factors]
        mixture = _learn_mixture(images, spans, samples, targets, rng)
        return None if mixture is None else cls(mixture)

    def transforms(
        self, scaling: IntensityScaling, image: Image, storage_factor: float
    ) -> "FrameTransforms":
        return FrameTransforms(scaling, storage_factor, self, image)

    def state(self) -> State:
        return {**self.mixture.state(), "version": self.version}

    @classmethod
    def from_state(cls, state: State, channels: int) -> "Illumination":
        version = state.get("version", 1)
        if version not in RULES:
            raise ValueError("its light correction is of an unknown version")
        return cls(ColourMixture.from_state(state, channels), version)


def _learn_mixture(
    images: Sequence[Image],
    spans: Sequence[IntensityRange],
    samples: Sequence[TileSample],
    targets: np.ndarray,
    rng: np.random.Generator,
) -> ColourMixture | None:
    """None if gaps in the image leave no painted pixel with whole surroundings."""

    def read(own: list[TileSample]) -> tuple[Probes, np.ndarray, np.ndarray]:
        spots = [(sample.tile, sample.points) for sample in own]
        probes, margins, usable = probe(images[own[0].image], spans[own[0].image], spots)
        classes = np.concatenate([_classes(sample, targets) for sample in own])[usable]
        painted = [area for area in margins.areas if (classes[area.members] >= 0).any()]
        colours = [np.median(probes.logs[area.members], axis=0) for area in painted]
        kept = ~margins.members | (classes >= 0)
        return probes.only(kept), classes[kept], np.reshape(colours, (-1, probes.logs.shape[1]))

    by_frame = defaultdict(list)
    for sample in samples:
        by_frame[sample.image, sample.tile.frame].append(sample)
    probes, classes, margins = zip(*in_threads(read, [*by_frame.values()], _STAGE), strict=True)
    if not any((own >= 0).any() for own in classes):
        return None
    return ColourMixture.fit(
        Probes.joined(probes), np.concatenate(classes), np.vstack(margins), rng
    )


def _classes(sample: TileSample, targets: np.ndarray) -> np.ndarray:
    classes = np.full(len(sample.points), -1)
    classes[: len(sample.draws)] = targets[sample.draws]
    return classes


@dataclass(eq=False)
class FrameTransforms:
    """Measures a frame's light when its first tile is wanted, so long series preview at once."""

    scaling: IntensityScaling
    storage_factor: float
    illumination: Illumination
    image: Image | None
    corrections: dict[Frame, FrameCorrection] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: tuple[Frame, IntensityTransform] | None = None

    def __call__(self, frame: Frame) -> IntensityTransform:
        with self._lock:
            if self._latest is None or self._latest[0] != frame:
                light = self._correction(frame).light
                self._latest = frame, self.scaling.transform(self.storage_factor, light)
            return self._latest[1]

    def cover_of(self, frame: Frame) -> Cover | None:
        with self._lock:
            return self._correction(frame).cover

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's workers get every frame's correction instead of the image."""
        frames = self.image.frames if self.image else list(self.corrections)
        known = {frame: self._correction(frame) for frame in frames}
        return FrameTransforms, (self.scaling, self.storage_factor, self.illumination, None, known)

    def _correction(self, frame: Frame) -> FrameCorrection:
        if self.image and frame not in self.corrections:
            span = self.scaling.range.times(self.storage_factor)
            rule = RULES[self.illumination.version]
            self.corrections[frame] = rule(self.illumination.mixture, self.image, span, frame)
        return self.corrections[frame]
