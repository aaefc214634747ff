"""How much each painted pixel counts in training.

Corrections lie on an image's least typical pixels. Forcing them on a small network bends it
everywhere, so what is neither common nor easily learned is left to a local fix.
"""

import numpy as np

from ..sampling.training_data import TrainingData

_AGREEMENT_POWER = 2.2
_LEAST_FOLLOWERS = 2
_MOST_COMPARED = 750, 1400  # painted and unpainted pixels


def balanced_weights(targets: np.ndarray, within_class: np.ndarray | None = None) -> np.ndarray:
    """Weights that add up to 1, and to the same for every class."""
    weights = np.ones(len(targets)) if within_class is None else within_class
    totals = np.bincount(targets, weights)
    return np.asarray(weights / (len(totals) * totals[targets]), np.float32)


def commonness(data: TrainingData, scaling: np.ndarray) -> np.ndarray:
    """How many random pixels resemble each pixel's stroke more than any other, after `scaling`."""
    if data.is_dense:
        return np.ones(len(data.targets))
    some, others = (
        slice(None, None, -(-pixels.shape[1] // most))
        for pixels, most in zip((data.painted, data.unpainted), _MOST_COMPARED, strict=True)
    )
    centre, linear = data.painted[:, :1], scaling[:-1, :-1]
    painted = linear @ (data.painted[:, some] - centre)
    closeness = (linear @ (data.unpainted[:, others] - centre)).T @ painted
    closeness -= (painted * painted).sum(axis=0) / 2
    nearest = data.strokes[some][closeness.argmax(axis=1)]
    followers = np.bincount(nearest, minlength=data.strokes.max() + 1) + _LEAST_FOLLOWERS
    return np.asarray(followers[data.strokes])


def agreement(data: TrainingData, probabilities: np.ndarray) -> np.ndarray:
    """By the mean probability that a network gives a stroke's class, over that stroke."""
    own = probabilities[data.targets, np.arange(len(data.targets))]
    means = np.bincount(data.strokes, own)[data.strokes] / np.bincount(data.strokes)[data.strokes]
    return np.asarray(means**_AGREEMENT_POWER)
