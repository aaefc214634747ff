"""An image's own strokes, and the patches that they mend, laid over a model's scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import InputError
from ...images.image import Box, Image
from ...images.threads import in_threads
from ...images.tiles import Tile
from ..network.inference import best_class
from ..sampling.draws import PixelPositions, places_of
from ..sampling.inputs import check_shape
from ..segmenter import Scorer, WrappingScorer
from ..strokes import Strokes
from .patches import PatchFinder
from .seeds import Seed, find_seeds
from .sparse import SparseClasses
from .tiles import ScoredTiles, TileKey, key_of

_STAGE = "Applying the corrections"
_PAINTED_LEAD, _PATCH_LEAD = 20.0, 3.0  # log-odds over every other class


@dataclass(frozen=True, eq=False)
class CorrectedScorer(WrappingScorer):
    painted: SparseClasses
    patches: SparseClasses
    known: dict[TileKey, np.ndarray]  # uncorrected scores, left over from finding the patches

    def scores(self, block: np.ndarray, inside: Box, tile: Tile) -> np.ndarray:
        scores = self.known.pop(key_of(tile), None)
        if scores is None:
            scores = self.scorer.scores(block, inside, tile)
        for classes, lead in ((self.patches, _PATCH_LEAD), (self.painted, _PAINTED_LEAD)):
            entries, (z, y, x) = classes.within(tile)
            is_target = np.arange(len(scores) + 1)[:, None] == classes.targets[entries]
            fixed = np.where(is_target, np.float32(lead), np.float32(0))
            scores[:, z, y, x] = fixed[1:] - fixed[0]
        return scores

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's workers score their own tiles."""
        return CorrectedScorer, (self.scorer, self.painted, self.patches, {})


def corrected(
    scorer: Scorer, image: Image, strokes: Strokes, classes: tuple[int, ...], has_depth: bool
) -> Scorer:
    """`scorer`, corrected by `strokes`. Patches spread along Z only if the model `has_depth`."""
    check_shape(image, strokes)
    if unknown := set(strokes.counts()) - set(classes):
        raise InputError(
            f"The strokes hold class {min(unknown)}, which the model has not learned. "
            "Train it again with these strokes."
        )
    if not strokes.ids.size:
        return scorer
    targets = np.searchsorted(classes, strokes.ids).astype(np.uint8)
    painted = SparseClasses.of(image, *places_of(image, strokes.indices), targets)
    tiles = ScoredTiles(scorer, image)
    aspect = np.divide(image.voxel_size, min(image.voxel_size[1:]))
    aspect[0] = aspect[0] if has_depth else np.inf
    seeds = _seeds(tiles, painted, aspect)
    finder = PatchFinder(tiles, painted, len(classes), aspect)
    patches = list(in_threads(finder.patch, seeds, _STAGE))
    sizes = [len(patch) for patch in patches]
    mended = SparseClasses.of(
        image,
        np.repeat(np.array([seed.frame for seed in seeds], np.int64), sizes),
        np.vstack([np.zeros((0, 3), np.int64), *patches]),
        np.repeat(np.array([seed.target for seed in seeds], np.uint8), sizes),
    )
    return CorrectedScorer(scorer, painted, mended, tiles.kept)


def _seeds(tiles: ScoredTiles, painted: SparseClasses, aspect: np.ndarray) -> list[Seed]:
    depth, height, width = tiles.image.extent
    planes, within_plane = np.divmod(painted.keys, height * width)
    # A plane that is painted all over has nothing left to mend.
    _, counts = np.unique(planes, return_counts=True)
    has_room = np.repeat(counts < height * width, counts)
    if not has_room.any():
        return []
    frames, z = np.divmod(planes[has_room], depth)
    positions = PixelPositions(
        frames, np.column_stack([z, *np.divmod(within_plane[has_room], width)])
    )
    predicted = painted.targets.copy()

    def predict(tile: Tile) -> None:
        entries, (z, y, x) = painted.within(tile)
        predicted[entries] = best_class(tiles.of_tile(tile)[:, z, y, x])

    for _ in in_threads(predict, tiles.holding(*positions), _STAGE):
        pass
    return find_seeds(
        tiles.image, positions, painted.targets[has_room], predicted[has_room], aspect
    )
