"""Levenberg-Marquardt: w <- w - (JᵀJ + mu I)⁻¹ Jᵀe, with weight decay."""

from dataclasses import dataclass

import numpy as np

from .losses import Loss
from .perceptron import Network
from .solvers import exact_solver, iterative_solver

_MU_FACTOR = 4.0
_WARY_FACTOR = 1.5  # once a step has failed, or every second one would
_LARGEST_MU = 1e6


@dataclass(frozen=True)
class Schedule:
    steps: int
    first_mu: float
    tolerance: float  # stop once a step gains less than this share of the cost
    jacobian_rows: int
    solver_steps: int = 0  # of conjugate gradients in each step; with 0, steps are solved exactly


def train(
    network: Network,
    inputs: np.ndarray,
    loss: Loss,
    decay: np.ndarray,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Network:
    """Minimise `loss` plus `decay * w² / 2`, where `decay` has a value for each weight."""

    def assess(candidate: Network) -> tuple[float, np.ndarray, np.ndarray]:
        hidden = candidate.hidden(inputs)
        outputs = candidate.outputs(hidden)
        return loss.value(outputs) + float(decay @ candidate.vector**2) / 2, hidden, outputs

    mu, relief = schedule.first_mu, _MU_FACTOR
    cost, hidden, outputs = assess(network)
    for _ in range(schedule.steps):
        errors, samples, directions = loss.linearised(outputs, schedule.jacobian_rows, rng)
        gradient = network.gradient(inputs, hidden, errors) + decay * network.vector
        rows = inputs.take(samples, axis=1), hidden.take(samples, axis=1), directions
        if schedule.solver_steps:
            solve = iterative_solver(network, *rows, schedule.solver_steps)
        else:
            solve = exact_solver(network, *rows)
        while mu < _LARGEST_MU:
            candidate = network.with_vector(network.vector - solve(gradient, decay + mu))
            trial = assess(candidate)
            if trial[0] < cost:
                break
            mu, relief = mu * _MU_FACTOR, _WARY_FACTOR
        else:
            break
        mu /= relief
        gain = 1 - trial[0] / cost
        network, (cost, hidden, outputs) = candidate, trial
        if gain < schedule.tolerance:
            break
    return network
