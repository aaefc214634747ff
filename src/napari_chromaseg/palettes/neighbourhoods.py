"""Filters over the neighbours of each pixel of a (Z, Y, X) block.

None of them pads: a result is smaller than its input by the filter's reach on each side.
"""

from typing import cast

import numpy as np

from ..images.axes import Shape
from ..images.kernels import kernel

_REACH_IN_SIGMAS = 2.25
_STEPS = np.eye(3, dtype=np.intp)  # one pixel along each axis

Blur = tuple[np.ndarray, ...]  # along Z, Y and X, the weights from the middle outwards


def gaussian(sigmas: np.ndarray) -> Blur:
    """The blur with these standard deviations, in pixels."""
    blur = []
    for sigma in sigmas:
        offsets = np.arange(round(_REACH_IN_SIGMAS * sigma) + 1)
        weights = np.exp(-0.5 * np.square(offsets / (sigma or 1)))
        blur.append((weights / (2 * weights.sum() - 1)).astype(np.float32))
    return tuple(blur)


def reach_of(blur: Blur) -> np.ndarray:
    return np.array([len(weights) - 1 for weights in blur])


def blurred(values: np.ndarray, blur: Blur) -> np.ndarray:
    for axis, weights in enumerate(blur):
        if len(weights) > 1:
            step = _STEPS[axis]
            out = np.empty(values.shape - 2 * (len(weights) - 1) * step, np.float32)
            _blur(values, weights, step, out)
            values = out
    return values


def middle(values: np.ndarray, shape: Shape | np.ndarray) -> np.ndarray:
    """A view of the part of this shape that has equal margins on both sides."""
    sizes = zip(values.shape, map(int, shape), strict=True)
    return values[tuple(slice((whole - part) // 2, (whole + part) // 2) for whole, part in sizes)]


def add_squared_change(values: np.ndarray, axis: int, gain: float, total: np.ndarray) -> None:
    """Add (`gain` times the difference of the two neighbours along `axis`)² to the middle."""
    step = _STEPS[axis]
    corner = np.subtract(values.shape, total.shape) // 2 - step
    _add_squared_change(values, corner, step, np.float32(gain), total)


def peaks(values: np.ndarray, axis: int, shape: np.ndarray) -> np.ndarray:
    """Where the middle of `values` is above both of its neighbours along `axis`."""
    line = middle(values, shape + 2 * _STEPS[axis]).swapaxes(0, axis)
    # A sharp edge gives two equal values. The later one wins, not whichever rounding favours.
    falls = line[:-1] > np.float32(1.0002) * line[1:]
    return cast(np.ndarray, (falls[1:] & ~falls[:-1]).swapaxes(0, axis))


def extended(sure: np.ndarray, possible: np.ndarray, steps: np.ndarray, reach: int) -> np.ndarray:
    """`sure`, continued through touching `possible` pixels by a way no longer than `reach`.

    `steps` are whole lengths along Z, Y and X. A slanted step counts as its longest part.
    """
    offsets = np.argwhere(np.ones((3, 3, 3))) - 1
    lengths = np.abs(offsets * steps).max(axis=1)
    usable = (lengths > 0) & (lengths <= reach)
    jumps = offsets[usable] @ np.array([sure.shape[1] * sure.shape[2], sure.shape[2], 1])
    left = sure * np.uint8(reach + 1)
    _extend(left.reshape(-1), np.flatnonzero(possible & ~sure), jumps, lengths[usable], reach)
    return cast(np.ndarray, left > 0)


@kernel
def _blur(values: np.ndarray, weights: np.ndarray, step: np.ndarray, out: np.ndarray) -> None:
    reach, width = len(weights) - 1, out.shape[2]
    dz, dy, dx = step[0], step[1], step[2]
    for z in range(out.shape[0]):
        for y in range(out.shape[1]):
            row, centre = out[z, y], values[z + reach * dz, y + reach * dy, reach * dx :]
            weight = weights[0]
            for x in range(width):
                row[x] = weight * centre[x]
            for near in range(1, reach + 1, 2):  # two offsets at a time save loads and stores
                far = min(near + 1, reach)
                inner, outer = weights[near], weights[far] * np.float32(far > near)
                i, j, k, m = reach - near, reach + near, reach - far, reach + far
                a, b = (
                    values[z + i * dz, y + i * dy, i * dx :],
                    values[z + j * dz, y + j * dy, j * dx :],
                )
                c, d = (
                    values[z + k * dz, y + k * dy, k * dx :],
                    values[z + m * dz, y + m * dy, m * dx :],
                )
                for x in range(width):
                    row[x] = row[x] + inner * (a[x] + b[x]) + outer * (c[x] + d[x])


@kernel
def _add_squared_change(
    values: np.ndarray, corner: np.ndarray, step: np.ndarray, gain: np.float32, total: np.ndarray
) -> None:
    z0, y0, x0 = corner[0], corner[1], corner[2]
    z1, y1, x1 = z0 + 2 * step[0], y0 + 2 * step[1], x0 + 2 * step[2]
    for z in range(total.shape[0]):
        for y in range(total.shape[1]):
            row, past, future = (
                total[z, y],
                values[z0 + z, y0 + y, x0:],
                values[z1 + z, y1 + y, x1:],
            )
            for x in range(len(row)):
                change = gain * (future[x] - past[x])
                row[x] += change * change


@kernel
def _extend(
    left: np.ndarray, waiting: np.ndarray, jumps: np.ndarray, lengths: np.ndarray, reach: int
) -> None:
    """`left` is 1 more than the way that may still be gone. Jumps wrap only within the margin."""
    for _ in range(reach):
        for pixel in waiting:
            best = int(left[pixel])
            for neighbour in range(len(jumps)):
                other = pixel + jumps[neighbour]
                if 0 <= other < len(left):
                    best = max(best, left[other] - lengths[neighbour])
            left[pixel] = best
