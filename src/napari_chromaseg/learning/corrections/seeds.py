"""Finding the parts of strokes that correct the model."""

from typing import NamedTuple

import numpy as np

from ...images.image import Image
from ..sampling.draws import PixelPositions, stroke_numbers

_SLIP = 3.5  # pixels by which a stroke may overshoot an outline without meaning it
_MOSTLY = 0.5
_LONGEST = 64  # pixels: a longer seed is cut up, as its parts need not look alike
_MOST_SEEDS = 1000  # the largest are kept


class Seed(NamedTuple):
    """Touching pixels that were painted as `target`, but predicted as `predicted`."""

    frame: int
    points: np.ndarray
    target: int
    predicted: int


def find_seeds(
    image: Image,
    positions: PixelPositions,
    targets: np.ndarray,
    predicted: np.ndarray,
    aspect: np.ndarray,
) -> list[Seed]:
    seeds, longest = [], np.maximum(_LONGEST / aspect, 1).astype(np.int64)
    for target in np.unique(targets[targets != predicted]).tolist():
        own = targets == target
        frames, points, given = positions.frames[own], positions.points[own], predicted[own]
        deliberate = _deliberate(image, frames, points, given != target)
        for other in np.unique(given[deliberate]).tolist():
            wrong = np.flatnonzero(given == other)
            for group in _groups(stroke_numbers(image, frames[wrong], points[wrong], cell=1)):
                if deliberate[members := wrong[group]].any():
                    frame = int(frames[members[0]])
                    seeds += [
                        Seed(frame, part, target, other) for part in _cut(points[members], longest)
                    ]
    return sorted(seeds, key=lambda seed: -len(seed.points))[:_MOST_SEEDS]


def _deliberate(
    image: Image, frames: np.ndarray, points: np.ndarray, is_wrong: np.ndarray
) -> np.ndarray:
    """Which wrong pixels of one class's paint are more than a slip of the hand."""
    from scipy.spatial import KDTree

    strokes = stroke_numbers(image, frames, points, cell=1)
    wrong_share = (np.bincount(strokes, is_wrong) / np.bincount(strokes))[strokes]
    deliberate: np.ndarray = is_wrong & (wrong_share >= _MOSTLY)
    if (unsure := is_wrong & ~deliberate).any():
        apart = np.column_stack([strokes * 2 * _SLIP, points])  # only its own stroke is near
        tree = KDTree(apart[~is_wrong & (wrong_share > 0)], balanced_tree=False)
        deliberate[unsure] = np.isinf(tree.query(apart[unsure], distance_upper_bound=_SLIP)[0])
    return deliberate


def _cut(points: np.ndarray, longest: np.ndarray) -> list[np.ndarray]:
    cells = (points - points.min(axis=0)) // longest
    return [points[part] for part in _groups(np.ravel_multi_index(cells.T, cells.max(axis=0) + 1))]


def _groups(numbers: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(numbers, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
