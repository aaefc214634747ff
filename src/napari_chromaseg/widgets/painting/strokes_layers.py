"""Which Labels layer holds the strokes of which image. Both widgets share the answer."""

import re
from typing import NamedTuple
from weakref import WeakKeyDictionary, ref

import numpy as np
from napari import Viewer
from napari.layers import Labels, Layer

from ...errors import InputError
from ...learning.strokes import Strokes
from ..layers.arrays import no_strokes, paintable
from ..layers.channels import is_input_image, stem
from ..layers.colours import class_colormap
from ..layers.outputs import is_output
from ..layers.placement import PLACEMENT_EVENTS, shape_of
from ..layers.source import Source, source_of
from .classes import NAMES_KEY, Classes

_STROKES_NAME = re.compile(r"(?i)(.*?)[ _-]*(strokes|labels|scribbles|annotations?)")
_BRUSHES_ACROSS_IMAGE = 100

# None for a layer that was looked at, or set aside by the user, and belongs to no image.
_images: WeakKeyDictionary[Layer, ref[Layer] | None] = WeakKeyDictionary()
_followers: WeakKeyDictionary[Layer, "_Follower"] = WeakKeyDictionary()


class Painted(NamedTuple):
    source: Source
    layer: Labels


def may_hold_strokes(layer: Layer) -> bool:
    return isinstance(layer, Labels) and not layer.multiscale and not is_output(layer)


def image_of(viewer: Viewer, labels: Layer | None) -> Layer | None:
    reference = None if labels is None else _images.get(labels)
    image = reference() if reference else None
    return image if image is not None and image in viewer.layers else None


def strokes_of(viewer: Viewer, source: Source) -> Labels | None:
    found = (layer for layer in viewer.layers if image_of(viewer, layer) in source.layers)
    return next(found, None)


def painted_images(viewer: Viewer) -> list[Painted]:
    """The images that have a strokes layer, from the bottom up."""
    pairs = [(image_of(viewer, layer), layer) for layer in viewer.layers]
    painted = [Painted(source_of(viewer, image), layer) for image, layer in pairs if image]
    return sorted(painted, key=lambda pair: viewer.layers.index(pair.source.layer))


def pair(viewer: Viewer, source: Source, labels: Labels | None) -> None:
    """Make `labels` the one strokes layer of an image."""
    while (before := strokes_of(viewer, source)) is not None:
        _images[before] = None
    if labels is not None:
        _images[labels] = ref(source.layer)


def pair_by_name(viewer: Viewer) -> None:
    """Give new layers such as 'leaf strokes' or 'Labels' to the nearest image below that fits.

    Strokes whose image has gone pass only to its split channels, never to a namesake.
    """
    for labels in filter(may_hold_strokes, viewer.layers):
        is_orphan = bool(_images.get(labels)) and image_of(viewer, labels) is None
        named = _STROKES_NAME.fullmatch(stem(labels))
        if not named or (labels in _images and not is_orphan):
            continue
        position, layers = viewer.layers.index(labels), list(viewer.layers)
        for image in filter(is_input_image, layers[:position][::-1] + layers[position:]):
            if named[1] in (stem(image), image.name) or not (named[1] or is_orphan):
                source = source_of(viewer, image)
                is_free = strokes_of(viewer, source) is None
                if is_free and fits(source, labels) and (len(source.layers) > 1 or not is_orphan):
                    pair(viewer, source, labels)
                    break


def fits(source: Source, labels: Labels) -> bool:
    try:
        source.check_fits(labels)
    except InputError:
        return False
    return True


def add_strokes_layer(
    viewer: Viewer, source: Source, classes: Classes, strokes: Strokes | None = None
) -> Labels:
    """A new layer that lies exactly on the image, and becomes its strokes layer."""
    shape = source.output_shape
    layer = Labels(
        paintable(strokes or no_strokes(shape), shape),
        name=f"{source.name} strokes",
        opacity=1.0,
        colormap=class_colormap(classes.colours),
        metadata={NAMES_KEY: dict(classes.names)},
        **source.placement.options(),
    )
    height = shape[source.output_axes.index("Y")]
    layer.brush_size = int(np.clip(round(height / _BRUSHES_ACROSS_IMAGE), 3, 30))
    pair(viewer, source, layer)
    _followers[layer] = _Follower(viewer, source.layer, layer)
    viewer.add_layer(layer)
    return layer


class _Follower:
    """Keeps a layer of ours on its image when that is moved or scaled."""

    def __init__(self, viewer: Viewer, image: Layer, labels: Labels) -> None:
        self._viewer, self._labels = ref(viewer), ref(labels)
        for name in PLACEMENT_EVENTS:
            getattr(image.events, name).connect(self._follow)

    def _follow(self, _event: object) -> None:
        viewer, labels = self._viewer(), self._labels()
        if viewer and labels and (image := image_of(viewer, labels)):
            source = source_of(viewer, image)
            if source.output_shape == shape_of(labels):
                source.placement.apply_to(labels)
