"""A small copy of one plane of an image and its result, taken as the tiles pass by."""

from collections.abc import Mapping

import numpy as np

from ..images.appearance import middle_box
from ..images.axes import FRAME, SPACE
from ..images.image import Image, reordered
from ..images.tiles import Index, Tile
from .drawing import as_rgb, outlined

_SIDE = 384  # pixels, at most
_WIDEST_WINDOW = 2**14  # of a larger image, the middle is shown
_JPEG_QUALITY = 85


class Preview:
    """The middle plane of the first frame, at every `step`th pixel."""

    def __init__(self, image: Image, axes: str, side: int | None = _SIDE) -> None:
        """`axes` are the result's. With no `side`, every pixel is kept."""
        self._image, self.axes = image, axes
        self._box = middle_box(image, _WIDEST_WINDOW if side else max(image.extent))
        sizes = [part.stop - part.start for part in self._box[1:]]
        self.step = -(-max(sizes) // side) if side else 1
        shape = [-(-size // self.step) for size in sizes]
        self.colours = np.zeros((len(image.channels), *shape), np.float32)
        self.labels = np.zeros(shape, np.int32)
        self.is_mask = axes == image.label_axes

    def add(self, index: Index, values: np.ndarray) -> None:
        """Take what is shown of a piece of the result."""
        tile = tile_at(self._image, self.axes, index)
        if places := self.places(tile):
            own, within = places
            result = reordered(values, self.axes, "C" + SPACE)[:, *within]
            if self.is_mask:
                self.labels[own] = result[0]
                result = self._read(tile, within)
            self.colours[:, *own] = result

    def places(self, tile: Tile) -> tuple[Index, tuple[int | slice, ...]] | None:
        """Where a tile lies in the preview, and which of its (Z, Y, X) those pixels are."""
        plane = self._box[0].start
        if any(tile.frame) or not tile.box[0].start <= plane < tile.box[0].stop:
            return None
        own, within = [], []
        for side, window in zip(tile.box[1:], self._box[1:], strict=True):
            ends = max(side.start, window.start), min(side.stop, window.stop)
            first, last = (-(-(end - window.start) // self.step) for end in ends)
            if first >= last:
                return None
            start = window.start + first * self.step - side.start
            own.append(slice(first, last))
            within.append(slice(start, start + (last - first - 1) * self.step + 1, self.step))
        return tuple(own), (plane - tile.box[0].start, *within)

    def picture(self) -> np.ndarray:
        """The image alone, as 8-bit RGB."""
        image = self._image
        is_rgb = len(self.colours) == 3 and image.axes[-1] in "CS" and image.data.dtype == np.uint8
        return as_rgb(self.colours, is_rgb)

    def thumbnail(self, colours: Mapping[int, str]) -> bytes:
        """A JPEG with the outlines of the classes that have a colour."""
        from imagecodecs import jpeg8_encode

        picture = outlined(self.picture(), self.labels, colours, width=2)
        return bytes(jpeg8_encode(picture, level=_JPEG_QUALITY, subsampling="444"))

    def _read(self, tile: Tile, within: tuple[int | slice, ...]) -> np.ndarray:
        stored = self._image.read(tile.frame, (self._box[0], *tile.box[1:]))
        return self._image.colours(stored[:, 0, *within[1:]])[0]


def tile_at(image: Image, axes: str, index: Index) -> Tile:
    """The tile that lies at `index` of a result with these axes."""
    sides = dict(zip(axes, index, strict=True))
    frame = tuple(sides[axis].start for axis in image.axes if axis in FRAME)
    return Tile(frame, tuple(sides.get(axis, slice(0, 1)) for axis in SPACE))
