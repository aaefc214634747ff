"""What the image holds under each object, and in a ring around it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from skimage import color, segmentation

from ...errors import InputError
from ...images.axes import Shape
from ...images.image import Image
from ...images.kernels import kernel
from ...images.threads import in_threads
from ..runs import Position, Runs, Window, origin_of, shape_of, stretches_of
from ..scale import Scale
from .stacks import tile_at

STATISTICS = ("mean", "median", "integrated", "max")
STAINS = {
    "H&E": (color.hed_from_rgb, ("hematoxylin", "eosin")),
    "H-DAB": (color.hdx_from_rgb, ("hematoxylin", "dab")),
}
_DECADES = 6  # scikit-image's stain amounts are optical densities divided by this


def intensity_table(
    objects: Runs,
    image: Image,
    scale: Scale,
    ring: float = 0,
    stains: str | None = None,
    neighbours: Runs | None = None,
) -> pd.DataFrame:
    """Mean, median, sum and largest value of each channel and stain, without missing pixels.

    A ring reaches `ring` pixels out, and holds the pixels that are nearer to its object than to
    any other of `objects` or `neighbours`.
    """
    names = _plane_names(image, stains)
    relative = np.divide((math.inf, *scale.size)[-3:], scale.size[-1])
    reach = np.ceil(2 * ring / relative).astype(int).tolist()

    def measured(batch: np.ndarray) -> np.ndarray:
        window = objects.window(batch, reach)
        zones = [(objects[batch], np.arange(len(batch)))]
        if ring:
            zones.append(_rings(objects, neighbours, batch, window, ring, relative))
        figures = np.full((len(batch), len(zones), len(names), len(STATISTICS)), np.nan)
        for number, plane in enumerate(_planes(image, window, stains)):
            for zone, (runs, rows) in enumerate(zones):
                figures[rows, zone, number] = _statistics(
                    runs.stretches, runs.offsets, runs.shape, plane, origin_of(window)
                )
        return figures.reshape(len(batch), -1)

    prefixes = ("", "ring_") if ring else ("",)
    columns = [f"{p}{kind}_{name}" for p in prefixes for name in names for kind in STATISTICS]
    table = np.empty((len(objects), len(columns)))
    batches = objects.batches(np.arange(len(objects)))
    for batch, rows in zip(
        batches, in_threads(measured, batches, "Measuring objects"), strict=True
    ):
        table[batch] = rows
    return pd.DataFrame(table, columns=columns)


def channel_columns(image: Image | None) -> tuple[str, ...]:
    """How the columns of each channel end."""
    if image is None:
        return ()
    count = image.channel_count
    given: Sequence[object] = (image.channel_names or ())[:count]
    if len(set(given)) < count or not all(given):
        given = range(count)
    return ("intensity",) if count == 1 else tuple(f"intensity_{name}" for name in given)


def _plane_names(image: Image, stains: str | None) -> list[str]:
    count = image.channel_count
    if stains and count != 3:
        raise InputError(
            f"Stains are measured in RGB images, and this one has {count} channel(s). "
            "Choose no stains."
        )
    return [*channel_columns(image), *(STAINS[stains][1] if stains else ())]


def _planes(image: Image, window: Window, stains: str | None) -> Iterator[np.ndarray]:
    """Each channel and stain as (Z, Y, X) floats, which are NaN where pixels are missing."""
    stored = image.read(*tile_at(image, window))
    is_clear = ~(stored[-1] > 0) if image.has_alpha else False
    exact = np.float32 if np.can_cast(stored.dtype, np.float32) else np.float64

    def plane(values: np.ndarray) -> np.ndarray:
        floats = np.array(values, exact, order="C")
        floats[is_clear] = np.nan
        return floats

    yield from map(plane, stored[: image.channel_count])
    if stains:
        bits = image.bit_depth or 8 * stored.itemsize
        white = 2**bits - 1 if stored.dtype.kind in "ui" else 1
        rgb = np.moveaxis(stored[:3], 0, -1) / exact(white)
        if stored.dtype.kind == "f" and np.nanmax(rgb, initial=0) > 1:
            raise InputError("Stains need to know white. Scale this float image to 0 to 1.")
        amounts = color.separate_stains(rgb, STAINS[stains][0]) * _DECADES
        yield from (plane(amounts[..., stain]) for stain in range(2))


def _rings(
    objects: Runs,
    neighbours: Runs | None,
    batch: np.ndarray,
    window: Window,
    ring: float,
    relative: np.ndarray,
) -> tuple[Runs, np.ndarray]:
    """The rings of those in the batch that have one, and their places in the batch."""
    block, other = np.zeros(shape_of(window), np.int32), len(batch) + 1
    if neighbours is not None:
        neighbours.paint(block, window, np.full(len(neighbours), other))
    numbers = np.full(len(objects), other)
    numbers[batch] = np.arange(1, other)
    labels = objects.paint(block, window, numbers)[0]
    if objects.shape[1] == 1:
        grown = segmentation.expand_labels(labels[0], ring, relative[1:])[None]
    else:
        grown = segmentation.expand_labels(labels, ring, relative)
    grown[(labels > 0) | (grown == other)] = 0
    stretches, owners = stretches_of(grown, objects.shape, origin_of(window), skip_zero=True)
    return Runs.grouped(objects.shape, stretches, owners), np.unique(owners) - 1


@kernel
def _statistics(
    stretches: np.ndarray, offsets: np.ndarray, shape: Shape, plane: np.ndarray, origin: Position
) -> np.ndarray:
    figures = np.full((len(offsets) - 1, 4), np.nan)
    for index in range(len(figures)):
        own = stretches[offsets[index] : offsets[index + 1]]
        pixels = 0
        for i in range(len(own)):
            pixels += own[i, 2] - own[i, 1]
        values, count, total, largest = np.empty(pixels, plane.dtype), 0, 0.0, -np.inf
        for i in range(len(own)):
            z, y = own[i, 0] // shape[2] % shape[1] - origin[1], own[i, 0] % shape[2] - origin[2]
            for x in range(own[i, 1] - origin[3], own[i, 2] - origin[3]):
                value = plane[z, y, x]
                if np.isfinite(value):
                    values[count] = value
                    count, total, largest = count + 1, total + value, max(largest, value)
        if count:
            figures[index, 0], figures[index, 1] = total / count, np.median(values[:count])
            figures[index, 2], figures[index, 3] = total, largest
    return figures
