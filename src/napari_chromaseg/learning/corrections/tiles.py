"""A model's uncorrected scores on any box, from whole tiles that are computed once."""

from bisect import bisect_right
from itertools import product
from threading import Lock

import numpy as np

from ...images.image import Box, Frame, Image
from ...images.tiles import Tile, read_block, tile_edges
from ..segmenter import Scorer

TileKey = tuple[Frame, tuple[tuple[int, int], ...]]

_MOST_BYTES = 2**27


def key_of(tile: Tile) -> TileKey:
    return tile.frame, tuple((side.start, side.stop) for side in tile.box)


class ScoredTiles:
    def __init__(self, scorer: Scorer, image: Image) -> None:
        self.scorer, self.image, self.frames = scorer, image, image.frames
        self.edges = tile_edges(image, scorer.tile_shape, scorer.margin)
        self.kept: dict[TileKey, np.ndarray] = {}
        self._lock = Lock()

    def holding(self, frame_numbers: np.ndarray, points: np.ndarray) -> list[Tile]:
        """The tiles that hold any of the (pixels, 3) points."""
        shape = (len(self.frames), *map(len, self.edges))
        along = [
            np.searchsorted(e, p, "right") - 1 for e, p in zip(self.edges, points.T, strict=True)
        ]
        found = np.unique(np.ravel_multi_index((frame_numbers, *along), shape))
        places = np.transpose(np.unravel_index(found, shape)).tolist()
        return [Tile(self.frames[number], self._box(place)) for number, *place in places]

    def of_tile(self, tile: Tile) -> np.ndarray:
        """Not to be changed: it may be given out again."""
        if (scores := self.kept.get(key_of(tile))) is None:
            block, _ = read_block(self.image, tile, self.scorer.margin)
            scores = self.scorer.scores(block, tile.inside(self.scorer.margin), tile)
            with self._lock:
                while self.kept and (len(self.kept) + 1) * scores.nbytes > _MOST_BYTES:
                    del self.kept[next(iter(self.kept))]
                self.kept[key_of(tile)] = scores
        return scores

    def of_window(self, window: Tile, planes: int) -> np.ndarray:
        scores = np.empty((planes, *window.shape), np.float32)
        spans = [
            range(bisect_right(edges, side.start) - 1, bisect_right(edges, side.stop - 1))
            for edges, side in zip(self.edges, window.box, strict=True)
        ]
        for place in product(*spans):
            box = self._box(list(place))
            source = self.of_tile(Tile(window.frame, box))
            scores[:, *_overlap(window.box, box)] = source[:, *_overlap(box, window.box)]
        return scores

    def _box(self, place: list[int]) -> Box:
        return tuple(slice(e[i], e[i + 1]) for e, i in zip(self.edges, place, strict=True))


def _overlap(box: Box, other: Box) -> Box:
    """Where `other` lies in `box`, counted from its corner."""
    return tuple(
        slice(max(b.start - a.start, 0), min(a.stop, b.stop) - a.start)
        for a, b in zip(box, other, strict=True)
    )
