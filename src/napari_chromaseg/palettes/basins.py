"""Closing borders: a watershed cuts an image into small basins, which merge up to the borders."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..images.image import Box
from ..images.kernels import kernel

_WALLED = 0.5  # the share of their contact that borders must cover to keep two regions apart
_ENDS = 1  # a contact that merely ends at a border has this many pixels on it
_NECK = 0.25  # a contact this narrow, for the smaller region's width, is a gap in a border
_STAGES = (0.25, 0.5, 0.75, 1.0)  # of the limits: the most alike neighbours merge first
_SMALLEST = 12  # pixels: less is a speck on a border


class Contacts(NamedTuple):
    """Pairs of regions that touch."""

    first: np.ndarray
    second: np.ndarray
    length: np.ndarray  # in pairs of neighbouring pixels
    walled: np.ndarray  # how many of those are on a border

    @classmethod
    def joined(cls, parts: Sequence["Contacts"]) -> "Contacts":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def summed(self) -> "Contacts":
        """Each pair once, and no region with itself."""
        apart = self.first != self.second
        first, second, length, walled = (column[apart] for column in self)
        keys = np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
        pairs, pair_of = np.unique(keys, return_inverse=True)
        sums = (np.bincount(pair_of, column) for column in (length, walled))
        return Contacts(pairs >> 32, pairs & 0xFFFFFFFF, *sums)


def basins(height: np.ndarray, axes: Sequence[int]) -> np.ndarray:
    """A number from 0 for each pixel of (Z, Y, X): that of the hollow which it drains into."""
    numbers = np.empty(height.size, np.int32)
    _drain(height, 0 in axes, numbers)
    return numbers.reshape(height.shape)


def contacts(labels: np.ndarray, borders: np.ndarray, box: Box, axes: Sequence[int]) -> Contacts:
    """Between each pixel in `box` and the next one along `axes`. Negative labels touch nothing."""
    parts = []
    for axis in axes:
        wider = (*box[:axis], slice(box[axis].start, box[axis].stop + 1), *box[axis + 1 :])
        own, walls = labels[wider].swapaxes(0, axis), borders[wider].swapaxes(0, axis)
        meet = (own[:-1] != own[1:]) & (own[:-1] >= 0) & (own[1:] >= 0)
        walled = (walls[:-1] | walls[1:])[meet]
        parts.append(Contacts(own[:-1][meet], own[1:][meet], np.ones(len(walled)), walled))
    return Contacts.joined(parts).summed()


def merged(
    touching: Contacts, totals: np.ndarray, most_unlike: float, dimensions: int
) -> np.ndarray:
    """Each basin's region. `totals` has a row for each: its size, then the sums of its colours.

    Neighbours merge unless a border runs between them, they meet only at a narrow neck, or their
    colours are `most_unlike` apart.
    """
    region_of, touching = np.arange(len(totals)), touching.summed()
    for stage in _STAGES:
        while True:
            joins = np.arange(len(totals))
            if not _choose(*touching, totals, most_unlike, dimensions, stage, joins):
                break
            kept, renumbered = np.unique(joins, return_inverse=True)
            region_of = renumbered[region_of]
            sums = [np.bincount(renumbered, column, len(kept)) for column in totals.T]
            totals = np.column_stack(sums)
            first, second = renumbered[touching.first], renumbered[touching.second]
            touching = touching._replace(first=first, second=second).summed()
    return region_of


@kernel
def _choose(
    first: np.ndarray,
    second: np.ndarray,
    length: np.ndarray,
    walled: np.ndarray,
    totals: np.ndarray,
    most_unlike: float,
    dimensions: int,
    stage: float,
    joins: np.ndarray,
) -> bool:
    """Each region joins one larger neighbour at most, so a scrap in a gap makes no bridge."""
    lowest = np.full(len(totals), np.inf)
    for pair in range(len(first)):
        small, large = first[pair], second[pair]
        if totals[small, 0] > totals[large, 0]:
            small, large = large, small
        squared = 0.0
        for axis in range(1, totals.shape[1]):
            change = totals[small, axis] / totals[small, 0] - totals[large, axis] / totals[large, 0]
            squared += change * change
        wall = max(walled[pair] - _ENDS, 0) / length[pair]
        neck = _NECK * totals[small, 0] ** (1 - 1 / dimensions) / length[pair]
        cost = np.sqrt(squared) / most_unlike + max(wall / _WALLED, neck)
        is_speck = stage == 1 and totals[small, 0] < _SMALLEST
        if (cost < stage or is_speck) and cost < lowest[small]:
            lowest[small], joins[small] = cost, large
    _follow(joins)
    return bool(np.isfinite(lowest).any())


@kernel
def _drain(height: np.ndarray, has_depth: bool, numbers: np.ndarray) -> None:
    depth, rows, columns = height.shape
    flat, plane = height.ravel(), rows * columns
    lower = np.empty(len(flat), np.int64)
    for z in range(depth):
        for y in range(rows):
            for x in range(columns):
                here = best = z * plane + y * columns + x
                # Ties go to the earlier pixel, so that a flat area is not one basin per pixel.
                for step, exists in ((1, x > 0), (columns, y > 0), (plane, has_depth and z > 0)):
                    if exists and flat[here - step] <= flat[best]:
                        best = here - step
                has_plane = has_depth and z + 1 < depth
                for step, exists in (
                    (1, x + 1 < columns),
                    (columns, y + 1 < rows),
                    (plane, has_plane),
                ):
                    if exists and flat[here + step] < flat[best]:
                        best = here + step
                lower[here] = best
    _follow(lower)
    count = 0
    for here in range(len(flat)):
        if lower[here] == here:
            numbers[here] = count
            count += 1
    for here in range(len(flat)):
        numbers[here] = numbers[lower[here]]


@kernel
def _follow(parents: np.ndarray) -> None:
    """Point each entry at the end of its chain."""
    for start in range(len(parents)):
        root = start
        while parents[root] != root:
            root = parents[root]
        here = start
        while parents[here] != root:
            parents[here], here = root, parents[here]
