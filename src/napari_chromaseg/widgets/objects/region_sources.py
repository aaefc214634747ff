"""Regions from other layers: drawn shapes, numbered labels, or one class of a mask."""

import numpy as np
from napari import Viewer
from napari.layers import Shapes

from ...errors import InputError
from ...images.axes import FRAME
from ...images.image import Image
from ...measurement.geometry import outlines_of
from ...measurement.outlines import from_napari
from ...measurement.region_maps import MAX_REGIONS
from ...measurement.regions import Region
from ..layers.placement import Placement
from .subject import CountedMask


def regions_in_shapes(viewer: Viewer, layer: Shapes, subject: CountedMask) -> list[Region]:
    """In the mask's pixels. Shapes that all lie in one plane or frame hold for every one."""
    own = Placement.of(layer).in_world_of(viewer)
    target, axes = subject.layout.placement.in_world_of(viewer), subject.layout.axes
    names = layer.features["name"] if "name" in layer.features else [None] * len(layer.data)
    shapes = []
    for corners, kind, name in zip(layer.data, layer.shape_type, names, strict=True):
        world = np.tile(viewer.dims.point, (len(corners), 1)).astype(float)
        world[:, -layer.ndim :] = own.to_world(corners)
        pixels = dict(zip(axes, target.to_pixels(world[:, -len(axes) :]).T, strict=True))
        outline = from_napari(np.column_stack([pixels["Y"], pixels["X"]]), kind)
        frame = tuple(round(pixels[axis][0]) for axis in axes if axis in FRAME)
        plane = round(pixels["Z"][0]) if "Z" in pixels else 0
        if outline.area:
            shapes.append((name if isinstance(name, str) else "", outline, plane, frame))
    if not shapes:
        raise InputError(f"'{layer.name}' has no closed shape.")
    by_plane, by_frame = (len({shape[i] for shape in shapes}) > 1 for i in (2, 3))
    return [
        Region(
            name or (layer.name if by_plane or by_frame else f"{layer.name} {number}"),
            outline,
            plane=plane if by_plane else None,
            frame=frame if by_frame else None,
        )
        for number, (name, outline, plane, frame) in enumerate(shapes, 1)
    ]


def regions_in_mask(mask: Image, names: dict[int, str], class_id: int | None) -> list[Region]:
    """One class, or a region for each value but 0."""
    regions = []
    depth, height, width = mask.extent
    for frame in mask.frames:
        for plane in range(depth):
            labels = mask.read(frame, np.s_[plane : plane + 1, 0:height, 0:width])[0, 0]
            if class_id is not None:
                labels = np.where(labels == class_id, class_id, 0)
            if len(np.unique(labels)) > MAX_REGIONS:
                raise InputError(f"There are over {MAX_REGIONS} regions. Choose a mask of regions.")
            place = plane if depth > 1 else None, frame if len(mask.frames) > 1 else None
            regions += [
                Region(names.get(value, str(value)), outline, False, *place)
                for value, outline in outlines_of(labels).items()
            ]
    if not regions:
        raise InputError("That layer holds no such pixels.")
    return regions
