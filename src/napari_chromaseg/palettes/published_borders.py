"""The RBF border rule as Araújo and Costa published it."""

from functools import partial

import numpy as np

from ..images.kernels import kernel
from ..images.tiles import Operation, Tile
from .mapping import Palette
from .nearest import nearest, squared_distances

_MARGIN = 2


def published_rule(palette: Palette, alpha: float, p: float, axes: tuple[int, ...]) -> Operation:
    """A border is where U1 < U2 along any of `axes`, which are positions in Z, Y, X."""
    nodes = np.ascontiguousarray(palette.colours / palette.full_scale)
    squared_radii = alpha**2 * squared_distances(nodes).max(axis=1)
    futures = (p * nodes[:, None] + (1 - p) * nodes).reshape(-1, nodes.shape[1])
    winners = nearest(futures.T.astype(np.float32), nodes, 1)[0].reshape(len(nodes), -1)
    # exp(-d / 2r²) < 1/2, solved for d. That needs no division where r is 0.
    limits = 2 * np.log(2) * squared_radii[winners]
    margin = tuple(_MARGIN * (axis in axes) for axis in range(3))
    compute = partial(_borders, palette, nodes, limits, p, np.array(margin))
    return Operation(compute, bool, margin, stage="Finding borders")


def _borders(
    palette: Palette,
    nodes: np.ndarray,
    limits: np.ndarray,
    p: float,
    margin: np.ndarray,
    block: np.ndarray,
    tile: Tile,
) -> np.ndarray:
    indices = palette.nearest(block)[0].reshape(block.shape[1:])
    borders = np.zeros(indices.shape, bool)
    for axis in np.flatnonzero(margin):
        stride = int(np.prod(indices.shape[axis + 1 :]))
        _mark(indices.reshape(-1), stride, nodes, limits, p, borders.reshape(-1))
    return borders[tuple(map(slice, margin, margin + tile.shape))]


@kernel
def _mark(
    indices: np.ndarray,
    stride: int,
    nodes: np.ndarray,
    limits: np.ndarray,
    p: float,
    borders: np.ndarray,
) -> None:
    """Pixels are in one flat run. Neighbours wrap around only within the margin."""
    for n in range(2 * stride, len(indices) - stride):
        earlier, before = indices[n - 2 * stride], indices[n - stride]
        here, after = indices[n], indices[n + stride]
        if earlier == before == here == after:
            continue
        total = 0.0
        for channel in range(nodes.shape[1]):
            past = p * nodes[before, channel] + (1 - p) * nodes[earlier, channel]
            future = p * nodes[here, channel] + (1 - p) * nodes[after, channel]
            total += (past - future) * (past - future)
        borders[n] |= np.sqrt(total) > limits[here, after]
