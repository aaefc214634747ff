"""Size, place, shape and intensity of numbered objects in a stack of frames."""

import math
from collections.abc import Collection
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage
from skimage import measure

from ..errors import InputError
from ..images.axes import CHANNEL, without_channels
from ..images.image import Image, as_image
from ..progress import report
from .counting import chunks
from .grid import Grid

_SPECK = 64  # pixels in a box; specks come in thousands, but in few shapes


def intensity_planes(image: Any, grid: Grid) -> list[np.ndarray]:
    """Each channel of an image that lies on `grid`, as a stack."""

    def fits(axes: str, shape: tuple[int, ...]) -> bool:
        return without_channels(axes, shape) == grid.shape and _plain(axes) == grid.axes

    axes = grid.axes if getattr(image, "shape", None) == grid.shape else None
    picture: Image = as_image(image, getattr(image, "axes", None) or axes, fits=fits)
    if picture.label_shape != grid.shape:
        raise InputError(
            f"The image has shape {picture.label_shape}, but the mask has shape {grid.shape}. "
            "Choose the image that the mask was made from."
        )
    data = np.asarray(picture.data)
    channel = next((i for i, axis in enumerate(picture.axes) if axis in CHANNEL), None)
    if channel is None:
        return [grid.stacked(data)]
    return [grid.stacked(np.moveaxis(data, channel, 0)[c]) for c in picture.channels]


def places(labels: np.ndarray, count: int, grid: Grid, eccentricity: bool) -> pd.DataFrame:
    """For objects 1 to `count`: frame, centre in pixels, area and, if asked for, eccentricity.

    Sums over all objects at once give scikit-image's figures without its loop over regions.
    """
    dimensions = len(grid.space)
    products = list(combinations_with_replacement(range(dimensions), 2)) if eccentricity else []
    sums = np.zeros((2 + dimensions + len(products), count + 1))
    flat = labels.reshape(-1)
    for part in chunks(flat.size):
        inside = np.flatnonzero(flat[part])
        ids = flat[part][inside].astype(np.intp)
        frame, *position = np.unravel_index(inside + part.start, labels.shape)
        terms = [None, frame, *position, *(position[i] * position[j] for i, j in products)]
        for total, term in zip(sums, terms, strict=True):
            found = np.bincount(ids, term)
            total[: len(found)] += found
    pixels = sums[0, 1:]
    frame, *means = sums[1:, 1:] / pixels
    centre = dict(zip(grid.space.lower(), means, strict=False))
    area = pixels * math.prod(grid.pixel_size)
    table = pd.DataFrame({"frame": np.rint(frame).astype(int), **centre, "area": area})
    if eccentricity:
        spread, size = np.zeros((count, dimensions, dimensions)), grid.pixel_size
        for (i, j), mean in zip(products, means[dimensions:], strict=True):
            spread[:, j, i] = (mean - means[i] * means[j]) * size[i] * size[j]
        variances = np.linalg.eigvalsh(spread).clip(0)
        longest = np.where(pixels > 1, variances[:, -1], np.nan)
        table["eccentricity"] = np.sqrt(1 - variances[:, 0] / longest)
    return table


def measure_objects(
    labels: np.ndarray, count: int, grid: Grid, measures: Collection[str]
) -> pd.DataFrame:
    """`places`, with those of perimeter, form factor and eccentricity that are in `measures`."""
    table = places(labels, count, grid, "eccentricity" in measures)
    if "perimeter" in measures or "form_factor" in measures:
        table["perimeter"] = _perimeters(labels, count, grid.pixel_size)
        outline, size = table["perimeter"].where(table["perimeter"] > 0), table["area"]
        if grid.is_volume:  # sphericity
            table["form_factor"] = (36 * np.pi * size**2) ** (1 / 3) / outline
        else:
            table["form_factor"] = 4 * np.pi * size / outline**2
    return table


def mean_intensities(
    labels: np.ndarray, count: int, plane: np.ndarray, scored: np.ndarray | None = None
) -> np.ndarray:
    """The mean of the finite values under each of the labels 0 to `count`; NaN if it has none."""
    totals, pixels = np.zeros((2, count + 1))
    for part in chunks(labels.size):
        values = plane.reshape(-1)[part].astype(float)
        keep = np.isfinite(values) & (True if scored is None else scored.reshape(-1)[part])
        ids = labels.reshape(-1)[part][keep]
        totals += np.bincount(ids, values[keep], count + 1)
        pixels += np.bincount(ids, minlength=count + 1)
    return totals / np.where(pixels > 0, pixels, np.nan)


def _plain(axes: str) -> str:
    return "".join(axis for axis in axes if axis not in CHANNEL)


def _perimeters(labels: np.ndarray, count: int, size: tuple[float, ...]) -> np.ndarray:
    result = np.empty(count)
    for index, box in enumerate(ndimage.find_objects(labels, count)):
        if index % 256 == 0:
            report("Measuring objects", index, count)
        shape = labels[box][0] == index + 1
        result[index] = (
            _speck_perimeter(shape.tobytes(), shape.shape, size)
            if shape.size <= _SPECK
            else _perimeter(shape, size)
        )
    return result


@lru_cache(maxsize=2**14)
def _speck_perimeter(pixels: bytes, box: tuple[int, ...], size: tuple[float, ...]) -> float:
    return _perimeter(np.frombuffer(pixels, bool).reshape(box), size)


def _perimeter(shape: np.ndarray, size: tuple[float, ...]) -> float:
    """The length of an outline, or in 3D the area of a surface."""
    if shape.ndim == 2 and math.isclose(*size, rel_tol=1e-3):
        return float(measure.perimeter(shape) * size[0])
    padded = np.pad(shape, 1)
    if shape.ndim == 3:
        vertices, faces, *_ = measure.marching_cubes(padded, 0.5, spacing=size)
        return float(measure.mesh_surface_area(vertices, faces))
    steps = (np.diff(contour, axis=0) * size for contour in measure.find_contours(padded, 0.5))
    return float(sum(np.linalg.norm(step, axis=1).sum() for step in steps))
