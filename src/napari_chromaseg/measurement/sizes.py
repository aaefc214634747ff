"""Place, size and shape of objects: scikit-image's figures, without its loop over regions."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
from skimage import measure

from ..images.axes import Shape
from ..images.kernels import kernel
from ..progress import report
from .runs import Runs
from .scale import Scale

_AXIS_IN_SPREADS = {2: 4.0, 3: math.sqrt(20)}  # of an ellipse and an ellipsoid
_ALL = ("eccentricity", "perimeter", "form_factor", "length", "width")

# The outline's length at an edge pixel, by how many edge pixels lie beside it and at its corners.
_STEPS = np.zeros((5, 5))
_STEPS[2:4, :3], _STEPS[0, 2], _STEPS[1, 3] = 1, math.sqrt(2), math.sqrt(2)
_STEPS[1, 1:3] = (1 + math.sqrt(2)) / 2


class Moments(NamedTuple):
    centres: np.ndarray  # (objects, 3) along Z, Y and X, in pixels
    spreads: np.ndarray  # (objects, 3, 3): the covariance of the pixels' positions

    @classmethod
    def of(cls, objects: Runs) -> "Moments":
        return cls(*_moments(objects.stretches, objects.offsets, objects.shape))


def size_table(objects: Runs, scale: Scale, measures: Collection[str] = _ALL) -> pd.DataFrame:
    """Frame, centre in pixels and area, with the named measures of shape."""
    depth, moments = len(scale.size), Moments.of(objects)
    centres = dict(zip("zyx"[-depth:], moments.centres.T[-depth:], strict=True))
    area = objects.pixels * float(scale.pixel_area)
    table = {"frame": objects.bounds[:, 0, 0].astype(int), **centres, "area": area}
    if {"eccentricity", "length", "width"} & set(measures):
        spreads = moments.spreads[:, -depth:, -depth:] * np.outer(scale.size, scale.size)
        variances = np.linalg.eigvalsh(spreads).clip(0)
        longest = np.where(objects.pixels > 1, variances[:, -1], np.nan)
        table["eccentricity"] = np.sqrt(1 - variances[:, 0] / longest)
        if "length" in measures:
            axes = _AXIS_IN_SPREADS[depth] * np.sqrt(variances)
            table["length"], table["width"] = axes[:, -1], axes[:, 0]
    if {"perimeter", "form_factor"} & set(measures):
        table["perimeter"] = _perimeters(objects, scale.size)
        outline = np.where(table["perimeter"] > 0, table["perimeter"], np.nan)
        if scale.is_volume:  # sphericity
            table["form_factor"] = (36 * np.pi * area**2) ** (1 / 3) / outline
        else:
            table["form_factor"] = 4 * np.pi * area / outline**2
    return pd.DataFrame(table)


def _perimeters(objects: Runs, size: tuple[float, ...]) -> np.ndarray:
    """The length of each outline, or in 3D the area of each surface."""
    if len(size) == 2 and math.isclose(*size, rel_tol=1e-3):
        pixels = _flat_perimeters(objects.stretches, objects.offsets, objects.bounds)
        return np.asarray(pixels * size[0])
    result = np.empty(len(objects))
    known: dict[tuple[Shape, bytes], float] = {}  # specks come in thousands, but in few shapes
    for index in range(len(objects)):
        if index % 256 == 0:
            report("Measuring objects", index, len(objects))
        inside = objects.crop(index, objects.window([index]))
        key = inside.shape, np.packbits(inside).tobytes()
        if key not in known:
            known[key] = _contour(np.pad(inside if len(size) == 3 else inside[0], 1), size)
        result[index] = known[key]
    return result


def _contour(padded: np.ndarray, size: tuple[float, ...]) -> float:
    if padded.ndim == 3:
        vertices, faces, *_ = measure.marching_cubes(padded, 0.5, spacing=size)
        return float(measure.mesh_surface_area(vertices, faces))
    steps = (np.diff(contour, axis=0) * size for contour in measure.find_contours(padded, 0.5))
    return float(sum(np.linalg.norm(step, axis=1).sum() for step in steps))


@kernel
def _moments(
    stretches: np.ndarray, offsets: np.ndarray, shape: Shape
) -> tuple[np.ndarray, np.ndarray]:
    count = len(offsets) - 1
    centres, spreads, middle = np.zeros((count, 3)), np.zeros((count, 3, 3)), np.zeros(3)
    for index in range(count):
        own = stretches[offsets[index] : offsets[index + 1]]
        pixels = np.int64(0)
        for is_spread in (False, True):  # the spread is about the centre, which comes first
            for i in range(len(own)):
                length = np.int64(own[i, 2] - own[i, 1])
                middle[0], middle[1] = own[i, 0] // shape[2] % shape[1], own[i, 0] % shape[2]
                middle[2] = own[i, 1] + (length - 1) / 2
                if is_spread:
                    spreads[index, 2, 2] += length / pixels * (length * length - 1) / 12
                    for a in range(3):
                        for b in range(3):
                            offset = middle[a] - centres[index, a], middle[b] - centres[index, b]
                            spreads[index, a, b] += length / pixels * offset[0] * offset[1]
                else:
                    pixels += length
                    for a in range(3):
                        centres[index, a] += length * middle[a]
            if not is_spread:
                for a in range(3):
                    centres[index, a] /= pixels
    return centres, spreads


@kernel
def _flat_perimeters(stretches: np.ndarray, offsets: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """As `skimage.measure.perimeter`."""
    inner, edge = 1, 2
    result = np.zeros(len(bounds))
    for index in range(len(bounds)):
        own = stretches[offsets[index] : offsets[index + 1]]
        top, left = own[0, 0] - 1, bounds[index, 0, 3] - 1
        box = np.zeros((own[-1, 0] - top + 2, bounds[index, 1, 3] - left + 1), np.uint8)
        for step in range(3):
            for i in range(len(own)):
                y = own[i, 0] - top
                for x in range(own[i, 1] - left, own[i, 2] - left):
                    if step == 0:
                        box[y, x] = inner
                    elif step == 1:
                        if min(box[y - 1, x], box[y + 1, x], box[y, x - 1], box[y, x + 1]) == 0:
                            box[y, x] = edge
                    elif box[y, x] == edge:
                        beside = corners = 0
                        for d in (-1, 1):
                            beside += int(box[y + d, x] == edge) + int(box[y, x + d] == edge)
                            corners += int(box[y + d, x - 1] == edge)
                            corners += int(box[y + d, x + 1] == edge)
                        result[index] += _STEPS[beside, corners]
    return result
