"""The choices that make a model, for the widgets, the commands and Python alike."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..defaults import HYBRID_CLUSTERS, MAX_CLUSTERS, SEED
from ..errors import InputError
from ..palettes.settings import checked_seed, whole_number

if TYPE_CHECKING:
    from .classifier import PixelClassifier

METHODS = ("classifier", "hybrid")
FEATURES = ("filters", "deep")


@dataclass(frozen=True)
class ModelSettings:
    method: str = METHODS[0]
    features: str = FEATURES[0]
    published: bool = False
    seed: int = SEED
    clusters: int = HYBRID_CLUSTERS  # only the hybrid uses them

    def __post_init__(self) -> None:
        for name, choices in (("method", METHODS), ("features", FEATURES)):
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"The {name} must be {' or '.join(choices)}, not {value!r:.40}.")
        if self.published and self.features != FEATURES[0]:
            raise InputError(
                "The published network sees each pixel's colour alone. Choose it or deep "
                "features, not both."
            )
        clusters = whole_number(self.clusters, "The number of clusters", 2, MAX_CLUSTERS)
        object.__setattr__(self, "clusters", clusters)
        object.__setattr__(self, "seed", checked_seed(self.seed))

    @property
    def corrects_light(self) -> bool:
        return self.method == "hybrid" and not self.published

    def new_model(self) -> "PixelClassifier":
        """An unfitted model with these settings."""
        from .classifier import PixelClassifier
        from .hybrid import Hybrid

        model = Hybrid() if self.method == Hybrid.kind else PixelClassifier()
        model.settings = self
        return model
