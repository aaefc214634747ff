"""The hybrid: K-means decides the clear pixels and the network the rest, under corrected light."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from ..defaults import HYBRID_CLUSTERS, SEED
from ..images.tiles import TiledResult
from ..storage.archive import State
from .classifier import PixelClassifier, Spacing
from .segmenter import tiled
from .settings import FEATURES


class Hybrid(PixelClassifier):
    """A classifier for images whose light or staining changes. `paper()` leaves the light alone.

    Parameters
    ----------
    n_clusters
        How many groups of colours K-means makes.
    seed, features
        As for `PixelClassifier`.
    """

    kind = "hybrid"

    def __init__(
        self, n_clusters: int = HYBRID_CLUSTERS, seed: int = SEED, *, features: str = FEATURES[0]
    ) -> None:
        super().__init__(seed, features=features)
        self.n_clusters = n_clusters

    @property
    def n_clusters(self) -> int:
        """How many groups of colours the next `fit` makes."""
        return self.settings.clusters

    @n_clusters.setter
    def n_clusters(self, count: int) -> None:
        self.settings = replace(self.settings, clusters=count)

    def plan_routing(
        self, image: Any, *, axes: str | None = None, spacing: Spacing = None
    ) -> TiledResult:
        """`decided_by_network`, uncomputed."""
        checked = self.pipeline.accept(image, axes, spacing)
        scorer = self.pipeline.filter_scorer(checked)
        return tiled(checked, scorer, scorer.decided_by_network, np.uint8)

    def decided_by_network(
        self, image: Any, *, axes: str | None = None, spacing: Spacing = None
    ) -> Any:
        """1 where the network decided, and 0 where K-means did. Parameters are as in `predict`."""
        return self.plan_routing(image, axes=axes, spacing=spacing).result()

    def state(self) -> State:
        return {**super().state(), "n_clusters": self.n_clusters}

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = super().from_state(state)
        model.n_clusters = state["n_clusters"]
        if model.pipeline.routing is None:
            raise ValueError("its clusters are missing")
        return model
