"""The pixels around a spot."""

import numpy as np

from ...images.axes import FRAME
from ...images.image import Image


def surroundings(
    image: Image, position: tuple[int, ...], reach: int
) -> tuple[np.ndarray, tuple[int, int]]:
    """Its plane within `reach`, as stored (channels, Y, X), and the spot's place in that."""
    along = dict(zip(image.label_axes, position, strict=True))
    z, y, x = along.get("Z", 0), along["Y"], along["X"]
    box = (slice(z, z + 1), *(slice(max(p - reach, 0), p + reach + 1) for p in (y, x)))
    frame = tuple(along[axis] for axis in image.label_axes if axis in FRAME)
    return image.read(frame, box)[:, 0], (min(y, reach), min(x, reach))
