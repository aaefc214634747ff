"""Samples of an image's pixels. They depend on its shape, never on its chunks or threads."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from ..errors import InputError
from .axes import Shape
from .image import Frame, Image
from .threads import in_threads
from .tiles import Tile, grid

_READ_WHOLE_UP_TO = 2**21  # pixels in a frame
_MOST_READ = 2**28  # pixels, for one sample
_PATCH = 256
_PATCHES_PER_SIDE = 4


def sample_pixels(image: Image, count: int, seed: int) -> np.ndarray:
    """About `count` random colours from all over the image, as float32 (pixels, channels).

    An image with no more pixels than that is returned whole. Missing pixels are left out.
    """
    tiles = grid(image, (8, 512, 512) if image.is_volume else (1, 2048, 2048))
    # Of a huge image, one tile from each of as many equal runs as can be read in a short while.
    runs = math.ceil(len(tiles) * _MOST_READ / math.prod(image.label_shape))
    if runs < len(tiles):
        rng = np.random.default_rng(seed)
        tiles = [tiles[rng.choice(run)] for run in np.array_split(range(len(tiles)), runs)]
    colours = _draw(image, tiles, count, seed)
    if not len(colours):
        raise InputError("The image has no usable pixels: all are NaN, infinite or transparent.")
    return colours


def survey_pixels(image: Image, frames: Sequence[Frame], count: int) -> np.ndarray:
    """Like `sample_pixels`, but from `survey_tiles` alone, and empty if they have no pixels."""
    return _draw(image, survey_tiles(image, frames), count, seed=0)


def survey_tiles(image: Image, frames: Sequence[Frame]) -> list[Tile]:
    """A bounded part of each frame that stands for it: all of a small one, patches of a large."""
    depth, height, width = image.extent
    if depth * height * width <= _READ_WHOLE_UP_TO:
        return [Tile(frame, tuple(slice(0, n) for n in image.extent)) for frame in frames]
    patches = list(product(_spread(height), _spread(width)))
    planes = _middles(depth, max(len(patches), _PATCHES_PER_SIDE))
    return [
        Tile(frame, (slice(z, z + 1), *patches[i % len(patches)]))
        for frame in frames
        for i, z in enumerate(planes)
    ]


def spread_points(shape: Shape, share: float, rng: np.random.Generator) -> np.ndarray:
    """(points, 3): one from each of many equal runs, for even coverage and memory read in order."""
    size = math.prod(shape)
    count = min(math.ceil(size * share), size)
    offsets = rng.random(count) if count < size else 0
    chosen = ((np.arange(count) + offsets) * (size / count)).astype(np.intp)
    return np.array(np.unravel_index(np.minimum(chosen, size - 1), shape)).T


def _middles(size: int, parts: int) -> list[int]:
    return [size * (2 * i + 1) // (2 * parts) for i in range(parts)]


def _spread(size: int) -> list[slice]:
    starts = sorted({i // _PATCH * _PATCH for i in _middles(size, _PATCHES_PER_SIDE)})
    return [slice(start, min(start + _PATCH, size)) for start in starts]


def _draw(image: Image, tiles: list[Tile], wanted: int, seed: int) -> np.ndarray:
    share = wanted / sum(math.prod(tile.shape) for tile in tiles)

    def draw(number: int) -> np.ndarray:
        stored = image.read(*tiles[number])
        z, y, x = spread_points(stored.shape[1:], share, np.random.default_rng([seed, number])).T
        values, missing = image.colours(stored[:, z, y, x])
        return (values if missing is None else values[:, ~missing]).T

    return np.concatenate(list(in_threads(draw, range(len(tiles)), "Measuring the image")))
