"""One result on the canvas, with a mask that can be painted on."""

import math
from typing import Any, NamedTuple
from weakref import ref

import numpy as np
from napari import Viewer
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer
from psygnal import Signal

from ...batch.methods import foreground
from ...batch.results import Result
from ...defaults import MAX_DISPLAYED_PLANE
from ...errors import InputError
from ...images.axes import CHANNEL, SPACE
from ...images.image import Image, reordered
from ...io.reading import open_image
from ..jobs import single_shot
from ..layers.channels import channel_colour
from ..layers.colours import class_colormap
from ..layers.notes import notes_on

_SETTLED_MILLISECONDS = 300
_OUTLINED_UP_TO = 2048  # pixels a side; napari draws larger outlines slowly
_SIDE_PER_LINE_PIXEL = 700
_TINT = 0.45


class Opened(NamedTuple):
    result: Result
    image: Image
    pictures: list[Any]  # one in RGB, or one for each channel
    mask: Any  # None if the result is a picture


def opened(result: Result) -> Opened:
    """Read a result's pixels, on any thread."""
    image = result.open_image()
    if math.prod(image.extent[1:]) > MAX_DISPLAYED_PLANE:
        raise InputError(
            f"{result.name} is too large to show here. Its thumbnail shows the middle."
        )
    is_mask = bool(result.record and result.record.reading["is_mask"])
    mask = result.open_mask(image) if is_mask else None
    shown = image if is_mask else open_image(result.mask_path)
    if math.prod(image.label_shape) <= MAX_DISPLAYED_PLANE:
        data, mask = np.asarray(shown.data), None if mask is None else np.array(mask)
    else:
        import dask.array as da

        data, mask = da.asarray(shown.data), None if mask is None else da.asarray(mask)
    data = reordered(data, shown.axes, image.label_axes + "C")
    if shown.axes[-1] in CHANNEL and shown.channel_count == 3 and data.dtype == np.uint8:
        return Opened(result, image, [data[..., :3]], mask)
    return Opened(result, image, [data[..., i] for i in range(shown.channel_count)], mask)


class ResultView:
    """Its layers are reused from one image to the next. The user's own are hidden meanwhile."""

    edited = Signal(object, object, object)  # the Opened, and its mask before and after

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self.opened: Opened | None = None
        self.mask_layer: Labels | None = None
        self._pictures: list[ImageLayer] = []
        self._hidden: list[Layer] = []
        self._active: Layer | None = None  # before the review
        self._written: np.ndarray | None = None  # the mask as it is on disk
        self._settled = single_shot(None, self.read_edits)
        viewer.layers.events.removed.connect(self._on_removed)

    @property
    def busy(self) -> bool:
        return self._settled.isActive()

    def show(self, new: Opened) -> None:
        self.read_edits()
        self._written = None
        if not self._can_reuse(new):
            self._remove_layers()
        shown = [layer for layer in self._viewer.layers if layer.visible and layer not in self._own]
        for layer in shown:
            layer.visible = False
        self._hidden += shown
        if (active := self._viewer.layers.selection.active) in shown:
            self._active = active
        image, is_new = new.image, not self._pictures
        sizes = dict(zip(SPACE, image.voxel_size, strict=True))
        # Beside layers in pixels, napari would warn about the units at each step.
        unit = (
            None
            if any(_is_in_pixels(c) for c in self._viewer.layers if c not in self._own)
            else image.unit
        )
        place = {
            "scale": [sizes.get(axis, 1) for axis in image.label_axes],
            "units": [(axis in SPACE and unit) or "pixel" for axis in image.label_axes],
        }
        if is_new:
            self._add_layers(new, place)
        else:
            self._update_layers(new, place)
        self.opened = new
        if isinstance(new.mask, np.ndarray):
            self._written = new.mask.copy()
        self._frame()

    def close(self) -> None:
        self.read_edits()
        self.opened = self._written = None
        self._remove_layers()
        for layer in self._hidden:
            layer.visible = True
        if self._active in self._viewer.layers:
            self._viewer.layers.selection.active = self._active
        self._hidden, self._active = [], None

    def start_painting(self) -> None:
        if self.mask_layer is None or self._written is None:
            raise InputError("This result cannot be painted on: it is no mask, or too large.")
        self._viewer.layers.selection.active = self.mask_layer
        self.mask_layer.mode = "paint"

    def read_edits(self) -> None:
        """Send `edited` if the mask has changed. Erased pixels become background."""
        self._settled.stop()
        before, layer = self._written, self.mask_layer
        if (
            before is None
            or layer is None
            or self.opened is None
            or layer.data.shape != before.shape
        ):
            return
        after, names = np.array(layer.data), self.opened.result.classes.names
        if background := min(names.keys() - foreground(names), default=None):
            after[(after == 0) & (before != 0)] = background
        if not np.array_equal(before, after):
            self._written = after
            self.edited.emit(self.opened, before, after)

    @property
    def _own(self) -> list[Layer]:
        return [*self._pictures, *([] if self.mask_layer is None else [self.mask_layer])]

    def _can_reuse(self, new: Opened) -> bool:
        old = self.opened
        forms = [
            (len(o.pictures), o.pictures[0].ndim, o.image.label_axes, o.image.unit, o.mask is None)
            for o in filter(None, (old, new))
        ]
        return old is not None and forms[0] == forms[1]

    def _add_layers(self, new: Opened, place: dict[str, Any]) -> None:
        is_rgb = new.pictures[0].ndim > len(new.image.label_axes)
        for number, (data, name) in enumerate(zip(new.pictures, _names(new), strict=True)):
            colour = channel_colour(number)
            style = {"colormap": colour, "blending": "additive"} if new.pictures[1:] else {}
            self._pictures.append(ImageLayer(data, rgb=is_rgb, name=name, **style, **place))
        if new.mask is not None:
            self.mask_layer = layer = Labels(new.mask, opacity=1, **place)
            self._style_mask(layer, new)
            layer.selected_label = min(foreground(new.result.classes.names), default=1)
            for event in (layer.events.paint, layer.events.set_data):  # undo sends only the second
                event.connect(self._expect_edit)
        for own in self._own:
            notes_on(own).made_from = ref(self._pictures[0])  # so that no dock takes it as input
            self._viewer.add_layer(own)

    def _update_layers(self, new: Opened, place: dict[str, Any]) -> None:
        for layer, data, name in zip(self._pictures, new.pictures, _names(new), strict=True):
            layer.data, layer.name = data, name
            if not layer.rgb:
                layer.reset_contrast_limits_range()
                layer.reset_contrast_limits()
        if self.mask_layer is not None:
            self.mask_layer.mode = "pan_zoom"  # or a drag to look around would change the mask
            self.mask_layer.data = new.mask
            self.mask_layer._reset_history()  # or undo would write into another image's mask
            self._style_mask(self.mask_layer, new)
        for own in self._own:
            own.visible = True
            if list(own.scale) != place["scale"]:
                own.scale = place["scale"]

    def _style_mask(self, layer: Labels, new: Opened) -> None:
        classes = new.result.classes
        clear = dict.fromkeys(classes.names.keys() - foreground(classes.names), "transparent")
        layer.name = f"{new.result.image.stem} result"
        if not (
            self.opened and self.opened.result.classes == classes and layer in self._viewer.layers
        ):
            layer.colormap = class_colormap(classes.colours | clear)
            side = math.isqrt(math.prod(new.image.extent[1:]))
            is_outlined = side <= _OUTLINED_UP_TO and bool(classes.names)
            layer.contour = 1 + side // _SIDE_PER_LINE_PIXEL if is_outlined else 0
            layer.opacity = 1 if is_outlined else _TINT

    def _frame(self) -> None:
        """napari would fit the hidden layers too."""
        self._viewer.fit_to_view(layers=self._own)

    def _expect_edit(self, _event: object) -> None:
        if self._written is not None:
            self._settled.start(_SETTLED_MILLISECONDS)

    def _remove_layers(self) -> None:
        own, self._pictures, self.mask_layer = self._own, [], None
        for layer in own:
            if layer in self._viewer.layers:
                self._viewer.layers.remove(layer)

    def _on_removed(self, event: Any) -> None:
        """With one of its layers gone, the others are no longer reused, nor watched."""
        if event.value in self._own:
            self.read_edits()
            self.opened = self._written = None


def _is_in_pixels(layer: Layer) -> bool:
    return str(layer.units[-1]) == "pixel"


def _names(new: Opened) -> list[str]:
    stem, count = new.result.image.stem, len(new.pictures)
    if count == 1:
        return [f"{stem} review"]
    channels = new.image.channel_names or ()
    return [f"{stem} {channels[i] if i < len(channels) else i} review" for i in range(count)]
