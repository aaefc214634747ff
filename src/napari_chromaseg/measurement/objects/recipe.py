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
from .clumps import find_clumps
from .edits import Edit, Edited
from .intensities import STAINS
from .object_set import ObjectSet
from .scene import Scene
from .sorting import Sorting
from .splitting import Splitting, separate

MAX_RING = 256  # pixels


@dataclass(frozen=True)
class ObjectRecipe:
    """`find_objects` describes the settings. `background` is the class that holes are made of."""

    class_id: int | None = None
    smallest: int | None = None
    fill_holes: bool = True
    split: Splitting = True
    keep_edge: bool = True
    ring: float = 0
    stains: str | None = None
    background: int | None = None
    sorting: Sorting = field(default_factory=Sorting)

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
        mask = plain_mask(mask_image(mask, None, None, None))
        if image is not None:
            image = image_on(image, Grid.of(mask))
            if mask.spacing is None and image.label_axes == mask.axes:
                mask = replace(mask, spacing=image.spacing, unit=mask.unit or image.unit)
        regions = as_regions(regions, mask)
        scene = Scene(mask, image, regions, Scale.of(mask), self.ring, self.stains)
        objects, are_numbered = find_clumps(
            mask, self.class_id, self.background, self.fill_holes, regions
        )
        if are_numbered:
            smallest = self.smallest or 0
            objects = objects[np.flatnonzero(objects.pixels >= smallest)]
            is_cautious = False
        else:
            objects, smallest, is_cautious = separate(objects, scene, self.smallest, self.split)
        objects = objects[np.flatnonzero(scene.holds(objects))]
        measures = scene.measured(objects)
        found = ObjectSet(scene, Edited(objects), measures, are_numbered, smallest, is_cautious)
        return found.edited(edits).sorted_by(self.sorting, self.keep_edge)

    def finds_as(self, other: "ObjectRecipe") -> bool:
        """Whether both give the same objects and measures, and differ at most in the sorting."""
        return replace(self, sorting=other.sorting, keep_edge=other.keep_edge) == other

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "ObjectRecipe":
        return cls(**{**stored, "sorting": Sorting.from_json(stored["sorting"])})
