"""Varying the training data as other images vary, which a few painted ones cannot show."""

from dataclasses import dataclass

import numpy as np

from ..features.description import Feature, FeatureKind
from ..sampling.training_data import TrainingData
from .conditioning import axis_separations, colour_separation
from .perceptron import with_ones

# Of every input, so that no single one is relied on. More strokes can be trusted with finer detail.
_NOISE_BY_STROKES, _NOISE_ON_MASKS = ((24, 44), (0.3, 0.21)), 0.23
# Standard deviations, for a few strokes and for complete masks.
_BRIGHTNESS = 0.8, 0.7  # of the brightness as a whole, as a share of its spread in the images
_SHARPNESS = 0.3, 0.6  # of the logarithm of one factor on all edges and texture, as focus gives
# Of the logarithm of a factor on each texture. Otherwise the network takes fine texture as its
# gauge of contrast, and is misled by an image that merely has more noise.
_GRAIN = 0.25
# Ramps over how well colour alone separates the classes. Where it does, the network must not
# learn to need nearby edges, or it would hollow out wide objects.
_BRIGHTNESS_KEPT = (0.8, 0.95), (1, 0.25)
_WIDENED = (0.6, 0.85), (0, 0.03)  # the share of pixels that lose their surroundings
_WIDE_LEVEL = 2
# Stain and light shift the hue. A share of an axis' spread, by how well it separates the classes.
_TINT = (0.5, 0.7), (0.6, 0)
_UNIFORM_WIDTH = np.sqrt(12)  # with a standard deviation of 1


@dataclass(frozen=True, eq=False)
class Augmentation:
    data: TrainingData
    scaling: np.ndarray  # from features to the network's inputs
    commonness: np.ndarray  # of each painted pixel

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """(inputs + 1, pixels): each painted pixel, varied in its own way."""
        data, description = self.data, self.data.description
        textures = [i for i, f in enumerate(description) if f.kind is FeatureKind.TEXTURE]
        shapes = [i for i, f in enumerate(description) if f.kind is FeatureKind.SHAPE]
        features = with_ones(data.painted)
        separation = colour_separation(data)
        is_widened = rng.random(len(data.targets)) < np.interp(separation, *_WIDENED)
        _widen(features, data, np.flatnonzero(is_widened))
        brightness, sharpness = rng.standard_normal((2, len(data.targets)), np.float32)
        brightness *= data.between(*_BRIGHTNESS) * data.unpainted[0].std()
        brightness *= np.interp(separation, *_BRIGHTNESS_KEPT)
        sharper = np.exp(data.between(*_SHARPNESS) * sharpness)
        grain = np.expm1(_noise(_GRAIN, (len(textures), len(sharper)), rng))
        features[shapes] *= sharper
        features[textures] *= sharper + grain
        for row, feature in zip(features, description, strict=False):
            if sign := _response_to_brightness(feature):
                row += sign * brightness
        self._tint(features, rng)
        inputs: np.ndarray = self.scaling @ features
        on_strokes = float(np.interp(len(np.unique(data.strokes)), *_NOISE_BY_STROKES))
        inputs[:-1] += _noise(data.between(on_strokes, _NOISE_ON_MASKS), inputs[:-1].shape, rng)
        return inputs

    def _tint(self, features: np.ndarray, rng: np.random.Generator) -> None:
        # Corrections lie where colour misleads, and would hide how much it usually tells.
        separations = axis_separations(self.data, self.commonness**2)
        for axis in range(1, len(separations)):
            rows = [i for i, feature in enumerate(self.data.description) if feature.channel == axis]
            amount = np.interp(separations[axis], *_TINT) * self.data.unpainted[rows[0]].std()
            features[rows] += _noise(amount, features.shape[1:], rng)


def _widen(features: np.ndarray, data: TrainingData, chosen: np.ndarray) -> None:
    """Move the `chosen` pixels deep inside a wide object, whose surroundings are like them."""
    for row, (kind, level, channel) in zip(features, data.description, strict=False):
        if kind is FeatureKind.TEXTURE and level:
            row[chosen] = 0
        elif level >= _WIDE_LEVEL:
            finer = Feature(kind, _WIDE_LEVEL - 1, channel)
            is_shape = kind is FeatureKind.SHAPE
            row[chosen] = 0 if is_shape else features[data.description.index(finer), chosen]


def _response_to_brightness(feature: Feature) -> int:
    if feature.channel or feature.kind in (FeatureKind.SHAPE, FeatureKind.TEXTURE):
        return 0
    return -1 if feature.kind is FeatureKind.DARKEST else 1


def _noise(deviation: float, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Uniform, which is drawn several times as fast as normal noise."""
    noise = rng.random(shape, np.float32)
    noise -= np.float32(0.5)
    noise *= np.float32(deviation * _UNIFORM_WIDTH)
    return noise
