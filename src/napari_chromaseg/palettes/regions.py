"""Closed regions, bounded by the RBF borders."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from ..defaults import SEED
from ..errors import InputError
from ..images.axes import FRAME, SPACE
from ..images.image import Frame, Image, as_image, reordered
from ..images.threads import in_threads
from ..images.tiles import Index, Operation, Tile, TiledResult
from .basins import Contacts, basins, contacts, merged
from .borders import border_palette, border_rule, compared_axes
from .palette import PaletteModel
from .tuned_borders import TunedRule, tuned_rule

_MOST_PIXELS = 2**27
_MOST_UNLIKE = 2.0  # times the contrast of a sure border
_WINDOWS = (512, 128, 48, 24)  # pixels along Y and X around a click
_WIDE = 0.1  # of a window
_SPOT, _SURROUNDINGS = 3, (15, 61)  # pixels
_UNUSUAL = 3.0  # times the median


def rbf_regions(
    image: Any,
    palette: PaletteModel | None = None,
    *,
    alpha: float | None = None,
    p: float | None = None,
    directions: str | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    channels: Sequence[int] | None = None,
    seed: int = SEED,
) -> np.ndarray:
    """The regions that the borders enclose, numbered from 1 in each frame.

    The parameters are those of `rbf_borders`. Gaps in a border are closed along the line of
    greatest contrast. Every pixel is in one region, but NaN and transparent ones are 0. In a volume
    the regions are solids, unless `directions` leaves out Z.
    """
    fits = palette.signature.fits if isinstance(palette, PaletteModel) else None
    pixels = math.prod(as_image(image, axes, spacing, fits=fits).label_shape)
    if pixels > _MOST_PIXELS:
        raise InputError(
            f"Regions are found in images of up to {_MOST_PIXELS:,} pixels, and this one has "
            f"{pixels:,}. Crop it, or choose a coarser level."
        )
    is_tuned = alpha is None and p is None
    checked, colours = border_palette(image, palette, axes, spacing, channels, seed, is_tuned)
    borders = TiledResult(checked, border_rule(checked, colours, alpha, p, directions))
    rule = tuned_rule(checked, colours, tuple(sorted({*compared_axes(directions, checked), 1, 2})))
    regions = np.empty(checked.label_shape, np.uint32)
    whole = tuple(slice(0, size) for size in checked.extent)
    for frame in checked.frames:
        found = _regions_of(borders, rule, frame)
        regions[checked.index(frame, whole, borders.axes)] = reordered(found, SPACE, borders.axes)
    return regions


def plan_regions(image: Image, **rule: Any) -> TiledResult:
    """`rbf_regions` for writers and widgets. A region can span all tiles, so it is found now."""
    regions = rbf_regions(image, **rule)
    numbered = replace(image, data=regions, axes=image.label_axes, chosen_channels=None)
    dtype = np.promote_types(np.uint16, np.min_scalar_type(regions.max()))
    return TiledResult(numbered, Operation(_unchanged, dtype, stage="Finding regions"))


def region_at(image: Image, position: Sequence[int]) -> tuple[Index, np.ndarray]:
    """The region under a pixel, within its plane and a window around it.

    `position` is along the label axes. Returns the window's slices along them, and a mask of the
    window, which is empty if the pixel is NaN or transparent.
    """
    if not all(0 <= i < size for i, size in zip(position, image.label_shape, strict=True)):
        raise InputError("That point is outside the image.")
    for side in _WINDOWS:
        window = _window(image, position, side)
        plane = _plane(image, window)
        y, x = (position[i] - window[i].start for i in map(image.label_axes.index, "YX"))
        if np.isnan(plane[0, y, x]):
            region = np.zeros(plane.shape[1:], bool)
            break
        spacing = image.voxel_size[1:]
        regions = rbf_regions(plane, axes="CYX", spacing=spacing)
        region = regions == regions[y, x]
        # Faint objects have no borders beside bold ones. A closer look has a narrower palette.
        if not _stands_out(plane, region, y, x):
            break
    return window, reordered(region, "YX", image.label_axes)


def _window(image: Image, position: Sequence[int], side: int) -> Index:
    window = []
    for axis, middle, size in zip(image.label_axes, position, image.label_shape, strict=True):
        length = min(side, size) if axis in "YX" else 1
        start = min(max(middle - length // 2, 0), size - length)
        window.append(slice(start, start + length))
    return tuple(window)


def _plane(image: Image, window: Index) -> np.ndarray:
    """The window's (channels, Y, X), with NaN for missing pixels."""
    sides = dict(zip(image.label_axes, window, strict=True))
    frame = tuple(side.start for axis, side in sides.items() if axis in FRAME)
    box = tuple(sides.get(axis, slice(0, 1)) for axis in SPACE)
    values, missing = image.colours(image.read(frame, box))
    if missing is not None:
        values[:, missing] = np.nan
    return values[:, 0]


def _stands_out(plane: np.ndarray, region: np.ndarray, y: int, x: int) -> bool:
    """Whether a pixel of a wide region differs from its surroundings far more than most do."""
    from scipy.ndimage import uniform_filter

    if region.mean() < _WIDE:
        return False
    colours = np.nan_to_num(plane)
    spot = uniform_filter(colours, _SPOT, axes=(1, 2))
    details = (np.abs(spot - uniform_filter(colours, n, axes=(1, 2))) for n in _SURROUNDINGS)
    return any(
        (detail[:, y, x] > _UNUSUAL * np.median(detail[:, region], axis=1)).any()
        for detail in details
    )


def _regions_of(borders: TiledResult, rule: TunedRule, frame: Frame) -> np.ndarray:
    """One frame's regions, as (Z, Y, X)."""
    image = borders.image
    operation = replace(
        rule.operation, compute=rule.relief, dtype=np.float32, planes=len(rule.mixing) + 2
    )
    relief = TiledResult(image, operation)
    tiles = [tile for tile in relief.tiles if tile.frame == frame]
    labels, walls = np.empty(image.extent, np.int32), np.empty(image.extent, bool)

    def drain(tile: Tile) -> np.ndarray:
        slope, *summed = reordered(relief.compute_tile(tile), relief.axes, "C" + SPACE)
        is_present = summed[0] > 0
        numbers = basins(np.where(is_present, slope, np.float32(np.inf)), rule.axes)
        labels[tile.box] = np.where(is_present, numbers, -1)
        walls[tile.box] = reordered(borders.compute_tile(tile), borders.axes, SPACE)
        return np.column_stack([np.bincount(numbers.ravel(), plane.ravel()) for plane in summed])

    parts, first_number = list(in_threads(drain, tiles, "Finding borders")), 0
    for tile, part in zip(tiles, parts, strict=True):
        own = labels[tile.box]
        np.add(own, first_number, out=own, where=own >= 0)
        first_number += len(part)
    touching = in_threads(
        lambda tile: contacts(labels, walls, tile.box, rule.axes), tiles, "Closing the borders"
    )
    totals = np.vstack(parts)
    most_unlike = _MOST_UNLIKE * rule.threshold
    region_of = merged(Contacts.joined(list(touching)), totals, most_unlike, len(rule.axes))
    numbers = np.cumsum(np.bincount(region_of, totals[:, 0]) > 0)[region_of]
    return np.append(numbers, 0).astype(np.uint32)[labels]  # the last is for missing pixels


def _unchanged(block: np.ndarray, _: Tile) -> np.ndarray:
    return cast(np.ndarray, block[0])
