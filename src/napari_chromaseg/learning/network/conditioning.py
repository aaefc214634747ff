"""Linear maps from features to a network's inputs, which are folded into its first layer later.

Each is a square matrix that acts on features followed by a 1, and keeps that 1.
"""

import numpy as np

from ..features.description import Feature, FeatureKind
from ..sampling.training_data import TrainingData

_CONTEXT_LEVEL = 3  # from here on, colour is given relative to the pixel's own
_PER_LEVEL = 0.85  # coarse features memorise where the strokes are, so they count for less
_RELEVANCE_POWER = 0.4
_LEAST_SPREAD = 2e-4  # about one step of intensity: a constant feature is not magnified


def standardising(features: np.ndarray) -> np.ndarray:
    """Gives (features, pixels) a mean of 0 and a standard deviation of 1."""
    spread = np.maximum(features.std(axis=1), _LEAST_SPREAD)
    matrix = np.diag(np.append(1 / spread, 1))
    matrix[:-1, -1] = -features.mean(axis=1) / spread
    return matrix.astype(np.float32)


def conditioning(data: TrainingData) -> np.ndarray:
    """The default network's map.

    Weight decay holds small inputs back most, so their size says how much each is trusted.
    """
    contrasts = _contrasts(data.description)
    painted = contrasts @ data.painted
    some_painted = painted[:, ::8]  # a rare class may be missing from the pixels around
    matrix = standardising(np.hstack([contrasts @ data.unpainted, some_painted]))
    matrix[:-1, :-1] = matrix[:-1, :-1] @ contrasts
    levels = np.array([feature.level for feature in data.description])
    trust = (_PER_LEVEL**levels * _relevance(painted, data.targets)).astype(np.float32)
    matrix[:-1] *= trust[:, None]
    return matrix


def _contrasts(description: list[Feature]) -> np.ndarray:
    matrix = np.eye(len(description), dtype=np.float32)
    for row, (kind, level, channel) in zip(matrix, description, strict=True):
        if kind in (FeatureKind.BRIGHTEST, FeatureKind.DARKEST):
            row[description.index(Feature(FeatureKind.COLOUR, level))] = (
                -1 if kind is FeatureKind.BRIGHTEST else 1
            )
        elif kind is FeatureKind.COLOUR and level >= _CONTEXT_LEVEL:
            row[description.index(Feature(FeatureKind.COLOUR, 0, channel))] = -1
    return matrix


def _relevance(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Up to about 1, by the share of each feature's variance that lies between the classes."""
    members = (np.arange(targets.max() + 1)[:, None] == targets).astype(np.float32)
    centred = features - features.mean(axis=1, keepdims=True)
    between = ((centred @ members.T) ** 2 / members.sum(axis=1)).sum(axis=1)
    share = between / ((centred**2).sum(axis=1) + len(targets) * _LEAST_SPREAD**2)
    return (share / (share.max() or 1) + 0.05) ** _RELEVANCE_POWER
