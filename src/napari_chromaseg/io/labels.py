"""The many ways in which masks are stored, as one array of whole numbers."""

import numpy as np

from ..errors import InputError
from ..images.axes import CHANNEL


def as_labels(values: np.ndarray, axes: str | None) -> tuple[np.ndarray, str | None]:
    """The labels in a file's pixels, and their axes."""
    channel = next((axis for axis in axes or "" if axis in CHANNEL), None)
    if axes and channel:
        values = _merged(np.moveaxis(values, axes.index(channel), 0))
        axes = axes.replace(channel, "")
    if values.dtype.kind == "b":
        return values.astype(np.uint8), axes
    if values.dtype.kind == "f" and np.abs(values).max() < 2**31 and not (values % 1).any():
        return values.astype(np.int32), axes
    if values.dtype.kind not in "ui":
        raise InputError("labels must be whole numbers. Is this an image or a probability map?")
    return values, axes


def _merged(channels: np.ndarray) -> np.ndarray:
    """One number per grey level or colour. Transparent pixels get 0."""
    has_alpha = len(channels) in (2, 4)
    colours = channels[:-1] if has_alpha else channels
    if (colours == colours[0]).all() and (len(channels) != 2 or channels.dtype == np.uint8):
        labels = colours[0].copy()
    elif len(colours) == 3 and colours.dtype == np.uint8:
        red, green, blue = colours.astype(np.uint32)
        labels = red << 16 | green << 8 | blue
    else:
        raise InputError(
            f"it has {len(channels)} channels, but labels have one. Is this an image, not a mask?"
        )
    if has_alpha and not channels[-1].all():
        # Black paint on a transparent layer is still paint.
        return np.where(channels[-1] > 0, np.maximum(labels, 1), 0)
    return np.asarray(labels)
