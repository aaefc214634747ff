"""Training recipes: from examples to a network that takes their features as they are."""

import numpy as np

from ..images.threads import in_threads
from ..progress import report
from .conditioning import conditioning, standardising
from .examples import Examples
from .levenberg_marquardt import Schedule, train
from .losses import CrossEntropy, SquaredError, class_codes, softmax
from .network import Network, with_ones
from .variation import Variation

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


def chances(network: Network, features: np.ndarray) -> np.ndarray:
    """(classes, pixels) probabilities for (features, pixels)."""
    return softmax(class_codes(len(network.second) + 1) @ network(with_ones(features)))


def train_as_published(examples: Examples, rng: np.random.Generator) -> Network:
    """Eight tanh units, linear outputs and squared error."""
    scaling = standardising(examples.painted)
    inputs = scaling @ with_ones(examples.painted)
    start = Network.random(len(inputs) - 1, _PAPER_UNITS, examples.class_count - 1, rng)
    targets = np.ascontiguousarray(class_codes(examples.class_count)[examples.targets].T)
    loss = SquaredError(targets, _balanced(examples.targets))
    report(_STAGE, 0, 1)
    network = train(start, inputs, loss, np.zeros(start.vector.size), _PAPER_SCHEDULE, rng)
    return Network(network.first @ scaling, network.second * np.float32(_PAPER_OUTPUT_SCALE))


def train_default(examples: Examples, rng: np.random.Generator) -> Network:
    """Two regularised networks, averaged. Denser labels earn more freedom."""
    classes, between = examples.class_count, examples.between
    units = min(max(round(between(6, 8)), classes + 2), _MOST_UNITS)
    rows = round(between(600, 2400) * max(units / 8, 1))
    schedule = Schedule(round(between(12, 20)), 0.1, 1e-3, rows)
    strokes = len(np.unique(examples.strokes))
    decay = between(5e-3 * (_USUAL_STROKES / max(strokes, _USUAL_STROKES / 2)) ** 0.5, 1e-4)
    targets = (np.arange(classes)[:, None] == examples.targets).astype(np.float32)
    scaling = conditioning(examples)
    variation = Variation.of(examples, scaling)

    def learn(task: tuple[Network, np.random.Generator]) -> Network:
        start, own_rng = task
        inputs, loss = variation.draw(own_rng), CrossEntropy(targets, weights)
        return train(start, inputs, loss, _decays(start, decay), schedule, own_rng)

    weights = _balanced(examples.targets)
    members = [Network.random(len(scaling) - 1, units, classes - 1, rng) for _ in range(_MEMBERS)]
    for _ in range(_MOST_ROUNDS):
        tasks = list(zip(members, rng.spawn(len(members)), strict=True))
        members = list(in_threads(learn, tasks, _STAGE))
        mean = Network.mean_of(members)
        network = _with_priors(Network(mean.first @ scaling, mean.second), examples)
        stubborn = _stubborn(network, examples)
        if examples.density > 0.5 or not stubborn.any():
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


def _with_priors(network: Network, examples: Examples) -> Network:
    """Training saw all classes equally often. Lean part of the way to their real frequencies."""
    classes = examples.class_count
    balanced, bias = chances(network, examples.around), np.zeros(classes)
    for _ in range(5):
        leaning = balanced * np.exp(bias, dtype=np.float32)[:, None]
        bias = np.log((leaning / leaning.sum(axis=0)).mean(axis=1) * classes + 0.01)
    bias *= (1 - examples.density) * _LEANING_TO_ESTIMATE
    bias += examples.density * _LEANING_TO_MASKS * np.log(examples.shares)
    second = network.second.copy()
    second[:, -1] += class_codes(classes).T @ bias
    return Network(network.first, second)


def _stubborn(network: Network, examples: Examples) -> np.ndarray:
    """Which painted pixels belong to a stroke that the network mostly contradicts."""
    wrong = chances(network, examples.painted).argmax(axis=0) != examples.targets
    sizes = np.bincount(examples.strokes)
    return (np.bincount(examples.strokes, wrong) > _STUBBORN * sizes)[examples.strokes]
