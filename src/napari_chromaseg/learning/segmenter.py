"""A trained model's work on one tile. It holds no image, so it can be sent to a cluster."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..images.image import Frame
from ..images.tiles import Tile
from .features import feature_patches
from .inference import best_class, class_scores
from .losses import softmax
from .network import Network
from .pyramid import Pyramid
from .tone import Tone


@dataclass(frozen=True, eq=False)
class Segmenter:
    tone_of: Callable[[Frame], Tone]
    pyramid: Pyramid
    network: Network
    classes: np.ndarray

    def labels(self, block: np.ndarray, tile: Tile) -> np.ndarray:
        best = best_class(self._scores(self._colours(block, tile), tile))
        if self.classes[-1] - self.classes[0] == len(self.classes) - 1:
            return best + self.classes[0]  # far quicker than a look-up
        return self.classes[best]

    def probabilities(self, block: np.ndarray, tile: Tile) -> np.ndarray:
        scores = self._scores(self._colours(block, tile), tile)
        return softmax(np.concatenate([np.zeros_like(scores[:1]), scores]))

    def uncertainty(self, block: np.ndarray, tile: Tile) -> np.ndarray:
        """1 where the two likeliest classes tie, and 0 where one is certain."""
        best, second = np.zeros((2, *tile.shape), np.float32)
        for chance in self.probabilities(block, tile):
            np.maximum(second, np.minimum(best, chance), out=second)
            np.maximum(best, chance, out=best)
        return 1 - (best - second)

    def _colours(self, block: np.ndarray, tile: Tile) -> np.ndarray:
        return self.tone_of(tile.frame).apply(block)

    def _scores(self, colours: np.ndarray, tile: Tile) -> np.ndarray:
        patches = feature_patches(colours, tile.inside(self.pyramid.margin), self.pyramid)
        return class_scores(self.network, patches, self.pyramid, tile.shape)
