"""Hand edits: pixels of a mask that the user has set, whatever the model says."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ..images.axes import Shape
from ..images.tiles import Index
from ..learning.strokes import Strokes

Sparse = TypeVar("Sparse", bound=Strokes)


@dataclass(frozen=True, eq=False)
class Edits(Strokes):
    """Like strokes, but they teach the model nothing, and 0 is a value: erased."""

    @classmethod
    def between(cls, mask: Any, edited: Any) -> "Edits":
        """What turns `mask` into `edited`."""
        edited = np.asarray(edited)
        indices = np.flatnonzero(np.asarray(mask) != edited)
        return cls(edited.shape, indices, edited.reshape(-1)[indices])

    def applied(self, values: np.ndarray, index: Index | None = None) -> np.ndarray:
        """A mask, or its piece at `index`, with the edits. `values` is left as it is."""
        index = index or (slice(None),) * len(self.shape)
        bounds = np.array([side.indices(n)[:2] for side, n in zip(index, self.shape, strict=True)])
        corners = np.ravel_multi_index(tuple(bounds - [0, 1]), self.shape)
        nearby = slice(*np.searchsorted(self.indices, np.add(corners, [0, 1])))
        positions = self._positions[:, nearby]
        inside = ((positions >= bounds[:, :1]) & (positions < bounds[:, 1:])).all(axis=0)
        if not inside.any():
            return values
        ids = self.ids[nearby][inside]
        edited = values.astype(np.promote_types(values.dtype, np.min_scalar_type(ids.max())))
        edited[tuple(positions[:, inside] - bounds[:, :1])] = ids
        return edited

    @cached_property
    def _positions(self) -> np.ndarray:
        return np.array(np.unravel_index(self.indices, self.shape))


def overlaid(below: Sparse, above: Strokes) -> Sparse:
    """Both sets of pixels. Where they overlap, those `above` win."""
    indices, firsts = np.unique(np.concatenate([above.indices, below.indices]), return_index=True)
    return replace(below, indices=indices, ids=np.concatenate([above.ids, below.ids])[firsts])


def selected(marks: Sparse, keep: np.ndarray) -> Sparse:
    return replace(marks, indices=marks.indices[keep], ids=marks.ids[keep])


def nothing(kind: type[Sparse], shape: Shape) -> Sparse:
    return kind(shape, np.zeros(0, np.int64), np.zeros(0, np.uint8))
