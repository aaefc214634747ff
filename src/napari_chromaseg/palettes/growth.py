"""The default LARFSOM training: the same test of activity, put to many pixels at once."""

import numpy as np

from ..defaults import MAX_CLUSTERS
from .lloyd import new_centre, settle
from .nearest import nearest_two


def grow(
    block: np.ndarray, activity_threshold: float, rng: np.random.Generator
) -> tuple[np.ndarray, int]:
    centres, passes = block.mean(axis=1)[None], 0
    unit = np.float32(3 / len(block))
    for _ in range(MAX_CLUSTERS - 1):
        winners, errors, runners_up, _ = nearest_two(block, centres)
        distance = np.sqrt(errors * unit)
        fields = np.sqrt(np.square(centres[:, None] - centres).sum(axis=2) * unit)
        field = np.maximum(fields[winners, runners_up], 1.5 * distance)
        poorly = (np.exp(-distance) < activity_threshold * field) & (distance > 0.05)
        if poorly.mean() < 0.003:
            break
        found = settle(block, np.vstack([centres, new_centre(block, errors * poorly, rng)]), 1e-2)
        centres, passes = found.centres, passes + found.passes
    return centres, passes
