"""Painted pixels, held sparsely."""

import math
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..errors import InputError
from ..images.axes import Shape
from ..images.image import loaded
from ..progress import report

_SCANNED_AT_ONCE = 2**24
LARGEST_ID = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Strokes:
    """A frozen copy of a label array's painted (non-zero) pixels."""

    shape: Shape
    indices: np.ndarray  # flat, ascending
    ids: np.ndarray

    @classmethod
    def of(cls, labels: Any) -> "Strokes":
        """Collect the painted pixels of a numpy, dask or zarr array."""
        if isinstance(labels, Strokes):
            return labels
        labels = labels if hasattr(labels, "chunks") else np.asarray(labels)
        if labels.dtype.kind not in "buif" or labels.ndim < 2 or 0 in labels.shape:
            raise InputError(
                "The strokes must be an array of whole numbers, shaped like the image."
            )
        shape, parts = tuple(labels.shape), _parts(labels)
        indices, ids = [], []
        for done, part in enumerate(parts):
            report("Reading the strokes", done, len(parts))
            values = loaded(labels[part])
            painted = np.unravel_index(np.flatnonzero(values != 0), values.shape)
            ids.append(values[painted])
            position = tuple(i + side.start for i, side in zip(painted, part, strict=True))
            indices.append(np.ravel_multi_index(position, shape))
        flat = np.concatenate(indices)
        order = np.argsort(flat, kind="stable")
        return cls(shape, flat[order], _checked_ids(np.concatenate(ids))[order])

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Strokes)
            and self.shape == other.shape
            and np.array_equal(self.indices, other.indices)
            and np.array_equal(self.ids, other.ids)
        )

    def dense(self, dtype: DTypeLike | None = None) -> np.ndarray:
        """The label array again, by default in the smallest type that holds its ids."""
        labels = np.zeros(self.shape, dtype or self.ids.dtype)
        labels.reshape(-1)[self.indices] = self.ids
        return labels

    def counts(self) -> dict[int, int]:
        """The number of painted pixels of each class."""
        ids, counts = np.unique(self.ids, return_counts=True)
        return dict(zip(ids.tolist(), counts.tolist(), strict=True))


def _parts(labels: Any) -> list[tuple[slice, ...]]:
    """Boxes that cover the array, each of bounded size."""
    steps = list(labels.shape)
    while math.prod(steps) > _SCANNED_AT_ONCE:
        longest = int(np.argmax(steps))
        steps[longest] = -(-steps[longest] // 2)
    edges = [[*range(0, n, step), n] for n, step in zip(labels.shape, steps, strict=True)]
    return list(product(*([slice(*pair) for pair in pairwise(side)] for side in edges)))


def _checked_ids(ids: np.ndarray) -> np.ndarray:
    if ids.size and not (ids.min() > 0 and ids.max() <= LARGEST_ID and (ids % 1 == 0).all()):
        raise InputError(
            "The strokes must hold whole numbers: 0 where nothing is painted, and a positive "
            "number for each class."
        )
    return ids.astype(np.min_scalar_type(int(ids.max(initial=0))))
