"""The area of each class, counted from tiles on their way to a file."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..images.axes import FRAME
from ..images.image import Frame, Image
from ..images.tiles import Piece

_FRAME_COLUMNS = {"T": "time", "P": "position"}


class Areas:
    """Pixel counts by frame and class for the labels of one image."""

    def __init__(self, image: Image, class_names: dict[int, str]) -> None:
        self._image, self._names = image, class_names
        self._counts: dict[Frame, Counter[int]] = defaultdict(Counter)

    def counted(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """Pass on `pieces`, each of which lies in one frame."""
        for index, labels in pieces:
            sides = zip(self._image.label_axes, index, strict=True)
            counts = self._counts[tuple(side.start for axis, side in sides if axis in FRAME)]
            counts.update({label: np.count_nonzero(labels == label) for label in self._names})
            yield index, labels

    def rows(self) -> list[dict[str, Any]]:
        """A row per frame and class, absent ones too. Shares leave out pixels with no class."""
        image, rows = self._image, []
        depth = 3 if image.is_volume else 2
        pixel = math.prod(image.voxel_size[-depth:]) if image.unit else 1
        unit = image.unit + "²³"[depth - 2] if image.unit else ("pixels", "voxels")[depth - 2]
        columns = [_FRAME_COLUMNS[axis] for axis in image.axes if axis in FRAME]
        for frame, counts in sorted(self._counts.items()):
            for label, name in self._names.items():
                pixels = int(counts[label])
                rows.append(
                    {
                        **dict(zip(columns, frame, strict=True)),
                        "class": label,
                        "name": name,
                        "pixels": pixels,
                        "fraction": float(pixels / counts.total()) if counts.total() else None,
                        "area": pixels * pixel,
                        "unit": unit,
                    }
                )
        return rows
