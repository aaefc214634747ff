"""Counting every stratum's pixels once, tile by tile, and finding any one of them again."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...defaults import MAX_CLASSES
from ...errors import InputError
from ...images.axes import FRAME
from ...images.threads import in_threads
from ...images.tiles import Tile
from ...measurement.scale import Scale
from ...model import Model
from .inputs import CheckedImage
from .strata import LEVELS, Stratifier, too_many_classes

_KEPT_BYTES = 2**27  # of tiles' strata; the others are computed again where a spot falls
_MANY_IMAGES = 8  # from here on, the threads share out the images instead of the tiles


class Spot(NamedTuple):
    """One pixel to be asked about."""

    image: int  # its place in the list of images
    position: tuple[int, ...]  # its index in the image's mask


class Pixel(NamedTuple):
    """A pixel that is yet to be found: the `rank`th with its `code` in a tile of the census."""

    tile: int
    code: int
    rank: int


@dataclass(frozen=True, eq=False)
class Stratum:
    group: str | None
    class_id: int
    level: int
    tiles: np.ndarray  # those that hold it, in the order of the images
    codes: np.ndarray  # its code in each of them
    pixels: np.ndarray
    running_area: np.ndarray

    @property
    def area(self) -> float:
        return float(self.running_area[-1])

    def pixel_at(self, fraction: float) -> Pixel:
        """The pixel that lies this far through the stratum's area."""
        wanted = fraction * self.area
        place = int(np.searchsorted(self.running_area[:-1], wanted, "right"))
        start = self.running_area[place - 1] if place else 0
        inside = (wanted - start) / (self.running_area[place] - start)
        rank = min(int(inside * self.pixels[place]), int(self.pixels[place]) - 1)
        return Pixel(int(self.tiles[place]), int(self.codes[place]), rank)


class _CountedTile(NamedTuple):
    image: int
    tile: Tile
    classes: np.ndarray
    counts: np.ndarray
    codes: np.ndarray | None


class StrataCensus:
    def __init__(self, sources: list[CheckedImage], model: Model | None, counts_zero: bool) -> None:
        self._sources, self._model, self._counts_zero = sources, model, counts_zero
        self._room = _KEPT_BYTES
        self._axes = [""] * len(sources)
        self._scales = [Scale((1, 1))] * len(sources)
        numbers = range(len(sources))
        many = len(sources) >= _MANY_IMAGES
        parts = (
            in_threads(self._count, numbers, "Reading the masks")
            if many
            else map(self._count, numbers)
        )
        self._tiles = [tile for part in parts for tile in part]
        self.area_unit, pixel_areas = _common_unit(self._scales)
        self.strata = self._gather(pixel_areas)
        if not self.strata:
            raise InputError("There is nothing to check: no pixel of the regions has a class.")
        if len({stratum.class_id for stratum in self.strata}) > MAX_CLASSES:
            raise too_many_classes(sources[0].name)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the masks, the regions or the groups."""
        total = hashlib.sha256(repr([source.group for source in self._sources]).encode())
        for counted in self._tiles:
            total.update(
                np.append(counted.classes, [counted.image, *counted.counts.flat]).astype("<i8").data
            )
        return total.hexdigest()[:16]

    def locate(self, pixels: Sequence[Pixel]) -> list[Spot]:
        """Where the pixels are. Each image is opened at most once."""
        wanted: dict[int, dict[int, list[Pixel]]] = defaultdict(lambda: defaultdict(list))
        for pixel in pixels:
            wanted[self._tiles[pixel.tile].image][pixel.tile].append(pixel)
        spots: dict[Pixel, Spot] = {}
        for found in in_threads(self._locate_in, list(wanted.items()), "Choosing spots"):
            spots |= found
        return [spots[pixel] for pixel in pixels]

    def _stratifier(self, image: int) -> Stratifier:
        return Stratifier(self._sources[image], self._model, self._counts_zero)

    def _count(self, image: int) -> list[_CountedTile]:
        stratifier = self._stratifier(image)
        self._axes[image] = stratifier.image.label_axes
        self._scales[image] = Scale.of(stratifier.image)
        tiles, counted = stratifier.tiles, []
        many = len(self._sources) >= _MANY_IMAGES
        results = (
            map(stratifier.strata, tiles)
            if many
            else in_threads(stratifier.strata, tiles, "Reading the mask")
        )
        for tile, (classes, counts, codes) in zip(tiles, results, strict=True):
            self._room -= codes.nbytes
            counted.append(
                _CountedTile(image, tile, classes, counts, codes if self._room > 0 else None)
            )
        return counted

    def _gather(self, pixel_areas: list[float]) -> list[Stratum]:
        entries = defaultdict(list)
        for number, counted in enumerate(self._tiles):
            group, area = self._sources[counted.image].group, pixel_areas[counted.image]
            for code in np.flatnonzero(counted.counts).tolist():
                key = group, int(counted.classes[code // LEVELS]), code % LEVELS
                entries[key].append((number, code, counted.counts.flat[code], area))
        strata = []
        for key, rows in entries.items():
            tiles, codes, pixels, areas = map(np.array, zip(*rows, strict=True))
            strata.append(Stratum(*key, tiles, codes, pixels, np.cumsum(pixels * areas)))
        return strata

    def _locate_in(self, wanted: tuple[int, dict[int, list[Pixel]]]) -> dict[Pixel, Spot]:
        image, by_tile = wanted
        spots, stratifier = {}, None
        for number, pixels in by_tile.items():
            _, tile, _, counts, codes = self._tiles[number]
            if codes is None:
                stratifier = stratifier or self._stratifier(image)
                _, now, codes = stratifier.strata(tile)
                if not np.array_equal(now, counts):
                    raise InputError(
                        f"{self._sources[image].name} has changed. Start the check again."
                    )
            members = {code: np.flatnonzero(codes == code) for code in {p.code for p in pixels}}
            for pixel in pixels:
                place = np.unravel_index(members[pixel.code][pixel.rank], codes.shape)
                spots[pixel] = Spot(image, _position(self._axes[image], tile, place))
        return spots


def _position(axes: str, tile: Tile, place: tuple[np.intp, ...]) -> tuple[int, ...]:
    along = dict(zip([axis for axis in axes if axis in FRAME], tile.frame, strict=True))
    along |= {a: side.start + int(i) for a, side, i in zip("ZYX", tile.box, place, strict=True)}
    return tuple(along[axis] for axis in axes)


def _common_unit(scales: list[Scale]) -> tuple[str, list[float]]:
    """The unit of area, and each image's pixel in it. Unless all sizes compare, pixels count."""
    first = scales[0]
    if all((bool(s.unit), len(s.size)) == (bool(first.unit), len(first.size)) for s in scales):
        if first.unit:
            return first.area_unit, [
                s.pixel_area * s.length_in(first) ** len(s.size) for s in scales
            ]
        if len(set(scales)) == 1:
            return first.area_unit, [first.pixel_area] * len(scales)
    return "pixels", [1.0] * len(scales)
