"""Levenberg-Marquardt: w <- w - (JᵀJ + mu I)⁻¹ Jᵀe, with weight decay."""

from dataclasses import dataclass

import numpy as np

from .losses import Loss
from .perceptron import Network

_MU_FACTOR = 4.0
_WARY_FACTOR = 1.5  # once a step has failed, or every second one would
_LARGEST_MU = 1e6


@dataclass(frozen=True)
class Schedule:
    steps: int
    first_mu: float
    tolerance: float  # stop once a step gains less than this share of the cost
    jacobian_rows: int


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
        jacobian = network.jacobian(inputs[:, samples], hidden[:, samples], directions)
        curvature = (jacobian @ jacobian.T).astype(float)  # numpy makes this a rank-k update
        diagonal = curvature.diagonal() + decay
        while mu < _LARGEST_MU:
            np.fill_diagonal(curvature, diagonal + mu)
            candidate = network.with_vector(network.vector - _step(curvature, gradient))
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


def _step(curvature: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """By numpy's Cholesky factor: its `solve` and scipy's would hold the GIL throughout."""
    from scipy.linalg import cho_solve

    try:
        return cho_solve((np.linalg.cholesky(curvature).T, False), gradient, check_finite=False)
    except np.linalg.LinAlgError:  # rounding outweighs mu, and a step that gains nothing raises it
        return np.zeros_like(gradient)
