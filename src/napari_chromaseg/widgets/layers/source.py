"""How one or several layers are read as an image: axes, channels, pixel size and level."""

import math
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary, ref

import numpy as np
from napari import Viewer
from napari.layers import Layer
from psygnal import SignalInstance

from ...defaults import LARGEST_DEFAULT_LEVEL
from ...errors import InputError
from ...images.axes import CHANNEL, SPACE, Shape, possible_axes, without_channels
from ...images.image import Image, as_image
from ...images.units import conversion, length_unit
from .channels import ChannelStack, sibling_channels, stem
from .origins import file_info
from .placement import Placement, check_fits, pixels_of

_AXIS_NAMES = {"time": "T", "channel": "C", "channels": "C", "depth": "Z", "position": "P"}


@dataclass(frozen=True)
class Source:
    """An image in the viewer. Several `layers` are its channels, and make a first axis C."""

    layers: tuple[Layer, ...]
    axes: str
    spacing: tuple[float, ...] | None  # at full resolution
    unit: str | None
    channels: tuple[int, ...] | None
    level: int
    axes_are_guessed: bool = field(compare=False)
    spacing_is_given: bool = field(compare=False)  # by the layer or its file

    @property
    def layer(self) -> Layer:
        return self.layers[0]

    @property
    def name(self) -> str:
        return stem(self.layer) if len(self.layers) > 1 else self.layer.name

    @property
    def is_lazy(self) -> bool:
        return self.layer.multiscale or not isinstance(self.layer.data, np.ndarray)

    @property
    def data(self) -> Any:
        arrays = [pixels_of(layer, self.level) for layer in self.layers]
        return ChannelStack(arrays) if len(arrays) > 1 else arrays[0]

    def image(self) -> Image:
        """The image for the core. It holds no layer, so it may go to another thread."""
        spacing = self.spacing
        if self.level:
            factors = dict(zip(self.layer_axes, self.level_factors, strict=True))
            coarser = [factors[axis] for axis in SPACE if axis in self.axes]
            spacing = tuple(np.multiply(spacing or 1.0, coarser).tolist())
        return replace(as_image(self.data, self.axes, spacing, self.channels), unit=self.unit)

    @property
    def channel_count(self) -> int:
        return Image(self.data, self.axes).channel_count

    @property
    def label_shape(self) -> Shape:
        return without_channels(self.axes, tuple(self.data.shape))

    @property
    def output_axes(self) -> str:
        """The axes of a layer of labels on this image.

        napari matches axes from the last one, so only a leading channel axis can be dropped.
        Any other stays, with length 1 and stretched over all channels.
        """
        return self.layer_axes.lstrip(CHANNEL)

    @property
    def output_shape(self) -> Shape:
        sizes = dict(zip(self.axes, self.data.shape, strict=True))
        return tuple(1 if axis in CHANNEL else sizes[axis] for axis in self.output_axes)

    @property
    def placement(self) -> Placement:
        """Where a layer of `output_shape` lies exactly on the image."""
        sizes = zip(self.layer_axes, pixels_of(self.layer).shape, strict=False)
        stretch = [size if axis in CHANNEL else 1 for axis, size in sizes]
        kept = range(self.layer.ndim)[-len(self.output_axes) :]
        return self.image_placement.coarser(stretch).of_axes(kept)

    @property
    def image_placement(self) -> Placement:
        """Where a layer shaped like the image's own layer, at this level, lies on it."""
        return Placement.of(self.layer).coarser(self.level_factors)

    def check_fits(self, labels: Layer) -> None:
        """Refuse labels that do not lie on this image."""
        check_fits(labels, self.name, self.output_shape, self.placement)

    @property
    def layer_axes(self) -> str:
        """The axes that napari knows of: not the channels of RGB or of split layers."""
        return (self.axes[1:] if len(self.layers) > 1 else self.axes)[: self.layer.ndim]

    @property
    def level_factors(self) -> list[float]:
        return list(self.layer.downsample_factors[self.level])


# What the user chose, by first layer. All widgets read an image in the same way.
_choices: WeakKeyDictionary[Layer, dict[str, Any]] = WeakKeyDictionary()

reading_changed = SignalInstance((Layer,))


def source_of(viewer: Viewer, layer: Layer | None) -> Source:
    """The image that `layer` shows, or is a channel of, as the user chose to read it."""
    if layer is None or layer not in viewer.layers:
        raise InputError("Open an image first: File > Open File(s), or File > Open Sample.")
    layers = channel_layers(viewer, layer)
    chosen, shape = _still_valid_choices(layers), _full_shape(layers)
    stated_axes = chosen.get("axes") or axes_given_by(layers)
    axes = stated_axes or readings(layers)[0]
    spacing, unit = given = spacing_given_by(layers, axes)
    if len(chosen.get("spacing") or ()) == sum(axis in SPACE for axis in axes):
        spacing, unit = tuple(chosen["spacing"]), chosen["unit"]
    return Source(
        layers,
        axes,
        spacing,
        unit,
        chosen.get("channels"),
        min(chosen.get("level", _default_level(layers[0])), len(layers[0].level_shapes) - 1),
        axes_are_guessed=not stated_axes and len(shape) - layers[0].rgb - (len(layers) > 1) > 2,
        spacing_is_given=given[0] is not None,
    )


def choose(layers: tuple[Layer, ...], **choices: Any) -> None:
    """Remember that `layers` are one image, and its axes, spacing and unit, channels or level."""
    kept = _still_valid_choices(layers)
    for layer in layers:
        _choices.pop(layer, None)
    identity = {"shape": pixels_of(layers[0]).shape, "layers": [*map(ref, layers)]}
    _choices[layers[0]] = kept | choices | identity
    if choices:
        reading_changed.emit(layers[0])


def channel_layers(viewer: Viewer, layer: Layer) -> tuple[Layer, ...]:
    """All layers of the image that `layer` belongs to."""
    groups = [tuple(member() for member in chosen["layers"]) for chosen in _choices.values()]
    groups = [group for group in groups if all(member in viewer.layers for member in group)]
    for group in sorted(groups, key=len, reverse=True):
        if layer in group:
            return group
    free = [other for other in viewer.layers if not any(other in group for group in groups)]
    return tuple(sibling_channels(free, layer))


def readings(layers: tuple[Layer, ...]) -> list[str]:
    """The axes that the layers could have, the likeliest first."""
    shape = tuple(pixels_of(layers[0]).shape)
    found = possible_axes(shape)
    if not layers[0].rgb:
        found += possible_axes((*shape[:-2], 1000, 1000))  # with no channels at the end
    if len(layers) > 1:
        found = ["C" + axes for axes in found if "C" not in axes] or ["CPTZYX"]
    return list(dict.fromkeys(found))


def _still_valid_choices(layers: tuple[Layer, ...]) -> dict[str, Any]:
    chosen = _choices.get(layers[0], {})
    if chosen.get("shape") != pixels_of(layers[0]).shape:
        return {}
    if chosen["layers"] != [*map(ref, layers)]:
        return {key: value for key, value in chosen.items() if key not in ("axes", "channels")}
    return chosen


def _full_shape(layers: tuple[Layer, ...]) -> Shape:
    return (len(layers),) * (len(layers) > 1) + tuple(pixels_of(layers[0]).shape)


def axes_given_by(layers: tuple[Layer, ...]) -> str | None:
    layer, is_rgb = layers[0], getattr(layers[0], "rgb", False)
    names = [_AXIS_NAMES.get(name.lower(), name.upper()) for name in layer.axis_labels]
    axes = "".join(names) + "C" * is_rgb
    if not (set(names) <= set("PTCZYX") and {"Y", "X"} <= set(names)):
        info = file_info(layer)
        axes = (info and info.axes) or ""
    if len(layers) > 1 and axes:
        axes = "C" + axes
    usable = len(set(axes.replace("S", "C"))) == len(axes) == len(_full_shape(layers))
    return axes if usable and (axes[-1] in CHANNEL or not is_rgb) else None


def spacing_given_by(
    layers: tuple[Layer, ...], axes: str
) -> tuple[tuple[float, ...] | None, str | None]:
    layer = layers[0]
    spatial = [axes.index(axis) - (len(layers) > 1) for axis in SPACE if axis in axes]
    sizes = np.linalg.norm(Placement.of(layer).matrix[:-1, :-1], axis=0)[spatial]
    units = [length_unit(layer.units[axis]) for axis in spatial]
    if units[-1] or not np.allclose(sizes, 1):
        sizes *= [conversion(unit, units[-1]) for unit in units]
        return tuple(float(f"{size:.12g}") for size in sizes), units[-1]
    info = file_info(layer)
    if info and info.spacing and len(info.spacing) >= len(spatial):
        return tuple(info.spacing[-len(spatial) :]), info.unit
    return None, None


def _default_level(layer: Layer) -> int:
    """The finest level that napari can redraw at the pace of painting."""
    planes = [math.prod(sorted(map(int, shape))[-2:]) for shape in layer.level_shapes]
    return next((i for i, n in enumerate(planes) if n <= LARGEST_DEFAULT_LEVEL), len(planes) - 1)
