"""A trained model's work on one tile. It holds no image, so it can be sent to a cluster."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import DTypeLike

from ..images.axes import Shape
from ..images.image import Box, Frame, Image
from ..images.tiles import Operation, Tile, TiledResult
from .features.bank import FeatureBank
from .features.cache import FeatureCache, TileFeatures, active_cache
from .features.intensity import IntensityTransform
from .network.inference import best_class, class_scores
from .network.losses import softmax
from .network.perceptron import Network
from .routing import Routing

TransformOf = Callable[[Frame], IntensityTransform]


class Scorer(Protocol):
    """A stage that scores pixels. One may wrap another, and then needs at least its margin."""

    @property
    def margin(self) -> Shape: ...

    @property
    def tile_shape(self) -> Shape: ...

    @property
    def transform_of(self) -> TransformOf: ...

    def scores(self, block: np.ndarray, inside: Box, tile: Tile) -> np.ndarray:
        """float32 (classes - 1, Z, Y, X): log-odds of each later class against the first.

        `block` holds stored intensities, and may be overwritten. The tile lies `inside` it.
        """


@dataclass(frozen=True, eq=False)
class WrappingScorer:
    """The base of a stage that works on the very tiles and colours of the one that it wraps."""

    scorer: Scorer

    @property
    def margin(self) -> Shape:
        return self.scorer.margin

    @property
    def tile_shape(self) -> Shape:
        return self.scorer.tile_shape

    @property
    def transform_of(self) -> TransformOf:
        return self.scorer.transform_of


@dataclass(frozen=True, eq=False)
class FilterScorer:
    """The network on filter features, which K-means overrules where `routing` trusts it."""

    transform_of: TransformOf
    bank: FeatureBank
    network: Network
    routing: Routing | None
    cache: FeatureCache | None = field(default_factory=active_cache)

    @property
    def margin(self) -> Shape:
        return self.bank.margin

    @property
    def tile_shape(self) -> Shape:
        return self.bank.tile_shape

    def scores(self, block: np.ndarray, inside: Box, tile: Tile) -> np.ndarray:
        measure = self.cache.features if self.cache else TileFeatures
        features = measure(self.bank, self.transform_of(tile.frame), block, inside)

        def by_network() -> np.ndarray:
            return class_scores(self.network, features.patches(), self.bank.pyramid, tile.shape)

        if self.routing is None:
            return by_network()
        return self.routing.scores(features.colours[:, *inside], by_network)

    def decided_by_network(self, block: np.ndarray, tile: Tile) -> np.ndarray:
        assert self.routing is not None
        colours = self.transform_of(tile.frame).apply(block)[:, *tile.inside(self.margin)]
        return ~self.routing.decide(colours.reshape(len(colours), -1))[1].reshape(tile.shape)


@dataclass(frozen=True, eq=False)
class Segmenter:
    """Turns scores into what users ask for. It is what a classifier's `plan` computes."""

    scorer: Scorer
    classes: np.ndarray

    def __call__(self, block: np.ndarray, tile: Tile) -> np.ndarray:
        """The class of each pixel."""
        best = best_class(self._scores(block, tile))
        if self.classes[-1] - self.classes[0] == len(self.classes) - 1:
            return np.asarray(best + self.classes[0])  # far quicker than a look-up
        return self.classes.take(best)

    def probabilities(self, block: np.ndarray, tile: Tile) -> np.ndarray:
        return probabilities_of(self._scores(block, tile))

    def uncertainty(self, block: np.ndarray, tile: Tile) -> np.ndarray:
        """1 where the two likeliest classes tie, and 0 where one is certain."""
        best, second = np.zeros((2, *tile.shape), np.float32)
        for probability in self.probabilities(block, tile):
            np.maximum(second, np.minimum(best, probability), out=second)
            np.maximum(best, probability, out=best)
        uncertainty: np.ndarray = 1 - (best - second)
        return uncertainty

    def _scores(self, block: np.ndarray, tile: Tile) -> np.ndarray:
        return self.scorer.scores(block, tile.inside(self.scorer.margin), tile)


def tiled(
    image: Image,
    scorer: Scorer,
    compute: Callable[[np.ndarray, Tile], np.ndarray],
    dtype: DTypeLike,
    planes: int | None = None,
) -> TiledResult:
    """`compute` over the tiles that `scorer` needs."""
    operation = Operation(compute, dtype, scorer.margin, scorer.tile_shape, planes, mirrored=False)
    return TiledResult(image, operation)


def probabilities_of(scores: np.ndarray) -> np.ndarray:
    """(classes, ...) from a `Scorer`'s (classes - 1, ...)."""
    return softmax(np.concatenate([np.zeros_like(scores[:1]), scores]))
