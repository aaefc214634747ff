"""What training minimises. Outputs are (classes - 1, samples), in the space of `class_codes`."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Protocol

import numpy as np

from ...images.kernels import kernel

_LOWEST_SCORE = np.float32(-25)  # keeps clear of denormal numbers, which are very slow

# The cost's derivative by each output, then the rows of J: a sample and a direction in output
# space for each, such that JᵀJ is the Gauss-Newton matrix.
Linearisation = tuple[np.ndarray, np.ndarray, np.ndarray]


class Loss(Protocol):
    def value(self, outputs: np.ndarray) -> float: ...

    def linearised(
        self, outputs: np.ndarray, most_rows: int, rng: np.random.Generator
    ) -> Linearisation: ...


@cache
def class_codes(classes: int) -> np.ndarray:
    """(classes, classes - 1): the corners of a regular simplex, so that no class is special."""
    rank = np.arange(1, classes)
    rows = np.arange(classes)[:, None]
    helmert: np.ndarray = (rank * (rows == rank) - (rows < rank)) / np.sqrt(rank * (rank + 1))
    return helmert.astype(np.float32)


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities from scores, with classes on the first axis."""
    odds: np.ndarray = np.exp(np.maximum(scores - scores.max(axis=0), _LOWEST_SCORE))
    odds /= odds.sum(axis=0)
    return odds


@dataclass(frozen=True)
class SquaredError:
    """Half the weighted squared distance of the outputs from `targets`."""

    targets: np.ndarray
    weights: np.ndarray

    def value(self, outputs: np.ndarray) -> float:
        return float(self.weights @ ((outputs - self.targets) ** 2).sum(axis=0)) / 2

    def linearised(
        self, outputs: np.ndarray, most_rows: int, rng: np.random.Generator
    ) -> Linearisation:
        curvature = np.tile(self.weights.astype(float), (len(outputs), 1))
        output, sample, scale = _rows(curvature, most_rows, rng.random())
        directions = np.eye(len(outputs), dtype=np.float32)[:, output] * scale
        return (outputs - self.targets) * self.weights, sample, directions


@dataclass(frozen=True)
class CrossEntropy:
    """The weighted negative log-likelihood of `targets`, which are (classes, samples) shares."""

    targets: np.ndarray
    weights: np.ndarray

    @cached_property
    def _codes(self) -> np.ndarray:
        return class_codes(len(self.targets))

    def value(self, outputs: np.ndarray) -> float:
        scores = np.dot(self._codes, outputs)
        scores -= scores.max(axis=0)
        np.maximum(scores, _LOWEST_SCORE, out=scores)
        total = np.log(np.exp(scores).sum(axis=0))
        return float(self.weights @ (total - (self.targets * scores).sum(axis=0)))

    def linearised(
        self, outputs: np.ndarray, most_rows: int, rng: np.random.Generator
    ) -> Linearisation:
        probabilities = softmax(np.dot(self._codes, outputs))
        errors = np.dot(self._codes.T, (probabilities - self.targets) * self.weights)
        later, curvature = _split_curvature(probabilities, self.weights)
        split, sample, scale = _rows(curvature, most_rows, rng.random())
        return errors, sample, _directions(probabilities, later, self._codes, split, sample, scale)


@kernel
def _split_curvature(
    probabilities: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The curvature diag(p) - ppᵀ has one term for each "this class or a later one?".

    Returns the probability of any later class, and the size of each term.
    """
    splits, samples = len(probabilities) - 1, len(weights)
    later, curvature = np.zeros((splits + 1, samples)), np.empty((splits, samples))
    for split in range(splits - 1, -1, -1):
        for i in range(samples):
            own, rest = probabilities[split, i], later[split + 1, i] + probabilities[split + 1, i]
            later[split, i], curvature[split, i] = rest, weights[i] * own * rest / (own + rest)
    return later, curvature


@kernel
def _directions(
    probabilities: np.ndarray,
    later: np.ndarray,
    codes: np.ndarray,
    splits: np.ndarray,
    samples: np.ndarray,
    scales: np.ndarray,
) -> np.ndarray:
    directions = np.empty((codes.shape[1], len(samples)), np.float32)
    for row in range(len(samples)):
        split, i = splits[row], samples[row]
        for output in range(len(directions)):
            rest = 0.0
            for other in range(split + 1, len(codes)):
                rest += codes[other, output] * probabilities[other, i]
            directions[output, row] = (codes[split, output] - rest / later[split, i]) * scales[row]
    return directions


@kernel
def _rows(
    curvature: np.ndarray, most: int, offset: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The output, sample and scale of each row of J. `offset` is random, from 0 to 1.

    Past `most` rows they are drawn in proportion to their curvature, which leaves JᵀJ unbiased.
    Samples that are already beyond doubt add next to nothing. The gradient is always exact.
    """
    outputs, samples = np.empty(most, np.int64), np.empty(most, np.int64)
    scales, takes_all = np.empty(most, np.float32), curvature.size <= most
    stride = curvature.sum() / most
    rows, until_next = 0, offset * stride
    for output in range(curvature.shape[0]):
        for sample in range(curvature.shape[1]):
            weight = curvature[output, sample]
            until_next -= weight
            if rows < most and (takes_all or until_next < 0):
                if not takes_all:
                    weight = np.ceil(-until_next / stride) * stride
                    until_next += weight
                outputs[rows], samples[rows], scales[rows] = output, sample, np.sqrt(weight)
                rows += 1
    return outputs[:rows], samples[:rows], scales[:rows]
