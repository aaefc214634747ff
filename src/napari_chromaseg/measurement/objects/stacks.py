"""Reading and writing images by the positions that `Runs` uses."""

import numpy as np

from ...images.axes import FRAME, Shape
from ...images.image import Frame, Image
from ...images.tiles import Tile
from ..runs import Window


def stack_shape(image: Image) -> Shape:
    return (int(np.prod(_frame_sizes(image))), *image.extent)


def frame_at(image: Image, number: int) -> Frame:
    """Frames are numbered by position first and then by time, whatever the order of the axes."""
    along = dict(zip(FRAME, np.unravel_index(number, _frame_sizes(image)), strict=True))
    return tuple(int(along[axis]) for axis in image.axes if axis in FRAME)


def frame_number(image: Image, frame: Frame) -> int:
    along = dict(zip((axis for axis in image.axes if axis in FRAME), frame, strict=True))
    return int(np.ravel_multi_index([along.get(axis, 0) for axis in FRAME], _frame_sizes(image)))


def tile_at(image: Image, window: Window) -> Tile:
    return Tile(frame_at(image, window[0].start), window[1:])


def window_of(image: Image, tile: Tile) -> Window:
    number = frame_number(image, tile.frame)
    return (slice(number, number + 1), *tile.box)


def _frame_sizes(image: Image) -> Shape:
    sizes = dict(zip(image.axes, image.shape, strict=True))
    return tuple(sizes.get(axis, 1) for axis in FRAME)
