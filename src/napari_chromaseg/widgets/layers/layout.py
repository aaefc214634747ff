"""Reading mask layers on one grid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer

from ...errors import InputError
from ...images.axes import CHANNEL, Shape, without_channels
from ...images.image import Image
from ...measurement.grid import AXIS_ORDER
from .outputs import EMPTY, INCOMPLETE, UPDATING, caveat
from .placement import Placement, pixels_of, shape_of
from .source import Source, axes_given_by, spacing_given_by


@dataclass(frozen=True)
class Layout:
    """The grid of one mask layer, on which the layers that line up with it are read."""

    axes: str  # as the layer has them, where a channel axis of length 1 may remain
    shape: Shape
    spacing: tuple[float, ...] | None
    unit: str | None
    placement: Placement

    @classmethod
    def of(cls, masks: Sequence[Layer], image: Source | None, axes: str | None = None) -> "Layout":
        """The grid of the first mask. The others, and an image that fits, fill in what it lacks."""
        first, shape = masks[0], shape_of(masks[0])
        masks = [mask for mask in masks if shape_of(mask) == shape]
        if image is not None and image.output_shape != shape:
            image = None
        stated = (given[: first.ndim] for mask in masks if (given := axes_given_by((mask,))))
        axes = axes or next(stated, image.output_axes if image else AXIS_ORDER[-first.ndim :])
        sizes = [spacing_given_by((mask,), axes) for mask in masks]
        if image is not None and image.spacing and image.output_axes == axes:
            at_level = image.image()  # has the pixel size that the user may have typed
            sizes.insert(0, (at_level.spacing, at_level.unit))
        spacing, unit = max(sizes, key=lambda size: (bool(size[1]), bool(size[0])))
        return cls(axes, shape, spacing, unit, Placement.of(first))

    @classmethod
    def on(cls, source: Source) -> "Layout":
        """The grid of an image's masks."""
        image = source.image()
        return cls(
            source.output_axes, source.output_shape, image.spacing, image.unit, source.placement
        )

    @property
    def label_shape(self) -> Shape:
        return without_channels(self.axes, self.shape)

    def read(self, layer: Layer) -> Callable[[], Image]:
        """A function that gives the layer's pixels on this grid, safe to call on any thread."""
        if (state := caveat(layer)) in (UPDATING, INCOMPLETE, EMPTY):
            raise InputError(f"'{layer.name}' is {state}. Let it finish, or run it again.")
        data = pixels_of(layer)
        colours = tuple(data.shape[layer.ndim :])
        axes = self.axes + "S" * len(colours)
        return lambda: Image(_reshaped(data, self.shape + colours), axes, self.spacing, self.unit)

    def world(self, viewer: Viewer, index: tuple[float, ...]) -> np.ndarray:
        """Where a place, given along the axes other than channels, lies in napari's world."""
        along = iter(index)
        return self.placement.in_world_of(viewer).to_world(
            [0 if a in CHANNEL else next(along) for a in self.axes]
        )


def _reshaped(data: Any, shape: Shape) -> Any:
    """Add or drop axes of length 1, without reading a lazy array."""
    if tuple(data.shape) == shape:
        return data
    import dask.array as da

    return (data if isinstance(data, np.ndarray) else da.asarray(data)).reshape(shape)
