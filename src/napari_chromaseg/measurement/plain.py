"""Any mask as whole numbers that can be read a box at a time."""

from dataclasses import replace

import numpy as np

from ..images.image import Image
from .counting import looked_up, value_counts
from .grid import Grid, check_fits_in_memory
from .masks import read_mask

LARGE_MASK = 2**25  # pixels; a larger mask of whole numbers is never read whole


def plain_mask(mask: Image) -> Image:
    """Colours, fractions and soft edges are read as in evaluation. The rest stays as it is."""
    if mask.axes == mask.label_axes and mask.data.dtype.kind in "bui" and not _may_be_soft(mask):
        return mask
    check_fits_in_memory(mask, "The mask")
    grid = Grid.of(mask)
    read = read_mask(mask, grid, "The mask")
    values = grid.unstacked(looked_up(read.values, read.codes))
    return replace(mask, data=np.asarray(values), axes=mask.label_axes)


def _may_be_soft(mask: Image) -> bool:
    if not isinstance(mask.data, np.ndarray) or mask.data.size > LARGE_MASK:
        return False
    return bool(mask.data.max() >= 255) and len(value_counts(mask.data)[0]) > 2
