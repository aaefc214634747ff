"""How one or several layers are read as an image: axes, channels, pixel size and level."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer

from ...defaults import LARGEST_DEFAULT_LEVEL
from ...errors import InputError
from ...images.axes import CHANNEL, SPACE, Shape, possible_axes, size_of, without_channels
from ...images.image import Image, as_image
from ...images.units import conversion, length_unit
from ...io.references import ImageRef
from ...project.image import HeldImage, ProjectImage
from .bindings import bindings_of
from .channels import ChannelStack, sibling_channels, stem
from .notes import notes_on, remembered
from .origins import file_info, origin_of, stated_for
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
        files = [origin.path for origin in map(origin_of, self.layers) if origin and origin.path]
        if len(set(files)) == len(self.layers) > 1:  # a file per channel
            return ImageRef.of_files(files).stem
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
            coarser = [factors[axis] for axis in SPACE if axis in self.axes][
                -len(spacing or SPACE) :
            ]
            spacing = tuple(np.multiply(spacing or 1.0, coarser).tolist())
        image = as_image(self.data, self.axes, spacing, self.channels)
        return replace(image, unit=self.unit, **stated_for(self.layers))

    def held_image(self) -> HeldImage:
        """The very same object for as long as the pixels and their reading stay as they are."""
        reading = replace(self, layers=())
        return remembered(self.layers, "image", lambda: HeldImage(self.image()), reading)

    @property
    def channel_count(self) -> int:
        """Remembered, since telling alpha from a fourth channel reads pixels."""
        return remembered(
            self.layers, "channels", lambda: Image(self.data, self.axes).channel_count, self.axes
        )

    @property
    def is_volume(self) -> bool:
        return size_of("Z", self.axes, tuple(self.data.shape)) > 1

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


def source_of(viewer: Viewer, layer: Layer | None) -> Source:
    """The image that `layer` shows, or is a channel of, as the user chose to read it."""
    if layer is None or layer not in viewer.layers:
        raise InputError("Open an image first: File > Open File(s), or File > Open Sample.")
    layers = channel_layers(viewer, layer)
    known = bindings_of(viewer).image_of(layers) or ProjectImage("")
    shape, first = _full_shape(layers), layers[0]
    chosen_axes = known.axes if "axes" in known.chosen else None
    stated_axes = chosen_axes if len(chosen_axes or "") == len(shape) else axes_given_by(layers)
    axes = stated_axes or readings(layers)[0]
    spacing, unit = given = spacing_given_by(layers, axes)
    typed = known.typed_size
    if typed and len(typed.spacing) == sum(axis in SPACE for axis in axes):
        spacing, unit = typed
    level = known.level if "level" in known.chosen else _default_level(first)
    return Source(
        layers,
        axes,
        spacing,
        unit,
        known.channels,
        min(level, len(first.level_shapes) - 1),
        axes_are_guessed=not stated_axes and len(shape) - first.rgb - (len(layers) > 1) > 2,
        spacing_is_given=given[0] is not None and notes_on(first).unsized is None,
    )


def channel_layers(viewer: Viewer, layer: Layer) -> tuple[Layer, ...]:
    """All layers of the image that `layer` belongs to."""
    groups = bindings_of(viewer).groups
    own = next((group for group in groups if layer in group), ())
    if len(own) > 1 or (own and notes_on(layer).is_grouped_by_hand):
        return own
    taken = [member for group in groups if group != own for member in group]
    return tuple(sibling_channels([c for c in viewer.layers if c not in taken], layer))


def readings(layers: tuple[Layer, ...]) -> list[str]:
    """The axes that the layers could have, the likeliest first."""
    shape = tuple(pixels_of(layers[0]).shape)
    found = possible_axes(shape)
    if not layers[0].rgb:
        found += possible_axes((*shape[:-2], 1000, 1000))  # with no channels at the end
    if len(layers) > 1:
        found = ["C" + axes for axes in found if "C" not in axes] or ["CPTZYX"]
    return list(dict.fromkeys(found))


def _full_shape(layers: tuple[Layer, ...]) -> Shape:
    shape = tuple(pixels_of(layers[0]).shape)
    return (len(layers), *shape) if len(layers) > 1 else shape


def axes_given_by(layers: tuple[Layer, ...]) -> str | None:
    layer, is_rgb = layers[0], getattr(layers[0], "rgb", False)
    names = [_AXIS_NAMES.get(name.lower(), name.upper()) for name in layer.axis_labels]
    axes = "".join([*names, "C"] if is_rgb else names)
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
    if info and info.spacing:  # which may lack the distance between planes
        return tuple(info.spacing[-len(spatial) :]), info.unit
    return None, None


def _default_level(layer: Layer) -> int:
    """The finest level that napari can redraw at the pace of painting."""
    planes = [math.prod(sorted(map(int, shape))[-2:]) for shape in layer.level_shapes]
    return next((i for i, n in enumerate(planes) if n <= LARGEST_DEFAULT_LEVEL), len(planes) - 1)
