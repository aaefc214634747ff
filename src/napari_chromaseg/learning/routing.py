"""Which pixels K-means may decide, and which it grouped too badly to be trusted with."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..defaults import MAX_CLUSTERS
from ..images.kernels import kernel
from ..palettes.kmeans import cluster
from ..palettes.nearest import nearest_two
from ..storage.archive import State
from .features.description import FeatureKind
from .sampling.training_data import TrainingData

_PURITY = 0.995
_LEAST_VOTES = 30
_NEAR_BOUNDARY = 0.5  # squared distance to the nearest centre, over that to the runner-up
_CLUSTERED = 2000


@dataclass(frozen=True, eq=False)
class Routing:
    centres: np.ndarray  # (clusters, colour axes)
    reach: np.ndarray  # the squared distance within which a cluster decides; negative if impure
    odds: np.ndarray  # (classes - 1, clusters), as `class_scores` gives them

    @classmethod
    def fit(
        cls, data: TrainingData, votes: np.ndarray, n_clusters: int, rng: np.random.Generator
    ) -> "Routing":
        """`votes` is the network's class for each pixel around the strokes."""
        is_pixel = [feature.kind is FeatureKind.PIXEL for feature in data.description]
        colours = np.hstack([data.unpainted[is_pixel], data.painted[is_pixel]])
        centres = cluster(colours.T[:: colours.shape[1] // _CLUSTERED + 1], n_clusters, rng)
        labels, distances, _, _ = nearest_two(colours, centres)
        tally = np.zeros((data.class_count, len(centres)))
        np.add.at(tally, (np.concatenate([votes, data.targets]), labels), 1)
        winner = tally.argmax(axis=0)
        is_pure = tally.max(axis=0) >= np.maximum(_PURITY * tally.sum(axis=0), _LEAST_VOTES)
        # K-means never overrules a stroke.
        painted_labels = labels[len(votes) :]
        is_pure[painted_labels[winner[painted_labels] != data.targets]] = False
        reach = [
            np.quantile(distances[labels == k], 0.95) if p else -1 for k, p in enumerate(is_pure)
        ]
        odds = np.log(tally[1:] + 0.5) - np.log(tally[0] + 0.5)
        return cls(centres, np.array(reach, np.float32), odds.astype(np.float32))

    def decide(self, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For (colour axes, pixels): each pixel's cluster, and whether that settles its class."""
        labels, distances, runners_up, further = nearest_two(colours, self.centres)
        winner = np.vstack([np.zeros(len(self.reach)), self.odds]).argmax(axis=0)
        side = np.where(self.reach < 0, -1, winner).astype(np.int8)
        settled = np.empty(len(labels), np.bool_)
        _settle(labels, distances, runners_up, further, self.reach, side, settled)
        return labels, settled

    def scores(self, colours: np.ndarray, by_network: Callable[[], np.ndarray]) -> np.ndarray:
        """The scores of (colour axes, Z, Y, X): the clusters' where they decide."""
        labels, settled = self.decide(colours.reshape(len(colours), -1))
        if settled.all():
            return self.odds[:, labels].reshape(-1, *colours.shape[1:])
        scores = by_network()
        _overrule(scores.reshape(len(scores), -1), self.odds, labels, settled)
        return scores

    def state(self) -> State:
        return {"centres": self.centres, "reach": self.reach, "odds": self.odds}

    @classmethod
    def from_state(cls, state: State, axes: int, classes: int) -> "Routing":
        centres = np.array(state["centres"], np.float32).reshape(-1, axes)
        reach = np.array(state["reach"], np.float32).reshape(len(centres))
        odds = np.array(state["odds"], np.float32).reshape(classes - 1, len(centres))
        if (
            not 0 < len(centres) <= MAX_CLUSTERS
            or not np.isfinite([*centres.flat, *reach, *odds.flat]).all()
        ):
            raise ValueError("its clusters are not valid")
        return cls(centres, reach, odds)


@kernel
def _settle(
    labels: np.ndarray,
    distances: np.ndarray,
    runners_up: np.ndarray,
    further: np.ndarray,
    reach: np.ndarray,
    side: np.ndarray,
    settled: np.ndarray,
) -> None:
    for i in range(len(labels)):
        is_clear = distances[i] < np.float32(_NEAR_BOUNDARY) * further[i]
        is_clear |= side[labels[i]] == side[runners_up[i]]
        settled[i] = is_clear & (distances[i] <= reach[labels[i]])


@kernel
def _overrule(
    scores: np.ndarray, odds: np.ndarray, labels: np.ndarray, settled: np.ndarray
) -> None:
    for row in range(len(scores)):
        own, by_cluster = scores[row], odds[row]
        for i in range(len(labels)):
            by_network, by_kmeans = own[i], by_cluster[labels[i]]
            own[i] = by_kmeans if settled[i] else by_network
