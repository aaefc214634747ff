"""Strokes and hand edits in files: runs of equal pixels, in C order."""

import math

import numpy as np

from ..defaults import MAX_PIXELS
from ..learning.strokes import Strokes
from ..storage.archive import State
from .edits import Sparse


def as_runs(strokes: Strokes) -> State:
    indices, ids = strokes.indices, strokes.ids
    firsts = np.flatnonzero((np.diff(indices, prepend=-2) != 1) | (np.diff(ids, prepend=0) != 0))
    return {
        "shape": strokes.shape,
        "starts": indices[firsts],
        "lengths": np.diff(firsts, append=len(indices)),
        "ids": ids[firsts],
    }


def from_runs(kind: type[Sparse], runs: State) -> Sparse:
    shape, ids = runs["shape"], runs["ids"]
    size, smallest_id = math.prod(shape), 1 if kind is Strokes else 0
    if not (all(isinstance(n, int) and n > 0 for n in shape) and size <= MAX_PIXELS):
        raise ValueError(f"strokes claim a shape of {shape}")
    starts, lengths = (
        runs[key].astype(np.int64, casting="same_kind") for key in ("starts", "lengths")
    )
    gaps = np.append(starts, size) - np.append(0, starts + lengths)
    are_ids = ids.dtype.kind in "ui" and (ids >= smallest_id).all()
    if not are_ids or (lengths <= 0).any() or (gaps < 0).any():
        raise ValueError("strokes overlap or lie outside their image")
    indices = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    indices += np.arange(len(indices))
    return kind(tuple(shape), indices, np.repeat(ids, lengths))
