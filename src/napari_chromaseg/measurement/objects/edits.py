"""Corrections to objects. They are kept by place, so that they hold when the mask changes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from scipy import ndimage
from skimage import draw

from ..runs import Position, Runs, Window, origin_of, shape_of

Action = Literal["delete", "merge", "split", "mark", "paint", "erase"]

_OVERSHOOT = 0.25  # a cut goes on by this share of its length, in case its object has grown
_SMALLEST_PART = 4  # pixels; a cut along a ragged outline leaves crumbs


@dataclass(frozen=True)
class Edit:
    """An action on the objects at `places`, which are (frame, z, y, x).

    "split" cuts along the line between two places, through all planes. "mark" gives an object its
    `kind`. "paint" adds `stretches` to the object at its place, or makes a new one if it has none.
    """

    action: Action
    places: tuple[Position, ...] = ()
    kind: str = ""
    stretches: tuple[tuple[int, ...], ...] = ()

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Edit":
        places, stretches = (
            tuple(tuple(map(int, item)) for item in stored[key]) for key in ("places", "stretches")
        )
        is_whole = all(len(p) == 4 for p in places) and all(len(s) == 3 for s in stretches)
        if stored["action"] not in get_args(Action) or not is_whole:
            raise ValueError("an edit of its objects cannot be read")
        return cls(stored["action"], places, str(stored["kind"]), stretches)


class Edited:
    """The objects 1 to n after some edits. A new object gets a new number, and no other changes."""

    def __init__(self, found: Runs, edits: Iterable[Edit] = ()) -> None:
        self.found = found
        self.is_intact = np.ones(len(found), bool)
        self.changed: dict[int, Runs] = {}  # by number; one object each
        self.marks: dict[int, str] = {}
        self._highest = len(found)
        for edit in edits:
            self.apply(edit)

    def copy(self) -> "Edited":
        copy = Edited(self.found)
        copy.is_intact, copy._highest = self.is_intact.copy(), self._highest
        copy.changed, copy.marks = dict(self.changed), dict(self.marks)
        return copy

    def runs(self, number: int) -> Runs:
        return self.changed[number] if number in self.changed else self.found[[number - 1]]

    def paint(self, block: np.ndarray, window: Window, values: np.ndarray) -> np.ndarray:
        """Write `values[number]` for each object into the 4D block at `window`."""
        self.found.paint(
            block, window, np.where(self.is_intact, values[1 : len(self.found) + 1], 0)
        )
        if self.changed:
            Runs.joined(list(self.changed.values())).paint(
                block, window, values[list(self.changed)]
            )
        return block

    @property
    def numbers(self) -> np.ndarray:
        """0 to the highest that was ever given."""
        return np.arange(self._highest + 1)

    def labels(self, window: Window) -> np.ndarray:
        return self.paint(np.zeros(shape_of(window), np.int32), window, self.numbers)

    def number_at(self, place: Position) -> int:
        """0 where there is no object."""
        return int(self.labels(tuple(slice(i, i + 1) for i in place)).item())

    def heart(self, number: int) -> Position:
        """The object's deepest pixel, which most likely stays inside it when the mask changes."""
        runs = self.runs(number)
        window = runs.window([0])
        inside = runs.crop(0, window)
        if runs.shape[1] == 1:
            depth = ndimage.distance_transform_cdt(np.pad(inside[0], 1))[None, 1:-1, 1:-1]
        else:
            depth = ndimage.distance_transform_cdt(np.pad(inside, 1))[1:-1, 1:-1, 1:-1]
        deepest = np.argwhere(depth == depth.max())
        return tuple(np.add(origin_of(window), (0, *deepest[len(deepest) // 2])).tolist())

    def along(self, start: Position, end: Position) -> list[int]:
        """The objects that a line in one plane passes through."""
        y, x = draw.line(*start[2:], *end[2:])
        window = (
            *(slice(i, i + 1) for i in start[:2]),
            *(slice(int(line.min()), int(line.max()) + 1) for line in (y, x)),
        )
        crossed = self.labels(window)[0, 0, y - y.min(), x - x.min()]
        return [number for number in np.unique(crossed).tolist() if number]

    def apply(self, edit: Edit) -> None:
        """An edit whose objects are no longer there does nothing."""
        if edit.action == "split":
            for number in self.along(*edit.places):
                self._split(number, *edit.places)
            return
        numbers = sorted({self.number_at(place) for place in edit.places} - {0})
        if edit.action == "mark":
            self.marks |= dict.fromkeys(numbers, edit.kind)
        elif edit.action == "delete":
            for number in numbers:
                self._remove(number)
        elif edit.action == "merge" and len(numbers) > 1:
            parts = [self.runs(number) for number in numbers]
            for number in numbers[1:]:
                self._remove(number)
            self._put(numbers[0], _union(parts))
        elif edit.stretches:
            self._paint(edit, numbers)

    def _paint(self, edit: Edit, owners: list[int]) -> None:
        stretches = np.array(edit.stretches, np.int32)
        painted = Runs(self.found.shape, stretches, np.array([0, len(stretches)]))
        window = painted.window([0])
        for number in np.unique(self.labels(window)[0][painted.crop(0, window)]).tolist():
            if number:
                runs = self.runs(number)
                own = runs.window([0])
                rest = runs.crop(0, own) & ~painted.crop(0, own)
                self._put(number, Runs.of(rest, runs.shape, origin_of(own)))
        if edit.action == "paint":
            is_there = owners and (owners[0] in self.changed or self._is_intact(owners[0]))
            parts = [self.runs(owners[0]), painted] if is_there else [painted]
            self._put(owners[0] if owners else self._new_number(), _union(parts))

    def _split(self, number: int, start: Position, end: Position) -> None:
        runs = self.runs(number)
        window = runs.window([0])
        inside = runs.crop(0, window)
        corners = np.ones((3, 3, 3))
        pieces, _ = ndimage.label(inside & ~_cut(window, start, end), corners)
        sizes = np.bincount(pieces.ravel())
        sizes[0] = 0
        is_part = sizes >= _SMALLEST_PART
        if is_part.sum() <= ndimage.label(inside, corners)[1]:
            return
        nearest = ndimage.distance_transform_edt(
            ~is_part[pieces], return_distances=False, return_indices=True
        )
        parts = Runs.of(pieces[tuple(np.asarray(nearest))] * inside, runs.shape, origin_of(window))
        for rank, index in enumerate(np.argsort(-parts.pixels, kind="stable")):
            self._put(self._new_number() if rank else number, parts[[index]])

    def _is_intact(self, number: int) -> bool:
        return number <= len(self.found) and bool(self.is_intact[number - 1])

    def _new_number(self) -> int:
        self._highest += 1
        return self._highest

    def _remove(self, number: int) -> None:
        self.is_intact[number - 1 : number] = False
        self.changed.pop(number, None)
        self.marks.pop(number, None)

    def _put(self, number: int, runs: Runs) -> None:
        if len(runs):
            self.is_intact[number - 1 : number] = False
            self.changed[number] = runs
        else:
            self._remove(number)


def _union(parts: list[Runs]) -> Runs:
    joined = Runs.joined(parts)
    window = joined.window(np.arange(len(joined)))
    block = joined.paint(np.zeros(shape_of(window), np.uint8), window, np.ones(len(joined)))
    return Runs.of(block, joined.shape, origin_of(window))


def _cut(window: Window, start: Position, end: Position) -> np.ndarray:
    """The (Y, X) pixels of a line that is too thick to step across diagonally."""
    y, x = np.ogrid[window[2], window[3]]
    dy, dx = end[2] - start[2], end[3] - start[3]
    y, x = y - start[2], x - start[3]
    along = (y * dy + x * dx) / max(dy * dy + dx * dx, 1)
    across, thickness = 2 * (y * dx - x * dy), abs(dy) + abs(dx)
    is_on_line = (-thickness <= across) & (across < thickness)
    return np.asarray(is_on_line & (abs(along - 0.5) <= 0.5 + _OVERSHOOT))
