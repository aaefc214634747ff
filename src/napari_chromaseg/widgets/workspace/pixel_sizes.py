"""Giving layers a pixel size that the user typed, which is how napari's scale bar learns it."""

from dataclasses import replace
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer

from ...images.axes import SPACE
from ...project.image import PixelSize
from ..layers.notes import notes_on
from ..layers.origins import file_info
from ..layers.outputs import is_output
from ..layers.placement import Placement, shape_of
from ..layers.source import Source, spacing_given_by


class PixelSizes:
    """All that lay exactly on the image goes with it, and so does what arrives there later.

    Masks and references thus stay aligned. A photo of the same shape whose file states no size
    takes it too, as the next of a series does in a folder run.
    """

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        viewer.layers.events.inserted.connect(self._on_inserted, position="first")

    def shown(self, source: Source) -> tuple[tuple[float, ...] | None, str | None]:
        return spacing_given_by(source.layers, source.axes)

    def show(self, source: Source, spacing: tuple[float, ...] | None, unit: str | None) -> None:
        image, dims = source.layer, self._viewer.dims
        before = Placement.of(image)
        notes_on(image).has_typed_size = bool(spacing)
        unsized = notes_on(image).unsized or before
        after = _sized(unsized, source, PixelSize(spacing, unit)) if spacing and unit else unsized
        if after.options() == before.options():
            return
        companions = [layer for layer in self._viewer.layers if _goes_with(layer, image, before)]
        step = dims.current_step
        for layer in dict.fromkeys([*source.layers, *companions]):
            notes_on(layer).unsized = None if after is unsized else unsized
            _move(layer, after)
        dims.current_step = step
        self._viewer.reset_view()

    def recall(self, source: Source) -> None:
        """An image that comes from a project has its typed size already, and passes it on too."""
        image, info = source.layer, file_info(source.layer)
        spacing, unit = self.shown(source)
        if spacing and unit and not (notes_on(image).unsized or (info and info.spacing)):
            in_pixels = PixelSize((1.0,) * len(spacing), "pixel")
            notes_on(image).unsized = _sized(Placement.of(image), source, in_pixels)
            notes_on(image).has_typed_size = True

    def _on_inserted(self, event: Any) -> None:
        for image in reversed(self._viewer.layers):
            unsized = notes_on(image).unsized
            if unsized and image is not event.value and _goes_with(event.value, image, unsized):
                notes_on(event.value).unsized = unsized
                dims = self._viewer.dims
                point = dims.point  # napari keeps the step, which it has just counted in pixels
                _move(event.value, Placement.of(image))
                dims.point = point
                return


def give_size(layer: Layer, size: PixelSize) -> None:
    """Size a layer that is in pixels before it is added, as a folder run would size its file."""
    before, count = Placement.of(layer), len(size.spacing)
    if size.unit and count <= layer.ndim and set(before.units) == {"pixel"}:
        notes_on(layer).unsized = before
        scale = np.append(before.scale[:-count], size.spacing)
        _move(
            layer,
            replace(before, scale=scale, units=(*before.units[:-count], *[size.unit] * count)),
        )


def _sized(placement: Placement, source: Source, size: PixelSize) -> Placement:
    spatial = [source.layer_axes.index(axis) for axis in SPACE if axis in source.axes]
    factors, units = np.ones(len(placement.scale)), list(placement.units)
    factors[spatial] = size.spacing / np.linalg.norm(placement.matrix[:-1, spatial], axis=0)
    for axis in spatial:
        units[axis] = str(size.unit)
    scale, translate = placement.scale * factors, placement.translate * factors
    return replace(placement, scale=scale, translate=translate, units=tuple(units))


def _goes_with(layer: Layer, image: Layer, placement: Placement) -> bool:
    if is_output(layer) or layer.ndim != image.ndim:  # results follow their image by themselves
        return False
    if isinstance(layer, ImageLayer | Labels) and shape_of(layer) != shape_of(image):
        return False
    if isinstance(layer, ImageLayer) and layer is not image:
        info, is_sized_by_hand = file_info(layer), notes_on(layer).has_typed_size
        if is_sized_by_hand or (info and info.spacing):
            return False
    own = Placement.of(layer)
    return own.units == placement.units and np.allclose(own.matrix, placement.matrix)


def _move(layer: Layer, placement: Placement) -> None:
    replace(placement, axis_labels=tuple(layer.axis_labels)).apply_to(layer)
