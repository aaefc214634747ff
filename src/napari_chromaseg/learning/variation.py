"""Varying the painted examples as the rest of an image varies, which a few strokes cannot show."""

from dataclasses import dataclass

import numpy as np

from .examples import Examples
from .features import Kind
from .network import with_ones

# Standard deviations.
_NOISE = 0.3  # of every input, so that no single one is relied on
_BRIGHTNESS = 0.5  # of the brightness as a whole, as a share of its spread around the strokes
# Of the logarithm of a factor on all edges and texture, as focus changes them.
_SPARSE_SHARPNESS, _DENSE_SHARPNESS = 0.4, 0.6


@dataclass(frozen=True, eq=False)
class Variation:
    """All arrays are in the network's inputs, which `scaling` makes from the features."""

    exact: np.ndarray  # (inputs + 1, pixels)
    brighter: np.ndarray  # (inputs + 1,)
    detail: np.ndarray  # the part of `exact` that edges and texture make
    sharpness: float

    @classmethod
    def of(cls, examples: Examples, scaling: np.ndarray) -> "Variation":
        meaning, linear = examples.meaning, scaling[:, :-1]
        is_brightness = [f.kind in (Kind.PIXEL, Kind.COLOUR) and not f.channel for f in meaning]
        is_detail = [f.kind in (Kind.SHAPE, Kind.TEXTURE) for f in meaning]
        # Complete masks already show how brightness varies.
        spread = _BRIGHTNESS * (1 - examples.density) * float(examples.around[0].std())
        return cls(
            scaling @ with_ones(examples.painted),
            linear[:, is_brightness].sum(axis=1) * spread,
            linear[:, is_detail] @ examples.painted[is_detail],
            examples.between(_SPARSE_SHARPNESS, _DENSE_SHARPNESS),
        )

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        brightness, sharpness = rng.standard_normal((2, self.exact.shape[1]), np.float32)
        inputs = self.exact + np.outer(self.brighter, brightness)
        inputs += self.detail * np.expm1(self.sharpness * sharpness)
        inputs[:-1] += _NOISE * rng.standard_normal(inputs[:-1].shape, np.float32)
        return inputs
