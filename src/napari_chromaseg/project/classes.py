"""The names and colours of classes."""

from collections.abc import Iterable
from dataclasses import dataclass, field

# The first six stay apart for colour-blind eyes.
_PALETTE = [
    *("#2f80ff", "#ffd21f", "#f23fa6", "#19d3b5", "#ff7a1a", "#b9e6ff"),
    *("#8e4dff", "#8ddb2c", "#e03131", "#a9744f", "#ffb8d9", "#0b7a5b"),
]
_BACKGROUND = ("background", "bg")


def default_colour(class_id: int) -> str:
    return _PALETTE[(class_id - 1) % len(_PALETTE)]


@dataclass(frozen=True)
class Classes:
    """`names` has the classes that were defined. Others may be painted all the same.

    A removed class keeps its name in `removed`, for when undo brings its strokes back.
    """

    names: dict[int, str] = field(default_factory=lambda: {1: "Background", 2: "Object"})
    colours: dict[int, str] = field(default_factory=dict)
    removed: dict[int, str] = field(default_factory=dict)

    @property
    def background(self) -> int | None:
        """The class of that name, or else the first."""
        named = (i for i, name in self.names.items() if name.strip().casefold() in _BACKGROUND)
        return next(named, min(self.names, default=None))

    def name(self, class_id: int) -> str:
        return self.names.get(class_id) or self.removed.get(class_id, f"Class {class_id}")

    def colour(self, class_id: int) -> str:
        return self.colours.get(class_id, default_colour(class_id))

    def only(self, ids: Iterable[int]) -> "Classes":
        """Just these classes, each with a name and a colour."""
        ids = sorted(ids)
        return Classes({i: self.name(i) for i in ids}, {i: self.colour(i) for i in ids})

    def named(self, class_id: int, name: str) -> "Classes":
        removed = {i: text for i, text in self.removed.items() if i != class_id}
        return Classes(self.names | {class_id: name}, self.colours, removed)

    def without(self, class_id: int) -> "Classes":
        names = {i: text for i, text in self.names.items() if i != class_id}
        return Classes(names, self.colours, self.removed | {class_id: self.name(class_id)})

    def agree_with(self, other: "Classes") -> bool:
        """False if `other` uses one of these numbers for something else."""
        return all(other.names.get(i, name) == name for i, name in self.names.items())
