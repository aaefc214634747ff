"""What the training images look like: clusters of log-colours, each within one class."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from ...defaults import MAX_CLASSES
from ...palettes.kmeans import cluster
from ...palettes.nearest import nearest
from ...storage.archive import State
from .probes import Probes

_CLUSTERS_PER_CLASS = 3
_CLUSTERED = 400  # pixels of each class
_SAME_MARGIN = 0.15
_LEAST_SPREAD = 0.01
_LEAST_ROUGHNESS_SPREAD = 0.3


class Match(NamedTuple):
    """How some colours compare with the training images', one by one."""

    misfits: np.ndarray  # 1 is usual for those images
    is_object: np.ndarray  # whether the nearest cluster is of another than the commonest class

    @property
    def strangeness(self) -> float:
        return float(np.median(self.misfits))

    @property
    def object_share(self) -> float:
        return float(self.is_object.mean())


@dataclass(frozen=True, eq=False)
class ColourMixture:
    means: np.ndarray  # (clusters, channels)
    precisions: np.ndarray  # (clusters, channels, channels)
    roughness: np.ndarray  # (2, clusters): mean and standard deviation
    shares: np.ndarray  # (classes, clusters), adding up to 1, with one class for each cluster
    margins: np.ndarray  # (margins, channels): the log-colours of those that were painted on
    usual_misfit: float = 1.0

    @classmethod
    def fit(
        cls, probes: Probes, classes: np.ndarray, margins: np.ndarray, rng: np.random.Generator
    ) -> "ColourMixture":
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
            margins,
        )
        return replace(mixture, usual_misfit=mixture.misfit(probes.logs) + 0.05)

    def misfit(self, logs: np.ndarray) -> float:
        """The median squared distance to the nearest cluster, in its variances per channel."""
        return float(np.median(self._distances(logs).min(axis=0)))

    def match(self, logs: np.ndarray) -> "Match":
        distances = self._distances(logs)
        is_object = self._background[distances.argmin(axis=0)] == 0
        return Match(distances.min(axis=0) / self.usual_misfit, is_object)

    def nearest(self, probes: Probes) -> tuple[np.ndarray, np.ndarray]:
        """By colour and roughness: each probe's misfit to its nearest cluster, and its class."""
        distances = self._distances(probes.logs) / self.usual_misfit
        mean, spread = self.roughness[..., None]
        distances += ((probes.roughness - mean) / np.hypot(spread, _LEAST_ROUGHNESS_SPREAD)) ** 2
        return distances.min(axis=0), self.shares.argmax(axis=0)[distances.argmin(axis=0)]

    def has_margin(self, logs: np.ndarray) -> bool:
        """Whether a margin of about these log-colours was painted on."""
        colour = np.median(logs, axis=0)
        return bool((np.abs(self.margins - colour).max(axis=1) < _SAME_MARGIN).any())

    @cached_property
    def has_blank_objects(self) -> bool:
        """Whether something like a margin was painted as another class than the first."""
        return bool(self.shares.argmax(axis=0)[self._distances(self.margins).argmin(axis=0)].any())

    def separation(self, logs: np.ndarray, is_object: np.ndarray) -> float:
        """How far objects and background are apart in colour: 1 is as far as in training."""
        objects = self.shares.sum(axis=0) - self._background
        if is_object.all() or not is_object.any() or not objects.any():
            return 0.0
        usual = (objects / objects.sum() - self._background / self._background.sum()) @ self.means
        seen = logs[is_object].mean(axis=0) - logs[~is_object].mean(axis=0)
        return float(seen @ usual / (usual @ usual))

    @cached_property
    def _background(self) -> np.ndarray:
        """Each cluster's share if it belongs to the commonest class, and otherwise 0."""
        return cast(np.ndarray, self.shares[self.class_shares.argmax()])

    def _distances(self, logs: np.ndarray) -> np.ndarray:
        offsets = logs - self.means[:, None]
        return cast(np.ndarray, ((offsets @ self.precisions) * offsets).mean(axis=2))

    def roughness_evidence(self, roughness: np.ndarray) -> np.ndarray:
        """(clusters, probes) log-likelihoods."""
        mean, spread = self.roughness[..., None]
        spread = np.hypot(spread, _LEAST_ROUGHNESS_SPREAD)
        return cast(np.ndarray, -(((roughness - mean) / spread) ** 2) / 2 - np.log(spread))

    @cached_property
    def class_shares(self) -> np.ndarray:
        return cast(np.ndarray, self.shares.sum(axis=1))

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
            np.array(state.get("margins", ()), float).reshape(-1, channels),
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
