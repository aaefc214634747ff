"""The area of each class in each region, counted tile by tile."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ..images.axes import FRAME, SPACE
from ..images.image import Frame, Image, reordered
from ..images.tiles import Piece, Tile
from .counting import value_counts
from .region_maps import Name, RegionMap, WholeImage
from .scale import Scale

_FRAME_COLUMNS = {"T": "time", "P": "position"}


def frame_columns(image: Image, frame: Frame) -> dict[str, int]:
    """A frame as the columns `time` and `position`, where the image has those axes."""
    columns = [_FRAME_COLUMNS[axis] for axis in image.axes if axis in FRAME]
    return dict(zip(columns, frame, strict=True))


class Areas:
    """Pixel counts by frame, region and class for the labels of one image."""

    def __init__(
        self, image: Image, class_names: dict[int, str], regions: RegionMap | None = None
    ) -> None:
        self._image, self._names = image, class_names
        self._regions = WholeImage() if regions is None else regions
        self._counts: dict[tuple[Frame, Name], Counter[int]] = defaultdict(Counter)

    def counted(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """Pass on `pieces`, each of which lies in one frame. Those in no region may be left out."""
        axes = self._image.label_axes
        for index, labels in pieces:
            starts = {axis: side.start or 0 for axis, side in zip(axes, index, strict=True)}
            block = reordered(labels, axes, SPACE)
            sides = zip((starts.get(axis, 0) for axis in SPACE), block.shape, strict=True)
            frame = tuple(starts[axis] for axis in axes if axis in FRAME)
            self.add(Tile(frame, tuple(slice(i, i + size) for i, size in sides)), block)
            yield index, labels

    def add(self, tile: Tile, labels: np.ndarray) -> None:
        """Count the labels of a tile, given as (Z, Y, X)."""
        for name, inside in self._regions.masks(tile):
            values, pixels = value_counts(labels if inside.all() else labels[inside])
            found = dict(zip(values.tolist(), pixels.tolist(), strict=True))
            self._counts[tile.frame, name].update(found)

    @property
    def values(self) -> list[int]:
        """All that were counted."""
        return sorted({int(value) for counts in self._counts.values() for value in counts})

    def rows(self, classes: Sequence[int] | None = None) -> list[dict[str, Any]]:
        """A row per frame, region and class (by default the named ones), absent ones too.

        `share` is of the region. `missing_pixels` have no class, as where the image is NaN or
        transparent, and `fraction` is of the region without them.
        """
        scale, rows = Scale.of(self._image), []
        classes = list(self._names) if classes is None else classes
        for frame in self._image.frames:
            for region in self._regions.names:
                counts = self._counts[frame, region]
                total, classified = counts.total(), sum(counts[label] for label in classes)
                rows += [
                    {
                        **frame_columns(self._image, frame),
                        "region": region,
                        "class": label,
                        "name": self._names.get(label, str(label)),
                        "pixels": counts[label],
                        "share": counts[label] / total if total else None,
                        "fraction": counts[label] / classified if classified else None,
                        "area": counts[label] * scale.pixel_area,
                        "unit": scale.area_unit,
                        "missing_pixels": total - classified,
                    }
                    for label in classes
                ]
        return rows
