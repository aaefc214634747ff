"""Putting right the images that napari's own reader shows differently from a folder run.

napari opens TIFF, JPEG and PNG itself. It leaves CMYK, YCbCr and palettes raw, cuts 16-bit colour
to 8 bits, ignores how a photo is turned, and knows nothing of positions or of sets of files.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer
from napari.utils.notifications import show_info
from qtpy.QtCore import QTimer

from ...errors import InputError
from ...io.finding import find_images
from ...io.orientation import fitted_to_photo, upright_shape
from ...io.reading import describe
from ...io.references import ImageRef, absolute
from ...project.marks import NAPARI_READER
from .choosing import choose_images
from .masks import looks_like_mask
from .notes import notes_on
from .opening import layers_for_file, read_origin
from .origins import Origin, origin_of
from .placement import shape_of
from .records import middle_checksum

_JPEG = (".jpg", ".jpeg")


class Rereader:
    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._to_replace: dict[Layer, list[ImageRef]] = {}
        self._turned: dict[Layer, int] = {}  # photos that we turned, with their EXIF code
        viewer.layers.events.inserted.connect(self._on_inserted, position="first")
        painted = {shape_of(layer) for layer in viewer.layers if isinstance(layer, Labels)}
        for layer in viewer.layers:
            self._check(
                layer, keeps_shape=isinstance(layer, ImageLayer) and shape_of(layer) in painted
            )
        viewer.layers.events.removed.connect(self._on_removed)
        self._replace()

    @property
    def busy(self) -> bool:
        return bool(self._to_replace)

    def _on_inserted(self, event: Any) -> None:
        self._check(event.value, keeps_shape=False)
        if self._to_replace:  # napari is still adding the layer
            QTimer.singleShot(0, self._replace)

    def _on_removed(self, event: Any) -> None:
        self._turned.pop(event.value, None)
        self._to_replace.pop(event.value, None)

    def _check(self, layer: Layer, keeps_shape: bool) -> None:
        """With `keeps_shape`, something is painted on the layer as it lies now."""
        path = _read_by_napari(layer)
        with suppress(InputError):  # only napari can read it, and so no folder run can differ
            if path and not self._turn_with_photo(layer, path) and isinstance(layer, ImageLayer):
                self._compare(layer, path, keeps_shape)

    def _compare(self, layer: Layer, path: Path, keeps_shape: bool) -> None:
        own = origin_of(layer)
        refs = find_images(path).images
        if not (own and refs):
            return
        ref = next((ref for ref in refs if ref.series == own.series and ref.path == path), refs[0])
        info, is_named = describe(ref), ref == own.ref
        is_alike = is_named and info.shape == layer.data.shape and info.orientation == 1
        if is_alike and (not layer.rgb or path.suffix.lower() in _JPEG):
            return
        if info.shape == (*layer.data.shape, 3) and looks_like_mask(layer):
            return  # its palette's indices are the classes
        (pixels,) = read_origin(Origin.of(ref))
        data = pixels.levels[0]
        if (is_alike and _are_same(data, layer.data)) or _was_changed(layer, path):
            return
        is_same_kind = data.ndim == layer.data.ndim and (layer.rgb or info.orientation > 1)
        if is_named and is_same_kind and not (keeps_shape and info.orientation > 1):
            notes_on(layer).origin, layer.data = pixels.origin, data
            layer.reset_contrast_limits_range()
            layer.reset_contrast_limits()
            if info.orientation > 1:
                self._turned[layer] = info.orientation
        elif not keeps_shape:
            self._to_replace[layer] = [ref for ref in refs if ref.path == path] or refs

    def _turn_with_photo(self, layer: Layer, path: Path) -> bool:
        """Labels that were painted on a photo as it is stored follow it upright."""
        for photo, orientation in reversed(self._turned.items()):
            shape = shape_of(layer)
            fits = len(shape) == 2 and upright_shape(shape, orientation) == shape_of(photo)
            is_mask = isinstance(layer, Labels) or looks_like_mask(layer)
            if fits and is_mask and layer.data.ndim == 2 and describe(path).orientation == 1:
                layer.data = fitted_to_photo(layer.data, photo.data, orientation)
                return True
        return False

    def _replace(self) -> None:
        layers = self._viewer.layers
        while self._to_replace:
            layer, refs = self._to_replace.popitem()
            layers.remove(layer)
            with suppress(InputError):
                open_images(self._viewer, refs)
                continue
            notes_on(layer).origin = origin_of(layer)  # so that it is not tried again
            layers.append(layer)
            show_info(f"Chromaseg cannot read {layer.name}, so a folder run will pass it over.")


def unopened(viewer: Viewer, refs: list[ImageRef]) -> list[ImageRef]:
    shown = {origin.ref for origin in map(origin_of, viewer.layers) if origin}
    return [ref for ref in refs if ref not in shown]


def open_images(viewer: Viewer, refs: list[ImageRef]) -> None:
    """Those that are not open yet, with the first on top. Of many, the user picks some."""
    for ref in reversed(choose_images(unopened(viewer, refs))):
        for layer in layers_for_file(ref):
            viewer.add_layer(layer)


def _read_by_napari(layer: Layer) -> Path | None:
    """The file of a layer that napari's reader made from that file alone. A stack is lazy."""
    source = layer.source
    if source.reader_plugin != NAPARI_READER or not source.path or notes_on(layer).origin:
        return None
    is_one_file = isinstance(layer.data, np.ndarray) and Path(source.path).is_file()
    return absolute(source.path) if is_one_file and isinstance(layer, ImageLayer | Labels) else None


def _was_changed(layer: Layer, path: Path) -> bool:
    """By the user or another plugin, whose work must stay."""
    stored = read_origin(Origin(str(path), NAPARI_READER))
    return not any(_are_same(pixels.levels[0], layer.data) for pixels in stored)


def _are_same(one: Any, other: Any) -> bool:
    return one.shape == other.shape and middle_checksum(one) == middle_checksum(other)
