"""Running a network over a tile without ever holding all its features at full resolution.

The first layer is linear, so each level adds its part on its own nodes, and only the hidden
units' sums are interpolated to the next finer level.
"""

import numpy as np

from ...images.axes import Shape
from ...images.kernels import kernel
from ..features.measuring import Patch
from ..features.pyramid import Pyramid
from .losses import class_codes
from .perceptron import Network

_NO_OUTPUTS = np.zeros((0, 1), np.float32)
_HALF = np.float32(0.5)


def class_scores(
    network: Network, patches: list[Patch], pyramid: Pyramid, tile_shape: Shape
) -> np.ndarray:
    """(classes - 1, Z, Y, X): the log-odds of each class after the first, against the first."""
    scores = class_codes(len(network.second) + 1) @ network.second
    outputs = scores[1:] - scores[0]
    sums = np.ascontiguousarray(network.first[:, -1]).reshape(-1, 1, 1, 1)
    end = network.first.shape[1] - 1
    for level in reversed(range(len(patches))):
        values, origin = patches[level]
        weights = np.ascontiguousarray(network.first[:, end - len(values) : end])
        end -= len(values)
        nodes = -(-(np.array(tile_shape) - 1) // pyramid.strides[level]) + 1
        shape = np.minimum(nodes, values.shape[1:] - origin)
        halved = pyramid.blurred[level] if pyramid.levels else np.zeros(3, np.int64)
        finer = np.empty((len(weights if level else outputs), *shape), np.float32)
        _add_level(values, origin, weights, sums, halved, _NO_OUTPUTS if level else outputs, finer)
        sums = finer
    return sums


def best_class(scores: np.ndarray) -> np.ndarray:
    """The position of the likeliest class, as uint8 (Z, Y, X)."""
    best, top = (scores[0] > 0).view(np.uint8), np.float32(0)
    for position in range(1, len(scores)):
        top = np.maximum(top, scores[position - 1])
        np.maximum(best, (scores[position] > top) * np.uint8(position + 1), out=best)
    return np.asarray(best)


@kernel
def _add_level(
    features: np.ndarray,
    origin: np.ndarray,
    weights: np.ndarray,
    coarser: np.ndarray,
    halved: np.ndarray,
    outputs: np.ndarray,
    target: np.ndarray,
) -> None:
    """Write the units' sums to `target` or, given output weights, the network's outputs."""
    count, units = target.shape[3], len(weights)
    last, left = len(features) - 1, origin[2]
    line, spare = np.empty(count + 2, np.float32), np.empty(count + 2, np.float32)
    for z in range(target.shape[1]):
        for y in range(target.shape[2]):
            plane, row = origin[0] + z, origin[1] + y
            for unit in range(units):
                _upsample_row(coarser[unit], z, y, halved, spare, line)
                for f in range(0, last + 1, 3):  # three at a time saves loads and stores
                    g, h = min(f + 1, last), min(f + 2, last)
                    a, wa = features[f, plane, row, left:], weights[unit, f]
                    b, wb = features[g, plane, row, left:], weights[unit, g] * np.float32(g > f)
                    c, wc = features[h, plane, row, left:], weights[unit, h] * np.float32(h > g)
                    for i in range(count):
                        line[i] = line[i] + wa * a[i] + wb * b[i] + wc * c[i]
                if not len(outputs):
                    out = target[unit, z, y]
                    for i in range(count):
                        out[i] = line[i]
                    continue
                for i in range(count):
                    line[i] = _tanh(line[i])
                for output in range(len(outputs)):
                    out, weight = target[output, z, y], outputs[output, unit]
                    if unit == 0:
                        for i in range(count):
                            out[i] = outputs[output, units]
                    for i in range(count):
                        out[i] += weight * line[i]


@kernel
def _upsample_row(
    coarser: np.ndarray, z: int, y: int, halved: np.ndarray, spare: np.ndarray, line: np.ndarray
) -> None:
    depth, height, width = coarser.shape
    z0, z1 = min(z >> halved[0], depth - 1), min(z + halved[0] >> halved[0], depth - 1)
    y0, y1 = min(y >> halved[1], height - 1), min(y + halved[1] >> halved[1], height - 1)
    a, b, c, d = coarser[z0, y0], coarser[z0, y1], coarser[z1, y0], coarser[z1, y1]
    mixed = spare if halved[2] else line
    needed = (line.size >> halved[2]) + halved[2]
    width = min(width, needed)
    for i in range(width):
        mixed[i] = _HALF * _HALF * ((a[i] + b[i]) + (c[i] + d[i]))
    rest, edge = mixed[width:needed], mixed[width - 1]
    for i in range(rest.size):
        rest[i] = edge
    if halved[2]:
        for i in range(needed - 1):
            line[2 * i], line[2 * i + 1] = spare[i], _HALF * (spare[i] + spare[i + 1])


@kernel
def _tanh(value: np.float32) -> np.float32:
    """A Padé approximant, within 0.0001. Unlike the library's tanh, it vectorises."""
    x = min(max(value, np.float32(-4.97)), np.float32(4.97))
    s = x * x
    above = np.float32(135135) + s * (np.float32(17325) + s * (np.float32(378) + s))
    below = np.float32(135135) + s * (
        np.float32(62370) + s * (np.float32(3150) + s * np.float32(28))
    )
    return x * above / below
