"""Growing a region from a seed, the most similar pixels first."""

import heapq

import numpy as np

from ...images.kernels import kernel

# What a pixel is to the region that grows.
BLOCKED, FREE, WANTED = 0, 1, 2  # painted or of a third class; of the wrong class; already right
_QUEUED, _TAKEN = 3, 4

_GAIN = 0.8  # of taking a pixel, less its cost
_OPEN_EDGE = 1.0  # the price of each pixel side along which the region ends inside the wrong class
_JOINED_EDGE = 0.5  # the reward for each along which it meets the right class
_STEPS = np.array([(0, 0, 1), (0, 0, -1), (0, 1, 0), (0, -1, 0), (1, 0, 0), (-1, 0, 0)])


@kernel
def grow(
    states: np.ndarray, unlikeness: np.ndarray, seed: np.ndarray, per_step: np.ndarray
) -> np.ndarray:
    """The (pixels, 3) region around `seed`. `states` is overwritten.

    A pixel costs its unlikeness, plus its distance from the seed's centre at `per_step` along each
    axis, and none that costs over 1 is taken. Of all the stages of growth, the one with the best
    balance is returned, so a region finishes a blob, but does not spill through a gap.
    """
    depth, height, width = states.shape
    centre = np.zeros(3)
    queue = [(0.0, np.int64(0))]
    queue.pop()
    for z, y, x in seed:
        for axis, position in enumerate((z, y, x)):
            centre[axis] += position / len(seed)
        states[z, y, x] = _QUEUED
        heapq.heappush(queue, (-1.0, (z * height + y) * width + x))
    taken = np.empty((states.size, 3), np.int32)
    count, balance, best_count, best_balance = 0, 0.0, 0, -np.inf
    while queue:
        cost, flat = heapq.heappop(queue)
        z, y, x = flat // (height * width), flat // width % height, flat % width
        states[z, y, x] = _TAKEN
        taken[count, 0], taken[count, 1], taken[count, 2] = z, y, x
        count += 1
        balance += _GAIN - cost
        for step in range(len(_STEPS)):
            k, j, i = z + _STEPS[step, 0], y + _STEPS[step, 1], x + _STEPS[step, 2]
            if not (0 <= k < depth and 0 <= j < height and 0 <= i < width):
                continue
            state, side = states[k, j, i], per_step[2] / per_step[0] if k != z else 1.0
            if state == WANTED:
                balance += _JOINED_EDGE * side
            elif state != BLOCKED:
                balance += _OPEN_EDGE * (side if state == _TAKEN else -side)
            if state == FREE:
                states[k, j, i] = _QUEUED
                dz, dy = (k - centre[0]) * per_step[0], (j - centre[1]) * per_step[1]
                dx = (i - centre[2]) * per_step[2]
                own = unlikeness[k, j, i] + np.sqrt(dz * dz + dy * dy + dx * dx)
                if own < 1:
                    heapq.heappush(queue, (own, (k * height + j) * width + i))
        if count >= len(seed) and balance > best_balance:
            best_count, best_balance = count, balance
    return taken[:best_count]
