"""Whether the outlines of labels follow edges in the image, as a mask's do and strokes' do not."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ..defaults import MAX_CLASSES
from ..images.axes import FRAME
from ..images.image import Image
from .strokes import Strokes

_STEP = 4  # pixels from a labelled pixel to the unlabelled one that it is compared with
_FEWEST_STEPS = 40
_SAMPLED_PIXELS, _SAMPLED_TILES, _TILE = 10_000, 12, 256


def edge_strengths(pairs: Sequence[tuple[Image, Strokes]]) -> list[float]:
    """For each number that borders on 0: how reliably the image changes across that border.

    It is near 1 if some channel always changes the same way, and near 0 if as often either way.
    """
    signs, pixels = defaultdict(list), Counter[int]()
    for image, labels in pairs:
        pixels.update(labels.counts())
        for ids, changes in _changes_outwards(image, labels):
            for value in np.unique(ids).tolist():
                signs[value, changes.shape[1]].append(np.sign(changes[ids == value]))
    strengths = []
    for (value, _), parts in signs.items():
        steps = np.concatenate(parts)
        is_enclosed = len(steps) < _FEWEST_STEPS and pixels[value] > 5 * _FEWEST_STEPS
        if not is_enclosed:
            by_chance = 2 / math.sqrt(len(steps))
            strengths.append(float(np.abs(steps.mean(axis=0)).max()) - by_chance)
    return strengths


def _changes_outwards(image: Image, labels: Strokes) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For some tiles: labelled pixels' ids, and the change of colour from unlabelled ones."""
    axes = image.label_axes
    ids, starts, ends = _steps_outwards(labels, axes)
    sides = np.array([_TILE if axis in "YX" else 1 for axis in axes])[:, None]
    tile_of = np.ravel_multi_index(tuple(starts // sides * sides), labels.shape)
    tiles = np.unique(tile_of)
    spread = tiles[:: math.ceil(len(tiles) / _SAMPLED_TILES) or 1]
    one_per_id = tile_of[np.unique(ids, return_index=True)[1][:MAX_CLASSES]]
    rows = [axes.index("Y"), axes.index("X")]
    for tile in np.union1d(spread, one_per_id):
        corner = dict(zip(axes, map(int, np.unravel_index(tile, labels.shape)), strict=True))
        z, top, left = corner.get("Z", 0), corner["Y"], corner["X"]
        box = slice(z, z + 1), slice(top, top + _TILE), slice(left, left + _TILE)
        block = image.read(tuple(corner[axis] for axis in axes if axis in FRAME), box)
        here = tile_of == tile
        inside, outside = (
            np.nan_to_num(block[:, 0, y % _TILE, x % _TILE].astype(float))
            for y, x in (starts[rows][:, here], ends[rows][:, here])
        )
        yield ids[here], (inside - outside)[list(image.channels)].T


def _steps_outwards(labels: Strokes, axes: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ids, starts and ends of steps from labelled pixels to unlabelled ones of the same tile."""
    picked = _sample(labels)
    flat = labels.indices[picked]
    place = np.array(np.unravel_index(flat, labels.shape))
    ids, starts, ends = [], [], []
    for axis in map(axes.index, "YX"):
        for step in (-_STEP, _STEP):
            moved = place.copy()
            moved[axis] += step
            other = flat + step * math.prod(labels.shape[axis + 1 :])
            is_free = labels.indices[np.searchsorted(labels.indices[:-1], other)] != other
            is_free &= moved[axis] // _TILE == place[axis] // _TILE
            is_free &= moved[axis] < labels.shape[axis]
            ids.append(labels.ids[picked[is_free]])
            starts.append(place[:, is_free])
            ends.append(moved[:, is_free])
    return np.concatenate(ids), np.hstack(starts), np.hstack(ends)


def _sample(labels: Strokes) -> np.ndarray:
    """Positions among the labelled pixels, such that a small class is not passed over."""
    if len(labels.ids) <= _SAMPLED_PIXELS:
        return np.arange(len(labels.ids))
    counts, rng = labels.counts(), np.random.default_rng(0)
    if len(counts) > MAX_CLASSES:
        return np.unique(rng.integers(len(labels.ids), size=10 * _SAMPLED_PIXELS))
    members = (np.flatnonzero(labels.ids == value) for value in counts)
    return np.sort(
        np.concatenate([rng.choice(m, min(len(m), _SAMPLED_PIXELS), False) for m in members])
    )
