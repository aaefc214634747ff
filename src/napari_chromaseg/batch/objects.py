"""Counting and measuring the objects of each mask in a batch."""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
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
    from .options import BatchOptions
    from .recipe import Recipe

_VOTES, _MOST_ASKED = 5, 20  # images


def mostly_round(images: Sequence[ImageRef], look_round: Callable[[ImageRef], bool | None]) -> bool:
    """One verdict for a folder, from its first images with objects, so that all are split alike."""

    def vote(ref: ImageRef) -> bool | None:
        with suppress(InputError, OSError):  # the run itself reports it
            return look_round(ref)
        return None

    votes = list(islice((v for v in map(vote, images[:_MOST_ASKED]) if v is not None), _VOTES))
    return 2 * sum(votes) >= len(votes)


def with_one_shape(recipe: "Recipe", images: Sequence[ImageRef]) -> "BatchOptions | None":
    """Options that say whether the objects are round, if several images need that settled."""
    objects = recipe.objects
    if objects is None or objects.are_round is not None or len(images) < 2:
        return None

    from ..measurement.plain import LARGE_MASK  # it loads scipy, which a plain run never needs

    def look_round(ref: ImageRef) -> bool | None:
        image = recipe.open(ref, recipe.reading(ref)[0])
        plan, _ = recipe.plan(image, None)
        is_small = math.prod(plan.shape) <= LARGE_MASK
        mask = plan.compute() if is_small else plan.compute_tile(plan.tiles[len(plan.tiles) // 2])
        return objects.look_round(Image(mask, image.label_axes, image.spacing, image.unit))

    given = {**(recipe.options.objects or {}), "are_round": mostly_round(images, look_round)}
    return replace(recipe.options, objects=given)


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
