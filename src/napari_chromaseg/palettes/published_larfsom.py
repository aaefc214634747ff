"""LARFSOM's training exactly as Araújo and Costa published it: one random pixel at a time."""

import numpy as np

from ..defaults import MAX_CLUSTERS
from ..images.kernels import kernel

_RATE = 0.3  # epsilon
_FINAL_RATE = 0.05  # rho_f
_MOST_WINS = 100  # d_m
_SETTLED = 1e-4  # e_min
_MOST_ITERATIONS = 100_000


def train(
    block: np.ndarray, activity_threshold: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, int]:
    """The nodes, the matrix of their links and the iterations, for (channels, pixels) in 0..1."""
    shown = rng.integers(block.shape[1], size=_MOST_ITERATIONS + 2)
    nodes = np.zeros((MAX_CLUSTERS, len(block)))
    links = np.zeros((MAX_CLUSTERS, MAX_CLUSTERS), bool)
    pixels = np.array(block.T, float, order="C")
    nodes[:2] = pixels[shown[:2]]
    wins, moves = np.zeros(MAX_CLUSTERS), np.full(MAX_CLUSTERS, np.inf)
    count, iterations = _train(pixels, shown[2:], activity_threshold, nodes, links, wins, moves)
    return nodes[:count], (links | links.T)[:count, :count], iterations


@kernel
def _train(
    pixels: np.ndarray,
    shown: np.ndarray,
    threshold: float,
    nodes: np.ndarray,
    links: np.ndarray,
    wins: np.ndarray,
    moves: np.ndarray,
) -> tuple[int, int]:
    count = 2
    for iteration in range(len(shown)):
        pixel = pixels[shown[iteration]]
        winner, runner_up, distance, runner_up_distance = 0, 0, np.inf, np.inf
        for node in range(count):
            apart = _distance(pixel, nodes[node])
            if apart < distance:
                winner, runner_up, distance, runner_up_distance = node, winner, apart, distance
            elif apart < runner_up_distance:
                runner_up, runner_up_distance = node, apart
        wins[winner] += 1
        links[winner, runner_up] = True
        field = _distance(nodes[winner], nodes[runner_up])
        # Multiplied out, so that a field of 0 needs no division.
        if np.exp(-distance) < threshold * field and count < len(nodes):
            for channel in range(len(pixel)):
                nodes[count, channel] = pixel[channel]
            keeps_old_link = field < runner_up_distance
            links[winner, runner_up] = links[runner_up, winner] = keeps_old_link
            links[count, winner], links[count, runner_up] = True, not keeps_old_link
            count += 1
        else:
            rate = _RATE * _FINAL_RATE ** (min(wins[winner], _MOST_WINS) / _MOST_WINS)
            for channel in range(len(pixel)):
                nodes[winner, channel] += rate * (pixel[channel] - nodes[winner, channel])
            moves[winner] = (rate * distance) * (rate * distance)
        total = 0.0
        for node in range(count):
            total += moves[node]
        if total <= _SETTLED * count:
            return count, iteration + 1
    return count, len(shown)


@kernel
def _distance(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for channel in range(len(a)):
        total += (a[channel] - b[channel]) * (a[channel] - b[channel])
    return float(np.sqrt(total))
