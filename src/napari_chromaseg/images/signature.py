"""The kind of image that a model was fitted on, and whether another image is of that kind."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError
from .axes import CHANNEL, Shape, size_of
from .image import Image, as_image
from .sampling import survey_pixels
from .units import conversion

_PIXEL_SIZE_TOLERANCE = 1.25
_CENTRED = 0.2  # values that reach this far below zero, for their height, have been shifted
_FAR = 4
_INTEGER_FULL_SCALES = (255.0, 1023.0, 4095.0, 16383.0, 65535.0)


@dataclass(frozen=True)
class Signature:
    axes: str
    channel_count: int
    channels: tuple[int, ...]
    is_volume: bool
    spacing: tuple[float, ...] | None
    unit: str | None
    dtype: str
    levels: tuple[float, float]  # dark and bright, in the stored units

    @classmethod
    def of(cls, image: Image, colours: np.ndarray) -> "Signature":
        """Describe `image`, given a sample of its colours."""
        return cls(
            image.axes,
            image.channel_count,
            image.channels,
            image.is_volume,
            image.spacing,
            image.unit,
            image.data.dtype.name,
            _levels(colours),
        )

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Signature":
        values: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in fields.items()
        }
        return cls(**values)

    def accept(
        self, image: Any, axes: str | None = None, spacing: Sequence[float] | None = None
    ) -> Image:
        """`image` with the model's choice of channels, or an error if it has other channels."""
        checked = as_image(image, axes, spacing, fits=self.fits)
        if checked.channel_count != self.channel_count:
            raise InputError(
                f"The model was made from images with {self.channel_count} channel(s), but this "
                f"one has {checked.channel_count} (shape {checked.shape}, axes {checked.axes}). "
                "Check its axes, or train a model on images like it."
            )
        return replace(checked, chosen_channels=self.channels)

    def check_geometry(self, image: Image) -> None:
        """For models that look at neighbours: refuse a missing depth or another pixel size."""
        if self.is_volume and not image.is_volume:
            raise InputError(
                f"The model was trained on a z-stack, but this image (axes {image.axes}) has no "
                "depth. Check its axes, or train a model on flat images."
            )
        if self.spacing is None or image.spacing is None:
            return
        compared = slice(-3 if self.is_volume else -2, None)
        ours, theirs = self.spacing[compared], image.spacing[compared]
        ratio = np.divide(theirs, ours) * conversion(image.unit, self.unit)
        if np.abs(np.log(ratio)).max() > np.log(_PIXEL_SIZE_TOLERANCE):
            raise InputError(
                f"The model was trained at a pixel size of {_size_text(ours, self.unit)}, but this "
                f"image has {_size_text(theirs, image.unit)}. Resample the image, correct its "
                "spacing, or train a model at this pixel size."
            )

    def storage_factor(self, image: Image) -> float:
        """How many times as large `image` stores the same brightness: 257 for 16 bits against 8.

        Only the ratios between usual bit depths are considered, and of those that put the image
        within the trained levels, the smallest change wins. So a dim or empty field stays dim.
        """
        dtype = image.data.dtype
        if dtype.name == self.dtype and dtype.itemsize == 1:
            return 1.0
        frames = image.frames
        colours = survey_pixels(image, frames[:: -(-len(frames) // 3)], 2**13)
        if not len(colours):
            return 1.0
        dark, bright = _levels(colours)
        trained_dark, trained_bright = self.levels
        trained_type, scales = np.dtype(self.dtype), full_scales(dtype, bright)
        trained_scales = full_scales(trained_type, trained_bright)
        factors = {new / trained_scales[0] for new in scales}
        same_type = dtype.name == self.dtype or dtype.kind == trained_type.kind == "f"
        # Converting integers to another type often divides by their type's range, used or not.
        converted = not same_type and trained_type.kind != "f"
        by_type = {scales[0] / trained_scales[-1]} - factors if converted else set()
        floor = max(trained_bright, 1e-30) / 255

        def misfit(factor: float) -> float:
            low, high = np.log(np.maximum([dark / factor, bright / factor], floor))
            trained_low, trained_high = np.log(np.maximum([trained_dark, trained_bright], floor))
            outside = max(trained_low - low, 0) + max(high - trained_high, 0)
            nearer_end = min(abs(low - trained_low), abs(high - trained_high))
            # Exposure varies: the same type keeps its meaning unless it is off fourfold.
            change = 0 if factor == 1 else np.log(4) if same_type else 0.1
            change += 0.05 * (factor in by_type)
            both_ends = abs(low - trained_low) + abs(high - trained_high)
            return float(outside + 0.3 * nearer_end + 0.05 * both_ends + change)

        factor = min(sorted(factors | {1.0} if same_type else factors | by_type), key=misfit)
        self._check_levels(dark, bright, dtype, factor)
        return factor

    def _check_levels(self, dark: float, bright: float, dtype: np.dtype, factor: float) -> None:
        """Refuse values that no bit depth explains, such as z-scores against raw counts."""
        trained_dark, trained_bright = self.levels
        spread = trained_bright - trained_dark
        if trained_dark >= 0:
            is_foreign = dark < -_CENTRED * bright
        else:
            is_foreign = dark / factor < trained_dark - _FAR * spread
            is_foreign |= dtype.kind in "ub" and trained_dark < -_CENTRED * trained_bright
        if is_foreign or (spread > 0 and dark / factor > _FAR * max(trained_bright, spread)):
            raise InputError(
                f"The model was made from values of about {trained_dark:.4g} to "
                f"{trained_bright:.4g} ({self.dtype}), but this image has {dark:.4g} to "
                f"{bright:.4g} ({dtype.name}). Process both in the same way, or train a model on "
                "images like it."
            )

    def fits(self, axes: str, shape: Shape) -> bool:
        """Whether an unlabelled array, read with these axes, could be such an image."""
        count = size_of(CHANNEL, axes, shape)
        has_depth = size_of("Z", axes, shape) > 1
        if len(shape) == len(self.axes) and not self.axes.endswith(("C", "S")):
            return axes == self.axes
        return has_depth == self.is_volume and self.channel_count in (count, count - (count == 4))


def _levels(colours: np.ndarray) -> tuple[float, float]:
    dark, bright = np.quantile(colours, [0.05, 0.999], method="nearest")
    return float(dark), float(bright)


def full_scales(dtype: np.dtype, bright: float) -> list[float]:
    """The values that might stand for full brightness, the smallest first."""
    if dtype.kind == "b":
        return [1.0]
    if dtype.itemsize == 1:
        return [255.0]
    if dtype.kind == "f":
        scales = [1.0, *_INTEGER_FULL_SCALES]
    else:
        top = float(np.iinfo(dtype).max)
        scales = [*(scale for scale in _INTEGER_FULL_SCALES if scale < top), top]
    slack = 2 if dtype.kind == "f" else 1  # processed floats overshoot
    return [scale for scale in scales if scale * slack >= bright] or [scales[-1]]


def _size_text(spacing: Sequence[float], unit: str | None) -> str:
    return " x ".join(f"{size:.4g}" for size in spacing) + (f" {unit}" if unit else "")
