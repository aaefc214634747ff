"""Where a layer lies in napari's world, and whether two layers lie on each other."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer
from pint import get_application_registry

from ...errors import InputError
from ...images.axes import Shape

PLACEMENT_EVENTS = ("scale", "translate", "rotate", "shear", "affine", "units")

_TOLERANCE = 0.05  # pixels


@dataclass(frozen=True, eq=False)
class Placement:
    """A copy of a layer's transforms: world = affine(rotate @ shear @ (scale * x) + translate)."""

    scale: np.ndarray
    translate: np.ndarray
    rotate: np.ndarray
    shear: np.ndarray  # upper triangular
    affine: np.ndarray
    units: tuple[str, ...]
    axis_labels: tuple[str, ...]

    @classmethod
    def of(cls, layer: Layer) -> "Placement":
        return cls.from_options(
            {name: getattr(layer, name) for name in (*PLACEMENT_EVENTS, "axis_labels")}
            | {"affine": layer.affine.affine_matrix}
        )

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> "Placement":
        ndim = len(options["scale"])
        shear = np.array(options["shear"], float)
        if shear.ndim == 1:
            shear = np.eye(ndim)
            shear[np.triu_indices(ndim, 1)] = options["shear"]
        return cls(
            np.array(options["scale"], float),
            np.array(options["translate"], float),
            np.array(options["rotate"], float),
            shear,
            np.array(options["affine"], float),
            tuple(map(_unit_name, options["units"])),
            tuple(options["axis_labels"]),
        )

    def options(self) -> dict[str, Any]:
        """Keywords for a new layer. They are plain JSON values."""
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    def apply_to(self, layer: Layer) -> None:
        current = Placement.of(layer).options()
        for name, value in self.options().items():
            if value != current[name]:
                setattr(layer, name, np.array(value) if name == "affine" else value)

    def of_axes(self, kept: Sequence[int]) -> "Placement":
        """The placement of a layer that has only some of these axes."""
        kept = list(kept)
        square, with_offset = np.ix_(kept, kept), np.ix_([*kept, -1], [*kept, -1])
        return Placement(
            self.scale[kept],
            self.translate[kept],
            self.rotate[square],
            self.shear[square],
            self.affine[with_offset],
            tuple(self.units[axis] for axis in kept),
            tuple(self.axis_labels[axis] for axis in kept),
        )

    def coarser(self, factors: Sequence[float]) -> "Placement":
        """The placement of a layer whose pixels each cover `factors` of these."""
        centre = self.rotate @ self.shear @ (self.scale * (np.array(factors) - 1) / 2)
        return replace(self, scale=self.scale * factors, translate=self.translate + centre)

    def in_units(self, units: Sequence[Hashable] | None) -> "Placement":
        """The same place, measured in other units. Those of another kind count as equal."""
        if units is None:
            return self
        wanted = tuple(map(_unit_name, units))[-len(self.units) :]
        if wanted == self.units or len(wanted) < len(self.units):
            return self
        factors = list(map(_conversion, self.units, wanted))
        return replace(self, affine=np.diag([*factors, 1]) @ self.affine, units=wanted)

    def in_world_of(self, viewer: Viewer) -> "Placement":
        """In the units of the camera and the sliders: the smallest that any layer has."""
        return self.in_units(viewer.layers.units)

    @property
    def matrix(self) -> np.ndarray:
        """From homogeneous pixel coordinates to the world, in this placement's own units."""
        own = np.eye(len(self.scale) + 1)
        own[:-1, :-1], own[:-1, -1] = self.rotate @ self.shear * self.scale, self.translate
        return self.affine @ own

    def to_world(self, points: Any) -> np.ndarray:
        return np.asarray(points) @ self.matrix[:-1, :-1].T + self.matrix[:-1, -1]

    def to_pixels(self, points: Any) -> np.ndarray:
        inverse = np.linalg.inv(self.matrix)
        return np.asarray(points) @ inverse[:-1, :-1].T + inverse[:-1, -1]

    def matches(self, other: "Placement", shape: Shape) -> bool:
        """Whether arrays of `shape` would lie on each other."""
        corners = np.array(list(product(*((-0.5, n - 0.5) for n in shape))))
        other = other.in_units(self.units)
        return bool(np.abs(other.to_pixels(self.to_world(corners)) - corners).max() < _TOLERANCE)


@cache
def _unit_name(unit: Hashable) -> str:
    return str(unit)  # slow for pint's units


def _conversion(unit: str, wanted: str) -> float:
    one = get_application_registry().Quantity(1, unit)
    return float(one.to(wanted).magnitude) if one.is_compatible_with(wanted) else 1.0


def pixels_of(layer: Layer, level: int = 0) -> Any:
    """A layer's array, still lazy if it was. (`np.asarray` of a pyramid is its coarsest level.)"""
    return layer.data[level] if layer.multiscale else layer.data


def shape_of(layer: Layer) -> Shape:
    """The shape at full resolution, without an RGB axis."""
    return tuple(pixels_of(layer).shape[: layer.ndim])


def check_aligned(layer: Layer, other: Layer) -> None:
    """Refuse two layers that do not lie pixel on pixel. Axes of length 1 do not count."""
    check_fits(layer, other.name, shape_of(other), Placement.of(other))


def check_fits(layer: Layer, name: str, shape: Shape, placement: Placement) -> None:
    """Refuse a layer that does not lie on the grid of the image called `name`."""
    own_shape = shape_of(layer)
    own_axes, axes = ([i for i, n in enumerate(s) if n > 1] for s in (own_shape, shape))
    sizes = tuple(shape[axis] for axis in axes)
    if tuple(own_shape[axis] for axis in own_axes) != sizes:
        raise InputError(
            f"'{layer.name}' has shape {own_shape}, but '{name}' has shape {shape}. "
            "Choose layers of the same image."
        )
    if axes and not Placement.of(layer).of_axes(own_axes).matches(placement.of_axes(axes), sizes):
        raise InputError(
            f"'{layer.name}' {own_shape} does not lie on '{name}' {shape}: their scale, "
            "position or rotation differ. Give both the same transform."
        )
