"""Varying the training data as the rest of an image varies, which a few strokes cannot show."""

from dataclasses import dataclass

import numpy as np

from ..features.description import FeatureKind
from ..sampling.training_data import TrainingData
from .perceptron import with_ones

# Standard deviations.
_NOISE = 0.3  # of every input, so that no single one is relied on
_BRIGHTNESS = 0.5  # of the brightness as a whole, as a share of its spread around the strokes
# Of the logarithm of a factor on all edges and texture, as focus changes them.
_SPARSE_SHARPNESS, _DENSE_SHARPNESS = 0.4, 0.6


@dataclass(frozen=True, eq=False)
class Augmentation:
    """All arrays are in the network's inputs, which `scaling` makes from the features."""

    exact: np.ndarray  # (inputs + 1, pixels)
    brighter: np.ndarray  # (inputs + 1,)
    detail: np.ndarray  # the part of `exact` that edges and texture make
    sharpness: float

    @classmethod
    def of(cls, data: TrainingData, scaling: np.ndarray) -> "Augmentation":
        description, linear = data.description, scaling[:, :-1]
        is_brightness = [
            f.kind in (FeatureKind.PIXEL, FeatureKind.COLOUR) and not f.channel for f in description
        ]
        is_detail = [f.kind in (FeatureKind.SHAPE, FeatureKind.TEXTURE) for f in description]
        # Complete masks already show how brightness varies.
        spread = _BRIGHTNESS * (1 - data.density) * float(data.unpainted[0].std())
        return cls(
            scaling @ with_ones(data.painted),
            linear[:, is_brightness].sum(axis=1) * spread,
            linear[:, is_detail] @ data.painted[is_detail],
            data.between(_SPARSE_SHARPNESS, _DENSE_SHARPNESS),
        )

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        brightness, sharpness = rng.standard_normal((2, self.exact.shape[1]), np.float32)
        inputs = self.exact + np.outer(self.brighter, brightness)
        inputs += self.detail * np.expm1(self.sharpness * sharpness)
        inputs[:-1] += _NOISE * rng.standard_normal(inputs[:-1].shape, np.float32)
        return inputs
