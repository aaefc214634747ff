"""How an image looks at a glance, to tell whether another was taken in the same way."""

from typing import Any, NamedTuple, Self

import numpy as np

from .image import Box, Image

_WINDOW = 1024  # pixels along Y and X, in the middle of the image
_LINES = 64  # rows, and columns, that are looked at
_QUANTILES = (0.05, 0.5, 0.995)
_WIDTHS = (1, 2, 4, 8, 16, 32, 64, 128)


class Appearance(NamedTuple):
    """Each channel's dark, middle and bright value, and the size of the structures in pixels."""

    dark: tuple[float, ...]
    middle: tuple[float, ...]
    bright: tuple[float, ...]
    grain: float  # 0 for a blank image

    @classmethod
    def of(cls, image: Image, intensity_ratio: float = 1.0) -> Self:
        """Measure the middle of the first frame. Values are divided by `intensity_ratio`."""
        stored = image.read(image.frames[0], middle_box(image, _WINDOW))[:, 0]
        rows, columns = (
            _known(image, side[:, :: max(side.shape[1] // _LINES, 1)])
            for side in (stored, stored.swapaxes(1, 2))
        )
        sample = rows[:, :, :: 1 + rows.shape[2] // 256].reshape(len(rows), -1)
        sample = sample[:, ~np.isnan(sample[0])]
        levels = np.zeros((len(_QUANTILES), len(rows)))
        if sample.size:
            levels = np.quantile(sample, _QUANTILES, axis=1, method="nearest") / intensity_ratio
        dark, middle, bright = map(tuple, levels.tolist())
        return cls(dark, middle, bright, _grain(rows.mean(axis=0), columns.mean(axis=0)))

    @classmethod
    def from_json(cls, fields: Any) -> Self:
        dark, middle, bright = map(tuple, np.array(fields[:3], float).tolist())
        return cls(dark, middle, bright, float(fields[3]))


def middle_box(image: Image, side: int) -> Box:
    """The middle plane, cut to a square of `side` pixels around its centre."""
    depth, *plane = image.extent
    starts = [max(size - side, 0) // 2 for size in plane]
    sides = (slice(i, min(i + side, size)) for i, size in zip(starts, plane, strict=True))
    return (slice(depth // 2, depth // 2 + 1), *sides)


def _known(image: Image, stored: np.ndarray) -> np.ndarray:
    values, missing = image.colours(stored)
    if missing is not None:
        values[:, missing] = np.nan
    return values


def _grain(*directions: np.ndarray) -> float:
    """The typical width of what stands out from its surroundings. Uneven light does not count."""
    contrasts: list[float] = []
    while len(contrasts) < len(_WIDTHS) and min(lines.shape[1] for lines in directions) >= 4:
        bends = (d[:, 2:] - 2 * d[:, 1:-1] + d[:, :-2] for d in directions)
        contrasts.append(sum(map(_mean_square, bends)))
        directions = tuple((d[:, :-1:2] + d[:, 1::2]) / 2 for d in directions)
    # Noise is strongest from pixel to pixel, and halves with each doubling.
    signal = np.array(contrasts[1:]) - np.array(contrasts[:1]) / _WIDTHS[1 : len(contrasts)]
    weights = np.square(signal.clip(0))
    if not weights.any():
        return 0.0
    return float(np.exp(np.average(np.log(_WIDTHS[1 : len(contrasts)]), weights=weights)))


def _mean_square(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(np.square(known, dtype=float).mean()) if known.size else 0.0
