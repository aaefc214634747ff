"""The arrays behind our layers. Large ones hold only the chunks that are not all zero."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...defaults import MAX_DISPLAYED_PLANE
from ...errors import InputError
from ...images.axes import Shape
from ...learning.strokes import Strokes
from ...project.edits import Edits, Sparse

_DENSE_UP_TO = 2**27  # values
_CHUNK = 512


def check_displayable(shape: Shape) -> None:
    if math.prod(sorted(shape)[-2:]) > MAX_DISPLAYED_PLANE:
        raise InputError(
            f"A layer of shape {shape} is too large for napari to show. Choose a coarser "
            "resolution, or work on a crop and use the Folder dock for the whole image."
        )


def blank(shape: Shape, dtype: DTypeLike) -> Any:
    """Zeros that napari can paint on."""
    check_displayable(shape)
    plane = sorted(np.argsort(shape, kind="stable")[-2:].tolist())
    if math.prod(shape) <= max(_DENSE_UP_TO, 4 * math.prod(shape[axis] for axis in plane)):
        return np.zeros(shape, dtype)
    import zarr

    chunks = tuple(_CHUNK if axis in plane else 1 for axis in range(len(shape)))
    return zarr.create_array({}, shape=shape, chunks=chunks, dtype=np.dtype(dtype))


def copy_of(array: Any) -> Any:
    """A copy that takes no more memory than the array itself."""
    if _stored_chunks(array) is None:
        return np.array(array)
    twin = blank(array.shape, array.dtype)
    for block in _blocks_in(array):
        twin.blocks[block] = array.blocks[block]
    return twin


def strokes_in(labels: Any) -> Strokes:
    """The painted pixels of a layer's array, reading no chunk that was never painted."""
    if _stored_chunks(labels) is None:
        return Strokes.of(labels)
    parts = {block: Strokes.of(labels.blocks[block]) for block in _blocks_in(labels)}
    return _joined(Strokes, labels, parts)


def edits_in(edited: Any, unedited: Any) -> Edits:
    """How a layer's array differs from a `copy_of` it, reading no chunk that is stored alike."""
    own, theirs = _stored_chunks(edited), _stored_chunks(unedited)
    if own is None or theirs is None:
        return Edits.between(unedited, edited)
    parts = {
        block: Edits.between(unedited.blocks[block], edited.blocks[block])
        for block in {*_blocks_in(edited), *_blocks_in(unedited)}
        if _chunk_bytes(own, block) != _chunk_bytes(theirs, block)
    }
    return _joined(Edits, edited, parts)


def values_at(array: Any, indices: np.ndarray) -> np.ndarray:
    """`indices` are flat."""
    if not indices.size:
        return np.zeros(0, array.dtype)
    return np.asarray(array[np.unravel_index(indices, array.shape)])


def put_values(array: Any, indices: np.ndarray, values: np.ndarray) -> None:
    if indices.size:
        array[np.unravel_index(indices, array.shape)] = values


def paintable(strokes: Strokes, shape: Shape) -> Any:
    """An array of `shape` that holds `strokes`, with room for class ids above 255."""
    labels = blank(shape, np.promote_types(strokes.ids.dtype, np.uint16))
    put_values(labels, strokes.indices, strokes.ids)
    return labels


def _stored_chunks(array: Any) -> dict[str, Any] | None:
    """The dictionary behind a large array from `blank`."""
    stored = getattr(getattr(array, "store", None), "_store_dict", None)
    return stored if stored is not None and "zarr.json" in stored and not array.path else None


def _blocks_in(array: Any) -> list[Shape]:
    keys = list(_stored_chunks(array) or ())
    return [tuple(map(int, key.split("/")[1:])) for key in keys if key.startswith("c/")]


def _chunk_bytes(stored: dict[str, Any], block: Shape) -> bytes | None:
    chunk = stored.get("/".join(["c", *map(str, block)]))
    return None if chunk is None else chunk.to_bytes()


def _joined(kind: type[Sparse], array: Any, parts: dict[Shape, Sparse]) -> Sparse:
    indices, ids = [np.zeros(0, np.int64)], [np.zeros(0, np.uint8)]
    for block, part in parts.items():
        corner = np.multiply(block, array.chunks)[:, None]
        position = np.unravel_index(part.indices, part.shape) + corner
        indices.append(np.ravel_multi_index(tuple(position), array.shape))
        ids.append(part.ids)
    flat = np.concatenate(indices)
    order = np.argsort(flat)
    return kind(tuple(array.shape), flat[order], np.concatenate(ids)[order])
