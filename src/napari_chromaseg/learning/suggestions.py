"""Where painting would help most: doubtful areas of the least painted class, away from paint."""

from typing import Any, NamedTuple, cast

import numpy as np

from ..images.axes import SPACE
from ..images.image import Image, reordered
from ..images.threads import in_threads
from ..images.tiles import Tile, TiledResult
from .classifier import PixelClassifier
from .sampling.draws import places_of
from .sampling.inputs import as_lists, check_shape
from .strokes import Strokes

_CELL = 8  # pixels: doubt is averaged over cells, as every object's outline has some
_MOST_TILES = 32  # looked at, over all images
_CLEAR_OF_PAINT = 2.0  # cells
_APART = 4.0  # cells
_WORTH_ASKING = 0.3  # of the greatest doubt
_STROKE = 35  # pixels that a place is expected to add to its class


class Place(NamedTuple):
    image: int  # its position in the list of images
    position: tuple[int, ...]  # in that image's labels


class _Cells(NamedTuple):
    doubt: np.ndarray
    classes: np.ndarray  # as predicted, by position among the model's
    places: np.ndarray  # (cells, 4): frame, Z, Y and X


def suggest_places(
    model: PixelClassifier, images: Any, strokes: Any, count: int = 8
) -> list[Place]:
    """Up to `count` places to paint next, in the order to paint them. Strokes may be None."""
    images, strokes = as_lists(images, strokes)
    painted = [None if labels is None else Strokes.of(labels) for labels in strokes]
    counts = [own.counts() for own in painted if own is not None]
    paint = np.array([sum(own.get(id_, 0) for own in counts) for id_ in model.classes])
    rng = np.random.default_rng([model.seed, *paint])
    plans = [model.plan_probabilities(image) for image in images]
    most_tiles = max(_MOST_TILES // len(plans), 1)
    found = [_cells(*pair, most_tiles) for pair in zip(plans, painted, strict=True)]
    owners = np.repeat(np.arange(len(found)), [len(part.doubt) for part in found])
    doubt, classes, cells = map(np.concatenate, zip(*found, strict=True))
    # The very worst doubt is mostly where no answer is right, so cells are drawn by their doubt.
    merit = np.square(doubt, dtype=float) / rng.standard_exponential(len(doubt))
    merit[doubt < _WORTH_ASKING * doubt.max()] = 0
    places: list[Place] = []
    while len(places) < count and merit.max() > 0:
        neediest = min(np.unique(classes[merit > 0]), key=paint.__getitem__)
        paint[neediest] += _STROKE
        best = np.where(classes == neediest, merit, 0).argmax()
        image = plans[owners[best]].image
        frame, *point = cells[best].tolist()
        index = image.index(
            image.frames[frame], tuple(slice(i, i + 1) for i in point), image.label_axes
        )
        places.append(Place(int(owners[best]), tuple(side.start for side in index)))
        distance = np.linalg.norm((cells[:, 1:] - point) * _aspect(image), axis=1)
        is_near = (owners == owners[best]) & (distance < _APART * _CELL)
        merit = np.where(is_near, 0, merit)
    return places


def _cells(plan: TiledResult, strokes: Strokes | None, most_tiles: int) -> _Cells:
    image, tiles = plan.image, plan.tiles
    chosen = np.random.default_rng(0).permutation(len(tiles))[:most_tiles]
    frame_numbers = {frame: number for number, frame in enumerate(image.frames)}

    def measure(tile: Tile) -> _Cells:
        probabilities = reordered(plan.compute_tile(tile), plan.axes, "C" + SPACE)
        best, second = np.zeros((2, *tile.shape), np.float32)
        for plane in probabilities:
            np.maximum(second, np.minimum(best, plane), out=second)
            np.maximum(best, plane, out=best)
        doubt = np.where(best > 0, 1 - (best - second), 0)  # missing pixels have no probabilities
        size = np.minimum((1, _CELL, _CELL), tile.shape)
        counts = tile.shape // size
        whole = doubt[tuple(map(slice, counts * size))]
        means = whole.reshape(np.column_stack([counts, size]).ravel()).mean(axis=(3, 5)).ravel()
        centres = np.argwhere(np.ones(counts, bool)) * size + size // 2
        classes = probabilities[:, *centres.T].argmax(axis=0)
        centres += [side.start for side in tile.box]
        return _Cells(means, classes, np.insert(centres, 0, frame_numbers[tile.frame], axis=1))

    measured = in_threads(measure, [tiles[i] for i in np.sort(chosen)], "Looking for doubt")
    cells = _Cells(*map(np.concatenate, zip(*measured, strict=True)))
    if strokes is None:
        return cells
    return cells._replace(doubt=np.where(_is_clear(image, strokes, cells.places), cells.doubt, 0))


def _is_clear(image: Image, strokes: Strokes, cells: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree

    check_shape(image, strokes)
    frames, points = places_of(image, strokes.indices[:: len(strokes.indices) // 2**17 + 1])
    reach = _CLEAR_OF_PAINT * _CELL
    scale = np.append(2 * reach, _aspect(image))  # another frame is always far enough
    tree = KDTree(np.column_stack([frames, points]) * scale)
    return cast(np.ndarray, np.isinf(tree.query(cells * scale, distance_upper_bound=reach)[0]))


def _aspect(image: Image) -> np.ndarray:
    return cast(np.ndarray, np.array(image.voxel_size) / image.voxel_size[-1])
