"""The Python call from a mask to numbered objects and their table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from ...images.array import ImageArray
from ..grid import mask_image
from .object_set import ObjectSet
from .recipe import ObjectRecipe
from .splitting import Splitting


class _Pair(NamedTuple):
    labels: ImageArray
    table: pd.DataFrame


class Objects(_Pair):
    """Unpacks as `labels, table`.

    `labels` has 0 for background and a number per object, and `table` has a row for each object.
    `counts` has the count and density in each region.
    """

    counts: pd.DataFrame

    @classmethod
    def of(cls, found: ObjectSet) -> "Objects":
        counts, table = found.counts, found.table
        objects = cls(found.labels(), table)
        objects.counts = counts
        return objects


def find_objects(
    mask: Any,
    class_id: int | None = None,
    *,
    smallest: int | None = None,
    fill_holes: bool = True,
    split: Splitting = True,
    are_round: bool | None = None,
    keep_edge: bool = True,
    image: Any = None,
    regions: Any = None,
    ring: float = 0,
    stains: str | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    unit: str | None = None,
) -> Objects:
    """Turn one class into objects, and measure them. Each time frame has its own objects.

    Parameters
    ----------
    mask
        A class number per pixel, in memory or lazy.
    class_id
        By default, all but the background. A mask with one id per object then keeps its objects.
    smallest
        Objects with fewer pixels are dropped. By default, specks are judged against the size of
        the typical object.
    fill_holes
        Add background that an object surrounds to it. Other classes are never added.
    split
        Cut touching objects apart, where the parts look like whole objects. "always" also cuts
        at the necks of things that are not round.
    are_round
        True for nuclei and the like, which are split readily. False for leaves or lobes, of which
        only clear cases are split. By default it is judged from this mask, so give it when you
        compare several.
    keep_edge
        Whether objects that touch the image's edge count. The column `on_edge` flags them.
    image
        Every channel is measured, and it guides the splitting.
    regions
        As for `measure`. An object belongs to the region that holds its centre, and is measured
        whole. Objects in no region are left out.
    ring
        Also measure the image in a ring of this many pixels around each object.
    stains
        "H&E" or "H-DAB": also measure each stain's optical density in an RGB image.
    axes, spacing, unit
        The mask's axes, such as "ZYX", and its pixel size, where it does not carry them.

    Returns
    -------
    The labels and the table, which gives centres in pixels and sizes in its `unit`.
    """
    recipe = ObjectRecipe(
        class_id, smallest, fill_holes, split, keep_edge, ring, stains, are_round=are_round
    )
    return Objects.of(recipe.apply(mask_image(mask, axes, spacing, unit), image, regions))
