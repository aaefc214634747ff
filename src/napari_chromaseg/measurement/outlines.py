"""Named outlines, and the labels and napari shapes that they stand for.

Coordinates are those of `geometry`: a pixel's corners are whole numbers, as in ImageJ and QuPath.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from ..defaults import MAX_MASK_PIXELS
from ..errors import InputError
from ..images.axes import Shape
from .geometry import outlines_of, pixels_of, polygonal

UNCLASSIFIED = "Unclassified"  # the class of an outline that has no kind

_ELLIPSE_CORNERS = 360


@dataclass(frozen=True)
class Outline:
    """An area, or a line or points, which stand for the pixels that they touch."""

    geometry: BaseGeometry
    name: str = ""
    kind: str = ""  # its class
    z: int | None = None  # None is every plane
    t: int | None = None  # None is every time
    colour: str | None = None  # "#rrggbb"
    measures: Mapping[str, float] = field(default_factory=dict)


def outlines_to_labels(
    outlines: Sequence[Outline],
    shape: Shape,
    values: Sequence[int] | None = None,
    axes: str | None = None,
) -> np.ndarray:
    """Draw outlines as labels, with 0 elsewhere. Where they overlap, the smaller lies on top.

    Parameters
    ----------
    outlines
        As `read_outlines` gives them.
    shape, axes
        Of the labels. The axes are by default the last of TZYX.
    values
        A label for each outline. By default, its number from 1.
    """
    axes = axes or "PTZYX"[-len(shape) :]
    if math.prod(shape) > MAX_MASK_PIXELS:
        raise InputError(
            f"Outlines become labels of up to {MAX_MASK_PIXELS:,} pixels, not {shape}."
        )
    values = range(1, len(outlines) + 1) if values is None else values
    labels = np.zeros(shape, np.min_scalar_type(max(values, default=0)))
    sizes = dict(zip(axes, shape, strict=True))
    by_plane = np.moveaxis(labels, (axes.index("Y"), axes.index("X")), (-2, -1))
    by_size = sorted(zip(outlines, values, strict=True), key=lambda pair: -pair[0].geometry.area)
    for outline, value in by_size:
        area = _with_width(outline.geometry)
        if area.is_empty:
            continue
        left, top, right, bottom = area.bounds
        box = _span(top, bottom, sizes["Y"]), _span(left, right, sizes["X"])
        steps = _steps(outline, sizes)
        planes = tuple(steps.get(axis, slice(None)) for axis in axes if axis not in "YX")
        by_plane[(*planes, *box)][..., pixels_of(area, box)] = value
    return labels


def labels_to_outlines(labels: np.ndarray, axes: str | None = None) -> dict[int, list[Outline]]:
    """The exact outlines of each value but 0: one for each plane and time that it is in.

    The `axes` of `labels` are by default the last of TZYX.
    """
    axes = axes or "TZYX"[-labels.ndim :]
    by_plane = np.moveaxis(labels, (axes.index("Y"), axes.index("X")), (-2, -1))
    leading = [axis for axis in axes if axis not in "YX"]
    found: dict[int, list[Outline]] = {}
    for place in np.ndindex(by_plane.shape[:-2]):
        steps = dict(zip(leading, place, strict=True))
        z, t = steps.get("Z"), steps.get("T", steps.get("P"))
        for value, geometry in outlines_of(by_plane[place]).items():
            found.setdefault(value, []).append(Outline(geometry, str(value), z=z, t=t))
    return dict(sorted(found.items()))


def from_napari(vertices: np.ndarray, shape_type: str, edge_width: float = 0) -> BaseGeometry:
    """A napari shape, given in the image's pixels. Lines and paths are `edge_width` wide."""
    points = np.asarray(vertices, float)[:, :-3:-1] + 0.5
    if shape_type in ("line", "path"):
        line = shapely.LineString(points)
        return line.buffer(edge_width / 2) if edge_width > 1 else line
    if shape_type == "ellipse":
        return ellipse(
            points.mean(axis=0), (points[1] - points[0]) / 2, (points[3] - points[0]) / 2
        )
    return enclosed(_loops(points))


def to_napari(geometry: BaseGeometry) -> list[np.ndarray]:
    """A napari polygon for each part. A hole is a ring that is entered and left on one line."""
    shapes = []
    for polygon in shapely.get_parts(shapely.orient_polygons(polygonal(geometry))):
        outer, *holes = map(shapely.get_coordinates, shapely.get_rings(polygon))
        detours = [part for hole in holes for part in (hole, outer[:1])]
        shapes.append(np.concatenate([outer if holes else outer[:-1], *detours])[:, ::-1] - 0.5)
    return shapes


def enclosed(rings: Iterable[Sequence[Any]]) -> BaseGeometry:
    """What lies inside an odd number of rings."""
    areas = [polygonal(shapely.Polygon(ring)) for ring in rings if len(ring) > 2]
    while len(areas) > 1:  # in pairs, since one by one takes quadratic time
        paired = len(areas) // 2 * 2
        areas = [*shapely.symmetric_difference(areas[:paired:2], areas[1::2]), *areas[paired:]]
    return polygonal(areas[0]) if areas else shapely.Polygon()


def ellipse(centre: Iterable[float], one: Iterable[float], other: Iterable[float]) -> BaseGeometry:
    """An ellipse from its centre and two half axes, all as (x, y)."""
    turn = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)[:, None]
    return shapely.Polygon(np.cos(turn) * [*one] + np.sin(turn) * [*other] + [*centre])


def _loops(points: np.ndarray) -> Iterator[list[tuple[float, ...]]]:
    """A path cut wherever it comes back to a point, which parts holes from the lines to them."""
    path: list[tuple[float, ...]] = []
    places: dict[tuple[float, ...], int] = {}
    for point in map(tuple, points.tolist()):
        if point in places:
            start = places[point]
            yield path[start:]
            for passed in path[start:]:
                del places[passed]
            del path[start:]
        places[point] = len(path)
        path.append(point)
    yield path


def _with_width(geometry: BaseGeometry) -> BaseGeometry:
    if geometry.geom_type in ("Point", "MultiPoint"):
        x, y = np.floor(shapely.get_coordinates(geometry)).T
        return shapely.union_all(shapely.box(x, y, x + 1, y + 1))
    return geometry.buffer(0.5) if shapely.get_dimensions(geometry) == 1 else geometry


def _span(low: float, high: float, size: int) -> slice:
    return slice(min(max(math.floor(low), 0), size), min(max(math.ceil(high), 0), size))


def _steps(outline: Outline, sizes: dict[str, int]) -> dict[str, int]:
    """The plane and time of an outline. ImageJ calls the steps of any plain stack slices."""
    time = "T" if "T" in sizes else "P"
    steps = {"Z": outline.z, time: outline.t}
    if "Z" not in sizes and not outline.t and outline.z is not None:
        steps = {time: outline.z}
    for axis, step in steps.items():
        if step is not None and not 0 <= step < sizes.get(axis, 1):
            raise InputError(
                f"The outline '{outline.name}' lies in plane or frame {step + 1}, and the image "
                f"has {sizes.get(axis, 1)}. Was it drawn on another image?"
            )
    return {axis: step for axis, step in steps.items() if step is not None}
