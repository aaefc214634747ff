"""How an image's numbers stand for brightness, and the ratio between two ways of storing it.

Only the type, a stated bit depth, and facts that no exposure could produce are used. How bright a
picture looks is never evidence, since a dim 16-bit field looks just like a bright 12-bit one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from .image import Image

_CAMERA_BITS = (8, 10, 12, 14, 16)
_CAMERA_SCALES = tuple(2.0**bits - 1 for bits in _CAMERA_BITS)
_BYTE = _CAMERA_SCALES[0]
_STRETCHED_BYTE_STEPS = (257.0, 256.0)  # how programs turn 8 bits into 16
_OVERSHOOT = 2  # processed floats go this far beyond their full scale
_DARK, _BRIGHT = 0.05, 0.999  # quantiles
_ROUNDING = 0.02  # of a step
_LEAST_LEVELS = 4  # fewer distinct values could be multiples of a step by chance


class UnknownBitDepth(InputError):
    """An image is of another type than the model's, and nothing says how the two compare."""

    def __init__(self, message: str, brightest: float = 0) -> None:
        super().__init__(message)
        self.choices = {
            f"{bits} bits (0 to {scale:.0f})": bits
            for bits, scale in zip(_CAMERA_BITS, _CAMERA_SCALES, strict=True)
            if scale >= min(brightest, _CAMERA_SCALES[-1])
        }


@dataclass(frozen=True)
class Encoding:
    """What is known about the way in which some pixels are stored."""

    dtype: np.dtype
    brightest: float
    step: float | None  # see `_step`
    bit_depth: int | None  # as the file or the user states it

    @classmethod
    def of(cls, image: Image, colours: np.ndarray) -> "Encoding":
        """From a sample of the image's colours."""
        dtype = image.data.dtype
        step = 1.0 if dtype.itemsize == 1 else _step(colours)
        # Processed floats may have wild outliers. One large count, though, rules out a small depth.
        brightest = float(colours.max()) if step else value_levels(colours)[1]
        return cls(dtype, brightest, step, image.bit_depth)

    @classmethod
    def pooled(cls, alike: Sequence["Encoding"]) -> "Encoding":
        """For several images of one type, as if they were one."""
        shown = [encoding for encoding in alike if encoding.brightest] or alike
        return replace(
            max(shown, key=lambda encoding: encoding.brightest),
            step=min(encoding.step or 0 for encoding in shown) or None,
            bit_depth=max(encoding.bit_depth or 0 for encoding in shown) or None,
        )

    @property
    def holds_fractions(self) -> bool:
        """Whether white is 1. Otherwise the values are a camera's counts."""
        return self.dtype.kind == "f" and self.brightest <= _OVERSHOOT and (self.step or 0) < 1

    @property
    def count(self) -> float | None:
        """The stored size of one count, unless fractions have lost all trace of it."""
        return self.step if self.holds_fractions else 1.0

    @property
    def white(self) -> float | None:
        """The value of full brightness, where that is stated or beyond doubt."""
        if self.holds_fractions or self.dtype.kind == "b":
            return 1.0
        if self.dtype.itemsize == 1:
            return _BYTE
        if self.bit_depth:
            return 2.0**self.bit_depth - 1
        if self.step in _STRETCHED_BYTE_STEPS:
            return _BYTE * self.step
        top = self._type_limit
        if self.brightest <= _CAMERA_SCALES[-1] < top:  # 16 bits in a wider type
            top = _CAMERA_SCALES[-1]
        return top if max(top / 4, _CAMERA_SCALES[-2]) < self.brightest else None

    def could_be_cast_to(self, other: "Encoding") -> bool:
        """Whether these counts fit, unchanged, in the other's range."""
        if not (self.count and other.count):
            return False
        if self.holds_fractions:
            needed = 1 / self.count
        elif self.bit_depth and self.dtype.itemsize > 1:
            needed = 2.0**self.bit_depth - 1
        else:
            is_processed = self.dtype.kind == "f" and self.step is None
            needed = self.brightest / (_OVERSHOOT if is_processed else 1)
        room = 1 / other.count if other.holds_fractions else other._type_limit
        return round(needed) <= room + _ROUNDING

    @property
    def _type_limit(self) -> float:
        if self.dtype.kind in "iu":
            return _BYTE if self.dtype.itemsize == 1 else float(np.iinfo(self.dtype).max)
        return 1.0 if self.dtype.kind == "b" else math.inf


def ratio_between(trained: Encoding, new: Encoding) -> float:
    """How many times as large `new` stores the same brightness: 257 for 16 bits against 8."""
    if not new.brightest:
        return 1.0
    is_cast = trained.could_be_cast_to(new) and new.could_be_cast_to(trained)
    if is_cast and new.count and trained.count:
        return new.count / trained.count
    # A depth that is stated for 8 bits or for fractions is that of the data they were made from.
    trained_white = trained.white or (new.bit_depth and 2.0**new.bit_depth - 1)
    # Programs divide 12 bits by 65535 as often as by 4095, so a file's word does not settle that.
    is_open = new.count is None and not new.bit_depth and trained.bit_depth not in (None, 8, 16)
    if new.white and trained_white and not is_open:
        return new.white / trained_white
    unknown = trained if new.white else new
    raise UnknownBitDepth(
        f"The model was made from {trained.dtype.name} images, with values up to about "
        f"{trained.brightest:.5g}, but this one is {new.dtype.name}, with values up to "
        f"{new.brightest:.5g}. Say how many bits the {unknown.dtype.name} values really have (Bit "
        "depth in the window, --bit-depth in a command, bit_depth= in read_image), or store all "
        "images alike.",
        unknown.brightest,
    )


def type_name(dtype: np.dtype) -> str:
    """Floats of all widths are one type, since converting between them keeps the values."""
    return "float" if dtype.kind == "f" else dtype.name


def value_levels(colours: np.ndarray) -> tuple[float, float]:
    """The dark and the bright end of a sample, whatever a few outliers do."""
    values = colours.ravel("K")
    ranks = (round(share * (values.size - 1)) for share in (_DARK, _BRIGHT))
    # One rank at a time is vectorised, and several times as quick as np.quantile.
    dark, bright = (np.partition(values, rank)[rank] for rank in ranks)
    return float(dark), float(bright)


def _step(values: np.ndarray) -> float | None:
    """The step that all values are multiples of, if a usual conversion leaves it.

    That is 1 for whole numbers, 257 or 256 for 8 bits stretched to 16, and 1/255 and the like for
    counts that were divided by their full scale.
    """
    levels = np.unique(values).astype(float)
    steps = [1.0]
    if len(levels) >= _LEAST_LEVELS and levels[-1] <= _CAMERA_SCALES[-1]:
        fractions = [1 / scale for scale in _CAMERA_SCALES if levels[-1] <= 1]
        steps = [*_STRETCHED_BYTE_STEPS, 1.0, *fractions]
    for step in steps:
        multiples = np.rint(levels / step)
        error = np.abs(levels - multiples * step).max()
        if error <= _ROUNDING * min(step, 1) and (np.diff(multiples) > 0).all():
            return step
    return None


def full_scales(dtype: np.dtype, bright: float) -> list[float]:
    """The values that might stand for full brightness, the smallest first."""
    if dtype.kind == "b":
        return [1.0]
    if dtype.itemsize == 1:
        return [_BYTE]
    if dtype.kind == "f":
        scales = [1.0, *_CAMERA_SCALES]
    else:
        top = float(np.iinfo(dtype).max)
        scales = [*(scale for scale in _CAMERA_SCALES if scale < top), top]
    slack = _OVERSHOOT if dtype.kind == "f" else 1
    return [scale for scale in scales if scale * slack >= bright] or [scales[-1]]
