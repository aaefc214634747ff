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

_STAGE = "Training"
_PAPER_UNITS = 8
_PAPER_SCHEDULE = Schedule(steps=30, first_mu=0.01, tolerance=3e-3, jacobian_rows=4000)
_PAPER_OUTPUT_SCALE = 6.0  # turns an output near a class's code into a confident probability

_MEMBERS = 2
_MOST_UNITS = 20
_USUAL_STROKES = 24
_STUBBORN = 0.5  # a stroke is a correction that did not stick while this share of it is wrong
_INSISTENCE = 4.0
_MOST_ROUNDS = 3
_LEANING_TO_ESTIMATE, _LEANING_TO_MASKS = 0.5, 0.75


def class_probabilities(network: Network, features: np.ndarray) -> np.ndarray:
    """(classes, pixels) probabilities for (features, pixels)."""
    return softmax(class_codes(len(network.second) + 1) @ network(with_ones(features)))


def train_as_published(data: TrainingData, rng: np.random.Generator) -> Network:
    """Eight tanh units, linear outputs and squared error."""
    scaling = standardising(data.painted)
    inputs = scaling @ with_ones(data.painted)
    start = Network.random(len(inputs) - 1, _PAPER_UNITS, data.class_count - 1, rng)
    targets = np.ascontiguousarray(class_codes(data.class_count)[data.targets].T)
    loss = SquaredError(targets, _balanced(data.targets))
    report(_STAGE, 0, 1)
    network = train(start, inputs, loss, np.zeros(start.vector.size), _PAPER_SCHEDULE, rng)
    return Network(network.first @ scaling, network.second * np.float32(_PAPER_OUTPUT_SCALE))


def train_default(data: TrainingData, rng: np.random.Generator) -> Network:
    """Two regularised networks, averaged. Denser labels earn more freedom."""
    classes, between = data.class_count, data.between
    units = min(max(round(between(6, 8)), classes + 2), _MOST_UNITS)
    rows = round(between(600, 2400) * max(units / 8, 1))
    schedule = Schedule(round(between(12, 20)), 0.1, 1e-3, rows)
    strokes = len(np.unique(data.strokes))
    decay = between(5e-3 * (_USUAL_STROKES / max(strokes, _USUAL_STROKES / 2)) ** 0.5, 1e-4)
    targets = (np.arange(classes)[:, None] == data.targets).astype(np.float32)
    scaling = conditioning(data)
    augmentation = Augmentation.of(data, scaling)

    def learn(task: tuple[Network, np.random.Generator]) -> Network:
        start, own_rng = task
        inputs, loss = augmentation.draw(own_rng), CrossEntropy(targets, weights)
        return train(start, inputs, loss, _decays(start, decay), schedule, own_rng)

    weights = _balanced(data.targets)
    members = [Network.random(len(scaling) - 1, units, classes - 1, rng) for _ in range(_MEMBERS)]
    for _ in range(_MOST_ROUNDS):
        tasks = list(zip(members, rng.spawn(len(members)), strict=True))
        members = list(in_threads(learn, tasks, _STAGE))
        mean = Network.mean_of(members)
        network = _with_priors(Network(mean.first @ scaling, mean.second), data)
        stubborn = _stubborn(network, data)
        if data.density > 0.5 or not stubborn.any():
            break
        weights = weights * np.where(stubborn, np.float32(_INSISTENCE), np.float32(1))
        weights /= weights.sum()
    return network


def _balanced(targets: np.ndarray) -> np.ndarray:
    counts = np.bincount(targets)
    return (1 / (len(counts) * counts[targets])).astype(np.float32)


def _decays(network: Network, decay: float) -> np.ndarray:
    first, second = np.full(network.first.shape, decay), np.full(network.second.shape, decay)
    first[:, -1] *= 0.1
    second[:, -1] *= 0.01
    return Network(first, second).vector


def _with_priors(network: Network, data: TrainingData) -> Network:
    """Training saw all classes equally often. Lean part of the way to their real frequencies."""
    classes = data.class_count
    balanced, bias = class_probabilities(network, data.unpainted), np.zeros(classes)
    for _ in range(5):
        leaning = balanced * np.exp(bias, dtype=np.float32)[:, None]
        bias = np.log((leaning / leaning.sum(axis=0)).mean(axis=1) * classes + 0.01)
    bias *= (1 - data.density) * _LEANING_TO_ESTIMATE
    bias += data.density * _LEANING_TO_MASKS * np.log(data.shares)
    second = network.second.copy()
    second[:, -1] += class_codes(classes).T @ bias
    return Network(network.first, second)


def _stubborn(network: Network, data: TrainingData) -> np.ndarray:
    """Which painted pixels belong to a stroke that the network mostly contradicts."""
    wrong = class_probabilities(network, data.painted).argmax(axis=0) != data.targets
    sizes = np.bincount(data.strokes)
    return (np.bincount(data.strokes, wrong) > _STUBBORN * sizes)[data.strokes]
