"""Which class each colour of a palette was put in, by image and method."""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ..defaults import MAX_CLASSES
from ..storage.archive import State


class Grouping(NamedTuple):
    channels: tuple[int, ...]
    palette: np.ndarray  # (colours, channels)
    classes: tuple[int, ...]  # by row of the palette
    names: tuple[str, ...]  # by class, from 0


@dataclass(frozen=True)
class ColourClasses:
    key: ClassVar[str] = "colour_classes"

    groupings: dict[tuple[str, str], Grouping] = field(default_factory=dict)

    def with_grouping(self, image_id: str, method: str, grouping: Grouping) -> Self:
        return type(self)(self.groupings | {(image_id, method): grouping})

    def without_image(self, image_id: str) -> Self:
        return type(self)({key: kept for key, kept in self.groupings.items() if key[0] != image_id})

    def state(self) -> State:
        return {
            "groupings": [
                {"image": image_id, "method": method, **grouping._asdict()}
                for (image_id, method), grouping in self.groupings.items()
            ]
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls({(str(e["image"]), str(e["method"])): _grouping(e) for e in state["groupings"]})


def _grouping(entry: State) -> Grouping:
    channels, classes = (tuple(map(int, entry[name])) for name in ("channels", "classes"))
    names = tuple(map(str, entry["names"]))
    if not (0 <= min(classes) <= max(classes) < len(names) and 2 < len(names) <= MAX_CLASSES + 1):
        raise ValueError("its classes of colours are not valid")
    palette = np.array(entry["palette"], float).reshape(len(classes), len(channels))
    return Grouping(channels, palette, classes, names)
