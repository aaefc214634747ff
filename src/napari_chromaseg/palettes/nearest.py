"""Finding the palette colours nearest to each pixel."""

from typing import cast

import numpy as np

from ..images.kernels import kernel

# A rank is a squared float32 distance whose lowest byte is replaced by the centre's index. Read
# as integers, ranks sort like distances, so a running minimum finds both without a branch.
_INDEX_BITS = 0xFF
_NO_CENTRE = 0x7F800000  # infinitely far, with index 0
_RUN = 512  # pixels ranked at a time, so that they stay in the fastest cache


def nearest(block: np.ndarray, centres: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """The `depth` (1 to 3) nearest of up to 256 centres, for float32 (channels, pixels).

    Returns uint8 indices and float32 squared distances, each (depth, pixels), nearest first.
    Distances have 15 significant bits, and ties go to the lower index. Where the centres run out,
    the index is 0 and the distance infinite.
    """
    ranks = np.empty((depth, block.shape[1]), np.int32)
    indices = np.empty(ranks.shape, np.uint8)
    rank(np.ascontiguousarray(block), np.array(centres, np.float32, order="C"), indices, ranks)
    return indices, ranks.view(np.float32)


def nearest_two(
    block: np.ndarray, centres: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's nearest centre and its squared distance, then the same for the runner-up."""
    indices, distances = nearest(block, centres, 2)
    return indices[0], distances[0], indices[1], distances[1]


def squared_distances(centres: np.ndarray) -> np.ndarray:
    """Between all pairs of (centres, channels)."""
    return cast(np.ndarray, np.square(centres[:, None] - centres).sum(axis=2))


@kernel
def rank(block: np.ndarray, centres: np.ndarray, indices: np.ndarray, ranks: np.ndarray) -> None:
    """`nearest`, for other kernels: it fills the (depth, pixels) arrays that it is given."""
    channels, count = block.shape
    # Three channels are fused with the ranking. A weight of 0 stands in for any that are lacking.
    second, third = min(1, channels - 1), min(2, channels - 1)
    has_second, has_third = np.float32(channels > 1), np.float32(channels > 2)
    further = np.zeros(_RUN, np.float32)
    best = np.empty(3 * _RUN, np.int32)
    for start in range(0, count, _RUN):
        size = min(_RUN, count - start)
        a, b, c = block[0, start:], block[second, start:], block[third, start:]
        for i in range(3 * _RUN):
            best[i] = _NO_CENTRE
        for index in range(len(centres)):
            for channel in range(3, channels):
                values, level = block[channel, start:], centres[index, channel]
                kept = np.float32(channel > 3)
                for i in range(size):
                    further[i] = kept * further[i] + (values[i] - level) * (values[i] - level)
            ca, cb, cc = centres[index, 0], centres[index, second], centres[index, third]
            for i in range(size):
                da, db, dc = a[i] - ca, has_second * (b[i] - cb), has_third * (c[i] - cc)
                bits = np.float32(further[i] + da * da + db * db + dc * dc).view(np.int32)
                ranked = np.int32(bits & ~_INDEX_BITS | index)
                winner, runner_up = best[i], best[_RUN + i]
                best[i] = min(winner, ranked)
                best[_RUN + i] = min(runner_up, max(winner, ranked))
                best[2 * _RUN + i] = min(best[2 * _RUN + i], max(runner_up, ranked))
        for place in range(len(ranks)):
            found, index_out = best[place * _RUN :], indices[place, start:]
            rank_out = ranks[place, start:]
            for i in range(size):
                index_out[i] = found[i] & _INDEX_BITS
                rank_out[i] = found[i] & ~_INDEX_BITS
