"""All the settings that turn a mask into counts, as one value that can be saved and repeated."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from ...errors import InputError
from ..grid import Grid, mask_image
from ..plain import plain_mask
from ..regions import as_regions
from ..scale import Scale
from ..shapes import image_on
from .clumps import Clumps, find_clumps
from .edits import Edit, Edited
from .intensities import STAINS
from .object_set import ObjectSet
from .scene import Scene
from .sorting import Sorting
from .splitting import Splitting, separate, survey

MAX_RING = 256  # pixels


@dataclass(frozen=True)
class ObjectRecipe:
    """`find_objects` describes the settings. `background` is the class that holes are made of.

    `judged_on` is the project's image from which `are_round` was worked out, unless it was chosen.
    """

    class_id: int | None = None
    smallest: int | None = None
    fill_holes: bool = True
    split: Splitting = True
    keep_edge: bool = True
    ring: float = 0
    stains: str | None = None
    background: int | None = None
    sorting: Sorting = field(default_factory=Sorting)
    are_round: bool | None = None
    judged_on: str | None = None

    def __post_init__(self) -> None:
        if self.smallest is not None and not 0 <= self.smallest < math.inf:
            raise InputError(f"The smallest object must be 0 pixels or more, not {self.smallest}.")
        if not 0 <= self.ring <= MAX_RING:
            raise InputError(f"The ring must be 0 to {MAX_RING} pixels wide, not {self.ring}.")
        if self.split not in (True, False, "always"):
            raise InputError(f"split must be True, False or 'always', not {self.split!r}.")
        if self.stains not in (None, *STAINS):
            raise InputError(f"The stains must be {' or '.join(STAINS)}, not {self.stains}.")

    def apply(
        self, mask: Any, image: Any = None, regions: Any = None, edits: Sequence[Edit] = ()
    ) -> ObjectSet:
        """Find, edit, measure and sort the objects of a mask, which may be larger than memory."""
        scene, (objects, are_numbered, holes, _) = self._clumps(mask, image, regions)
        if are_numbered:
            smallest, are_round = self.smallest or 0, None
            objects = objects[np.flatnonzero(objects.pixels >= smallest)]
        else:
            settings = self.smallest, self.split, self.are_round
            objects, smallest, are_round = separate(objects, holes, scene, *settings)
        objects = objects[np.flatnonzero(scene.holds(objects))]
        measures = scene.measured(objects)
        found = ObjectSet(scene, Edited(objects), measures, are_numbered, smallest, are_round)
        return found.edited(edits).sorted_by(self.sorting, self.keep_edge)

    def look_round(self, mask: Any, regions: Any = None) -> bool | None:
        """Whether the objects of one mask do. None if it has none that would be split."""
        scene, (clumps, are_numbered, *_) = self._clumps(mask, None, regions)
        return survey(clumps, scene)[1] if len(clumps) and not are_numbered else None

    def _clumps(self, mask: Any, image: Any, regions: Any) -> tuple[Scene, Clumps]:
        mask = plain_mask(mask_image(mask, None, None, None))
        if image is not None:
            image = image_on(image, Grid.of(mask))
            if mask.spacing is None and image.label_axes == mask.axes:
                mask = replace(mask, spacing=image.spacing, unit=mask.unit or image.unit)
        regions = as_regions(regions, mask)
        clumps = find_clumps(mask, self.class_id, self.background, self.fill_holes, regions)
        measuring = Scale.of(mask), self.ring, self.stains
        return Scene(mask, image, regions, *measuring, clumps.has_unclassified), clumps

    def finds_as(self, other: "ObjectRecipe") -> bool:
        """Whether both give the same objects and measures, and differ at most in the sorting."""
        return replace(self, sorting=other.sorting, keep_edge=other.keep_edge) == other

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "ObjectRecipe":
        return cls(**{**stored, "sorting": Sorting.from_json(stored["sorting"])})
