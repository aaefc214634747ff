"""Cutting touching objects apart where their outline narrows."""

import math

import numpy as np
from scipy import ndimage
from skimage.measure import label
from skimage.morphology import local_maxima
from skimage.segmentation import watershed

from ..images.threads import in_threads
from .counting import looked_up

_NECK = 0.9  # a neck is cut if it is narrower than this share of the smaller part ...
_SHALLOWEST_NECK = 1.0  # ... and by this many pixels on each side, which a ragged outline is not
_BATCH = 2**20  # pixels in the part of the image whose objects are cut together
_LARGEST_BOX = 2**24  # pixels; a larger clump is cut on a coarser grid

Box = tuple[slice, ...]


def split_touching(labels: np.ndarray, size: tuple[float, ...], smallest: int) -> int:
    """Split the objects 1 to n of one frame in place, and return how many there are now.

    Each object is cut by its own shape alone. No part is left with under `smallest` pixels.
    """
    boxes = ndimage.find_objects(labels)
    side = _BATCH ** (1 / labels.ndim)
    batches: dict[object, list[int]] = {}
    for number, box in enumerate(boxes, 1):
        is_large = any(s.stop - s.start > side for s in box)
        key = number if is_large else tuple(s.start // side for s in box)
        batches.setdefault(key, []).append(number)

    def cut(numbers: list[int]) -> tuple[Box, np.ndarray, np.ndarray]:
        box = _around([boxes[number - 1] for number in numbers], labels.shape)
        inside = np.isin(labels[box], numbers)
        return box, inside, _parts_of_any_size(inside, size, smallest)

    total = len(boxes)  # new numbers lie above the old, which other threads still look for
    for box, inside, parts in in_threads(cut, list(batches.values()), "Splitting objects"):
        np.add(parts, total, out=labels[box], where=inside, casting="unsafe")
        total += int(parts.max())
    np.subtract(labels, len(boxes), out=labels, where=labels > 0)
    return total - len(boxes)


def _around(boxes: list[Box], shape: tuple[int, ...]) -> Box:
    return tuple(
        slice(max(min(s.start for s in sides) - 4, 0), min(max(s.stop for s in sides) + 4, size))
        for sides, size in zip(zip(*boxes, strict=True), shape, strict=True)
    )


def _parts_of_any_size(inside: np.ndarray, size: tuple[float, ...], smallest: int) -> np.ndarray:
    if inside.size <= _LARGEST_BOX:
        return _parts(inside, size, smallest)
    steps = [1] * inside.ndim
    while inside.size > _LARGEST_BOX * math.prod(steps):
        steps[int(np.argmin(np.multiply(steps, size)))] += 1
    coarse = inside[tuple(slice(None, None, step) for step in steps)]
    if not coarse.any():
        return inside.astype(np.int32)
    parts = _parts(coarse, tuple(np.multiply(steps, size)), smallest // math.prod(steps))
    nearest = ndimage.distance_transform_edt(~coarse, return_distances=False, return_indices=True)
    grid = np.ix_(*(np.arange(n) // step for n, step in zip(inside.shape, steps, strict=True)))
    return parts[tuple(np.asarray(nearest))][grid]


def _parts(inside: np.ndarray, size: tuple[float, ...], smallest: int) -> np.ndarray:
    """A watershed of the distance to the outline, whose basins are joined again unless necked."""
    if inside.all():
        return inside.astype(np.int32)
    relative = np.divide(size, min(size))
    depth = np.asarray(ndimage.distance_transform_edt(inside, relative), np.float32)
    peaks = label(local_maxima(depth) & inside)
    basins = watershed(-depth, peaks, mask=inside, connectivity=inside.ndim).astype(np.int32)
    ids = basins[inside]
    heights = np.zeros(ids.max() + 1, np.float32)
    np.maximum.at(heights, ids, depth[inside])
    return looked_up(_joined(_necks(basins, depth), heights, np.bincount(ids), smallest), basins)


def _necks(basins: np.ndarray, depth: np.ndarray) -> list[tuple[int, int, float]]:
    """Each pair of neighbouring basins and the half-width between them, the widest first."""
    firsts, seconds, widths = [], [], []
    for step in list(np.ndindex((3,) * basins.ndim))[: 3**basins.ndim // 2]:
        here = tuple((slice(1, None), slice(None), slice(None, -1))[s] for s in step)
        there = tuple((slice(None, -1), slice(None), slice(1, None))[s] for s in step)
        meet = (basins[here] != basins[there]) & (basins[here] > 0) & (basins[there] > 0)
        firsts.append(basins[here][meet])
        seconds.append(basins[there][meet])
        widths.append(np.minimum(depth[here][meet], depth[there][meet]))
    first, second, width = map(np.concatenate, (firsts, seconds, widths))
    low, high = np.minimum(first, second), np.maximum(first, second)
    order = np.lexsort((high, low, -width))
    keys = (low.astype(np.int64) << 32 | high)[order]
    widest = order[np.sort(np.unique(keys, return_index=True)[1])]
    return list(
        zip(low[widest].tolist(), high[widest].tolist(), width[widest].tolist(), strict=True)
    )


def _joined(
    necks: list[tuple[int, int, float]], heights: np.ndarray, pixels: np.ndarray, smallest: int
) -> np.ndarray:
    """For each basin, the number of the object that it belongs to."""
    parent, height, area = list(range(len(heights))), heights.tolist(), pixels.tolist()

    def root(basin: int) -> int:
        while parent[basin] != basin:
            parent[basin] = parent[parent[basin]]
            basin = parent[basin]
        return basin

    for only_specks in (False, True):
        for first, second, width in necks:
            low, high = sorted((root(first), root(second)), key=height.__getitem__)
            if only_specks:
                joins = min(area[low], area[high]) < smallest
            else:
                joins = width > min(_NECK * height[low], height[low] - _SHALLOWEST_NECK)
            if joins and low != high:
                parent[low] = high
                area[high] += area[low]
    roots = [root(basin) for basin in range(len(parent))]
    return np.unique(roots, return_inverse=True)[1].astype(np.int32)
