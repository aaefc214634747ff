"""What the training images look like: clusters of log-colours, each within one class."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from ...defaults import MAX_CLASSES
from ...palettes.kmeans import cluster
from ...palettes.nearest import nearest
from ...storage.archive import State
from .probes import Probes

_CLUSTERS_PER_CLASS = 3
_CLUSTERED = 400  # pixels of each class
_LEAST_SPREAD = 0.01
_LEAST_ROUGHNESS_SPREAD = 0.3


@dataclass(frozen=True, eq=False)
class ColourMixture:
    means: np.ndarray  # (clusters, channels)
    precisions: np.ndarray  # (clusters, channels, channels)
    roughness: np.ndarray  # (2, clusters): mean and standard deviation
    shares: np.ndarray  # (classes, clusters), adding up to 1, with one class for each cluster
    usual_misfit: float = 1.0

    @classmethod
    def fit(cls, probes: Probes, classes: np.ndarray, rng: np.random.Generator) -> "ColourMixture":
        """`classes` is -1 for unpainted probes, which join the cluster of the nearest colour."""
        centres: list[np.ndarray] = []
        owners: list[int] = []
        for position in np.unique(classes[classes >= 0]):
            own = probes.logs[classes == position]
            centres += list(cluster(own[:: len(own) // _CLUSTERED + 1], _CLUSTERS_PER_CLASS, rng))
            owners += [position] * (len(centres) - len(owners))
        labels = nearest(np.array(probes.logs.T, np.float32), np.array(centres), 1)[0][0]
        kept = np.unique(labels)
        members = [probes.only(labels == label) for label in kept]
        floor = np.eye(probes.logs.shape[1]) * _LEAST_SPREAD**2
        # Paint counts for little, or a rare class would look as common as the background.
        sizes = np.bincount(labels, np.where(classes < 0, 1, 0.05))[kept]
        owner = np.array(owners)[kept]
        mixture = cls(
            np.array([part.logs.mean(axis=0, dtype=float) for part in members]),
            np.linalg.inv([np.cov(part.logs.T, bias=True) + floor for part in members]),
            np.array([(p.roughness.mean(), p.roughness.std()) for p in members], float).T,
            (np.unique(owner)[:, None] == owner) * sizes / sizes.sum(),
        )
        return replace(mixture, usual_misfit=mixture.misfit(probes.logs) + 0.05)

    def misfit(self, logs: np.ndarray) -> float:
        """The median squared distance to the nearest cluster, in its variances per channel."""
        return float(np.median(self._distances(logs).min(axis=0)))

    def background_share(self, logs: np.ndarray) -> float:
        """The share of colours whose nearest cluster belongs to the commonest class."""
        is_background = self.shares[self.class_shares.argmax()] > 0
        return float(is_background[self._distances(logs).argmin(axis=0)].mean())

    def _distances(self, logs: np.ndarray) -> np.ndarray:
        offsets = logs - self.means[:, None]
        return ((offsets @ self.precisions) * offsets).mean(axis=2)

    def roughness_evidence(self, roughness: np.ndarray) -> np.ndarray:
        """(clusters, probes) log-likelihoods."""
        mean, spread = self.roughness[..., None]
        spread = np.hypot(spread, _LEAST_ROUGHNESS_SPREAD)
        return -(((roughness - mean) / spread) ** 2) / 2 - np.log(spread)

    @cached_property
    def class_shares(self) -> np.ndarray:
        return self.shares.sum(axis=1)

    def state(self) -> State:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_state(cls, state: State, channels: int) -> "ColourMixture":
        means = np.array(state["means"], float).reshape(-1, channels)
        mixture = cls(
            means,
            np.array(state["precisions"], float).reshape(len(means), channels, channels),
            np.array(state["roughness"], float).reshape(2, len(means)),
            np.array(state["shares"], float).reshape(-1, len(means)),
            float(state["usual_misfit"]),
        )
        if (
            len(means) > MAX_CLASSES * _CLUSTERS_PER_CLASS
            or not all(np.isfinite(value).all() for value in mixture.state().values())
            or min(mixture.class_shares.min(), mixture.usual_misfit) <= 0
            or np.linalg.eigvalsh(mixture.precisions).min() <= 0
        ):
            raise ValueError("its description of the light is not valid")
        return mixture
