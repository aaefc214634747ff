"""Training recipes: from training data to a network that takes their features as they are."""

import numpy as np

from ...images.threads import in_threads
from ...progress import report
from ..sampling.training_data import TrainingData
from .augmentation import Augmentation
from .conditioning import conditioning, standardising
from .levenberg_marquardt import Schedule, train
from .losses import CrossEntropy, SquaredError, class_codes, softmax
from .perceptron import Network, with_ones
from .weighting import agreement, balanced_weights, commonness

_STAGE = "Training"
_PAPER_UNITS = 8
_PAPER_SCHEDULE = Schedule(steps=30, first_mu=0.01, tolerance=3e-3, jacobian_rows=4000)
_PAPER_OUTPUT_SCALE = 6.0  # turns an output near a class's code into a confident probability

_MEMBERS = 2
_SOLVER_STEPS = 6
# Pairs are for a few strokes and for complete masks.
_UNITS, _MOST_UNITS = (5, 8), 20
_JACOBIAN_ROWS = 400, 1500
_DECAY = 5e-3, 1e-4
_HIDDEN_BIAS_DECAY, _OUTPUT_BIAS_DECAY = 0.1, 0.01  # as shares of the weights' decay
_USUAL_STROKES = 24
_TYPICALITY_POWER = 0.27
_FIRST_MU, _TOLERANCE = 0.1, 1e-3
_STEPS_ON_STROKES, _STEPS_ON_MASKS = (7, 4, 4), (20,)  # in each round
_LEANING_TO_ESTIMATE, _LEANING_TO_MASKS = 0.62, 0.6
_PRIOR_STEPS, _LEAST_PRIOR = 5, 0.01


def class_probabilities(network: Network, features: np.ndarray) -> np.ndarray:
    """(classes, pixels) probabilities for (features, pixels)."""
    hidden = np.tanh(network.first[:, :-1] @ features + network.first[:, -1:])
    return softmax(np.dot(class_codes(len(network.second) + 1), network.outputs(hidden)))


def train_as_published(data: TrainingData, rng: np.random.Generator) -> Network:
    """Eight tanh units, linear outputs and squared error."""
    scaling = standardising(data.painted)
    inputs = scaling @ with_ones(data.painted)
    start = Network.random(len(inputs) - 1, _PAPER_UNITS, data.class_count - 1, rng)
    targets = np.ascontiguousarray(class_codes(data.class_count)[data.targets].T)
    loss = SquaredError(targets, balanced_weights(data.targets))
    report(_STAGE, 0, 1)
    network = train(start, inputs, loss, np.zeros(start.vector.size), _PAPER_SCHEDULE, rng)
    return Network(network.first @ scaling, network.second * np.float32(_PAPER_OUTPUT_SCALE))


def train_default(data: TrainingData, rng: np.random.Generator) -> Network:
    """Two regularised networks, averaged. Denser labels earn more freedom."""
    classes, between = data.class_count, data.between
    units = min(max(round(between(*_UNITS)), classes + 2), _MOST_UNITS)
    rows = round(between(*_JACOBIAN_ROWS) * max(units / _UNITS[1], 1))
    strokes = max(len(np.unique(data.strokes)), _USUAL_STROKES / 2)
    decay = between(_DECAY[0] * (_USUAL_STROKES / strokes) ** 0.5, _DECAY[1])
    targets = (np.arange(classes)[:, None] == data.targets).astype(np.float32)
    scaling = conditioning(data)
    common = commonness(data, scaling)
    augmentation, typical = Augmentation(data, scaling, common), common**_TYPICALITY_POWER

    def learn(own_rng: np.random.Generator) -> Network:
        network = Network.random(len(scaling) - 1, units, classes - 1, own_rng)
        inputs, weights = augmentation.draw(own_rng), typical
        for done, steps in enumerate(_STEPS_ON_MASKS if data.is_dense else _STEPS_ON_STROKES):
            if done:
                so_far = class_probabilities(_on_features(network, scaling), data.painted)
                weights = typical * agreement(data, so_far)
            schedule = Schedule(steps, _FIRST_MU, _TOLERANCE, rows, _SOLVER_STEPS)
            loss = CrossEntropy(targets, balanced_weights(data.targets, weights))
            network = train(network, inputs, loss, _decays(network, decay), schedule, own_rng)
        return network

    members = list(in_threads(learn, rng.spawn(_MEMBERS), _STAGE))
    return _with_priors(_on_features(Network.mean_of(members), scaling), data)


def _on_features(network: Network, scaling: np.ndarray) -> Network:
    return Network(network.first @ scaling, network.second)


def _decays(network: Network, decay: float) -> np.ndarray:
    first, second = np.full(network.first.shape, decay), np.full(network.second.shape, decay)
    first[:, -1] *= _HIDDEN_BIAS_DECAY
    second[:, -1] *= _OUTPUT_BIAS_DECAY
    return Network(first, second).vector


def estimated_log_shares(balanced: np.ndarray) -> np.ndarray:
    """The classes' log-frequencies, from a balanced model's (classes, pixels) probabilities."""
    bias = np.zeros(len(balanced))
    for _ in range(_PRIOR_STEPS):
        leaning = balanced * np.exp(bias, dtype=np.float32)[:, None]
        bias = np.log((leaning / leaning.sum(axis=0)).mean(axis=1) * len(bias) + _LEAST_PRIOR)
    return bias


def _with_priors(network: Network, data: TrainingData) -> Network:
    """Training saw all classes equally often. Lean part of the way to their real frequencies."""
    bias = estimated_log_shares(class_probabilities(network, data.unpainted))
    bias *= (1 - data.density) * _LEANING_TO_ESTIMATE
    bias += data.density * _LEANING_TO_MASKS * np.log(data.shares)
    second = network.second.copy()
    second[:, -1] += class_codes(data.class_count).T @ bias
    return Network(network.first, second)
