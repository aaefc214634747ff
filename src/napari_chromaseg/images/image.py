"""One view of any image: frames of channels over Z, Y and X, read a box at a time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..defaults import MAX_CHANNELS, MAX_PIXELS
from ..errors import InputError
from .array import ImageArray
from .axes import (
    CHANNEL,
    FRAME,
    SPACE,
    Shape,
    checked_axes,
    possible_axes,
    size_of,
    without_channels,
)

Box = tuple[slice, ...]  # along Z, Y and X
Frame = tuple[int, ...]  # along the P and T axes, in the image's order


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels (numpy, dask, zarr or the like) with their meaning. Build one with `as_image`."""

    data: Any
    axes: str
    spacing: tuple[float, ...] | None = None  # along (Z,) Y and X, in that order
    unit: str | None = None
    chosen_channels: tuple[int, ...] | None = None
    channel_names: tuple[str, ...] | None = None  # of all its channels, chosen or not
    bit_depth: int | None = None  # the bits that the camera used, where the file states them
    frame_interval: float | None = None  # seconds
    translation: tuple[float, ...] | None = None  # of the first pixel's centre, like `spacing`
    intensity_ratio: float | None = None  # to a model's training values, where a run has fixed it

    @property
    def shape(self) -> Shape:
        return tuple(self.data.shape)

    @property
    def label_axes(self) -> str:
        return "".join(axis for axis in self.axes if axis not in CHANNEL)

    @property
    def label_shape(self) -> Shape:
        return without_channels(self.axes, self.shape)

    @cached_property
    def extent(self) -> Shape:
        """The size along Z, Y and X; Z is 1 for a flat image."""
        return tuple(size_of(axis, self.axes, self.shape) for axis in SPACE)

    @property
    def is_volume(self) -> bool:
        return self.extent[0] > 1

    @property
    def voxel_size(self) -> tuple[float, ...]:
        """The spacing along Z, Y and X; ones where it is unknown, and cubic if only Z is."""
        spacing = self.spacing or (1.0, 1.0)
        return spacing if len(spacing) == 3 else (min(spacing), *spacing)

    @property
    def frames(self) -> list[Frame]:
        sizes = [n for axis, n in zip(self.axes, self.shape, strict=True) if axis in FRAME]
        return list(np.ndindex(*sizes))

    @cached_property
    def has_alpha(self) -> bool:
        """Whether the last channel is opacity. In 'C' of four, last, its values tell."""
        count = size_of(CHANNEL, self.axes, self.shape)
        if "S" in self.axes:
            return count in (2, 4)
        return self.axes.endswith("C") and count == 4 and _looks_like_alpha(self._central_pixels())

    @property
    def channel_count(self) -> int:
        """How many channels there are to choose from. Alpha is not one."""
        return size_of(CHANNEL, self.axes, self.shape) - self.has_alpha

    @property
    def channels(self) -> tuple[int, ...]:
        return self.chosen_channels or tuple(range(self.channel_count))

    def index(self, frame: Frame, box: Box, axes: str | None = None) -> tuple[slice, ...]:
        """The slices that select a box from the image, or from an array with other `axes`."""
        where = dict(zip(SPACE, box, strict=True))
        frame_axes = [axis for axis in self.axes if axis in FRAME]
        where |= {axis: slice(i, i + 1) for axis, i in zip(frame_axes, frame, strict=True)}
        return tuple(where.get(axis, slice(None)) for axis in axes or self.axes)

    def read(self, frame: Frame, box: Box) -> np.ndarray:
        """A box as (channels and alpha, Z, Y, X), in the stored type. May be a view: read only."""
        return reordered(loaded(self.data[self.index(frame, box)]), self.axes, "C" + SPACE)

    def colours(self, stored: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """From `read`'s result: the chosen channels as new float32, and which pixels are missing.

        NaN, infinite and fully transparent pixels are missing. None means that none are.
        """
        values = np.empty((len(self.channels), *stored.shape[1:]), np.float32)
        with np.errstate(over="ignore"):
            for target, channel in zip(values, self.channels, strict=True):
                target[...] = stored[channel]
        missing = ~(stored[-1] > 0) if self.has_alpha else None
        if stored.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
            missing = ~finite.all(axis=0) | (False if missing is None else missing)
        return values, missing if missing is not None and missing.any() else None

    def _central_pixels(self) -> np.ndarray:
        half = (1, 1024, 1024)
        box = tuple(
            slice(max(n // 2 - h, 0), n // 2 + h) for n, h in zip(self.extent, half, strict=True)
        )
        step = 1 + max(min(n, 2048) for n in self.extent[1:]) // 256
        return self.read(self.frames[0], box)[:, :, ::step, ::step].reshape(4, -1)


def as_image(
    image: Any,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    channels: Sequence[int] | None = None,
    fits: Callable[[str, Shape], bool] | None = None,
    bit_depth: int | None = None,
) -> Image:
    """Check what a user gave as an image, and attach its meaning.

    Keywords win over what an `Image` or `ImageArray` carries. Where the axes are unknown,
    `fits(axes, shape)` may rule out readings; more than one left is an error.
    """
    unit = None
    stated: dict[str, Any] = {}
    if isinstance(image, Image | ImageArray):
        stated = {"bit_depth": image.bit_depth, "frame_interval": image.frame_interval}
        if axes is None or axes.upper() == image.axes:
            stated["channel_names"] = image.channel_names
            if spacing is None or np.array_equal(spacing, image.spacing or ()):
                stated["translation"] = image.translation
        if spacing is None and image.spacing is not None:
            spacing, unit = image.spacing, image.unit
            if axes is not None and "Z" not in axes.upper():
                spacing = spacing[-2:]
        axes = axes or image.axes
    if isinstance(image, Image):
        channels = image.chosen_channels if channels is None else channels
        stated["intensity_ratio"] = image.intensity_ratio
        image = image.data
    if bit_depth is not None:
        stated["bit_depth"] = checked_bit_depth(bit_depth)
    data = _checked_pixels(image)
    shape = tuple(data.shape)
    axes = checked_axes(axes, shape) if axes else only_reading(shape, spacing, fits, channels)
    result = Image(data, axes, _checked_spacing(spacing, axes), unit, **stated)
    if channels is not None:
        result = replace(result, chosen_channels=_checked_channels(channels, result.channel_count))
    if len(result.channels) > MAX_CHANNELS:
        raise InputError(
            f"The image has {len(result.channels)} channels, and the limit is {MAX_CHANNELS}. "
            f"Check its axes ('{axes}'), or choose fewer channels."
        )
    return result


def checked_bit_depth(bit_depth: int) -> int:
    if bit_depth not in range(8, 33):
        raise InputError(f"The bit depth must be a whole number from 8 to 32, not {bit_depth}.")
    return int(bit_depth)


def loaded(part: Any) -> np.ndarray:
    """Part of a lazy array, computed on the calling thread: the tile engine has its own pool."""
    return np.asarray(part.compute(scheduler="synchronous") if is_dask(part) else part)


def is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def reordered(array: np.ndarray, axes: str, wanted: str) -> np.ndarray:
    """A view with the `wanted` axes. Any that are added or dropped have length 1."""
    axes, wanted = axes.replace("S", "C"), wanted.replace("S", "C")
    array = array[tuple(slice(None) if axis in wanted else 0 for axis in axes)]
    kept = [axis for axis in axes if axis in wanted]
    array = array.transpose([kept.index(axis) for axis in wanted if axis in kept])
    return array[tuple(slice(None) if axis in kept else None for axis in wanted)]


def _checked_pixels(image: Any) -> Any:
    if hasattr(image, "filled") and isinstance(image, np.ma.MaskedArray):  # slow to import
        image = np.ma.filled(image.astype(np.float32), np.nan)
    is_lazy = not isinstance(image, np.ndarray) and hasattr(image, "shape")
    try:
        data = image if is_lazy and isinstance(image.dtype, np.dtype) else np.asarray(image)
    except (ValueError, AttributeError) as error:
        raise InputError("The image is not an array of numbers.") from error
    if data.dtype.kind not in "buif":
        raise InputError(
            f"The image must hold real numbers, not {data.dtype}. To open a file, use read_image."
        )
    if not 0 < math.prod(data.shape) <= MAX_PIXELS:
        raise InputError(f"An image of shape {data.shape} is empty, or over {MAX_PIXELS:,} values.")
    return data


def only_reading(
    shape: Shape,
    spacing: Sequence[float] | None,
    fits: Callable[[str, Shape], bool] | None,
    channels: Sequence[int] | None = None,
    known: str | None = None,
) -> str:
    """The axes of an array, if only one reading can be right. `known` is as in `possible_axes`."""
    readings = possible_axes(shape, known)
    if channels is None and not fits:
        readings = [a for a in readings if size_of("C", a, shape) <= MAX_CHANNELS] or readings
    if spacing is not None and np.size(spacing) == 3:
        readings = [axes for axes in readings if "Z" in axes] or readings
    if fits:
        # Where none fits, the caller's own check explains why better than "ambiguous" would.
        readings = [axes for axes in readings if fits(axes, shape)] or readings[:1]
    if len(readings) > 1:
        raise InputError(
            f"The axes of an image of shape {shape} are ambiguous: they could be "
            f"{' or '.join(readings[:4])} (Z is depth, T time, C channels). Say which with "
            f"axes='{readings[0]}', or --axes {readings[0]} on the command line."
        )
    return readings[0]


def _checked_spacing(spacing: Sequence[float] | None, axes: str) -> tuple[float, ...] | None:
    if spacing is None:
        return None
    spatial = [axis for axis in SPACE if axis in axes]
    try:
        sizes = tuple(float(size) for size in spacing)
    except (TypeError, ValueError):
        sizes = ()
    if len(sizes) not in (2, len(spatial)) or not all(0 < size < math.inf for size in sizes):
        raise InputError(
            f"The spacing {spacing} must be one positive number for each of {', '.join(spatial)}."
        )
    return sizes


def _checked_channels(channels: Sequence[int], count: int) -> tuple[int, ...]:
    chosen = tuple(np.atleast_1d(channels).tolist())
    if not chosen or len(set(chosen)) < len(chosen) or not set(chosen) <= set(range(count)):
        raise InputError(
            f"The channels {list(chosen)} cannot be chosen: the image has {count}, numbered from "
            f"0 to {count - 1}. Choose at least one, and each only once."
        )
    return tuple(map(int, chosen))


def _looks_like_alpha(pixels: np.ndarray) -> bool:
    """Opacity is constant, or mostly at full scale wherever it is not 0. A stain is neither."""
    pixels = pixels[:, np.isfinite(pixels).all(axis=0)]
    shown = pixels[3][pixels[3] > 0]
    if not shown.size:
        return False
    opaque = shown == shown.max()
    constant = opaque.all() and shown.size == pixels.shape[1]
    return bool(constant or (opaque.mean() >= 0.5 and shown.max() >= pixels[:3].max()))
