"""The arrays behind our layers. Large ones hold only the chunks that are not all zero."""

import math
from dataclasses import replace
from typing import Any
from weakref import finalize

import numpy as np
from numpy.typing import DTypeLike

from ...defaults import MAX_DISPLAYED_PLANE
from ...errors import InputError
from ...images.axes import Shape
from ...learning.strokes import Strokes

_DENSE_UP_TO = 2**27  # values
_CHUNK = 512

_stored_chunks: dict[int, dict[str, Any]] = {}  # by the id of the array, while it lives


def check_displayable(shape: Shape) -> None:
    if math.prod(sorted(shape)[-2:]) > MAX_DISPLAYED_PLANE:
        raise InputError(
            f"A layer of shape {shape} is too large for napari to show. Choose a coarser "
            "resolution, or work on a crop and use Apply to folder for the whole image."
        )


def blank(shape: Shape, dtype: DTypeLike) -> Any:
    """Zeros that napari can paint on."""
    check_displayable(shape)
    plane = sorted(np.argsort(shape, kind="stable")[-2:].tolist())
    if math.prod(shape) <= max(_DENSE_UP_TO, 4 * math.prod(shape[axis] for axis in plane)):
        return np.zeros(shape, dtype)
    import zarr

    chunks = tuple(_CHUNK if axis in plane else 1 for axis in range(len(shape)))
    stored: dict[str, Any] = {}
    array = zarr.create_array(stored, shape=shape, chunks=chunks, dtype=np.dtype(dtype))
    _stored_chunks[id(array)] = stored
    finalize(array, _stored_chunks.pop, id(array))
    return array


def strokes_in(labels: Any) -> Strokes:
    """The painted pixels of a layer's array, reading no chunk that was never painted."""
    if id(labels) not in _stored_chunks:
        return Strokes.of(labels)
    indices, ids = [np.zeros(0, np.int64)], [np.zeros(0, np.uint8)]
    for key in list(_stored_chunks[id(labels)]):
        if key.startswith("c/"):
            block = tuple(map(int, key.split("/")[1:]))
            part = Strokes.of(labels.blocks[block])
            corner = np.multiply(block, labels.chunks)[:, None]
            position = np.unravel_index(part.indices, part.shape) + corner
            indices.append(np.ravel_multi_index(tuple(position), labels.shape))
            ids.append(part.ids)
    flat = np.concatenate(indices)
    order = np.argsort(flat)
    return Strokes(tuple(labels.shape), flat[order], np.concatenate(ids)[order])


def paintable(strokes: Strokes, shape: Shape) -> Any:
    """An array of `shape` that holds `strokes`, with room for class ids above 255."""
    labels = blank(shape, np.promote_types(strokes.ids.dtype, np.uint16))
    if strokes.ids.size:
        labels[np.unravel_index(strokes.indices, shape)] = strokes.ids
    return labels


def no_strokes(shape: Shape) -> Strokes:
    return replace(Strokes.of(np.zeros((1, 1), np.uint8)), shape=shape)
