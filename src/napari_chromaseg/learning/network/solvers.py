"""Solving (JᵀJ + D) step = gradient, for a diagonal damping D.

Each row of J is given by a sample's inputs and hidden units, and a direction in output space.
"""

from collections.abc import Callable

import numpy as np

from ...images.kernels import kernel
from .perceptron import Network, with_ones

Solver = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from the gradient and the damping

_SOLVED = 1e-3  # the squared residual, as a share of the squared gradient


def exact_solver(
    network: Network, inputs: np.ndarray, hidden: np.ndarray, directions: np.ndarray
) -> Solver:
    """For few weights: its time grows with their cube."""
    jacobian = network.jacobian(inputs, hidden, directions)
    curvature = (jacobian @ jacobian.T).astype(float)  # numpy makes this a rank-k update

    def solve(gradient: np.ndarray, damping: np.ndarray) -> np.ndarray:
        try:
            return np.linalg.solve(curvature + np.diag(damping), gradient)
        except np.linalg.LinAlgError:  # a step that gains nothing raises the damping
            return np.zeros_like(gradient)

    return solve


def iterative_solver(
    network: Network, inputs: np.ndarray, hidden: np.ndarray, directions: np.ndarray, steps: int
) -> Solver:
    """By conjugate gradients, which form neither J nor JᵀJ: time grows with the weights."""
    factors = network.back(hidden, directions), inputs, directions, with_ones(hidden)
    rows = [np.ascontiguousarray(factor, np.float32) for factor in factors]
    return lambda gradient, damping: _conjugate_gradients(
        rows[0], rows[1], rows[2], rows[3], gradient.astype(float), damping, steps
    )


@kernel
def _conjugate_gradients(
    back: np.ndarray,
    inputs: np.ndarray,
    directions: np.ndarray,
    hidden: np.ndarray,
    gradient: np.ndarray,
    damping: np.ndarray,
    steps: int,
) -> np.ndarray:
    count, first = len(gradient), len(back) * len(inputs)
    step, residual = np.zeros(count), gradient.copy()
    search, curved = gradient.astype(np.float32), np.empty(count, np.float32)
    size = initial = np.dot(residual, residual)
    for _ in range(steps):
        if size <= _SOLVED * initial:
            break
        change = np.zeros(inputs.shape[1], np.float32)
        _add_change(back, inputs, search[:first], change)
        _add_change(directions, hidden, search[first:], change)
        _transposed(back, inputs, change, curved[:first])
        _transposed(directions, hidden, change, curved[first:])
        curvature = 0.0
        for i in range(count):
            curved[i] += damping[i] * search[i]
            curvature += curved[i] * search[i]
        length = size / curvature
        for i in range(count):
            step[i] += length * search[i]
            residual[i] -= length * curved[i]
        size, before = np.dot(residual, residual), size
        for i in range(count):
            search[i] = residual[i] + size / before * search[i]
    return step


@kernel
def _add_change(
    effects: np.ndarray, inputs: np.ndarray, weights: np.ndarray, change: np.ndarray
) -> None:
    """One layer's part of J times `weights`."""
    sums = np.dot(weights.reshape(len(effects), len(inputs)), inputs)
    for unit in range(len(effects)):
        for i in range(len(change)):
            change[i] += effects[unit, i] * sums[unit, i]


@kernel
def _transposed(
    effects: np.ndarray, inputs: np.ndarray, change: np.ndarray, target: np.ndarray
) -> None:
    """One layer's part of Jᵀ times `change`."""
    scaled = np.empty_like(effects)
    for unit in range(len(effects)):
        for i in range(len(change)):
            scaled[unit, i] = effects[unit, i] * change[i]
    np.dot(scaled, inputs.T, target.reshape(len(effects), len(inputs)))
