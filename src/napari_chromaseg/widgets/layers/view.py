"""What the user is looking at, in an image's own pixels, and moving the camera."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
from napari import Viewer
from napari.layers import Layer

from ...images.axes import CHANNEL
from .channels import is_input_image
from .notes import notes_on
from .outputs import outputs_of
from .placement import Placement
from .source import Source

View = dict[str, tuple[int, int]]  # start and stop along each axis but the channels

_CLOSE_UP = 2  # screen pixels per image pixel


def view_of(viewer: Viewer, source: Source) -> View:
    """The part of the image on the screen.

    napari's own `corner_pixels` and `world_to_data` do not convert between units.
    """
    layer, dims, camera = source.layer, viewer.dims, viewer.scene.camera
    placement = Placement.of(layer).in_world_of(viewer)
    start = np.round(placement.to_pixels(dims.point[-layer.ndim :]))
    stop = start + 1
    corners = np.array([np.zeros(layer.ndim), layer.level_shapes[0]])
    if dims.ndisplay == 2 and len(dims.displayed) == 2:
        world = np.tile(dims.point, (4, 1))
        reach = np.array(list(product((-0.5, 0.5), repeat=2))) * viewer.canvas.size / camera.zoom
        world[:, list(dims.displayed)] = camera.center[-2:] + reach
        seen = placement.to_pixels(world[:, -layer.ndim :])
        corners = np.array([seen.min(axis=0), seen.max(axis=0) + 1])
    for axis in (axis - (dims.ndim - layer.ndim) for axis in dims.displayed):
        if axis >= 0:
            start[axis], stop[axis] = corners[:, axis]
    sizes = layer.level_shapes[source.level]
    start = np.clip(np.floor(start / source.level_factors), 0, sizes - 1)
    stop = np.clip(np.ceil(stop / source.level_factors), start + 1, sizes)
    ends = zip(source.layer_axes, start, stop, strict=True)
    return {axis: (int(low), int(high)) for axis, low, high in ends if axis not in CHANNEL}


def look_at(viewer: Viewer, source: Source, position: Sequence[float]) -> None:
    """Centre the view on a position along `source.output_axes`, close enough to paint."""
    placement = source.placement.in_world_of(viewer)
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
                if notes_on(layer).is_hidden_by_us or (layer is image and is_hidden):
                    notes_on(layer).is_hidden_by_us = False
                    layer.visible = True
        elif _overlap(viewer, image, lowest) and not viewer.canvas.grid.enabled:
            is_above = viewer.layers.index(image) > viewer.layers.index(lowest)
            is_in_the_way = image.opacity == 1 if is_above else lowest.blending == "additive"
            for layer in [image, *companions] if is_in_the_way else companions:
                if layer.visible:
                    notes_on(layer).is_hidden_by_us = True
                    layer.visible = False


def _overlap(viewer: Viewer, *layers: Layer) -> bool:
    own, theirs = (_footprint(viewer, layer) for layer in layers)
    return bool(((own[0] < theirs[1]) & (theirs[0] < own[1])).all())


def _footprint(viewer: Viewer, layer: Layer) -> np.ndarray:
    corners = list(product(*((-0.5, size - 0.5) for size in layer.level_shapes[0])))
    world = Placement.of(layer).in_world_of(viewer).to_world(corners)[:, -2:]
    return np.array([world.min(axis=0), world.max(axis=0)])
