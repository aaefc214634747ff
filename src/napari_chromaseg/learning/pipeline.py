"""The fitted parts that take an image to its classes. Light and routing are the hybrid's."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from ..images.image import Image
from ..images.signature import Signature
from ..storage.archive import State
from .deep.scoring import DeepModel
from .features.bank import FeatureBank
from .features.intensity import FixedTransform, IntensityScaling
from .illumination.correction import FrameTransforms, Illumination
from .illumination.covering import CoveringScorer
from .network.perceptron import Network
from .routing import Routing
from .segmenter import FilterScorer, Scorer, TransformOf


@dataclass(frozen=True, eq=False)
class Pipeline:
    signature: Signature
    classes: tuple[int, ...]
    scaling: IntensityScaling
    illumination: Illumination | None
    bank: FeatureBank
    network: Network
    routing: Routing | None
    deep: DeepModel | None = None

    def accept(self, image: Any, axes: str | None, spacing: Any) -> Image:
        checked = self.signature.accept(image, axes, spacing)
        if self.bank.pyramid.levels:
            self.signature.check_geometry(checked)
        return checked

    def filter_scorer(self, image: Image) -> FilterScorer:
        factor = self.signature.storage_factor(image)
        transform_of = transforms(self.scaling, self.illumination, image, factor)
        return FilterScorer(transform_of, self.bank, self.network, self.routing)

    def scorer(self, image: Image) -> Scorer:
        filters = self.filter_scorer(image)
        scorer: Scorer = filters
        if self.deep is not None:
            scorer = self.deep.scorer(filters, image, self.signature.storage_factor(image))
        if isinstance(filters.transform_of, FrameTransforms):
            return CoveringScorer(scorer, filters.transform_of.cover_of, len(self.classes))
        return scorer

    def state(self) -> State:
        return {
            "signature": asdict(self.signature),
            "intensity": self.scaling.state(),
            "light": self.illumination and self.illumination.state(),
            "filters": self.bank.state(),
            "hidden_weights": self.network.first,
            "output_weights": self.network.second,
            "routing": self.routing and self.routing.state(),
            "deep": self.deep and self.deep.state(),
        }

    @classmethod
    def from_state(cls, state: State, classes: tuple[int, ...]) -> Self:
        signature = Signature.from_json(state["signature"])
        channels = len(signature.channels)
        scaling = IntensityScaling.from_state(state["intensity"], channels)
        bank = FeatureBank.from_state(state["filters"], len(scaling.mixing))
        weights = state["hidden_weights"], state["output_weights"]
        light, routing, deep = state["light"], state["routing"], state["deep"]
        return cls(
            signature,
            classes,
            scaling,
            None if light is None else Illumination.from_state(light, channels),
            bank,
            Network.checked(*weights, len(bank.description), len(classes) - 1),
            None
            if routing is None
            else Routing.from_state(routing, bank.colour_axes, len(classes)),
            None if deep is None else DeepModel.from_state(deep, channels, len(classes)),
        )


def transforms(
    scaling: IntensityScaling, illumination: Illumination | None, image: Image, factor: float
) -> TransformOf:
    """The intensity transform for each frame of an image with this storage factor."""
    if illumination is None:
        return FixedTransform(scaling.transform(factor))
    return illumination.transforms(scaling, image, factor)
