"""References that do not arrive as Labels layers: Shapes, files, and masks shown as images."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from napari import Viewer
from napari.layers import Layer, Shapes
from napari.utils.colormaps import Colormap

from ...errors import InputError
from ...io.folders import image_name
from ...io.reading import read_labels
from ..layers.channels import is_input_image
from ..layers.colours import NAMES_KEY
from ..layers.layout import Layout
from ..layers.masks import READING_KEY, looks_like_mask
from ..layers.placement import Placement, pixels_of, shape_of

if TYPE_CHECKING:
    from ...evaluation.outlines import DrawnReference

FILE_TYPES = "Masks and outlines (*.png *.tif *.tiff *.bmp *.jpg *.zip *.roi *.geojson *.json)"

_OPACITY = 0.5
_CLASS_COLUMNS = ("class", "kind", "classification")
_CLEAR_GROUND = Colormap(
    [(0, 1, 1, 0), (0, 1, 1, 1), (1, 0, 1, 1)], controls=[0, 1 / 256, 1], name="mask"
)


def drawn_in(
    shapes: Shapes, layout: Layout, class_names: Mapping[int, str]
) -> Callable[[], "DrawnReference"]:
    """A function that turns the layer's shapes into labels on `layout`, on any thread."""
    from ...evaluation.outlines import drawn_reference
    from ...measurement.outlines import Outline, from_napari

    if not shapes.nshapes:
        raise InputError(f"'{shapes.name}' has no shapes yet. Draw the reference's outlines in it.")
    ndim = min(shapes.ndim, len(layout.shape))
    grid = layout.placement.of_axes(range(len(layout.shape))[-ndim:])
    drawn = Placement.of(shapes).of_axes(range(shapes.ndim)[-ndim:]).in_units(grid.units)
    column = next((name for name in _CLASS_COLUMNS if name in shapes.features), None)
    kinds = shapes.features[column].tolist() if column else [None] * shapes.nshapes
    outlines = []
    for vertices, shape_type, kind in zip(shapes.data, shapes.shape_type, kinds, strict=True):
        points = grid.to_pixels(drawn.to_world(vertices[:, -ndim:]))
        steps = dict(zip(layout.axes[-ndim:], map(round, points[0]), strict=True))
        outlines.append(
            Outline(
                from_napari(points, shape_type),
                kind=str(kind) if kind and kind == kind else "",
                z=steps.get("Z"),
                t=steps.get("T"),
            )
        )
    return lambda: drawn_reference(outlines, layout.shape, layout.axes, class_names)


def read_reference(
    path: Path, layout: Layout | None, class_names: Mapping[int, str]
) -> tuple[np.ndarray, dict[str, Any]]:
    """A mask or outlines, as the data and options of a Labels layer that lies on `layout`."""
    from ...evaluation.outlines import drawn_reference
    from ...io.outlines import OUTLINE_SUFFIXES, read_outlines

    options: dict[str, Any] = {"name": f"{image_name(path)} reference", "opacity": _OPACITY}
    if path.suffix.lower() not in OUTLINE_SUFFIXES:
        labels = np.asarray(read_labels(path))
    elif layout is None:
        raise InputError("Open the image first, so that the outlines have something to lie on.")
    else:
        drawn = drawn_reference(read_outlines(path), layout.shape, layout.axes, class_names)
        labels = drawn.labels
        options["metadata"] = {READING_KEY: drawn.keywords, NAMES_KEY: drawn.class_names}
    if layout is not None and labels.shape in (layout.shape, layout.label_shape):
        return labels.reshape(layout.shape), options | layout.placement.options()
    return labels, options


def is_opened_mask(viewer: Viewer, layer: Layer) -> bool:
    """Whether an Image layer is a mask from a file, on top of a picture of its size."""
    if not (is_input_image(layer) and layer.source.path and layer.blending != "additive"):
        return False
    pictures = (c for c in viewer.layers if is_input_image(c) and c is not layer)
    beneath = (c for c in pictures if shape_of(c)[-2:] == shape_of(layer)[-2:])
    return looks_like_mask(layer) and not all(map(looks_like_mask, beneath))


def let_picture_through(viewer: Viewer, layer: Layer) -> None:
    """napari opens most masks as opaque, nearly black images. Show such a one as an overlay."""
    if not is_opened_mask(viewer, layer):
        return
    layer.opacity = _OPACITY
    data = pixels_of(layer)
    if not layer.rgb and (low := float(data.min())) < (high := float(data.max())):
        layer.colormap, layer.contrast_limits = _CLEAR_GROUND, (low, high)
