"""The regions that the user drew, as a part of the project."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from ..measurement.regions import Regions
from ..storage.archive import State
from .project import Project


@dataclass(frozen=True)
class SavedRegions:
    """Outlines are in the pixels of the full-size image."""

    key: ClassVar[str] = "regions"

    shared: Regions = field(default_factory=Regions)  # for all images
    by_image: Mapping[str, Regions] = field(default_factory=dict)

    def own(self, image_id: str | None) -> Regions:
        return self.by_image.get(image_id or "", Regions())

    def with_regions(self, image_id: str, own: Regions, shared: Regions) -> Self:
        others = self.without_image(image_id).by_image
        return replace(self, shared=shared, by_image={**others, image_id: own} if own else others)

    def without_image(self, image_id: str) -> Self:
        return replace(self, by_image={i: r for i, r in self.by_image.items() if i != image_id})

    def state(self) -> State:
        by_image = {image_id: regions.to_json() for image_id, regions in self.by_image.items()}
        return {"shared": self.shared.to_json(), "by_image": by_image}

    @classmethod
    def from_state(cls, state: State) -> Self:
        by_image = {i: Regions.from_json(items) for i, items in dict(state["by_image"]).items()}
        return cls(Regions.from_json(state["shared"]), by_image)


def regions_for(project: Project, image_id: str | None) -> Regions:
    """Those for all images, and those of this one, if it is in the project."""
    saved = project.get(SavedRegions)
    return saved.shared + saved.own(image_id)
