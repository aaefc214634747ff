"""Classes for a few pixels of an image, found by tile."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...images.axes import FRAME, Shape
from ...images.image import Image
from ...images.tiles import Tile


@dataclass(frozen=True, eq=False)
class SparseClasses:
    shape: Shape  # frames, then Z, Y and X
    keys: np.ndarray  # flat indices into that shape, ascending
    targets: np.ndarray  # class positions

    @classmethod
    def of(cls, image: Image, frames: np.ndarray, points: np.ndarray, targets: np.ndarray) -> Self:
        """From frame numbers and (pixels, 3) points. Of a repeated pixel, the first counts."""
        sizes = [n for axis, n in zip(image.axes, image.shape, strict=True) if axis in FRAME]
        shape = (*sizes, *image.extent)
        keys = frames * math.prod(image.extent) + np.ravel_multi_index(points.T, image.extent)
        keys, first = np.unique(keys, return_index=True)
        return cls(shape, keys, targets[first])

    def within(self, tile: Tile) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """Which entries lie in a tile, and their Z, Y and X counted from its corner."""
        planes, rows, columns = tile.box
        z, y = np.mgrid[planes, rows].reshape(2, -1)
        starts = np.ravel_multi_index((*tile.frame, z, y, columns.start), self.shape)
        first, last = np.searchsorted(self.keys, [starts, starts + tile.shape[2]])
        counts = last - first
        row = np.repeat(np.arange(len(counts)), counts)
        entries = np.arange(len(row)) + (last - np.cumsum(counts))[row]
        return entries, (
            z[row] - planes.start,
            y[row] - rows.start,
            self.keys[entries] - starts[row],
        )
