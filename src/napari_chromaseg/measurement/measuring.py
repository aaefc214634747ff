"""The areas of a finished mask."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ..images.image import Image
from ..images.tiles import grid
from ..progress import report
from .areas import Areas, frame_columns
from .grid import mask_image
from .plain import plain_mask
from .region_maps import RegionMap
from .regions import as_regions


def measure(
    mask: Any,
    *,
    regions: Any = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    unit: str | None = None,
) -> pd.DataFrame:
    """The area of each class of a mask, in each region.

    Parameters
    ----------
    mask
        A class number per pixel, in memory or lazy. Every value is a class, 0 included.
    regions
        A mask with a number per region and 0 outside them, or shapely polygons by name, in
        (x, y) pixels. By default, the whole image.
    axes, spacing, unit
        The mask's axes, such as "ZYX", and its pixel size, where it does not carry them.

    Returns
    -------
    A row per region and class: `region`, `class`, `pixels`, `share` (of the region), `area` (the
    volume in 3D) and `unit`. A series also has `time` or `position`.
    """
    image = plain_mask(mask_image(mask, axes, spacing, unit))
    areas = areas_of(image, as_regions(regions, image))
    columns = [*frame_columns(image, image.frames[0]), "region", "class", "pixels", "share"]
    table = pd.DataFrame(areas.rows(areas.values), columns=[*columns, "area", "unit"])
    return table.astype({"share": float})


def areas_of(mask: Image, regions: RegionMap, names: dict[int, str] | None = None) -> Areas:
    """Count a mask of whole numbers, reading only the tiles that the regions touch."""
    areas, tiles = Areas(mask, names or {}, regions), list(filter(regions.touches, grid(mask)))
    for done, tile in enumerate(tiles):
        report("Measuring areas", done, len(tiles))
        areas.add(tile, mask.read(*tile)[0])
    return areas
