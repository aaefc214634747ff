"""Lloyd's algorithm, and the choice of where one more centre helps most."""

from typing import NamedTuple

import numpy as np

from ..images.kernels import kernel
from .nearest import rank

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
    moved = np.array(centres, float, order="C")
    count, error, passes = _settle(np.ascontiguousarray(block), moved, tolerance)
    return Clustering(moved[:count], error, passes)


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
    return block[:, _best_candidate(np.ascontiguousarray(block), errors, chances)]


def thinned(
    block: np.ndarray, rng: np.random.Generator, wanted: int = _SEARCHED_PIXELS
) -> np.ndarray:
    """Enough of the pixels to search on, spread evenly over them."""
    step = max(block.shape[1] // min(wanted, _SEARCHED_PIXELS), 1)
    starts = np.arange(0, block.shape[1] - step + 1, step)
    return block.take(starts + rng.integers(step, size=len(starts)), axis=1)


@kernel
def _add_up(block: np.ndarray, indices: np.ndarray, totals: np.ndarray) -> None:
    channels, count = block.shape
    if channels == 3:  # unrolled, colour photos take half the time
        red, green, blue = block[0], block[1], block[2]
        for i in range(count):
            index = indices[i]
            totals[index, 0] += red[i]
            totals[index, 1] += green[i]
            totals[index, 2] += blue[i]
            totals[index, 3] += 1
        return
    for i in range(count):
        index = indices[i]
        for channel in range(channels):
            totals[index, channel] += block[channel, i]
        totals[index, channels] += 1


@kernel
def _settle(block: np.ndarray, centres: np.ndarray, tolerance: float) -> tuple[int, float, int]:
    """Moves `centres` in place, and returns how many are left, the error and the passes."""
    channels, size = block.shape
    indices, ranks = np.empty((1, size), np.uint8), np.empty((1, size), np.int32)
    count, error, passes = len(centres), np.inf, 0
    while passes < _MOST_PASSES:
        rank(block, centres[:count].astype(np.float32), indices, ranks)
        totals = np.zeros((count, channels + 1))
        _add_up(block, indices[0], totals)
        count = 0
        for total in totals:
            if total[channels] > 0:
                for channel in range(channels):
                    centres[count, channel] = total[channel] / total[channels]
                count += 1
        previous, error, passes = error, _sum(ranks[0].view(np.float32)), passes + 1
        if previous - error <= tolerance * error:
            break
    return count, error, passes


@kernel
def _best_candidate(block: np.ndarray, errors: np.ndarray, chances: np.ndarray) -> int:
    """Of the pixels with the highest chances, the one that leaves the least error."""
    drawn, lowest = np.zeros(_CANDIDATES, np.int64), 0
    highest = np.zeros(_CANDIDATES, np.float32)
    for i in range(len(chances)):
        if chances[i] > highest[lowest]:
            drawn[lowest], highest[lowest] = i, chances[i]
            lowest = highest.argmin()  # type: ignore[assignment]
    best, least, left = 0, np.inf, np.empty(len(errors), np.float32)
    for place in range(_CANDIDATES):
        left[:] = 0
        for channel in range(len(block)):
            values, level = block[channel], block[channel, drawn[place]]
            for i in range(len(left)):
                left[i] += (values[i] - level) * (values[i] - level)
        for i in range(len(left)):
            left[i] = min(left[i], errors[i])
        total = _sum(left)
        if highest[place] > 0 and total < least:
            best, least = drawn[place], total
    return best


@kernel
def _sum(values: np.ndarray) -> float:
    """In four independent sums, which need not wait for each other."""
    a = b = c = d = 0.0
    whole = len(values) // 4 * 4
    for i in range(0, whole, 4):
        a, b, c, d = a + values[i], b + values[i + 1], c + values[i + 2], d + values[i + 3]
    for i in range(whole, len(values)):
        a += values[i]
    return a + b + c + d
