"""How objects are found and sorted, and the user's edits of them, as a part of the project."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from ..images.axes import Shape
from ..measurement.objects.edits import Edit
from ..measurement.objects.recipe import ObjectRecipe
from ..storage.archive import State
from .project import Project

Target = tuple[str, int | None, Shape]  # an image's id, the class, and the shape of the mask


@dataclass(frozen=True)
class SavedObjects:
    key: ClassVar[str] = "objects"

    recipe: ObjectRecipe | None = None
    edits: Mapping[Target, tuple[Edit, ...]] = field(default_factory=dict)

    def with_edits(self, target: Target, edits: tuple[Edit, ...]) -> Self:
        changed = {**self.edits, target: edits}
        return replace(self, edits={key: own for key, own in changed.items() if own})

    def without_image(self, image_id: str) -> Self:
        recipe = self.recipe
        if recipe:
            kept = tuple(e for e in recipe.sorting.examples if e.image_id != image_id)
            recipe = replace(recipe, sorting=replace(recipe.sorting, examples=kept))
            if recipe.judged_on == image_id:
                recipe = replace(recipe, are_round=None, judged_on=None)
        edits = {target: own for target, own in self.edits.items() if target[0] != image_id}
        return replace(self, recipe=recipe, edits=edits)

    def state(self) -> State:
        return {
            "recipe": self.recipe and self.recipe.to_json(),
            "edits": [
                {
                    "image": image,
                    "class": class_id,
                    "shape": shape,
                    "steps": [*map(Edit.to_json, own)],
                }
                for (image, class_id, shape), own in self.edits.items()
            ],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        edits = {
            (own["image"], own["class"], tuple(own["shape"])): tuple(
                map(Edit.from_json, own["steps"])
            )
            for own in state["edits"]
        }
        return cls(state["recipe"] and ObjectRecipe.from_json(state["recipe"]), edits)


def recipe_of(project: Project) -> ObjectRecipe | None:
    """None if the user has not counted objects."""
    return project.get(SavedObjects).recipe


def edits_for(
    project: Project, image_id: str | None, class_id: int | None, shape: Shape
) -> tuple[Edit, ...]:
    """The edits of one class's objects in an image whose mask has this shape."""
    return project.get(SavedObjects).edits.get((image_id or "", class_id, tuple(shape)), ())
