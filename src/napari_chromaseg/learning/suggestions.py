"""Where painting would help most: wide areas of doubt, away from strokes and from each other."""

from typing import Any, NamedTuple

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
_APART = 1 / 8  # of an image's longer side


class Place(NamedTuple):
    image: int  # its position in the list of images
    position: tuple[int, ...]  # in that image's labels


def suggest_places(
    model: PixelClassifier, images: Any, strokes: Any, count: int = 8
) -> list[Place]:
    """Up to `count` places to paint next, the most useful first. Strokes may be None."""
    images, strokes = as_lists(images, strokes)
    plans = [model.plan_uncertainty(image) for image in images]
    most_tiles = max(_MOST_TILES // len(plans), 1)
    found = [_candidates(p, s, most_tiles) for p, s in zip(plans, strokes, strict=True)]
    owners = np.repeat(np.arange(len(found)), [len(doubt) for doubt, _ in found])
    doubt, cells = map(np.concatenate, zip(*found, strict=True))
    places: list[Place] = []
    while len(places) < count and doubt.max() > 0:
        best = doubt.argmax()
        image = plans[owners[best]].image
        frame, *point = cells[best].tolist()
        index = image.index(
            image.frames[frame], tuple(slice(i, i + 1) for i in point), image.label_axes
        )
        places.append(Place(int(owners[best]), tuple(side.start for side in index)))
        distance = np.linalg.norm((cells[:, 1:] - point) * _aspect(image), axis=1)
        nearness = 1 - np.minimum(distance / (_APART * max(image.extent[1:])), 1) ** 2
        doubt = doubt * (1 - nearness * (owners == owners[best]))
    return places


def _candidates(plan: TiledResult, labels: Any, most_tiles: int) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's doubt, and its frame, Z, Y and X."""
    image, tiles = plan.image, plan.tiles
    chosen = np.random.default_rng(0).permutation(len(tiles))[:most_tiles]
    frame_numbers = {frame: number for number, frame in enumerate(image.frames)}

    def measure(tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        doubt = reordered(plan.compute_tile(tile), plan.axes, SPACE)
        size = np.minimum((1, _CELL, _CELL), tile.shape)
        counts = tile.shape // size
        whole = doubt[tuple(map(slice, counts * size))]
        means = whole.reshape(np.column_stack([counts, size]).ravel()).mean(axis=(3, 5)).ravel()
        best = np.argsort(means)[-2048:]
        centres = np.array(np.unravel_index(best, tuple(counts))).T * size + size // 2
        centres += [side.start for side in tile.box]
        return means[best], np.insert(centres, 0, frame_numbers[tile.frame], axis=1)

    measured = in_threads(measure, [tiles[i] for i in np.sort(chosen)], "Looking for doubt")
    doubt, cells = map(np.concatenate, zip(*measured, strict=True))
    if labels is not None:
        doubt = doubt * _is_clear(image, Strokes.of(labels), cells)
    return doubt, cells


def _is_clear(image: Image, strokes: Strokes, cells: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree

    check_shape(image, strokes)
    frames, points = places_of(image, strokes.indices[:: len(strokes.indices) // 2**17 + 1])
    reach = _CLEAR_OF_PAINT * _CELL
    scale = np.append(2 * reach, _aspect(image))  # another frame is always far enough
    tree = KDTree(np.column_stack([frames, points]) * scale)
    return np.isinf(tree.query(cells * scale, distance_upper_bound=reach)[0])


def _aspect(image: Image) -> np.ndarray:
    return np.array(image.voxel_size) / image.voxel_size[-1]
