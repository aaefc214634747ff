"""From a mask to numbered objects and a table of their size, shape and intensity."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage

from ..defaults import SHAPE_MEASURES, SMALLEST_OBJECT
from ..errors import InputError
from ..images.array import ImageArray
from ..progress import report
from .counting import chunks, looked_up, tally
from .grid import on_one_grid
from .masks import Mask, read_mask
from .matching import numbered
from .numbering import OBJECTS, Side, check_classes, evidently_objects
from .shapes import intensity_planes, mean_intensities, measure_objects
from .splitting import split_touching


class Objects(NamedTuple):
    """`labels` has 0 for background and 1 to n for objects; `table` has a row for each."""

    labels: ImageArray
    table: pd.DataFrame


def find_objects(
    mask: Any,
    class_id: int | None = None,
    *,
    smallest: int = SMALLEST_OBJECT,
    fill_holes: bool = True,
    split: bool = True,
    image: Any = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    unit: str | None = None,
) -> Objects:
    """Turn one class into objects: fill holes, drop specks and split touching objects.

    Without `class_id`, all but the background is taken, and a mask that already has one id per
    object keeps its objects. `smallest` is in pixels. Each time frame has its own objects. The
    table gives centres in pixels, sizes in its `unit`, and the mean of each channel of `image`.
    """
    if not smallest >= 0:
        raise InputError(f"The smallest object must be 0 pixels or more, not {smallest}.")
    grid, (source,) = on_one_grid([("The mask", mask)], axes, spacing, unit)
    planes = [] if image is None else intensity_planes(image, grid)
    read = read_mask(source, grid, "The mask")
    if class_id is None and evidently_objects(read):
        side = Side(read, has_object_ids=True)
        is_object = np.equal(side.values, OBJECTS)
        labels = numbered(side, side.index_of_code, is_object).labels.view(np.int32)
        total = _drop_specks(labels, smallest)
    else:
        labels, total = np.zeros(read.codes.shape, np.int32), 0
        chosen = _chosen(read, class_id)
        for index, (target, codes) in enumerate(zip(labels, read.codes, strict=True)):
            report("Finding objects", index, len(labels))
            inside = looked_up(chosen, codes)
            if fill_holes:
                _fill_holes(inside, target)
            ndimage.label(inside, np.ones((3,) * inside.ndim), output=target)
            count = _drop_specks(target, smallest)
            if split:
                count = split_touching(target, grid.pixel_size, smallest)
            np.add(target, total, out=target, where=target > 0)
            total += count

    table = measure_objects(labels, total, grid, SHAPE_MEASURES)
    if len(labels) == 1:
        table = table.drop(columns="frame")
    for channel, plane in enumerate(planes):
        name = "mean_intensity" if len(planes) == 1 else f"mean_intensity_{channel}"
        table[name] = mean_intensities(labels, total, plane)[1:]
    table.insert(0, "label", np.arange(1, total + 1))
    return Objects(grid.unstacked(labels), table.assign(unit=grid.area_unit))


def _chosen(mask: Mask, class_id: int | None) -> np.ndarray:
    """Which of the mask's values are objects."""
    if class_id is not None:
        return np.asarray(mask.values == class_id)
    check_classes(mask, may_be_clusters=False)
    zeros, ones = (mask.counts[mask.values == value].sum() for value in (0, 1))
    is_binary = mask.is_bool or mask.values.tolist() == [0, 1]
    return np.asarray(mask.values > (1 if ones > zeros and not is_binary else 0))


def _fill_holes(inside: np.ndarray, scratch: np.ndarray) -> None:
    """As `scipy.ndimage.binary_fill_holes`, in one pass instead of one per pixel of width."""
    is_hole = np.ones(ndimage.label(~inside, output=scratch) + 1, bool)
    for axis in range(inside.ndim):
        is_hole[np.take(scratch, [0, -1], axis)] = False
    inside |= looked_up(is_hole, scratch)


def _drop_specks(labels: np.ndarray, smallest: int) -> int:
    """Renumber in place, and return how many objects are left."""
    kept = tally(labels, int(labels.max()) + 1) >= smallest
    kept[0] = False
    numbers, flat = (np.cumsum(kept) * kept).astype(labels.dtype), labels.reshape(-1)
    for part in chunks(flat.size):
        flat[part] = numbers[flat[part]]
    return int(kept.sum())
