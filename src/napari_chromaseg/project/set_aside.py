"""Painted pixels that are kept beside an image's own strokes and hand edits."""

from dataclasses import dataclass, field
from typing import ClassVar, Generic, Self, TypeVar

from ..defaults import MAX_PAINTED_PIXELS
from ..learning.strokes import Strokes
from ..storage.archive import State
from .edits import Edits
from .runs import as_runs, from_runs

Kept = TypeVar("Kept", bound=Strokes)


@dataclass(frozen=True)
class _SetAside(Generic[Kept]):
    kind: ClassVar[type]

    marks: dict[tuple[str, str | int], Kept] = field(default_factory=dict)  # by image id and owner

    def with_marks(self, image_id: str, owner: str | int, marks: Kept | None) -> Self:
        others = {key: kept for key, kept in self.marks.items() if key != (image_id, owner)}
        return type(self)(others | ({(image_id, owner): marks} if marks and marks.ids.size else {}))

    def without_image(self, image_id: str) -> Self:
        return type(self)({key: kept for key, kept in self.marks.items() if key[0] != image_id})

    def state(self) -> State:
        return {"marks": [[*key, as_runs(kept)] for key, kept in self.marks.items()]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        entries = state["marks"]
        if sum(runs["lengths"].sum(dtype=float) for *_, runs in entries) > MAX_PAINTED_PIXELS:
            raise ValueError("it claims too many painted pixels")
        return cls({(image, owner): from_runs(cls.kind, runs) for image, owner, runs in entries})


class RemovedStrokes(_SetAside[Strokes]):
    """The strokes of removed classes, by image and class id."""

    key: ClassVar[str] = "removed_strokes"
    kind = Strokes


class PaletteEdits(_SetAside[Edits]):
    """Hand edits of the masks that colour classes give, by image and kind of palette."""

    key: ClassVar[str] = "palette_edits"
    kind = Edits
