"""Linear maps from features to a network's inputs, which are folded into its first layer later.

Each is a square matrix that acts on features followed by a 1, and keeps that 1.
"""

import numpy as np

from ..features.description import Feature, FeatureKind
from ..sampling.training_data import TrainingData
from .weighting import balanced_weights

_CONTEXT_LEVEL = 3  # from here on, colour is given relative to the pixel's own
_PER_LEVEL = 0.85  # coarse features memorise where the strokes are, so they count for less
# By how well colour alone separates the classes: inside a wide object there is nothing else.
_COLOUR_TRUST = (0.7, 0.9), (1, 1.5)
_RELEVANCE_POWER = 0.4
_TAIL = 0.05  # the share of values at each end that is drawn in before a spread is measured
_LEAST_RELEVANCE = 0.05
_LEAST_SPREAD = 2e-4  # about one step of intensity: a constant feature is not magnified


def standardising(features: np.ndarray) -> np.ndarray:
    """Gives (features, pixels) a mean of 0 and a standard deviation of 1."""
    return _scaling(features.mean(axis=1), features.std(axis=1))


def _scaling(mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    spread = np.maximum(spread, _LEAST_SPREAD)
    matrix = np.diag(np.append(1 / spread, 1))
    matrix[:-1, -1] = -mean / spread
    return matrix.astype(np.float32)


def conditioning(data: TrainingData) -> np.ndarray:
    """The default network's map.

    Weight decay holds small inputs back most, so their size says how much each is trusted.
    """
    contrasts = _contrasts(data.description)
    painted = contrasts @ data.painted
    some_painted = painted[:, ::8]  # a rare class may be missing from the pixels around
    sample = np.hstack([contrasts @ data.unpainted, some_painted])
    is_colour = [
        kind is FeatureKind.PIXEL or (kind is FeatureKind.COLOUR and level < _CONTEXT_LEVEL)
        for kind, level, _ in data.description
    ]
    spread = np.where(is_colour, sample.std(axis=1), _spread_without_outliers(sample[:, ::3]))
    matrix = _scaling(sample.mean(axis=1), spread)
    matrix[:-1, :-1] = matrix[:-1, :-1] @ contrasts
    levels = np.array([feature.level for feature in data.description])
    trust = (_PER_LEVEL**levels * _relevance(painted, data.targets)).astype(np.float32)
    trust[is_colour] *= np.interp(colour_separation(data), *_COLOUR_TRUST)
    matrix[:-1] *= trust[:, None]
    return matrix


def _spread_without_outliers(features: np.ndarray) -> np.ndarray:
    """One strong edge, such as the rim of a field of view, must not drown all faint lines."""
    ordered = np.sort(features, axis=1)
    tail = int(_TAIL * ordered.shape[1])
    return np.asarray(ordered.clip(ordered[:, [tail]], ordered[:, [-1 - tail]]).std(axis=1))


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


def _between_class_share(
    features: np.ndarray, targets: np.ndarray, within_class: np.ndarray | None = None
) -> np.ndarray:
    """The share of each feature's variance that lies between the classes."""
    weights = balanced_weights(targets, within_class)
    members = (np.arange(targets.max() + 1)[:, None] == targets) * weights
    centred = features - (features @ weights)[:, None]
    between = ((centred @ members.T) ** 2 / members.sum(axis=1)).sum(axis=1)
    return np.asarray(between / (centred**2 @ weights + _LEAST_SPREAD**2))


def axis_separations(data: TrainingData, within_class: np.ndarray | None = None) -> np.ndarray:
    """The share of each colour axis' variance that lies between the classes."""
    own = [i for i, f in enumerate(data.description) if f[:2] == (FeatureKind.COLOUR, 0)]
    return _between_class_share(data.painted[own], data.targets, within_class)


def colour_separation(data: TrainingData) -> float:
    return float(axis_separations(data).max())


def _relevance(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    share = _between_class_share(features, targets)
    return np.asarray((share / (share.max() or 1) + _LEAST_RELEVANCE) ** _RELEVANCE_POWER)
