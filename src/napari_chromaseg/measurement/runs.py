"""Objects as stretches of pixels along X, so that their cost follows their outlines.

Positions are (frame, z, y, x) in a stack, and z is 0 for flat images.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..images.axes import Shape
from ..images.kernels import kernel

Position = tuple[int, ...]
Window = tuple[slice, ...]  # along frames, Z, Y and X

_BATCH_SHAPES = {False: (1, 1, 1024, 1024), True: (1, 32, 256, 256)}  # by whether it is a volume


@dataclass(frozen=True, eq=False)
class Runs:
    """Object `i` has `stretches[offsets[i]:offsets[i + 1]]`, in reading order and in one frame.

    A stretch is (row, start, stop), where rows count through all frames and planes.
    """

    shape: Shape
    stretches: np.ndarray
    offsets: np.ndarray

    @classmethod
    def grouped(cls, shape: Shape, stretches: np.ndarray, keys: np.ndarray) -> "Runs":
        """An object for each distinct key, in the order of the keys."""
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        firsts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))[: len(keys)]
        return cls(shape, stretches[order], np.append(firsts, len(keys)))

    @classmethod
    def of(cls, labels: np.ndarray, shape: Shape, origin: Position = (0, 0, 0, 0)) -> "Runs":
        """An object for each value but 0 of a block that lies at `origin`."""
        return cls.grouped(shape, *stretches_of(labels, shape, origin, skip_zero=True))

    @classmethod
    def joined(cls, parts: Sequence["Runs"]) -> "Runs":
        sizes = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
        return cls(parts[0].shape, np.concatenate([p.stretches for p in parts]), sizes.cumsum())

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, chosen: Sequence[int] | np.ndarray) -> "Runs":
        """Some of the objects, by their indices."""
        indices = np.asarray(chosen, np.intp)
        return Runs(self.shape, *_taken(self.stretches, self.offsets, indices))

    def own(self, index: int) -> np.ndarray:
        return self.stretches[self.offsets[index] : self.offsets[index + 1]]

    @cached_property
    def pixels(self) -> np.ndarray:
        lengths = np.append(0, np.cumsum(self.stretches[:, 2] - self.stretches[:, 1]))
        return np.asarray(np.diff(lengths[self.offsets]))

    @cached_property
    def bounds(self) -> np.ndarray:
        """(objects, 2, 4): the first position of each object's box, and the one past its last."""
        return _bounds(self.stretches, self.offsets, self.shape)

    @property
    def on_edge(self) -> np.ndarray:
        """Which objects touch the edge of the image, or the first or last plane of a volume."""
        first = 1 if self.shape[1] > 1 else 2
        starts, stops = self.bounds[:, :, first:].transpose(1, 0, 2)
        return np.asarray(((starts == 0) | (stops == self.shape[first:])).any(axis=1))

    def window(
        self, chosen: Sequence[int] | np.ndarray, margin: Sequence[int] = (0, 0, 0)
    ) -> Window:
        """The box around some objects, widened along Z, Y and X as far as the image goes."""
        bounds, widths = self.bounds[chosen], np.array([0, *margin])
        starts = np.maximum(bounds[:, 0].min(axis=0) - widths, 0)
        stops = np.minimum(bounds[:, 1].max(axis=0) + widths, self.shape)
        return tuple(map(slice, starts.tolist(), stops.tolist()))

    def near(self, window: Window) -> np.ndarray:
        """The objects whose boxes overlap a window."""
        y = window[2]
        found = np.flatnonzero((self.bounds[:, 0, 2] < y.stop) & (self.bounds[:, 1, 2] > y.start))
        starts, stops = self.bounds[found].transpose(1, 0, 2)
        overlap = (starts < [s.stop for s in window]) & (stops > [s.start for s in window])
        return np.asarray(found[overlap.all(axis=1)])

    def paint(self, block: np.ndarray, window: Window, numbers: np.ndarray) -> np.ndarray:
        """Write each object's number into the 4D block at `window`. Number 0 is skipped."""
        near = self.near(window)
        near = near[numbers[near] != 0]
        values = numbers[near].astype(block.dtype)
        _paint(self.stretches, self.offsets, self.shape, near, values, block, origin_of(window))
        return block

    def crop(self, index: int, window: Window) -> np.ndarray:
        """One object's pixels in a window, as (Z, Y, X)."""
        block = np.zeros(shape_of(window), np.uint8)
        chosen, value = np.array([index], np.intp), np.ones(1, np.uint8)
        _paint(self.stretches, self.offsets, self.shape, chosen, value, block, origin_of(window))
        return np.asarray(block[0].view(bool))

    def batches(self, chosen: np.ndarray) -> list[np.ndarray]:
        """Groups of neighbours, for which one block of the image is read."""
        batch = np.array(_BATCH_SHAPES[self.shape[1] > 1])
        starts, stops = self.bounds[chosen].transpose(1, 0, 2)
        keys = np.ravel_multi_index(tuple((starts // batch).T), self.shape)
        is_large = (stops - starts > batch).any(axis=1)
        keys[is_large] = -1 - np.arange(is_large.sum())
        order = np.argsort(keys, kind="stable")
        groups = np.split(chosen[order], np.flatnonzero(np.diff(keys[order])) + 1)
        return groups if len(chosen) else []


def origin_of(window: Window) -> Position:
    return tuple(int(side.start) for side in window)


def shape_of(window: Window) -> Shape:
    return tuple(side.stop - side.start for side in window)


def within(inner: Window, outer: Window) -> Window:
    """Where `inner` lies in a block that was cut at `outer`."""
    pairs = zip(inner, outer, strict=True)
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in pairs)


def stretches_of(
    block: np.ndarray, shape: Shape, origin: Position, *, skip_zero: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The stretches of equal values in a block of up to four axes, and those values."""
    block = block.reshape((1,) * (4 - block.ndim) + block.shape)
    width = block.shape[-1]
    lines = block.reshape(math.prod(block.shape[:-1]), width)
    changes = np.ones(lines.shape, bool)
    np.not_equal(lines[:, 1:], lines[:, :-1], out=changes[:, 1:])
    firsts = np.flatnonzero(changes)
    lengths = np.diff(firsts, append=lines.size)
    line, start = np.divmod(firsts, width)
    values = lines[line, start]
    if skip_zero:
        line, start, lengths, values = (a[values != 0] for a in (line, start, lengths, values))
    frame, z, y = (np.arange(n) + first for n, first in zip(block.shape[:3], origin, strict=False))
    rows = ((frame[:, None, None] * shape[1] + z[:, None]) * shape[2] + y).ravel()
    stretches = np.empty((len(line), 3), np.int32)
    stretches[:, 0], stretches[:, 1] = rows[line], start + origin[3]
    stretches[:, 2] = stretches[:, 1] + lengths
    return stretches, values


@kernel
def _taken(
    stretches: np.ndarray, offsets: np.ndarray, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    ends = np.zeros(len(chosen) + 1, np.int64)
    for place, index in enumerate(chosen):
        ends[place + 1] = ends[place] + offsets[index + 1] - offsets[index]
    taken = np.empty((ends[-1], 3), np.int32)
    for place, index in enumerate(chosen):
        for step in range(ends[place + 1] - ends[place]):
            for column in range(3):
                taken[ends[place] + step, column] = stretches[offsets[index] + step, column]
    return taken, ends


@kernel
def _bounds(stretches: np.ndarray, offsets: np.ndarray, shape: Shape) -> np.ndarray:
    bounds = np.zeros((len(offsets) - 1, 2, 4), np.int32)
    for index in range(len(bounds)):
        for i in range(offsets[index], offsets[index + 1]):
            plane, y = divmod(stretches[i, 0], shape[2])
            frame, z = divmod(plane, shape[1])
            for axis, low in enumerate((frame, z, y, np.int64(stretches[i, 1]))):
                high = stretches[i, 2] if axis == 3 else low + 1
                if i == offsets[index] or low < bounds[index, 0, axis]:
                    bounds[index, 0, axis] = low
                bounds[index, 1, axis] = max(bounds[index, 1, axis], high)
    return bounds


@kernel
def _paint(
    stretches: np.ndarray,
    offsets: np.ndarray,
    shape: Shape,
    chosen: np.ndarray,
    values: np.ndarray,
    block: np.ndarray,
    origin: Position,
) -> None:
    for place, index in enumerate(chosen):
        for i in range(offsets[index], offsets[index + 1]):
            plane, y = divmod(stretches[i, 0], shape[2])
            frame, z = divmod(plane, shape[1])
            frame, z, y = frame - origin[0], z - origin[1], y - origin[2]
            if 0 <= frame < len(block) and 0 <= z < block.shape[1] and 0 <= y < block.shape[2]:
                stop = min(stretches[i, 2] - origin[3], block.shape[3])
                for x in range(max(stretches[i, 1] - origin[3], 0), stop):
                    block[frame, z, y, x] = values[place]
