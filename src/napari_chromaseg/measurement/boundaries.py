"""How far two outlines lie from each other."""

import numpy as np
from scipy.spatial import KDTree


def outline(inside: np.ndarray, scored: np.ndarray | None = None) -> np.ndarray:
    """The pixels of each region of a stack that face another. The image's edge is no outline."""
    result = np.zeros(inside.shape, bool)
    for axis in range(1, inside.ndim):
        before = (slice(None),) * axis + (slice(None, -1),)
        after = (slice(None),) * axis + (slice(1, None),)
        differs = inside[before] != inside[after]
        if scored is not None:
            differs &= scored[before] & scored[after]
        result[before] |= differs
        result[after] |= differs
    return result & (inside > 0)


def boundary_scores(
    predicted: np.ndarray,
    true: np.ndarray,
    scored: np.ndarray | None,
    pixel_size: tuple[float, ...],
    tolerance: float,
) -> tuple[float, float]:
    """Boundary F-score within `tolerance` pixels, and the 95% Hausdorff distance, of two stacks."""
    outward, inward = [], []
    for frames in zip(outline(predicted, scored), outline(true, scored), strict=True):
        first, second = (np.argwhere(frame) * np.array(pixel_size) for frame in frames)
        outward.append(_distances(first, second))
        inward.append(_distances(second, first))
    both = np.concatenate(outward), np.concatenate(inward)
    if not (both[0].size and both[1].size):
        return (0.0 if both[0].size or both[1].size else np.nan), np.nan
    reach = tolerance * min(pixel_size) * (1 + 1e-9)
    precision, recall = (float(np.mean(distances <= reach)) for distances in both)
    score = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
    with np.errstate(invalid="ignore"):  # infinite in frames where one mask is empty
        farthest = float(np.max([np.percentile(distances, 95) for distances in both]))
    return score, farthest if np.isfinite(farthest) else np.nan


def _distances(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return np.asarray(KDTree(targets, balanced_tree=False).query(points)[0])
