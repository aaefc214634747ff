"""The default LARFSOM training: the published test of activity, put to many pixels at once."""

from typing import cast

import numpy as np

from ..defaults import MAX_CLUSTERS
from ..progress import report
from .lloyd import Clustering, new_centre, settle, thinned
from .nearest import nearest_two, squared_distances
from .scaling import channel_spans

_TOLERATED_SHARE = 0.003  # of the pixels may stay below the activity threshold
_REACH = 1.5  # a receptive field is at least this many times the pixel's own distance
_CLOSE = 0.15  # over the activity threshold: a pixel this near to its node needs no other
_FAR = 1.0  # a pixel this far from its node gets another, however rare it is
_LEAST_GAIN = 0.05  # of the error, over the threshold squared: noise would never stop asking
_MAPS = 3  # where growth stops is partly chance, so the map of middle size is kept
_TOLERANCE = 2e-3


def grow(
    block: np.ndarray, activity_threshold: float, rng: np.random.Generator, trials: int = _MAPS
) -> tuple[np.ndarray, int]:
    """The nodes for float32 (channels, pixels), and the number of passes that it took."""
    # The threshold was made for the RGB cube. Any channels are given a diagonal as long as its.
    unit = np.sqrt(3 / (np.square(channel_spans(block)).sum() or 1))
    block = np.clip(block, -1, 2)  # or the spread among a few bright specks outweighs the rest
    if trials == 1:
        only = _grown(block, block[:, :1].T, activity_threshold, unit, rng)
        return only.centres, only.passes
    maps = []
    for number in range(trials):
        report("Growing the palette", number, trials)
        maps.append(_grown(thinned(block, rng), block[:, :1].T, activity_threshold, unit, rng))
    middle = sorted(maps, key=lambda grown: len(grown.centres))[trials // 2]
    finished = _grown(block, middle.centres, activity_threshold, unit, rng)
    return finished.centres, middle.passes + finished.passes


def _grown(
    block: np.ndarray,
    nodes: np.ndarray,
    activity_threshold: float,
    unit: float,
    rng: np.random.Generator,
) -> Clustering:
    least_gain = _LEAST_GAIN / max(activity_threshold, 1) ** 2
    best = settle(block, nodes, _TOLERANCE)
    while len(best.centres) < MAX_CLUSTERS:
        errors = _unmet_errors(block, best.centres, activity_threshold, unit)
        if not errors.any():
            break
        trial = settle(block, np.vstack([best.centres, new_centre(block, errors, rng)]), _TOLERANCE)
        if trial.error > best.error * (1 - least_gain):
            break
        best = trial._replace(passes=best.passes + trial.passes)
    return best


def _unmet_errors(
    block: np.ndarray, nodes: np.ndarray, activity_threshold: float, unit: float
) -> np.ndarray:
    """The squared distances of the pixels that ask for a new node, if enough do. Others get 0."""
    winners, errors, runners_up, _ = nearest_two(block, nodes)
    if len(nodes) == 1:
        return errors
    distance = np.sqrt(errors) * np.float32(unit)
    fields = np.sqrt(squared_distances(nodes), dtype=np.float32) * np.float32(unit)
    field = np.maximum(fields[winners, runners_up], _REACH * distance)
    asking = np.exp(-distance) < activity_threshold * field
    asking &= distance > _CLOSE / activity_threshold
    return cast(
        np.ndarray, errors * (asking if asking.mean() > _TOLERATED_SHARE else distance > _FAR)
    )
