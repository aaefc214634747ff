"""K-means on pixel colours."""

from typing import Self

import numpy as np

from ..defaults import CLUSTERS, MAX_CLUSTERS, SEED
from ..storage.archive import State
from .lloyd import Clustering, new_centre, settle, thinned
from .nearest import nearest, squared_distances
from .palette import PaletteModel
from .settings import whole_number

_SEARCHES = 2
_SEARCHED_PER_CLUSTER, _SAMPLED_PER_CLUSTER = 1000, 6000  # pixels
_EXTRA_CLUSTERS = (3, 2, 1, 1)
_HASTY, _ROUGH, _FINE = 1e-2, 1e-3, 1e-4  # tolerances


class KMeans(PaletteModel):
    """The `n_clusters` colours with the least total within-cluster variance (TWCV).

    An image with fewer distinct colours than that gets one cluster for each. The same `seed`
    gives the same colours.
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

    def _sample_size(self, pixels: int) -> int:
        return max(pixels // 8, _SAMPLED_PER_CLUSTER * self.n_clusters)

    def _learn(self, block: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, int]:
        found = _cluster(block, self.n_clusters, rng)
        return found.centres, found.passes


def cluster(colours: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `n_clusters` rough float32 centres, as (centres, channels), for (pixels, channels)."""
    block = np.array(colours.T, np.float32, order="C")
    return _settled_once(block, n_clusters, rng).centres.astype(np.float32)


def _cluster(block: np.ndarray, n_clusters: int, rng: np.random.Generator) -> Clustering:
    """Search on parts of the pixels, and judge and finish on all of them."""
    found = []
    for _ in range(_SEARCHES if n_clusters > 2 else 1):  # two clusters have few local minima
        centres = _search(thinned(block, rng, _SEARCHED_PER_CLUSTER * n_clusters), n_clusters, rng)
        found.append(settle(block, _grown(block, centres, n_clusters, rng), _ROUGH))
    best = min(found, key=lambda clustering: clustering.error)
    finished = settle(block, best.centres, _FINE)
    return finished._replace(passes=best.passes + finished.passes)


def _search(block: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Lloyd's algorithm stops in local minima. Adding clusters and merging again leaves most."""
    best = _settled_once(block, n_clusters, rng)
    for extra in _EXTRA_CLUSTERS[:n_clusters]:
        wider = _grown(block, best.centres, min(n_clusters + extra, MAX_CLUSTERS), rng)
        wider = settle(block, wider, _HASTY).centres
        trial = settle(block, _merged(block, wider, n_clusters), _ROUGH)
        best = trial if trial.error < best.error * (1 - _FINE) else best
    return best.centres


def _settled_once(block: np.ndarray, n_clusters: int, rng: np.random.Generator) -> Clustering:
    first = block[:, rng.integers(block.shape[1])]
    return settle(block, _grown(block, first[None], n_clusters, rng), _ROUGH)


def _grown(
    block: np.ndarray, centres: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Greedy k-means++: add centres until there are `count`, or every colour has its own."""
    while len(centres) < count and (errors := nearest(block, centres, 1)[1][0]).any():
        centres = np.vstack([centres, new_centre(block, errors, rng)])
    return centres


def _merged(block: np.ndarray, centres: np.ndarray, count: int) -> np.ndarray:
    """Ward's rule: join the two clusters that add the least variance, until `count` are left."""
    sizes = np.bincount(nearest(block, centres, 1)[0][0], minlength=len(centres))
    centres, sizes = centres[sizes > 0], sizes[sizes > 0]
    while len(centres) > count:
        costs = squared_distances(centres) / (1 / sizes[:, None] + 1 / sizes)
        np.fill_diagonal(costs, np.inf)
        pair = list(divmod(costs.argmin(), len(centres)))
        centres[pair[0]] = sizes[pair] @ centres[pair] / sizes[pair].sum()
        sizes[pair[0]] += sizes[pair[1]]
        centres, sizes = np.delete(centres, pair[1], axis=0), np.delete(sizes, pair[1])
    return centres
