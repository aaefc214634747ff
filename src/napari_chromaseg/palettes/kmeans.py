"""K-means on pixel colours."""

from typing import Self

import numpy as np

from ..defaults import CLUSTERS, MAX_CLUSTERS, SEED
from ..storage.archive import State
from .lloyd import Clustering, new_centre, settle
from .nearest import nearest, nearest_two
from .palette import PaletteModel
from .settings import whole_number

_SEARCHED_PIXELS = 4096
_SWAPS = 6
_ROUGH, _FINE = 2e-3, 1e-4


class KMeans(PaletteModel):
    """The `n_clusters` colours with the least total within-cluster variance (TWCV).

    An image with fewer distinct colours than that gets one cluster for each.
    """

    kind = "kmeans"

    def __init__(self, n_clusters: int = CLUSTERS, seed: int = SEED) -> None:
        super().__init__(seed)
        self.n_clusters = whole_number(n_clusters, "The number of clusters", 1, MAX_CLUSTERS)

    def state(self) -> State:
        return {**super().state(), "n_clusters": self.n_clusters}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["n_clusters"], state["seed"])._restore(state)

    def _learn(self, block: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, int]:
        found = _cluster(block, self.n_clusters, rng)
        return found.centres, found.passes


def cluster(colours: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `n_clusters` float32 centres, as (centres, channels), for (pixels, channels)."""
    block = np.array(colours.T, np.float32, order="C")
    return _cluster(block, n_clusters, rng).centres.astype(np.float32)


def _cluster(block: np.ndarray, n_clusters: int, rng: np.random.Generator) -> Clustering:
    """Search for a good start on part of the pixels, then settle on all of them."""
    count = block.shape[1]
    part = (
        block.take(rng.integers(count, size=_SEARCHED_PIXELS), axis=1)
        if count > _SEARCHED_PIXELS
        else block
    )
    best = settle(part, _grown(part, part[:, :1].T, n_clusters, rng), _ROUGH)
    for _ in range(_SWAPS if best.error else 0):
        wider = settle(part, _grown(part, best.centres, n_clusters + 1, rng), _ROUGH).centres
        trial = settle(part, _thinned(part, wider, n_clusters), _ROUGH)
        best = trial if trial.error < best.error else best
    return settle(block, _grown(block, best.centres, n_clusters, rng), _FINE)


def _grown(
    block: np.ndarray, centres: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Greedy k-means++: add centres until there are `count`, or every colour has its own."""
    while len(centres) < count and (errors := nearest(block, centres, 1)[1][0]).any():
        centres = np.vstack([centres, new_centre(block, errors, rng)])
    return centres


def _thinned(block: np.ndarray, centres: np.ndarray, count: int) -> np.ndarray:
    """Drop the centres that are missed least, until `count` are left."""
    while len(centres) > count:
        winners, errors, _, fallback_errors = nearest_two(block, centres)
        worth = np.bincount(winners, fallback_errors - errors, len(centres))
        centres = np.delete(centres, worth.argmin(), axis=0)
    return centres
