"""The kind of image that a model was fitted on, and whether another image is of that kind."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..defaults import MAX_PIXELS
from ..errors import InputError
from .appearance import Appearance
from .axes import CHANNEL, FRAME, SPACE, Shape, size_of
from .depth import Encoding, ratio_between, type_name, value_levels
from .image import Image, as_image
from .sampling import survey_pixels
from .units import conversion, length_unit

_PIXEL_SIZE_TOLERANCE = 1.25
_CENTRED = 0.2  # values that reach this far below zero, for their height, have been shifted
_FAR = 4  # times the trained values
_COUNTS = 16  # floats that reach this are no fractions of white
_SURVEYED_FRAMES, _SURVEYED_PIXELS = 3, 2**13
_MOST_BITS = 64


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
    step: float | None = None  # that all values are multiples of
    bit_depth: int | None = None
    ratios: tuple[tuple[str, float], ...] = ()  # for the other types among the training images
    appearances: tuple[Appearance, ...] = ()  # of the training images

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
            value_levels(colours),
            Encoding.of(image, colours).step,
            image.bit_depth,
        )

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Signature":
        """Rebuild a stored signature. Damage raises TypeError or ValueError."""
        signature = cls(**{name: _frozen(value) for name, value in fields.items()})
        appearances = tuple(map(Appearance.from_json, fields.get("appearances", ())))
        signature = replace(signature, appearances=appearances)
        for part, is_valid in signature._checks().items():
            if not is_valid:
                raise ValueError(f"its images have no valid {part}")
        return signature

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

        It is 1 for the training type, whatever the image shows. Raises `UnknownBitDepth` where the
        ratio is in doubt, and `InputError` for values that no ratio explains.
        """
        is_same_type = _type_of(image) == self._type
        if is_same_type and image.data.dtype.itemsize == 1:
            return 1.0
        colours = _survey(image)
        if not len(colours):
            return 1.0
        self._check_zero(colours, image)
        ratio = image.intensity_ratio or self._ratio([Encoding.of(image, colours)])
        self._check_scale(colours, image, ratio)
        return ratio

    def fits(self, axes: str, shape: Shape) -> bool:
        """Whether an unlabelled array, read with these axes, could be such an image."""
        count = size_of(CHANNEL, axes, shape)
        has_depth = size_of("Z", axes, shape) > 1
        if len(shape) == len(self.axes) and not self.axes.endswith(("C", "S")):
            return axes == self.axes
        return has_depth == self.is_volume and self.channel_count in (count, count - (count == 4))

    @property
    def _type(self) -> str:
        return type_name(np.dtype(self.dtype))

    @property
    def _encoding(self) -> Encoding:
        return Encoding(np.dtype(self.dtype), self.levels[1], self.step, self.bit_depth)

    def _ratio(self, alike: Sequence[Encoding]) -> float:
        """The one ratio for some images of one type."""
        new = Encoding.pooled(alike)
        name, trained = type_name(new.dtype), dict(self.ratios)
        if name == self._type:
            return 1.0
        if name in trained and not new.bit_depth:
            return trained[name]
        return ratio_between(self._encoding, new)

    def _check_zero(self, colours: np.ndarray, image: Image) -> None:
        """Refuse z-scores and the like against raw counts, and the reverse."""
        (dark, bright), (trained_dark, trained_bright) = value_levels(colours), self.levels
        if trained_dark >= 0:
            is_foreign = dark < -_CENTRED * bright
        else:
            is_foreign = image.data.dtype.kind in "ub" and trained_dark < -_CENTRED * trained_bright
        if is_foreign:
            raise self._foreign(colours, image)

    def _check_scale(self, colours: np.ndarray, image: Image, ratio: float) -> None:
        """Refuse an image that lies mostly far beyond the trained values."""
        trained_dark, trained_bright = self.levels
        spread, middle = trained_bright - trained_dark, float(np.median(colours)) / ratio
        if middle < trained_dark - _FAR * spread and trained_dark < 0:
            raise self._foreign(colours, image)
        is_like_bytes = self.step == 1 and middle < 2**8  # which are never refused
        if spread > 0 and middle > _FAR * max(trained_bright, spread) and not is_like_bytes:
            raise self._foreign(colours, image)
        self._check_floats(colours, image)

    def _check_floats(self, colours: np.ndarray, image: Image) -> None:
        """Floats from 0 to 1 and floats that hold counts are two ways of storing in one type."""
        if _type_of(image) == self._type == "float":
            dim, bright = sorted([self.levels[1], value_levels(colours)[1]])
            if 0 < dim <= 1 and bright > _COUNTS * dim and bright > _COUNTS:
                raise self._foreign(colours, image)

    def _foreign(self, colours: np.ndarray, image: Image) -> InputError:
        (dark, bright), (trained_dark, trained_bright) = value_levels(colours), self.levels
        return InputError(
            f"The model was made from values of about {trained_dark:.4g} to "
            f"{trained_bright:.4g} ({self.dtype}), but this image has {dark:.4g} to "
            f"{bright:.4g} ({image.data.dtype.name}). Process both in the same way, or train a "
            "model on images like it."
        )

    def _checks(self) -> dict[str, bool]:
        axes, channels, spacing = self.axes, self.channels, self.spacing
        count, bits = self.channel_count, self.bit_depth
        return {
            "axes": isinstance(axes, str)
            and {"Y", "X"} <= set(axes) <= {*SPACE, *CHANNEL, *FRAME}
            and len(set(axes)) == len(axes)
            and isinstance(self.is_volume, bool)
            and ("Z" in axes or not self.is_volume),
            "channels": _is_whole(count, 1, MAX_PIXELS)
            and 0 < len(channels) == len(set(channels))
            and all(_is_whole(channel, 0, count - 1) for channel in channels),
            "pixel size": (self.unit is None or length_unit(self.unit) == self.unit)
            and (spacing is None or (len(spacing) == 2 + ("Z" in axes) and _are_positive(spacing))),
            "type": isinstance(self.dtype, str) and np.dtype(self.dtype).kind in "buif",
            "levels": len(self.levels) == 2
            and -math.inf < self.levels[0] <= self.levels[1] < math.inf,
            "bit depth": (bits is None or _is_whole(bits, 1, _MOST_BITS))
            and (self.step is None or _are_positive([self.step]))
            and _are_positive(dict(self.ratios).values()),
        }


class RunRatios:
    """One intensity ratio for all of a run's images of one type, whatever their order.

    `open_all` yields the run's images. It is called once, and only if one is of another type than
    the training images.
    """

    def __init__(self, signature: Signature, open_all: Callable[[], Iterable[Image]]) -> None:
        self._signature, self._open_all = signature, open_all

    def pinned(self, image: Image) -> Image:
        """`image` with its `intensity_ratio`. Raises `UnknownBitDepth` if that is in doubt."""
        is_same_type = _type_of(image) == self._signature._type
        alike = [] if is_same_type else self._other_types.get(_type_of(image), [])
        ratio = self._signature._ratio(alike) if alike else 1.0
        return replace(image, intensity_ratio=ratio)

    @cached_property
    def _other_types(self) -> dict[str, list[Encoding]]:
        encodings = defaultdict(list)
        for image in self._open_all():
            if _type_of(image) == self._signature._type:
                continue
            try:
                colours = _survey(self._signature.accept(image))
            except InputError:  # reported when that image's own turn comes
                continue
            if len(colours):
                encodings[_type_of(image)].append(Encoding.of(image, colours))
        return encodings


def training_signature(
    images: Sequence[Image], colours: Sequence[np.ndarray]
) -> tuple[Signature, list[float]]:
    """The signature of some training images, and each one's storage factor.

    `colours` has a (pixels, channels) sample of each image. The first that has any gives the type.
    """
    sampled = [pair for pair in zip(images, colours, strict=True) if len(pair[1])]
    lead = sampled[0][0]
    own_type = [part for image, part in sampled if _type_of(image) == _type_of(lead)]
    first = Signature.of(lead, own_type[0])
    for image, part in sampled:
        first._check_floats(part, image)
    signature = Signature.of(lead, np.vstack(own_type))
    others = defaultdict(list)
    for image, part in sampled:
        if _type_of(image) != signature._type:
            signature._check_zero(part, image)
            others[_type_of(image)].append(Encoding.of(image, part))
    ratios = {name: signature._ratio(alike) for name, alike in others.items()}
    levels = value_levels(
        np.vstack([part / ratios.get(_type_of(image), 1) for image, part in sampled])
    )
    factors = [ratios.get(_type_of(image), 1.0) for image in images]
    appearances = tuple(map(Appearance.of, images, factors))
    known = tuple(sorted(ratios.items()))
    return replace(signature, levels=levels, ratios=known, appearances=appearances), factors


def _survey(image: Image) -> np.ndarray:
    frames = image.frames
    step = math.ceil(len(frames) / _SURVEYED_FRAMES)
    return survey_pixels(image, frames[::step], _SURVEYED_PIXELS)


def _type_of(image: Image) -> str:
    return type_name(image.data.dtype)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _is_whole(value: object, least: int, most: int) -> bool:
    return type(value) is int and least <= value <= most


def _are_positive(values: Iterable[float]) -> bool:
    return all(0 < value < math.inf for value in values)


def _size_text(spacing: Sequence[float], unit: str | None) -> str:
    return " x ".join(f"{size:.4g}" for size in spacing) + (f" {unit}" if unit else "")
