"""What the user is looking at, in an image's own pixels, and moving the camera."""

from collections.abc import Mapping, Sequence
from weakref import WeakSet

import numpy as np
from napari import Viewer
from napari.layers import Layer

from ...images.axes import CHANNEL
from .channels import is_input_image
from .outputs import outputs_of
from .source import Source

View = dict[str, tuple[int, int]]  # start and stop along each axis but the channels

_CLOSE_UP = 2  # screen pixels per image pixel

_hidden: WeakSet[Layer] = WeakSet()  # by us, as opposed to the user


def view_of(viewer: Viewer, source: Source) -> View:
    """The part of the image on the screen, as of napari's last drawing."""
    layer = source.layer
    point = np.round(layer.world_to_data(viewer.dims.point))
    start, stop = point, point + 1
    displayed = [axis - (viewer.dims.ndim - layer.ndim) for axis in viewer.dims.displayed]
    corners = (layer.corner_pixels + np.array([[0], [1]])) * layer.downsample_factors[
        layer.data_level
    ]
    if viewer.dims.ndisplay == 3:
        corners = np.array([np.zeros(layer.ndim), layer.level_shapes[0]])
    for axis in (axis for axis in displayed if axis >= 0):
        start[axis], stop[axis] = corners[:, axis]
    sizes = layer.level_shapes[source.level]
    start = np.clip(np.floor(start / source.level_factors), 0, sizes - 1)
    stop = np.clip(np.ceil(stop / source.level_factors), start + 1, sizes)
    ends = zip(source.layer_axes, start, stop, strict=True)
    return {axis: (int(low), int(high)) for axis, low, high in ends if axis not in CHANNEL}


def look_at(viewer: Viewer, source: Source, position: Sequence[float]) -> None:
    """Centre the view on a position along `source.output_axes`, close enough to paint."""
    placement = source.placement
    world = np.array(viewer.dims.point, float)
    world[-len(position) :] = placement.to_world(position)
    for axis, letter in enumerate(source.output_axes, viewer.dims.ndim - len(position)):
        if letter not in CHANNEL:
            viewer.dims.set_point(axis, world[axis])
    camera = viewer.scene.camera
    camera.center = tuple(world[list(viewer.dims.displayed)])
    pixel = np.linalg.norm(placement.matrix[:-1, source.output_axes.index("X")])
    camera.zoom = max(camera.zoom, _CLOSE_UP / pixel)


def uncover(viewer: Viewer, source: Source, strokes: Mapping[Layer, Layer] | None = None) -> None:
    """Show an image, and hide what belongs to other images in the same place.

    That is their results, their `strokes` (by image layer), and themselves if they are in the way.
    """
    strokes = strokes or {}
    lowest = min(source.layers, key=viewer.layers.index)
    is_hidden = not any(layer.visible for layer in source.layers)
    for image in filter(is_input_image, viewer.layers):
        results = [output.layer(viewer) for output in outputs_of(image).values()]
        companions = [layer for layer in (*results, strokes.get(image)) if layer is not None]
        if image in source.layers:
            for layer in (image, *companions):
                if layer in _hidden or (layer is image and is_hidden):
                    _hidden.discard(layer)
                    layer.visible = True
        elif _overlap(image, lowest) and not viewer.canvas.grid.enabled:
            is_above = viewer.layers.index(image) > viewer.layers.index(lowest)
            is_in_the_way = image.opacity == 1 if is_above else lowest.blending == "additive"
            for layer in [image] * is_in_the_way + companions:
                if layer.visible:
                    _hidden.add(layer)
                    layer.visible = False


def _overlap(layer: Layer, other: Layer) -> bool:
    own, theirs = layer.extent.world[:, -2:], other.extent.world[:, -2:]
    return bool(((own[0] < theirs[1]) & (theirs[0] < own[1])).all())
