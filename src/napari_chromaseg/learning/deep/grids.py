"""Arithmetic on a window's grids of features. Between cells, values are interpolated linearly."""

import numpy as np

from .backbone import FINEST_CELL, WIDTHS, Grids, backbone


def features_at(grids: Grids, points: np.ndarray) -> np.ndarray:
    """float32 (points, features) for (points, 2) pixels of the window."""
    import torch
    from torch.nn.functional import embedding_bag

    relative = (points + 0.5) / (np.array(grids[0].shape[:2]) * FINEST_CELL)
    parts = []
    with backbone().on_this_thread():
        for grid in grids:
            cells, shares = map(torch.from_numpy, _corners(relative, np.array(grid.shape[:2])))
            table = torch.from_numpy(grid).flatten(0, 1).float()
            parts.append(embedding_bag(cells, table, mode="sum", per_sample_weights=shares))
        return np.asarray(torch.cat(parts, dim=1))


def weighted_sums(grids: Grids, weights: np.ndarray) -> np.ndarray:
    """(units, rows, columns) on the finest grid, for (units, features) weights.

    Each grid is summed on its own cells, so features are never held at a finer scale.
    """
    import torch
    from torch.nn.functional import interpolate

    size = grids[0].shape[:2]
    with backbone().on_this_thread():
        total = torch.zeros(len(weights), *size)
        for grid, own in zip(grids, torch.tensor(weights).split(WIDTHS, dim=1), strict=True):
            sums = (torch.from_numpy(grid).float() @ own.T).permute(2, 0, 1)
            total += interpolate(sums[None], size, mode="bilinear")[0]
        return np.asarray(total)


def to_cells(values: np.ndarray) -> np.ndarray:
    """The mean of (planes, Y, X) in each cell of the finest grid."""
    import torch
    from torch.nn.functional import avg_pool2d

    with backbone().on_this_thread():
        return np.asarray(avg_pool2d(torch.from_numpy(values), FINEST_CELL, ceil_mode=True))


def to_pixels(values: np.ndarray) -> np.ndarray:
    """(planes, Y, X) from values on the finest grid."""
    import torch
    from torch.nn.functional import interpolate

    with backbone().on_this_thread():
        batch = torch.from_numpy(values)[None]
        return np.asarray(interpolate(batch, scale_factor=FINEST_CELL, mode="bilinear")[0])


def _corners(relative: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The four cells around each point, as flat indices, and the share of each."""
    position = np.clip(relative * shape - 0.5, 0, shape - 1)
    before = position.astype(np.int64)
    rows, columns = np.stack([before, np.minimum(before + 1, shape - 1)]).T
    down, across = np.stack([1 - (position - before), position - before]).T
    cells = rows[:, :, None] * shape[1] + columns[:, None]
    shares = down[:, :, None] * across[:, None]
    return np.ascontiguousarray(cells.reshape(-1, 4)), shares.reshape(-1, 4).astype(np.float32, "C")
