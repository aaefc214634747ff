"""Drawn outlines to measure in, and to leave out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from ..errors import InputError
from ..images.image import Box, Frame, Image
from ..images.tiles import Tile
from .geometry import pixels_of, polygonal
from .region_maps import MAX_REGIONS, WHOLE_IMAGE, LabelRegions, Name, RegionMap


@dataclass(frozen=True)
class Region:
    """An outline in the image's pixels, as in `geometry`. Outlines of one name make one region."""

    name: str
    outline: BaseGeometry
    excludes: bool = False
    plane: int | None = None  # along Z; None is every plane
    frame: Frame | None = None  # None is every frame


@dataclass(frozen=True)
class Regions(RegionMap):
    """Drawn regions. With none, or only ones that exclude, the rest of the image is measured."""

    items: tuple[Region, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.items)

    def __add__(self, other: "Regions") -> "Regions":
        return Regions(self.items + other.items)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(r.name for r in self.items if not r.excludes)) or [WHOLE_IMAGE]

    def masks(self, tile: Tile) -> Iterator[tuple[Name, np.ndarray]]:
        near = self._near(tile, 0)
        kept = ~_pixels([region for region in near if region.excludes], tile)
        if not self._includes:
            yield WHOLE_IMAGE, kept
        for name in dict.fromkeys(region.name for region in near if not region.excludes):
            yield name, kept & _pixels([r for r in near if r.name == name and not r.excludes], tile)

    def touches(self, tile: Tile, margin: int = 0) -> bool:
        return not self._includes or any(not r.excludes for r in self._near(tile, margin))

    def scaled(self, y: float, x: float) -> "Regions":
        """For a pyramid level whose pixel coordinates are these multiples of ours."""
        outlines = shapely.transform([r.outline for r in self.items], lambda xy: xy * (x, y))
        return Regions(
            tuple(replace(r, outline=o) for r, o in zip(self.items, outlines, strict=True))
        )

    def to_json(self) -> list[dict[str, Any]]:
        return [
            vars(region) | {"outline": shapely.to_wkt(region.outline, rounding_precision=-1)}
            for region in self.items
        ]

    @classmethod
    def from_json(cls, stored: Sequence[Mapping[str, Any]]) -> "Regions":
        def region(name: str, outline: str, excludes: bool, plane: Any, frame: Any) -> Region:
            if (geometry := shapely.from_wkt(outline, on_invalid="ignore")) is None:
                raise ValueError(f"the outline of the region '{name}' cannot be read")
            frame = None if frame is None else tuple(frame)
            return Region(str(name), polygonal(geometry), bool(excludes), plane, frame)

        return cls(tuple(region(**item) for item in stored))

    @cached_property
    def _includes(self) -> bool:
        return not all(region.excludes for region in self.items)

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree([polygonal(region.outline) for region in self.items])

    def _near(self, tile: Tile, margin: int) -> list[Region]:
        z, y, x = tile.box
        box = shapely.box(x.start - margin, y.start - margin, x.stop + margin, y.stop + margin)
        return [
            region
            for region in (self.items[i] for i in sorted(self._tree.query(box, "intersects")))
            if region.frame in (None, tile.frame)
            and (region.plane is None or z.start - margin <= region.plane < z.stop + margin)
        ]


def as_regions(regions: Any, image: Image) -> RegionMap:
    """Check what a user gave as regions: None, a mask, or shapely outlines by name."""
    if regions is None or isinstance(regions, RegionMap):
        return Regions() if regions is None else regions
    if isinstance(regions, Mapping):
        if not all(isinstance(outline, BaseGeometry) for outline in regions.values()):
            raise InputError("Regions by name must be shapely polygons, in (x, y) pixels.")
        return Regions(tuple(Region(str(name), outline) for name, outline in regions.items()))
    if isinstance(regions, list | tuple) and all(isinstance(r, Region) for r in regions):
        return Regions(tuple(regions))
    return LabelRegions(regions, image)


def grid_of_regions(
    bounds: Sequence[float], rows: int, columns: int, is_round: bool = False
) -> list[Region]:
    """Pots or wells A1, A2, ... that fill `bounds`: (left, top, right, bottom) in pixels."""
    if not 0 < rows * columns <= MAX_REGIONS:
        raise InputError(f"A grid has 1 to {MAX_REGIONS} regions, not {rows} x {columns}.")
    left, top, right, bottom = bounds
    xs, ys = np.linspace(left, right, columns + 1), np.linspace(top, bottom, rows + 1)
    regions = []
    for row, column in product(range(rows), range(columns)):
        cell = shapely.box(xs[column], ys[row], xs[column + 1], ys[row + 1])
        if is_round:
            cell = cell.centroid.buffer(min(xs[1] - xs[0], ys[1] - ys[0]) / 2, quad_segs=32)
        regions.append(Region(f"{_row_letters(row)}{column + 1}", cell))
    return regions


def _row_letters(row: int) -> str:
    higher, letter = divmod(row, 26)
    return (_row_letters(higher - 1) if higher else "") + chr(ord("A") + letter)


def _pixels(regions: Sequence[Region], tile: Tile) -> np.ndarray:
    inside = np.zeros(tile.shape, bool)
    box: Box = tile.box
    for region in regions:
        planes = slice(None) if region.plane is None else region.plane - box[0].start
        inside[planes] |= pixels_of(region.outline, box[1:])
    return inside
