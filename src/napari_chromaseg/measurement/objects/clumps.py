"""The connected pieces of a mask, found a strip at a time."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...defaults import MAX_CLUSTERS
from ...errors import InputError
from ...images.axes import Shape
from ...images.ground import has_light_ground
from ...images.image import Image
from ...images.kernels import kernel
from ...images.tiles import Tile, grid
from ...progress import report
from ..grid import Grid
from ..masks import not_a_mask, read_mask
from ..numbering import evidently_objects
from ..plain import LARGE_MASK
from ..region_maps import OBJECT_MARGIN, RegionMap
from ..runs import Runs, origin_of, shape_of, stretches_of, within
from .stacks import stack_shape, tile_at

_STRIP = 2**22  # pixels
_PATCH = 512  # the side of the squares in which a lazy mask is read
_MOST_STRETCHES = 2**27


class Clumps(NamedTuple):
    objects: Runs
    are_numbered: bool  # the mask has one id per object, so they need no splitting
    holes: Runs | None = None  # that were filled
    has_unclassified: bool = False  # 0 is neither the background nor the class


def find_clumps(
    mask: Image,
    class_id: int | None,
    background: int | None,
    fill_holes: bool,
    regions: RegionMap,
) -> Clumps:
    """The pieces of one class of a plain mask, or of all but the background."""
    shape = stack_shape(mask)
    stretches, values = _read(mask, regions if class_id != 0 else None)
    present = np.unique(values)
    if background is None and class_id is None and _shows_dark_shapes(mask, present):
        class_id, background = 0, int(present[1])
    if background is None:
        background = _background(stretches, values, present, class_id)
    if class_id is None and _has_object_ids(mask, present):
        kept = (values != 0) & (values != (0 if 0 in present else background))
        frames = stretches[kept, 0].astype(np.int64) // (shape[1] * shape[2])
        keys = frames * len(present) + np.searchsorted(present, values[kept])
        return Clumps(Runs.grouped(shape, stretches[kept], keys), True)
    inside = (values > 0) & (values != background) if class_id is None else values == class_id
    has_unclassified = background == 1 and class_id != 0 and 0 in present
    holes = None
    if fill_holes:
        outside = stretches[~inside]
        inside[~inside] = is_hole = _holes(outside, values[~inside] != background, shape)
        if len(filled := outside[is_hole]):
            holes = Runs.grouped(shape, filled, _connected(filled, shape, False))
    stretches = _fused(stretches[inside])
    pieces = Runs.grouped(shape, stretches, _connected(stretches, shape, True))
    return Clumps(pieces, False, holes, has_unclassified)


def _read(mask: Image, regions: RegionMap | None) -> tuple[np.ndarray, np.ndarray]:
    shape, parts, total = stack_shape(mask), [], 0
    strips = list(_strips(shape, is_lazy=not isinstance(mask.data, np.ndarray)))
    for done, window in enumerate(strips):
        report("Finding objects", done, len(strips))
        block = _block(mask, tile_at(mask, window), regions)
        parts.append(stretches_of(block, shape, origin_of(window)))
        if (total := total + len(parts[-1][1])) > _MOST_STRETCHES:
            raise InputError(
                f"The mask changes its value over {_MOST_STRETCHES:,} times, which is too often "
                "to find objects in it. Draw regions, or use a coarser level."
            )
    stretches, values = map(np.concatenate, zip(*parts, strict=True))
    return stretches, values.view(np.uint8) if values.dtype == bool else values


def _strips(shape: Shape, is_lazy: bool) -> Iterator[tuple[slice, ...]]:
    """Whole rows, in reading order. Those of a lazy mask do not read its chunks many times."""
    frames, depth, height, width = shape
    rows = max(_STRIP // width, 1)
    if is_lazy:
        rows = math.ceil(rows / _PATCH) * _PATCH
    planes = max(rows // height, 1)
    for frame in range(frames):
        for z in range(0, depth, planes):
            for y in range(0, height, rows):
                along = slice(z, min(z + planes, depth)), slice(y, min(y + rows, height))
                yield slice(frame, frame + 1), *along, slice(0, width)


def _block(mask: Image, strip: Tile, regions: RegionMap | None) -> np.ndarray:
    """A lazy mask is computed only near the regions, and is 0 elsewhere."""
    z, y, x = strip.box
    patches = [
        Tile(strip.frame, (z, slice(top, min(top + _PATCH, y.stop)), slice(left, right)))
        for top in range(y.start, y.stop, _PATCH)
        for left in range(0, x.stop, _PATCH)
        for right in [min(left + _PATCH, x.stop)]
    ]
    if regions is None or isinstance(mask.data, np.ndarray):
        return np.asarray(mask.read(*strip)[0])
    wanted = [patch for patch in patches if regions.touches(patch, OBJECT_MARGIN)]
    if len(wanted) == len(patches):
        return np.asarray(mask.read(*strip)[0])
    block = np.zeros(shape_of(strip.box), mask.data.dtype)
    for patch in wanted:
        block[within(patch.box, strip.box)] = mask.read(*patch)[0]
    return block


def _background(
    stretches: np.ndarray, values: np.ndarray, present: np.ndarray, class_id: int | None
) -> int:
    """1 as in our masks, or 0 as in those of most other programs."""
    lengths = stretches[:, 2] - stretches[:, 1]
    zeros, ones = (lengths[values == value].sum() for value in (0, 1))
    if class_id != 1 and ones > zeros and present[-1] > 1:
        return 1
    others = present[present != class_id]
    return int(others[0]) if class_id is not None and len(others) else int(present.tolist() == [1])


def _shows_dark_shapes(mask: Image, present: np.ndarray) -> bool:
    """Black on a white ground, as scoring and training read such a mask too."""
    if len(present) != 2 or present[0] != 0 or math.prod(mask.shape) > LARGE_MASK:
        return False
    if not isinstance(mask.data, np.ndarray):  # it may have been computed only near the regions
        return False
    return has_light_ground((Grid.of(mask).stacked(mask.data) != 0).reshape(stack_shape(mask)))


def _has_object_ids(mask: Image, present: np.ndarray) -> bool:
    if np.count_nonzero(present) < 3:
        return False
    if math.prod(mask.shape) > LARGE_MASK:
        middle = grid(mask, (8, 1024, 1024))
        if len(present) > MAX_CLUSTERS + 1:
            return True
        mask = Image(mask.read(*middle[len(middle) // 2])[0], "ZYX")
    if evidently_objects(read_mask(mask, Grid.of(mask), "The mask")):
        return True
    if len(present) > MAX_CLUSTERS + 1 or present[-1] > len(present) > MAX_CLUSTERS // 4 + 2:
        raise not_a_mask("The mask")
    return False


def _holes(stretches: np.ndarray, is_other_class: np.ndarray, shape: Shape) -> np.ndarray:
    """Which stretches outside the objects are background that only objects surround."""
    pieces = _connected(stretches, shape, False)
    plane, y = np.divmod(stretches[:, 0], shape[2])
    is_open = is_other_class | (y == 0) | (y == shape[2] - 1)
    is_open |= (stretches[:, 1] == 0) | (stretches[:, 2] == shape[3])
    if shape[1] > 1:
        is_open |= np.isin(plane % shape[1], (0, shape[1] - 1))
    is_hole = np.ones(len(stretches), bool)
    is_hole[pieces[is_open]] = False
    return np.asarray(is_hole[pieces])


def _fused(stretches: np.ndarray) -> np.ndarray:
    """Stretches that follow each other without a gap become one."""
    goes_on = (stretches[1:, 0] == stretches[:-1, 0]) & (stretches[1:, 1] == stretches[:-1, 2])
    fused = stretches[np.append(True, ~goes_on)[: len(stretches)]]
    fused[:, 2] = stretches[np.append(~goes_on, True)[: len(stretches)], 2]
    return np.asarray(fused)


@kernel
def _connected(stretches: np.ndarray, shape: Shape, by_corners: bool) -> np.ndarray:
    """For stretches in reading order, the first one of the connected piece that each is in."""
    parent = np.arange(len(stretches)).astype(np.int32)
    reach = 1 if by_corners else 0
    for dz, dy in ((0, 0), (0, -1), (-1, 0), (-1, -1), (-1, 1)):
        if (dz and shape[1] == 1) or (dz and dy and not by_corners):
            continue
        gap = reach if dz or dy else 1
        first = 0
        for i in range(len(stretches)):
            plane, y = divmod(stretches[i, 0], shape[2])
            if plane % shape[1] + dz < 0 or not 0 <= y + dy < shape[2]:
                continue
            row = stretches[i, 0] + dz * shape[2] + dy
            while stretches[first, 0] < row or (
                stretches[first, 0] == row and stretches[first, 2] + gap <= stretches[i, 1]
            ):
                first += 1
            j = first
            while j < i and stretches[j, 0] == row and stretches[j, 1] < stretches[i, 2] + gap:
                a, b = root(parent, i), root(parent, j)
                parent[max(a, b)] = min(a, b)
                j += 1
    for i in range(len(parent)):
        parent[i] = parent[parent[i]]
    return parent


@kernel
def root(parent: np.ndarray, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item
