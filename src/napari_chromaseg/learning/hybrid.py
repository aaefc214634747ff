"""The hybrid: K-means decides the clear pixels and the network the rest, under corrected light."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ..defaults import HYBRID_CLUSTERS, MAX_CLUSTERS, SEED
from ..images.image import Frame, Image
from ..images.tiles import TiledResult
from ..palettes.settings import whole_number
from ..storage.archive import State
from .classifier import PixelClassifier, Spacing
from .examples import Examples, Visit
from .inference import best_class
from .mixture import ColourMixture
from .relighting import FrameTones, learn_mixture
from .routing import RoutedSegmenter, Routing
from .tone import Tone


class Hybrid(PixelClassifier):
    """A classifier for images whose light or staining changes. `paper()` leaves the light alone."""

    kind = "hybrid"

    _routing: Routing
    _mixture: ColourMixture | None = None

    def __init__(self, n_clusters: int = HYBRID_CLUSTERS, seed: int = SEED) -> None:
        super().__init__(seed)
        self.n_clusters = whole_number(n_clusters, "The number of clusters", 2, MAX_CLUSTERS)

    def plan_routing(
        self, image: Any, *, axes: str | None = None, spacing: Spacing = None
    ) -> TiledResult:
        checked, segmenter = self._prepare(image, axes, spacing)
        return self._tiled(checked, segmenter.by_network, np.uint8)

    def decided_by_network(
        self, image: Any, *, axes: str | None = None, spacing: Spacing = None
    ) -> Any:
        """1 where the network decided, and 0 where K-means did."""
        return self.plan_routing(image, axes=axes, spacing=spacing).result()

    def state(self) -> State:
        return {
            **super().state(),
            "n_clusters": self.n_clusters,
            "routing": self._routing.state(),
            "light": self._mixture and self._mixture.state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = super().from_state(state)
        model.n_clusters = cls(state["n_clusters"]).n_clusters
        axes, channels = model._design.mixing.shape
        model._routing = Routing.from_state(state["routing"], axes, len(model.classes))
        model._mixture = state["light"] and ColourMixture.from_state(state["light"], channels)
        return model

    def _learn_light(
        self, images: list[Image], factors: list[float], visits: list[Visit], targets: np.ndarray
    ) -> None:
        if not self.as_published:
            spans = [self._design.range.times(factor) for factor in factors]
            rng = np.random.default_rng([self.seed, 2])
            self._mixture = learn_mixture(images, spans, visits, targets, rng)

    def _learn_classes(self, examples: Examples) -> None:
        super()._learn_classes(examples)
        rng = np.random.default_rng([self.seed, 3])
        votes = super()._classify(examples.around)
        self._routing = Routing.fit(examples, votes, self.n_clusters, rng)

    def _classify(self, features: np.ndarray) -> np.ndarray:
        labels, settled = self._routing.decide(features[: len(self._design.mixing)])
        by_kmeans = best_class(self._routing.odds)[labels]
        return np.where(settled, by_kmeans, super()._classify(features))

    def _tones(self, image: Image, storage_factor: float) -> Callable[[Frame], Tone]:
        if self._mixture is None:
            return super()._tones(image, storage_factor)
        return FrameTones(self._design, storage_factor, self._mixture, image)

    def _prepare(
        self, image: Any, axes: str | None, spacing: Spacing
    ) -> tuple[Image, RoutedSegmenter]:
        checked, segmenter = super()._prepare(image, axes, spacing)
        return checked, RoutedSegmenter(**vars(segmenter), routing=self._routing)
