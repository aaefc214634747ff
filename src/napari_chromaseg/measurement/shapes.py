"""Size, place, shape and intensity of numbered objects in a stack of frames."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..images.axes import CHANNEL, without_channels
from ..images.image import Image, as_image
from .counting import chunks
from .grid import Grid
from .runs import Runs
from .sizes import size_table


def image_on(image: Any, grid: Grid) -> Image:
    """Check that an image lies on `grid`, which settles its axes."""

    def fits(axes: str, shape: tuple[int, ...]) -> bool:
        return without_channels(axes, shape) == grid.shape and _plain(axes) == grid.axes

    axes = grid.axes if getattr(image, "shape", None) == grid.shape else None
    picture: Image = as_image(image, getattr(image, "axes", None) or axes, fits=fits)
    if picture.label_shape != grid.shape:
        raise InputError(
            f"The image has shape {picture.label_shape}, but the mask has shape {grid.shape}. "
            "Choose the image that the mask was made from."
        )
    return picture


def intensity_planes(image: Any, grid: Grid) -> list[np.ndarray]:
    """Each channel of an image that lies on `grid`, as a stack."""
    picture = image_on(image, grid)
    data = np.asarray(picture.data)
    channel = next((i for i, axis in enumerate(picture.axes) if axis in CHANNEL), None)
    if channel is None:
        return [grid.stacked(data)]
    return [grid.stacked(np.moveaxis(data, channel, 0)[c]) for c in picture.channels]


def measure_objects(
    labels: np.ndarray, count: int, grid: Grid, measures: Collection[str]
) -> pd.DataFrame:
    """`size_table` for a stack that holds each of the objects 1 to `count`."""
    shape = (len(labels), *(1, *labels.shape[1:])[-3:])
    objects = Runs.of(labels.reshape(shape), shape)
    assert len(objects) == count
    return size_table(objects, grid.scale, measures)


def mean_intensities(
    labels: np.ndarray, count: int, plane: np.ndarray, scored: np.ndarray | None = None
) -> np.ndarray:
    """The mean of the finite values under each of the labels 0 to `count`; NaN if it has none."""
    totals, pixels = np.zeros((2, count + 1))
    for part in chunks(labels.size):
        values = plane.reshape(-1)[part].astype(float)
        keep = np.isfinite(values) & (True if scored is None else scored.reshape(-1)[part])
        ids = labels.reshape(-1)[part][keep]
        totals += np.bincount(ids, values[keep], count + 1)
        pixels += np.bincount(ids, minlength=count + 1)
    return totals / np.where(pixels > 0, pixels, np.nan)


def _plain(axes: str) -> str:
    return "".join(axis for axis in axes if axis not in CHANNEL)
