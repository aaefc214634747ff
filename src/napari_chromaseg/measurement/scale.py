"""The one place where pixels become lengths, areas and units."""

import math
from dataclasses import dataclass, replace

from ..images.image import Image
from ..images.units import conversion, length_unit

_MICROSCOPIC = ("Å", "nm", "µm")


def in_unit(image: Image, unit: str | None) -> Image:
    """A pixel size that has a unit is converted to `unit`. One that has none is given it."""
    if not unit:
        return image
    factor = conversion(length_unit(image.unit), length_unit(unit))
    spacing, translation = (
        lengths and tuple(factor * length for length in lengths)
        for lengths in (image.spacing, image.translation)
    )
    return replace(image, spacing=spacing, translation=translation, unit=length_unit(unit) or unit)


@dataclass(frozen=True)
class Scale:
    """The size of a pixel along (Z,) Y and X: ones where it is unknown."""

    size: tuple[float, ...]
    unit: str | None = None

    @classmethod
    def of(cls, image: Image) -> "Scale":
        return cls.stated(image.spacing, image.unit, image.is_volume)

    @classmethod
    def stated(
        cls, spacing: tuple[float, ...] | None, unit: str | None, is_volume: bool
    ) -> "Scale":
        """A volume whose distance between planes is unknown is measured in voxels."""
        depth = 3 if is_volume else 2
        if spacing is not None and len(spacing) < depth:
            return cls((1.0,) * depth)
        return cls(tuple(spacing or (1.0,) * depth)[-depth:], unit)

    @property
    def is_volume(self) -> bool:
        return len(self.size) == 3

    @property
    def pixel_area(self) -> float:
        """In 3D, the volume of a voxel."""
        return math.prod(self.size)

    @property
    def length_unit(self) -> str:
        return self.unit or ("pixels" if set(self.size) == {1} else "scale units")

    @property
    def area_unit(self) -> str:
        """The unit of area, or of volume in 3D."""
        if self.length_unit == "pixels":
            return "voxels" if self.is_volume else "pixels"
        return self.length_unit + ("³" if self.is_volume else "²")

    @property
    def density_unit(self) -> tuple[float, str]:
        """The area, in `area_unit`, that objects are counted per, and its name."""
        if self.unit in _MICROSCOPIC:
            per = Scale(self.size, "mm").area_unit
            return conversion("mm", self.unit) ** len(self.size), f"per {per}"
        if self.length_unit == "pixels":
            return 1e6, f"per million {self.area_unit}"
        return 1.0, f"per {self.area_unit}"

    def length_in(self, other: "Scale") -> float:
        """One unit of length in the unit of `other`. Unless both are physical, pixels compare."""
        if length_unit(self.unit) and length_unit(other.unit):
            return conversion(self.unit, other.unit)
        return other.size[-1] / self.size[-1]
