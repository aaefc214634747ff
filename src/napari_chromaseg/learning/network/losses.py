"""What training minimises. Outputs are (classes - 1, samples), in the space of `class_codes`."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Protocol

import numpy as np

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
    helmert = (rank * (rows == rank) - (rows < rank)) / np.sqrt(rank * (rank + 1))
    return helmert.astype(np.float32)


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities from scores, with classes on the first axis."""
    # The floor keeps clear of denormal numbers, which are very slow.
    odds = np.exp(np.maximum(scores - scores.max(axis=0), np.float32(-25)))
    return odds / odds.sum(axis=0)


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
        output, sample, scale = _rows(np.broadcast_to(self.weights, outputs.shape), most_rows, rng)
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
        logs = np.log(softmax(np.dot(self._codes, outputs)))
        return -float(self.weights @ (self.targets * logs).sum(axis=0))

    def linearised(
        self, outputs: np.ndarray, most_rows: int, rng: np.random.Generator
    ) -> Linearisation:
        probability = softmax(np.dot(self._codes, outputs))
        # The curvature diag(p) - ppᵀ splits into one term for each "this class or a later one?".
        later = (
            np.triu(np.ones((len(probability) - 1, len(probability)), np.float32), 1) @ probability
        )
        curvature = self.weights * probability[:-1] * later / (probability[:-1] + later)
        split, sample, scale = _rows(curvature, most_rows, rng)
        classes = np.arange(len(probability))[:, None]
        contrast = (classes == split) - (classes > split) * probability[:, sample] / later[
            split, sample
        ]
        errors = self._codes.T @ ((probability - self.targets) * self.weights)
        return errors, sample, self._codes.T @ contrast * scale


def _rows(
    curvature: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The output, sample and scale of each row of J.

    Past `most` rows they are drawn in proportion to their curvature, which leaves JᵀJ unbiased.
    Samples that are already beyond doubt add next to nothing. The gradient is always exact.
    """
    flat = curvature.ravel()
    if flat.size <= most:
        chosen, weight = np.arange(flat.size), flat
    else:
        total = np.cumsum(flat, dtype=float)
        marks = (np.arange(most) + rng.random()) * (total[-1] / most)
        chosen, draws = np.unique(np.searchsorted(total[:-1], marks), return_counts=True)
        weight = draws * (total[-1] / most)
    output, sample = np.divmod(chosen, curvature.shape[1])
    return output, sample, np.sqrt(weight).astype(np.float32)
