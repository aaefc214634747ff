"""Which layers of a viewer show which image of its project."""

import math
from collections.abc import Sequence
from typing import Any

from napari import Viewer
from napari.components import LayerList
from napari.layers import Layer

from ...project.image import ProjectImage
from ...project.marks import orientation_of, pending_orientation
from ...project.project import OPENED, Project
from .notes import attached
from .origins import Origin, origin_of
from .placement import pixels_of
from .records import files_of, fingerprint_of, resembles

Layers = tuple[Layer, ...]


def bindings_of(viewer: Viewer) -> "Bindings":
    return attached(viewer.layers, "bindings", lambda: Bindings(viewer.layers))


class Bindings:
    """Layers come and go, and the project keeps their images. It knows them when they return."""

    def __init__(self, layers: LayerList) -> None:
        self.project = Project()
        self._shown = layers
        self.returned: set[str] = set()  # images that were recognised, until someone shows them
        self._bound: dict[str, tuple[Layers, tuple[int, ...]]] = {}
        layers.events.removed.connect(self._on_removed, position="first")
        self.project.changed.connect(self._on_project_changed)

    @property
    def groups(self) -> list[Layers]:
        return list(self._intact().values())

    def layers_of(self, image_id: str) -> Layers:
        """Empty if the image is not on screen."""
        return self._intact().get(image_id, ())

    def image_of(self, layers: Layers) -> ProjectImage | None:
        bound = self._intact()
        for image_id, group in bound.items():
            if set(group) <= set(layers):
                if group != layers:  # more of its channels have arrived
                    self.bind(image_id, layers)
                return self.project.image(image_id)
        files = set(files_of(layers).paths)
        for image in self.project.images:
            may_be = not (files and image.paths) or files == set(image.paths)
            if may_be and image.id not in bound and shows(layers, image):
                if self._are_shown(layers):
                    self.bind(image.id, layers)
                    self.returned.add(image.id)
                return self.project.image(image.id)
        return None

    def bind(self, image_id: str, layers: Layers) -> None:
        others = {i: bound for i, bound in self._bound.items() if not {*bound[0]} & {*layers}}
        self._bound = others | {image_id: (layers, tuple(pixels_of(layers[0]).shape))}

    def _intact(self) -> dict[str, Layers]:
        return {
            image_id: layers
            for image_id, (layers, shape) in self._bound.items()
            if self._are_shown(layers)
            and tuple(pixels_of(layers[0]).shape) == shape
            and self.project.image(image_id)
        }

    def _are_shown(self, layers: Layers) -> bool:
        return all(layer in self._shown for layer in layers)

    def _on_removed(self, event: Any) -> None:
        self._bound = {i: bound for i, bound in self._bound.items() if event.value not in bound[0]}

    def _on_project_changed(self, topic: str) -> None:
        if topic == OPENED:
            self._bound, self.returned = {}, set()


def shows(layers: Sequence[Layer], image: ProjectImage) -> bool:
    """Whether the layers are this image: they have its files, or else all of its pixels."""
    records = image.view.get("layers", [])
    origins = [origin_of(layer) or Origin() for layer in layers]
    is_like = len(records) == len(layers) and all(map(resembles, layers, records))
    paths, series, _ = files_of(layers)
    if paths and image.paths:
        if (set(paths), series) != (set(image.paths), image.series):
            return False
        if pending_orientation(paths, [o.reader for o in origins]) != orientation_of(image):
            return False
        if not records:
            return len(layers) > 1 or not origins[0].channel
        sizes = [math.prod(pixels_of(layer).shape) for layer in layers]
        is_split_or_joined = len(records) != len(layers)
        is_whole = sum(sizes) == sum(math.prod(record["shape"]) for record in records)
        return is_like or (is_split_or_joined and is_whole)
    if not is_like:
        return False
    if not image.fingerprints:  # format 1 has none
        samples = [record["origin"]["sample"] for record in records]
        is_sample = all(samples) and samples == [origin.sample for origin in origins]
        names = [record["look"]["name"] for record in records]
        return is_sample or (not image.paths and names == [layer.name for layer in layers])
    pairs = zip(map(fingerprint_of, layers), image.fingerprints, strict=True)
    return all(own.matches(known) for own, known in pairs)
