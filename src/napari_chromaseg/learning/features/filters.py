"""Neighbourhood filters on float32 (Z, Y, X) arrays. Beyond an edge, the edge repeats.

`blurred` is 1 along the axes to filter and 0 along the others. Node (z, y, x) of the target is
centred on `start + step * (z, y, x)` in the source, where each step is 1 or 2.
"""

import numpy as np

from ...images.kernels import kernel

_BINOMIAL = np.array([[0, 0, 16, 0, 0], [1, 4, 6, 4, 1]], np.float32) / 16
_HALF = np.float32(0.5)


@kernel
def blur(
    source: np.ndarray, target: np.ndarray, blurred: np.ndarray, start: np.ndarray, step: np.ndarray
) -> None:
    """The binomial filter 1 4 6 4 1: nearly a Gaussian with a sigma of one node."""
    depth, height, width = source.shape
    count = target.shape[2]
    line = np.empty((count - 1) * step[2] + 5, np.float32)
    left = start[2] - 2
    first, last = max(left, 0), min(left + line.size, width)
    inside = line[first - left : last - left]
    x0, x1, x2 = _BINOMIAL[blurred[2], 0], _BINOMIAL[blurred[2], 1], _BINOMIAL[blurred[2], 2]
    for z in range(target.shape[0]):
        for y in range(target.shape[1]):
            row = start[1] + y * step[1]
            for i in range(inside.size):
                inside[i] = 0
            for dz in range(-2 * blurred[0], 2 * blurred[0] + 1):
                plane = source[min(max(start[0] + z * step[0] + dz, 0), depth - 1)]
                weight = _BINOMIAL[blurred[0], dz + 2]
                y0, y1 = weight * _BINOMIAL[blurred[1], 0], weight * _BINOMIAL[blurred[1], 1]
                y2 = weight * _BINOMIAL[blurred[1], 2]
                a = plane[min(max(row - 2, 0), height - 1), first:]
                b = plane[min(max(row - 1, 0), height - 1), first:]
                c = plane[min(max(row, 0), height - 1), first:]
                d = plane[min(max(row + 1, 0), height - 1), first:]
                e = plane[min(max(row + 2, 0), height - 1), first:]
                for i in range(inside.size):
                    inside[i] += y0 * (a[i] + e[i]) + y1 * (b[i] + d[i]) + y2 * c[i]
            for i in range(first - left):
                line[i] = inside[0]
            for i in range(last - left, line.size):
                line[i] = inside[inside.size - 1]
            out = target[z, y]
            if step[2] == 1:  # a constant step lets the compiler vectorise
                for i in range(count):
                    out[i] = _five_taps(line, i, x0, x1, x2)
            else:
                for i in range(count):
                    out[i] = _five_taps(line, 2 * i, x0, x1, x2)


@kernel
def _five_taps(
    line: np.ndarray, i: int, outer: np.float32, inner: np.float32, centre: np.float32
) -> np.float32:
    return np.float32(
        outer * (line[i] + line[i + 4]) + inner * (line[i + 1] + line[i + 3]) + centre * line[i + 2]
    )


@kernel
def halved_maximum(
    source: np.ndarray, target: np.ndarray, blurred: np.ndarray, start: np.ndarray, sign: np.float32
) -> None:
    """The largest `sign * source` within one node, with a step of 2 along the filtered axes."""
    depth, height, width = source.shape
    line = np.empty(width + 2, np.float32)
    inside, shifted = line[1 : width + 1], line[start[2] :]
    for z in range(target.shape[0]):
        for y in range(target.shape[1]):
            row = start[1] + y * (1 + blurred[1])
            for i in range(width):
                inside[i] = -np.inf
            for dz in range(-blurred[0], blurred[0] + 1):
                plane = source[min(max(start[0] + z * (1 + blurred[0]) + dz, 0), depth - 1)]
                a, b = plane[max(row - blurred[1], 0)], plane[row]
                c = plane[min(row + blurred[1], height - 1)]
                for i in range(width):
                    inside[i] = max(max(inside[i], sign * a[i]), max(sign * b[i], sign * c[i]))
            line[0], line[width + 1] = inside[0], inside[width - 1]
            out = target[z, y]
            if blurred[2]:
                for i in range(out.size):
                    out[i] = max(max(shifted[2 * i], shifted[2 * i + 1]), shifted[2 * i + 2])
            else:
                for i in range(out.size):
                    out[i] = inside[i]


@kernel
def shape_measures(source: np.ndarray, target: np.ndarray, fineness: np.ndarray) -> None:
    """Three measures that rotation does not change: Laplacian, slope and elongation.

    Elongation is the size of the Hessian without its trace: 0 on a blob, large on a ridge.
    """
    depth, height, width = source.shape
    kz, ky, kx = fineness[0], fineness[1], fineness[2]
    has_z, has_y, has_x = np.float32(kz > 0), np.float32(ky > 0), np.float32(kx > 0)
    per_axis = np.float32(1) / (has_z + has_y + has_x)
    across = np.zeros((4, width), np.float32)  # the terms that involve Z
    bend_z, slope_z, twist_z, rise_z = across[0], across[1], across[2], across[3]
    for z in range(depth):
        here, below, above = source[z], source[max(z - 1, 0)], source[min(z + 1, depth - 1)]
        for y in range(height):
            before, after = max(y - 1, 0), min(y + 1, height - 1)
            a, b, c = here[before], here[y], here[after]
            if kz > 0:
                for i in range(width):
                    bend_z[i] = kz * kz * (above[y, i] + below[y, i] - b[i] - b[i])
                    slope_z[i] = _HALF * kz * (above[y, i] - below[y, i])
                for i in range(width):
                    rise_z[i] = (
                        above[after, i] - below[after, i] - above[before, i] + below[before, i]
                    )
                for i in range(width - 2):
                    zy = _HALF * _HALF * kz * ky * rise_z[i + 1]
                    zx = _HALF * kx * (slope_z[i + 2] - slope_z[i])
                    twist_z[i + 1] = zy * zy + zx * zx
            laplacian, slope, elongation = target[0, z, y], target[1, z, y], target[2, z, y]
            for i in range(width - 2):
                bend_y = ky * ky * (a[i + 1] + c[i + 1] - b[i + 1] - b[i + 1])
                bend_x = kx * kx * (b[i] + b[i + 2] - b[i + 1] - b[i + 1])
                twist = _HALF * _HALF * ky * kx * (c[i + 2] - c[i] - a[i + 2] + a[i])
                total = bend_z[i + 1] + bend_y + bend_x
                mean = total * per_axis
                zz, yy, xx = (
                    bend_z[i + 1] - has_z * mean,
                    bend_y - has_y * mean,
                    bend_x - has_x * mean,
                )
                twists = twist * twist + twist_z[i + 1]
                laplacian[i + 1] = total
                elongation[i + 1] = np.sqrt(zz * zz + yy * yy + xx * xx + twists + twists)
            for i in range(width - 2):
                dy, dx = _HALF * ky * (c[i + 1] - a[i + 1]), _HALF * kx * (b[i + 2] - b[i])
                slope[i + 1] = np.sqrt(slope_z[i + 1] * slope_z[i + 1] + dy * dy + dx * dx)
            for measure in range(3):
                out = target[measure, z, y]
                out[0] = out[1] if width > 2 else 0
                out[width - 1] = out[width - 2] if width > 2 else 0
