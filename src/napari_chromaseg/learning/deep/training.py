"""Training the small network that reads deep features.

Two dozen strokes are too few for hundreds of features. So the network learns from the strokes
first, and then also from unpainted pixels, labelled by itself and the filters' network together.
The two err in different places, and each round drops errors that only one of them makes.
"""

import numpy as np

from ...progress import report
from ..network.levenberg_marquardt import Schedule, train
from ..network.losses import CrossEntropy, class_codes, softmax
from ..network.perceptron import Network, with_ones
from ..network.training import estimated_log_shares
from ..sampling.training_data import TrainingData
from .sampling import DeepSamples

# Pairs of settings are for a few strokes and for complete masks.
_DECAY = (0.2, 0.02)
_STEPS = (6, 12)
_JACOBIAN_ROWS = (500, 2000)
_SOLVER_STEPS = 8
_GAIN = 8.0  # of the output layer: units then stay nearly linear, which generalises best
_BIAS_DECAY = 1e-3  # as a share of the weights' decay
_TOLERANCE = 1e-3
_LEAST_SPREAD = np.float32(1e-3)  # of the mean one: a constant feature is not magnified
_TRANSPOSED_AT_ONCE = 64  # pixels, which fit the processor's cache

_UNPAINTED_PIXELS = 2000
_ROUNDS, _STEPS_PER_ROUND = 3, 2
_UNPAINTED_WEIGHT = 0.7
_SELF_TRAINING_DECAY = 0.15
_LEANING = 0.5  # from equally frequent classes towards their real shares
_RARE = 0.01  # added to shares, so that a few guesses do not count as much as a whole class


def class_logits(network: Network, features: np.ndarray) -> np.ndarray:
    """(classes, pixels) log-probabilities, up to a constant, for (features, pixels)."""
    return np.asarray(class_codes(len(network.second) + 1) @ network(with_ones(features)))


def train_deep(
    data: TrainingData, deep: DeepSamples, filters: Network, rng: np.random.Generator
) -> Network:
    """A network that takes deep features as they are. `filters` is already trained."""
    classes, targets = data.class_count, data.targets
    unpainted = np.flatnonzero(deep.is_measured[data.unpainted_sources])
    unpainted = unpainted[:: -(-len(unpainted) // _UNPAINTED_PIXELS) or 1]
    rows = np.concatenate([data.painted_sources, data.unpainted_sources[unpainted]])
    inputs, mean, spread = _standardised(deep.features[rows])
    of_strokes, of_others = inputs[:, : len(targets)], inputs[:, len(targets) :]

    def learn(
        start: Network, inputs: np.ndarray, loss: CrossEntropy, decay: float, steps: int
    ) -> Network:
        first = np.full(start.first.shape, decay * _GAIN**2)
        first[:, -1] *= _BIAS_DECAY
        decays = Network(first, np.zeros(start.second.shape)).vector
        rows = round(data.between(*_JACOBIAN_ROWS))
        schedule = Schedule(steps, decay * _GAIN**2, _TOLERANCE, rows, _SOLVER_STEPS)
        return train(start, inputs, loss, decays, schedule, rng)

    def logits_and_bias(network: Network) -> tuple[np.ndarray, np.ndarray]:
        logits = class_codes(classes) @ network(of_others)
        estimate = estimated_log_shares(softmax(logits)) if logits.size else np.zeros(classes)
        shares = (1 - data.density) * estimate + data.density * np.log(data.shares)
        return logits, _LEANING * shares

    report("Training on deep features", 0, 1)
    network = Network(
        np.zeros((classes - 1, len(inputs)), np.float32),
        np.eye(classes - 1, classes, dtype=np.float32) * np.float32(_GAIN),
    )
    loss = _loss(targets, _balanced(targets, classes), classes)
    steps = round(data.between(*_STEPS))
    network = learn(network, np.ascontiguousarray(of_strokes), loss, data.between(*_DECAY), steps)

    # Complete masks leave nothing to guess, and a handful of pixels should not outvote strokes.
    trust = data.between(_UNPAINTED_WEIGHT, 0) * min(2 * len(unpainted) / _UNPAINTED_PIXELS, 1)
    by_filters = class_logits(filters, data.unpainted[:, unpainted])
    for _ in range(_ROUNDS if trust > 0 else 0):
        logits, bias = logits_and_bias(network)
        guesses = (by_filters + logits + bias[:, None]).argmax(axis=0)
        weights = (1 - trust) * _balanced(targets, classes), trust * _balanced(guesses, classes)
        loss = _loss(np.concatenate([targets, guesses]), np.concatenate(weights), classes)
        decay = data.between(_SELF_TRAINING_DECAY, _DECAY[1])
        network = learn(network, inputs, loss, decay, _STEPS_PER_ROUND)

    first, second = network.first.copy(), network.second.copy()
    first[:, :-1] /= spread
    first[:, -1] -= first[:, :-1] @ mean
    second[:, -1] += class_codes(classes).T @ logits_and_bias(network)[1]
    return Network(first, second)


def _standardised(features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Inputs as (features + 1, pixels), and their means and spreads. Overwrites `features`."""
    mean = features.mean(axis=0)
    features -= mean
    spread = np.sqrt(np.einsum("ij,ij->j", features, features) / len(features))
    spread += _LEAST_SPREAD * (spread.mean() + _LEAST_SPREAD)
    inputs = np.ones((features.shape[1] + 1, len(features)), np.float32)
    features /= spread
    for start in range(0, len(features), _TRANSPOSED_AT_ONCE):
        run = slice(start, start + _TRANSPOSED_AT_ONCE)
        inputs[:-1, run] = features[run].T
    return inputs, mean, spread


def _balanced(targets: np.ndarray, classes: int) -> np.ndarray:
    shares = np.bincount(targets, minlength=classes) / len(targets)
    weights = 1 / (shares[targets] + _RARE)
    return np.asarray(weights / weights.sum())


def _loss(targets: np.ndarray, weights: np.ndarray, classes: int) -> CrossEntropy:
    one_hot = np.arange(classes)[:, None] == targets
    return CrossEntropy(one_hot.astype(np.float32), weights.astype(np.float32))
