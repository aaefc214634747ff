"""The scales at which features are measured, and the tiles that they need."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...images.axes import Shape
from ...images.image import Image

MOST_LEVELS = 5
_REACH = 6  # the widest filter's, in nodes of the coarsest level
_NEARLY_AS_FINE = 1.5
_LARGEST_BLOCK = 10 * 2**20  # voxels in a tile with its margin
_VOXELS_IN_TILE = 2**20


@dataclass(frozen=True, eq=False)
class Pyramid:
    """Each level blurs the one before, and keeps every second node along the axes it blurred.

    `fineness` is (levels, 3): the finest axis' node spacing over that of Z, Y and X. It is 0
    along an axis that is still too coarse to blur at that level. With no levels, a model sees each
    pixel's colour alone.
    """

    fineness: np.ndarray

    @classmethod
    def none(cls) -> "Pyramid":
        return cls(np.zeros((0, 3), np.float32))

    @classmethod
    def for_image(cls, image: Image) -> "Pyramid":
        node_size = np.array(image.voxel_size)
        if not image.is_volume:
            node_size[0] = np.inf
        fineness = np.zeros((MOST_LEVELS, 3), np.float32)
        for level, scale in zip(
            fineness, node_size.min() * 2 ** np.arange(MOST_LEVELS), strict=True
        ):
            blurred = node_size <= _NEARLY_AS_FINE * scale
            level[blurred] = scale / node_size[blurred]
            node_size[blurred] *= 2
        pyramid = cls(fineness)
        while pyramid._block_size > _LARGEST_BLOCK:
            pyramid = cls(pyramid.fineness[:-1])
        return pyramid

    @classmethod
    def checked(cls, fineness: np.ndarray) -> "Pyramid":
        pyramid = cls(np.array(fineness, np.float32).reshape(-1, 3))
        fineness = pyramid.fineness
        if not (np.isfinite(fineness) & (fineness >= 0)).all() or not fineness.any(axis=1).all():
            raise ValueError("the scales of its features are not valid")
        if pyramid.levels > MOST_LEVELS or pyramid._block_size > _LARGEST_BLOCK:
            raise ValueError("its features have too many scales")
        return pyramid

    @property
    def levels(self) -> int:
        return len(self.fineness)

    @cached_property
    def blurred(self) -> np.ndarray:
        """(levels, 3): 1 along the axes that a level blurs, otherwise 0."""
        return (self.fineness > 0).astype(np.int64)

    @cached_property
    def strides(self) -> np.ndarray:
        """(levels, 3), or one row without levels: the pixels between neighbouring nodes."""
        halvings = np.vstack([np.zeros(3, np.int64), self.blurred[:-1]]).cumsum(axis=0)
        return np.asarray(2**halvings)

    @cached_property
    def tile_shape(self) -> Shape:
        """Multiples of every stride, so that all tiles share one grid of nodes."""
        if not self.margin[0]:
            return (1, 512, 512)
        side = 256 if max(self.margin[1:]) > 64 else 128
        return (_VOXELS_IN_TILE // side**2, side, side)

    @cached_property
    def margin(self) -> Shape:
        return tuple((_REACH * self.strides[-1] * self.blurred.any(axis=0)).tolist())

    @property
    def _block_size(self) -> int:
        sides = zip(self.tile_shape, self.margin, strict=True)
        return math.prod(max(tile, reach) + 2 * reach for tile, reach in sides)
