"""An image's own strokes, laid over a model's scores."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..images.axes import Shape
from ..images.image import Box, Frame, Image
from ..images.tiles import Tile
from .sampling.draws import places_of
from .sampling.inputs import check_shape
from .segmenter import Scorer
from .strokes import Strokes

_CERTAIN = 20.0  # log-odds


@dataclass(frozen=True, eq=False)
class CorrectedScorer:
    scorer: Scorer
    painted: dict[Frame, tuple[np.ndarray, np.ndarray]]

    @property
    def margin(self) -> Shape:
        return self.scorer.margin

    @property
    def tile_shape(self) -> Shape:
        return self.scorer.tile_shape

    def scores(self, block: np.ndarray, inside: Box, tile: Tile) -> np.ndarray:
        scores = self.scorer.scores(block, inside, tile)
        if tile.frame in self.painted:
            points, targets = self.painted[tile.frame]
            points = points - [side.start for side in tile.box]
            own = ((points >= 0) & (points < tile.shape)).all(axis=1)
            certain = _CERTAIN * (np.arange(len(scores) + 1)[:, None] == targets[own])
            scores[:, *points[own].T] = certain[1:] - certain[0]
        return scores


def corrected(scorer: Scorer, image: Image, strokes: Strokes, classes: tuple[int, ...]) -> Scorer:
    check_shape(image, strokes)
    if unknown := set(strokes.counts()) - set(classes):
        raise InputError(
            f"The strokes hold class {min(unknown)}, which the model has not learned. "
            "Train it again with these strokes."
        )
    numbers, points = places_of(image, strokes.indices)
    targets, frames = np.searchsorted(classes, strokes.ids), image.frames
    painted = {frames[n]: (points[numbers == n], targets[numbers == n]) for n in np.unique(numbers)}
    return CorrectedScorer(scorer, painted)
