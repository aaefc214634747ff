"""From outlines to pixels and back.

Geometries are shapely's, in (x, y) pixels with the pixels' corners on whole numbers, as in ImageJ
and QuPath. A pixel is inside an outline if its centre is.
"""

import numpy as np
import shapely
from scipy import ndimage
from shapely.geometry.base import BaseGeometry


def pixels_of(geometry: BaseGeometry, box: tuple[slice, ...]) -> np.ndarray:
    """Which pixels of a box (along Y and X) lie inside the polygons of `geometry`.

    A centre that is exactly on an edge goes to one side, so outlines that abut share no pixel.
    """
    rows, columns = box
    height, width = rows.stop - rows.start, columns.stop - columns.start
    rings = shapely.get_rings(shapely.get_parts(polygonal(geometry)))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    edges = np.stack([points[:-1], points[1:]], axis=1)[ring[:-1] == ring[1:]]
    edges = np.where(edges[:, :1, 1:] > edges[:, 1:, 1:], edges[:, ::-1], edges)
    (x0, y0), (x1, y1) = edges.transpose(1, 2, 0)
    first, last = (np.ceil(y - 0.5).clip(rows.start, rows.stop).astype(int) for y in (y0, y1))
    crossed = last - first
    edge = np.repeat(np.arange(len(edges)), crossed)
    row = np.arange(len(edge)) + (last - np.cumsum(crossed))[edge]
    x = x0[edge] + (row + 0.5 - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    column = np.ceil(x - 0.5).clip(columns.start, columns.stop).astype(int)
    crossings = np.zeros((height, width + 1), np.uint8)
    np.bitwise_xor.at(crossings, (row - rows.start, column - columns.start), 1)
    return np.bitwise_xor.accumulate(crossings[:, :-1], axis=1).view(bool)


def polygonal(geometry: BaseGeometry) -> BaseGeometry:
    """The area that a geometry encloses, as valid polygons. A drawn outline may cross itself."""
    if geometry.geom_type in ("Polygon", "MultiPolygon") and geometry.is_valid:
        return geometry
    parts = shapely.get_parts(geometry)
    pieces = shapely.get_parts(shapely.get_parts(shapely.make_valid(parts)))
    polygons = [piece for piece in pieces if piece.geom_type == "Polygon"]
    return shapely.union_all(polygons) if polygons else shapely.Polygon()


def outline_of(inside: np.ndarray, origin: tuple[int, ...] = (0, 0)) -> BaseGeometry:
    """The exact outline, with holes, of a flat mask whose first pixel is at `origin` (y, x)."""
    steps = np.diff(np.asarray(inside, bool), axis=1, prepend=False, append=False)
    rows, columns = np.nonzero(steps)
    return outline_of_runs(
        rows[::2] + origin[0], columns[::2] + origin[1], columns[1::2] + origin[1]
    )


def outline_of_runs(rows: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> BaseGeometry:
    """The exact outline of stretches of pixels along X."""
    if not len(rows):
        return shapely.Polygon()
    return shapely.union_all(shapely.box(starts, rows, stops, rows + 1)).simplify(0)


def outlines_of(labels: np.ndarray) -> dict[int, BaseGeometry]:
    """The outline of each value but 0 in a flat mask."""
    ids, codes = np.unique(labels, return_inverse=True)
    codes = codes.reshape(labels.shape) + 1
    return {
        int(ids[code - 1]): outline_of(codes[box] == code, (box[0].start, box[1].start))
        for code, box in enumerate(ndimage.find_objects(codes), 1)
        if ids[code - 1]
    }
