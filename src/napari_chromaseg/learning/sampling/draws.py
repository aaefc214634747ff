"""Choosing which painted pixels to learn from, and which stroke each belongs to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...defaults import MAX_CLASSES
from ...errors import InputError
from ...images.axes import FRAME, SPACE
from ...images.image import Image
from ..strokes import Strokes

_CELL = 4  # pixels: paint of one class in touching cells is one stroke
_MOST_PER_CLASS = 2**20  # looked at in one image; more are thinned first
_SPARSE_DRAWS, _DENSE_DRAWS, _LEAST_DRAWS_PER_CLASS = 3000, 24000, 400
_SIZE_DISCOUNT = 0.4
_SPARSE_COVER, _DENSE_COVER = 0.25, 0.85


class PixelPositions(NamedTuple):
    """Pixels of one image."""

    frames: np.ndarray  # positions in the image's list of frames
    points: np.ndarray  # (pixels, 3), along Z, Y and X


@dataclass(frozen=True, eq=False)
class PaintedDraw:
    """A draw from the painted pixels, with equally many of each class, in the order of images."""

    classes: tuple[int, ...]
    places: list[PixelPositions]
    targets: np.ndarray  # positions in `classes`
    strokes: np.ndarray  # a number for each separate stroke
    density: float  # 0 for a few strokes, 1 for complete masks
    shares: np.ndarray  # of each class among all painted pixels


def draw_painted(
    images: Sequence[Image], strokes: Sequence[Strokes], rng: np.random.Generator
) -> PaintedDraw:
    found = [_locate(image, painted) for image, painted in zip(images, strokes, strict=True)]
    classes, targets = np.unique(np.concatenate([part.ids for part in found]), return_inverse=True)
    _check_class_count(len(classes))
    first_numbers = np.cumsum([0, *(part.strokes.max() + 1 for part in found)])
    numbers = np.concatenate([p.strokes + n for p, n in zip(found, first_numbers, strict=False)])
    stands_for = np.concatenate([part.stands_for for part in found])
    cover = stands_for.sum() / sum(part.canvas for part in found)
    density = float(np.interp(cover, [_SPARSE_COVER, _DENSE_COVER], [0, 1]))

    # A stroke's pixels are near copies, so a long one tells less than its size suggests.
    discount = np.bincount(numbers, stands_for) ** ((density - 1) * _SIZE_DISCOUNT)
    weights = stands_for * discount[numbers]
    total = _SPARSE_DRAWS + density * (_DENSE_DRAWS - _SPARSE_DRAWS)
    draws = max(int(total / len(classes)), _LEAST_DRAWS_PER_CLASS)
    drawn = []
    for target in range(len(classes)):
        members = np.flatnonzero(targets == target)
        running = np.cumsum(weights[members])
        marks = (np.arange(draws) + rng.random(draws)) * (running[-1] / draws)
        drawn.append(members[np.searchsorted(running[:-1], marks)])
    chosen = np.sort(np.concatenate(drawn))

    starts = np.cumsum([0, *(len(part.ids) for part in found)])
    by_image = np.split(chosen, np.searchsorted(chosen, starts[1:-1]))
    places = [
        places_of(image, part.indices[own - start])
        for image, part, own, start in zip(images, found, by_image, starts, strict=False)
    ]
    shares = np.bincount(targets, stands_for) / stands_for.sum()
    return PaintedDraw(
        tuple(classes.tolist()), places, targets[chosen], numbers[chosen], density, shares
    )


def _check_class_count(count: int) -> None:
    if count < 2:
        raise InputError(
            "Only one class is painted. Paint at least two, such as background and objects. "
            'If this is a whole mask, pass labels_are="mask".'
        )
    if count > MAX_CLASSES:
        raise InputError(
            f"The labels hold {count} classes, and the limit is {MAX_CLASSES}. If each object has "
            "its own number, give all objects of a kind the same one."
        )


class _Located(NamedTuple):
    indices: np.ndarray
    ids: np.ndarray
    strokes: np.ndarray
    stands_for: np.ndarray  # painted pixels, after thinning
    canvas: int  # pixels in the planes that have paint


def _locate(image: Image, strokes: Strokes) -> _Located:
    counts = strokes.counts()
    if len(counts) > MAX_CLASSES:
        _check_class_count(len(counts))
    parts, first_number, planes = [], 0, set()
    depth, height, width = image.extent
    for class_id, count in counts.items():
        step = math.ceil(count / _MOST_PER_CLASS)
        indices = strokes.indices[strokes.ids == class_id][::step]
        frames, points = places_of(image, indices)
        planes |= set(np.flatnonzero(np.bincount(frames * depth + points[:, 0])).tolist())
        numbers = stroke_numbers(image, frames, points, max(_CELL, step))
        same = np.ones(len(indices), np.int64)
        parts.append((indices, same * class_id, numbers + first_number, same * count / len(same)))
        first_number += numbers.max() + 1
    indices, ids, numbers, stands_for = map(np.concatenate, zip(*parts, strict=True))
    return _Located(indices, ids, numbers, stands_for, len(planes) * height * width)


def places_of(image: Image, indices: np.ndarray) -> PixelPositions:
    along = dict(zip(image.label_axes, np.unravel_index(indices, image.label_shape), strict=True))
    frames = zeros = np.zeros(len(indices), np.int64)
    for axis, size in zip(image.label_axes, image.label_shape, strict=True):
        if axis in FRAME:
            frames = frames * size + along[axis]
    return PixelPositions(frames, np.array([along.get(axis, zeros) for axis in SPACE]).T)


def stroke_numbers(image: Image, frames: np.ndarray, points: np.ndarray, cell: int) -> np.ndarray:
    """A number for each pixel, shared by those whose cells of this size are connected."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # A spare cell along each axis keeps one row's end from touching the next row's start.
    depth, height, width = np.array(image.extent) // (1, cell, cell) + 2
    z, y, x = points.T
    keys = ((frames * depth + z) * height + y // cell) * width + x // cell
    cells, cell_of = np.unique(keys, return_inverse=True)
    wanted = cells[:, None] + [1, width - 1, width, width + 1, height * width]
    nearest = np.searchsorted(cells[:-1], wanted)
    touching = cells[nearest] == wanted
    links = (np.nonzero(touching)[0], nearest[touching])
    graph = coo_array((np.ones(len(links[0])), links), shape=(len(cells),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1][cell_of])
