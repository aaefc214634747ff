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
from .estimation import estimate_light
from .mixture import ColourMixture
from .probes import Probes, probe, survey

_STAGE = "Measuring the light"
_ALIGNED_ON = 400  # probes of each frame


@dataclass(frozen=True, eq=False)
class Illumination:
    """The part of a hybrid that knows the light it was trained under."""

    mixture: ColourMixture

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
        return FrameTransforms(scaling, storage_factor, self.mixture, image)

    def state(self) -> State:
        return self.mixture.state()

    @classmethod
    def from_state(cls, state: State, channels: int) -> "Illumination":
        return cls(ColourMixture.from_state(state, channels))


def _learn_mixture(
    images: Sequence[Image],
    spans: Sequence[IntensityRange],
    samples: Sequence[TileSample],
    targets: np.ndarray,
    rng: np.random.Generator,
) -> ColourMixture | None:
    """None if gaps in the image leave no painted pixel with whole surroundings."""

    def read(sample: TileSample) -> tuple[Probes, np.ndarray]:
        probes, usable = probe(
            images[sample.image], spans[sample.image], sample.tile, sample.points
        )
        classes = np.full(len(usable), -1)
        classes[: len(sample.draws)] = targets[sample.draws]
        return probes.only(usable), classes[usable]

    by_frame = defaultdict(list)
    for sample, found in zip(samples, in_threads(read, samples, _STAGE), strict=True):
        by_frame[sample.image, sample.tile.frame].append(found)
    frames = [Probes.joined([probes for probes, _ in found]) for found in by_frame.values()]
    classes = [np.concatenate([own for _, own in found]) for found in by_frame.values()]
    if not any((own >= 0).any() for own in classes):
        return None
    mixture = ColourMixture.fit(Probes.joined(frames), np.concatenate(classes), rng)
    if len(frames) == 1:
        return mixture

    # The frames' own lights blur the clusters. Undo them, and fit sharper ones.
    def aligned(number: int) -> Probes:
        around = frames[number].only(classes[number] < 0)
        some = around.only(slice(None, None, len(around.logs) // _ALIGNED_ON + 1))
        return frames[number].lit(estimate_light(mixture, some))

    frames = list(in_threads(aligned, range(len(frames)), _STAGE))
    return ColourMixture.fit(Probes.joined(frames), np.concatenate(classes), rng)


@dataclass(eq=False)
class FrameTransforms:
    """Measures a frame's light when its first tile is wanted, so long series preview at once."""

    scaling: IntensityScaling
    storage_factor: float
    mixture: ColourMixture
    image: Image | None
    lights: dict[Frame, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: tuple[Frame, IntensityTransform] | None = None

    def __call__(self, frame: Frame) -> IntensityTransform:
        with self._lock:
            if self._latest is None or self._latest[0] != frame:
                self._latest = (
                    frame,
                    self.scaling.transform(self.storage_factor, self._light(frame)),
                )
            return self._latest[1]

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's workers get every frame's light instead of the image."""
        frames = self.image.frames if self.image else list(self.lights)
        lights = {frame: self._light(frame) for frame in frames}
        return FrameTransforms, (self.scaling, self.storage_factor, self.mixture, None, lights)

    def _light(self, frame: Frame) -> np.ndarray:
        if self.image and frame not in self.lights:
            probes = survey(self.image, self.scaling.range.times(self.storage_factor), frame)
            self.lights[frame] = estimate_light(self.mixture, probes)
        return self.lights[frame]
