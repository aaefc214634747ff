"""Strokes without brushwork, from a rough mask such as grouped clusters."""

import numpy as np
from scipy.ndimage import binary_erosion

from ..defaults import SEED

_DABS_PER_CLASS = 12
_DAB_RADIUS = 4
_CANDIDATES = 400
_LARGEST_SIDE = 2048  # of the part of a plane that is searched
_MOST_PLANES = 3


def starter_strokes(mask: np.ndarray, seed: int = SEED) -> np.ndarray:
    """An array like `mask`, 0 but for a few dabs inside each class, spread over the image.

    0 in `mask` means no class. Dabs lie in planes of the last two axes.
    """
    rng = np.random.default_rng(seed)
    strokes = np.zeros(mask.shape, mask.dtype)
    planes = list(np.ndindex(mask.shape[:-2]))
    planes = [planes[i] for i in rng.permutation(len(planes))[:_MOST_PLANES]]
    middle = tuple(
        slice(max((n - _LARGEST_SIDE) // 2, 0), (n + _LARGEST_SIDE) // 2) for n in mask.shape[-2:]
    )
    for plane in planes:
        classes, painted = np.asarray(mask[(*plane, *middle)]), strokes[(*plane, *middle)]
        for class_id in np.setdiff1d(classes, [0]):
            interior = _interior(classes == class_id)
            for centre in _spread_out(interior, _DABS_PER_CLASS // len(planes), rng):
                _dab(painted, interior, centre, class_id)
    return strokes


def _interior(region: np.ndarray) -> np.ndarray:
    """The region less its doubtful rim, as far as that leaves a fair part of it."""
    fair_part = region.sum() / 4
    for _ in range(2):
        if (eroded := binary_erosion(region)).sum() >= fair_part:
            region = eroded
    return region


def _spread_out(region: np.ndarray, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    pixels = rng.choice(np.flatnonzero(region), _CANDIDATES)
    candidates = np.column_stack(np.unravel_index(pixels, region.shape))
    distance = np.full(_CANDIDATES, np.inf)
    chosen = []
    for _ in range(count):
        # Far from the others, but not the very farthest, which is always at the image's edge.
        chosen.append(candidates[np.argsort(distance, kind="stable")[int(0.85 * _CANDIDATES)]])
        distance = np.minimum(distance, np.linalg.norm(candidates - chosen[-1], axis=1))
    return chosen


def _dab(painted: np.ndarray, region: np.ndarray, centre: np.ndarray, class_id: int) -> None:
    offsets = np.indices((2 * _DAB_RADIUS + 1,) * 2).reshape(2, -1).T - _DAB_RADIUS
    disc = offsets[np.linalg.norm(offsets, axis=1) <= _DAB_RADIUS + 0.3]
    rows, columns = np.clip(centre + disc, 0, np.subtract(region.shape, 1)).T
    inside = region[rows, columns]
    painted[rows[inside], columns[inside]] = class_id
