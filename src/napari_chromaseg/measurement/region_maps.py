"""Which pixels of an image are in which region, a tile at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..images.image import Image, as_image
from ..images.tiles import Tile, grid
from .counting import value_counts

WHOLE_IMAGE = "whole image"  # the one region where none is drawn
OBJECT_MARGIN = 128  # pixels around a region in which the objects on its edge must be segmented
MAX_REGIONS = 4096

Name = str | int


class RegionMap(ABC):
    """Says which pixels are in which region. Regions may overlap."""

    @property
    @abstractmethod
    def names(self) -> Sequence[Name]:
        """The regions that are measured, in the order of the tables."""

    @abstractmethod
    def masks(self, tile: Tile) -> Iterator[tuple[Name, np.ndarray]]:
        """Each region in a tile, with its pixels as (Z, Y, X), without those that are excluded."""

    def inside(self, tile: Tile) -> np.ndarray:
        """The pixels of a tile, as (Z, Y, X), that are in any region."""
        inside = np.zeros(tile.shape, bool)
        for _, pixels in self.masks(tile):
            inside |= pixels
        return inside

    def touches(self, tile: Tile, margin: int = 0) -> bool:
        """Whether a region may come within `margin` pixels of a tile."""
        return bool(margin or self.inside(tile).any())

    def selection(self, image: Image) -> np.ndarray:
        """`inside` for a whole image, in the shape of its labels."""
        selected = np.zeros(image.label_shape, bool)
        for tile in filter(self.touches, grid(image)):
            Image(selected, image.label_axes).read(*tile)[0] = self.inside(tile)
        return selected


class WholeImage(RegionMap):
    @property
    def names(self) -> list[Name]:
        return [WHOLE_IMAGE]

    def masks(self, tile: Tile) -> Iterator[tuple[Name, np.ndarray]]:
        yield WHOLE_IMAGE, np.ones(tile.shape, bool)


class LabelRegions(RegionMap):
    """A region for each value but 0 of a mask. A flat mask holds for all planes and frames."""

    def __init__(self, labels: Any, image: Image) -> None:
        shape = tuple(np.shape(labels))
        if shape not in (image.label_shape, image.extent[1:]):
            raise InputError(
                f"The regions have shape {shape}, but the mask has shape {image.label_shape}. "
                "Choose regions that were drawn on the same image."
            )
        self._labels = as_image(labels, image.label_axes if shape == image.label_shape else "YX")

    @cached_property
    def names(self) -> list[int]:
        found: set[Any] = set()
        for tile in grid(self._labels):
            found.update(value_counts(self._read(tile))[0].tolist())
            if len(found) > MAX_REGIONS + 1:
                raise InputError(f"There are over {MAX_REGIONS} regions. Choose a mask of regions.")
        return sorted(int(value) for value in found - {0})

    def masks(self, tile: Tile) -> Iterator[tuple[Name, np.ndarray]]:
        labels = self._read(tile)
        for value in value_counts(labels)[0].tolist():
            if value:
                yield int(value), np.broadcast_to(labels == value, tile.shape)

    def _read(self, tile: Tile) -> np.ndarray:
        is_flat = len(self._labels.axes) == 2
        frame, box = ((), (slice(0, 1), *tile.box[1:])) if is_flat else tile
        labels: np.ndarray = self._labels.read(frame, box)[0]
        if labels.dtype.kind == "f" and (labels != np.rint(labels)).any():
            raise InputError("The regions must be whole numbers, with 0 outside them.")
        return labels
