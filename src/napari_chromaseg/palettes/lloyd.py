"""Lloyd's algorithm, and the choice of where one more centre helps most."""

from typing import NamedTuple

import numpy as np

from ..images.kernels import kernel
from .nearest import nearest

_MOST_PASSES = 100
_CANDIDATES = 6
_SEARCHED_PIXELS = 8000


class Clustering(NamedTuple):
    centres: np.ndarray  # (clusters, channels)
    error: float  # the summed squared distance of the pixels to their centres
    passes: int


def settle(block: np.ndarray, centres: np.ndarray, tolerance: float) -> Clustering:
    """Move centres to the means of their pixels, until a pass gains under `tolerance` of the error.

    `block` is float32 (channels, pixels). Centres that win no pixel are dropped.
    """
    error, passes = np.inf, 0
    while passes < _MOST_PASSES:
        indices, distances = nearest(block, centres, 1)
        centres = means(block, indices[0], len(centres))
        previous, error, passes = error, float(distances.sum()), passes + 1
        if previous - error <= tolerance * error:
            break
    return Clustering(centres, error, passes)


def means(block: np.ndarray, indices: np.ndarray, count: int) -> np.ndarray:
    """The mean colour, as float64, for each of `count` indices that occurs."""
    totals = np.zeros((count, len(block) + 1))
    _add_up(block, indices, totals)
    totals = totals[totals[:, -1] > 0]
    return totals[:, :-1] / totals[:, -1:]


def new_centre(block: np.ndarray, errors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Of a few pixels drawn in proportion to their `errors`, the one that removes the most."""
    # A race of exponential clocks: unlike a search of the cumulative sum, it draws the same
    # pixels when rounding changes the errors slightly.
    chances = errors / (rng.standard_exponential(len(errors), np.float32) + np.float32(1e-12))
    wanting = np.flatnonzero(errors > 0)
    block, errors, chances = block.take(wanting, axis=1), errors[wanting], chances[wanting]
    count = min(_CANDIDATES, len(errors))
    candidates = block[:, np.sort(np.argpartition(chances, -count)[-count:])].T
    left = [np.minimum(nearest(block, c[None], 1)[1][0], errors).sum() for c in candidates]
    return candidates[np.argmin(left)]


def thinned(block: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Enough of the pixels to search on, spread evenly over them."""
    step = max(block.shape[1] // _SEARCHED_PIXELS, 1)
    starts = np.arange(0, block.shape[1] - step + 1, step)
    return block.take(starts + rng.integers(step, size=len(starts)), axis=1)


@kernel
def _add_up(block: np.ndarray, indices: np.ndarray, totals: np.ndarray) -> None:
    channels, count = block.shape
    for i in range(count):
        index = indices[i]
        for channel in range(channels):
            totals[index, channel] += block[channel, i]
        totals[index, channels] += 1
