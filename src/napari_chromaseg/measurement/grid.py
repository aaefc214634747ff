"""The grid that masks lie on: its axes, pixel size and unit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..defaults import MAX_MASK_PIXELS
from ..errors import InputError
from ..images.array import ImageArray
from ..images.axes import CHANNEL, FRAME, SPACE, Shape
from ..images.image import Image, as_image, reordered
from ..images.units import conversion
from .scale import Scale, in_unit

AXIS_ORDER = FRAME + SPACE  # a mask that does not name its axes has the last of these


@dataclass(frozen=True)
class Grid:
    """Evaluation works on stacks of shape (frames, [Z,] Y, X); this converts to and from them."""

    axes: str
    shape: Shape
    spacing: tuple[float, ...] | None
    unit: str | None

    @classmethod
    def of(cls, image: Image) -> "Grid":
        return cls(image.label_axes, image.label_shape, image.spacing, image.unit)

    @property
    def is_volume(self) -> bool:
        return "Z" in self.axes and self.shape[self.axes.index("Z")] > 1

    @property
    def space(self) -> str:
        return SPACE if self.is_volume else SPACE[1:]

    @property
    def pixel_size(self) -> tuple[float, ...]:
        """The spacing along `space`; ones where it is unknown."""
        return self.scale.size

    @property
    def scale(self) -> Scale:
        return Scale.stated(self.spacing, self.unit, self.is_volume)

    @property
    def length_unit(self) -> str:
        return self.scale.length_unit

    @property
    def area_unit(self) -> str:
        return self.scale.area_unit

    def stacked(self, array: np.ndarray) -> np.ndarray:
        ordered = reordered(np.asarray(array), self.axes, AXIS_ORDER)
        return np.ascontiguousarray(ordered.reshape(-1, *ordered.shape[-len(self.space) :]))

    def unstacked(self, stack: np.ndarray) -> ImageArray:
        sizes = dict(zip(self.axes, self.shape, strict=True))
        ordered = stack.reshape([sizes.get(axis, 1) for axis in AXIS_ORDER])
        return ImageArray(
            reordered(ordered, AXIS_ORDER, self.axes), self.axes, self.spacing, self.unit
        )

    def index(self, frame: int, position: Sequence[float]) -> tuple[float, ...]:
        """A place in a stack, as coordinates along the mask's own axes."""
        sizes = dict(zip(self.axes, self.shape, strict=True))
        frames = np.unravel_index(frame, [sizes.get(axis, 1) for axis in FRAME])
        where: dict[str, Any] = dict(zip(FRAME + self.space, [*frames, *position], strict=True))
        return tuple(float(where.get(axis, 0)) for axis in self.axes)


def on_one_grid(
    masks: list[tuple[str, Any]],
    axes: str | None,
    spacing: Sequence[float] | None,
    unit: str | None,
) -> tuple[Grid, list[Image]]:
    """Check that the named masks line up. What one knows of axes and pixel size holds for all."""
    known = axes or next(filter(None, (getattr(m, "axes", None) for _, m in masks)), None)
    images = [_as_mask(mask, name, axes, known, spacing) for name, mask in masks]
    for (name, _), image in zip(masks, images, strict=True):
        check_fits_in_memory(image, name)
    first_name, first = masks[0][0], images[0]
    for (name, _), image in zip(masks[1:], images[1:], strict=True):
        if image.label_shape != first.label_shape:
            raise InputError(
                f"{first_name} has shape {first.label_shape}, but {name} has shape "
                f"{image.label_shape}. Choose two masks of the same image."
            )
        if not _same_pixel_size(first, image):
            raise InputError(
                f"{first_name} has pixels of {first.spacing} {first.unit}, but {name} has pixels "
                f"of {image.spacing} {image.unit}. Give the true spacing, or choose other masks."
            )
    best = in_unit(max(images, key=lambda image: (bool(image.unit), bool(image.spacing))), unit)
    return Grid(best.label_axes, best.label_shape, best.spacing, best.unit), images


def mask_image(
    mask: Any, axes: str | None, spacing: Sequence[float] | None, unit: str | None
) -> Image:
    """Check one mask, of any size, and attach its meaning."""
    return in_unit(_as_mask(mask, "The mask", axes, None, spacing), unit)


def check_fits_in_memory(mask: Image, name: str) -> None:
    if math.prod(mask.label_shape) > MAX_MASK_PIXELS:
        raise InputError(
            f"{name} has shape {mask.shape}, and masks are measured in memory, up to "
            f"{MAX_MASK_PIXELS:,} pixels. Crop it, or use a coarser level."
        )


def _as_mask(
    mask: Any, name: str, given: str | None, known: str | None, spacing: Sequence[float] | None
) -> Image:
    shape = tuple(mask.shape) if hasattr(mask, "shape") else np.shape(mask)
    if not 2 <= len(shape) <= 6:
        raise InputError(
            f"{name} is not a mask: it has shape {shape}. To open a file, use read_labels."
        )
    axes = given or getattr(mask, "axes", None) or known
    if axes and len(axes) != len(shape):
        plain = "".join(axis for axis in axes.upper() if axis not in CHANNEL)
        if len(shape) == len(plain) + 1 and shape[-1] in (3, 4):
            axes = plain + "S"
        elif len(shape) == len(plain):
            axes = plain
        else:
            axes = given
    if not axes:
        is_coloured = len(shape) > 2 and shape[-1] in (3, 4) and min(shape[-3:-1]) > 4
        axes = (AXIS_ORDER + "S" if is_coloured else AXIS_ORDER)[-len(shape) :]
    return as_image(mask, axes, spacing)


def _same_pixel_size(first: Image, second: Image) -> bool:
    if not (first.spacing and first.unit and second.spacing and second.unit):
        return True
    sizes = zip(first.spacing[::-1], second.spacing[::-1], strict=False)
    factor = conversion(second.unit, first.unit)
    return all(math.isclose(a, b * factor, rel_tol=1e-3) for a, b in sizes)
