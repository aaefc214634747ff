"""Counting and measuring the objects of each mask in a batch."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..images.axes import Shape
from ..images.image import Image
from ..io.references import ImageRef
from ..io.tables import Row
from ..measurement.region_maps import RegionMap
from ..project.project import Project

if TYPE_CHECKING:
    from ..measurement.objects.edits import Edit
    from ..measurement.objects.object_set import ObjectSet
    from ..measurement.objects.recipe import ObjectRecipe


class ObjectStep:
    """A recipe, with the project's edits of each image's objects."""

    def __init__(self, recipe: "ObjectRecipe", project: Project) -> None:
        self._recipe, self._project = recipe, project

    def state(self, ref: ImageRef) -> Any:
        """All that an image's objects depend on, beside its mask."""
        from ..project.objects import SavedObjects

        own, saved = self._project.find(ref.files, ref.series), self._project.get(SavedObjects)
        edits = [steps for target, steps in saved.edits.items() if own and target[0] == own.id]
        return self._recipe.to_json(), [edit.to_json() for steps in edits for edit in steps]

    def apply(
        self, ref: ImageRef, mask: Any, image: Image, regions: RegionMap | None
    ) -> "ObjectSet":
        labels = Image(mask, image.label_axes, image.spacing, image.unit)
        return self._recipe.apply(labels, image, regions, self._edits(ref, labels.shape))

    def _edits(self, ref: ImageRef, shape: Shape) -> "tuple[Edit, ...]":
        from ..project.objects import edits_for

        own = self._project.find(ref.files, ref.series)
        return edits_for(self._project, own.id if own else None, self._recipe.class_id, shape)


def count_tables(found: "ObjectSet", frames: int) -> dict[str, list[Row]]:
    """The counts by region and kind, and that of the image, as the mean of its frames."""
    total = len(found.table) if frames == 1 else len(found.table) / frames
    return {"counts": found.counts.to_dict("records"), "object_total": [{"count": total}]}


def write_table(path: Path, found: "ObjectSet") -> None:
    path.write_text(json.dumps(found.table.to_dict("split", index=False)["data"]))
