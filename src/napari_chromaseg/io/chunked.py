"""Large images on disk, read a box at a time."""

import math
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from ..images.axes import Shape
from ..storage.faults import reading
from .info import check_fits_memory

_READ_WHOLE_UP_TO = 2**25  # bytes
_CACHE_BYTES = 2**27
_STACK_CACHE_BYTES = 2**29  # a tile of a volume needs a piece of many planes
_FEWEST_OPEN_PARTS = 16
_LARGEST_SIDE = 2048
_SMALLEST_BLOCK = 2**19  # values; each read has a fixed cost


class DiskArray:
    """An array that is sliced like numpy's, and can be sent to a worker that sees the same file."""

    chunks: Shape

    def __init__(self, path: Path, shape: Shape, dtype: np.dtype) -> None:
        self.path, self.shape, self.dtype, self.ndim = path.absolute(), shape, dtype, len(shape)
        self.size = math.prod(shape)

    def __getitem__(self, index: Any) -> np.ndarray:
        index = index if isinstance(index, tuple) else (index,)
        at = index.index(...) if ... in index else len(index)
        before, after = index[:at], index[at + 1 :]
        index = (*before, *[slice(None)] * (self.ndim - len(before) - len(after)), *after)
        box: list[slice] = []
        within: list[int | slice] = []
        for side, size in zip(index, self.shape, strict=True):
            wanted = range(size)[side]
            ends = [wanted] if isinstance(wanted, int) else [*wanted[:1], *wanted[-1:]]
            box.append(slice(min(ends, default=0), max(ends, default=-1) + 1))
            within.append(0 if isinstance(wanted, int) else slice(None, None, wanted.step))
        with reading(self.path):
            shape = tuple(side.stop - side.start for side in box)
            check_fits_memory(shape, self.dtype)
            values = np.empty(shape, self.dtype)
            if values.size:
                self._fill(values, tuple(box))
        return values[tuple(within)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)

    def _fill(self, values: np.ndarray, box: tuple[slice, ...]) -> None:
        raise NotImplementedError


class RawArray(DiskArray):
    """Uncompressed pixels that lie in one piece at `offset`."""

    def __init__(self, path: Path, shape: Shape, stored: np.dtype, offset: int) -> None:
        super().__init__(path, shape, stored.newbyteorder("="))
        self._stored, self._offset = stored, offset
        self.chunks = tuple(min(size, 512) for size in shape)

    def _fill(self, values: np.ndarray, box: tuple[slice, ...]) -> None:
        # Mapped anew each time: a lasting map would count the whole file as our memory.
        values[...] = np.memmap(self.path, self._stored, "r", self._offset, self.shape)[box]


class ChunkedArray(DiskArray):
    """The Zarr array that `open_chunks(path)` gives, with its latest chunks kept decoded.

    Tiles overlap, and a strip spans a whole row of them, so each chunk is wanted many times.
    """

    def __init__(self, path: Path, open_chunks: Callable[[Path], Any]) -> None:
        self._open_chunks, self._array = open_chunks, open_chunks(path.absolute())
        super().__init__(path, self._array.shape, self._array.dtype.newbyteorder("="))
        self.chunks = _blocks(self._array.chunks, self.shape)
        check_fits_memory(self.chunks, self.dtype)
        self._cache: OrderedDict[Shape, np.ndarray] = OrderedDict()
        self._capacity = _CACHE_BYTES // (math.prod(self.chunks) * self.dtype.itemsize)
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return ChunkedArray, (self.path, self._open_chunks)

    def _fill(self, values: np.ndarray, box: tuple[slice, ...]) -> None:
        sides = list(zip(box, self.chunks, strict=True))
        corners = list(product(*(range(s.start // n * n, s.stop, n) for s, n in sides)))
        # Room for all that one tile touches, or a row of tiles would decode its strips each time.
        is_tile = values.nbytes < _CACHE_BYTES // 8
        capacity = max(self._capacity, len(corners) if is_tile else 1)
        for corner in corners:
            target, source = [], []
            for start, (side, size) in zip(corner, sides, strict=True):
                low, high = max(side.start, start), min(side.stop, start + size)
                target.append(slice(low - side.start, high - side.start))
                source.append(slice(low - start, high - start))
            values[tuple(target)] = self._block(corner, capacity)[tuple(source)]

    def _block(self, corner: Shape, capacity: int) -> np.ndarray:
        with self._lock:
            if corner not in self._cache:
                while len(self._cache) >= capacity:
                    self._cache.popitem(last=False)
                index = tuple(slice(i, i + n) for i, n in zip(corner, self.chunks, strict=True))
                self._cache[corner] = self._array[index]
            self._cache.move_to_end(corner)
            return self._cache[corner]


class StackedArray(DiskArray):
    """Arrays of one shape, laid out along new leading axes. Each is opened when it is read."""

    def __init__(
        self,
        path: Path,
        open_parts: Sequence[Callable[[], Any]],
        grid: Shape,
        part_shape: Shape,
        dtype: np.dtype,
    ) -> None:
        super().__init__(path, (*grid, *part_shape), dtype)
        self._open_parts, self._grid = open_parts, grid
        self.chunks = (*[1] * len(grid), *(min(size, _LARGEST_SIDE) for size in part_shape))
        part_bytes = math.prod(part_shape) * dtype.itemsize
        capacity = max(_STACK_CACHE_BYTES // part_bytes, _FEWEST_OPEN_PARTS)
        self._part = lru_cache(capacity)(lambda number: open_parts[number]())

    def __reduce__(self) -> tuple[Any, ...]:
        part_shape = self.shape[len(self._grid) :]
        return StackedArray, (self.path, self._open_parts, self._grid, part_shape, self.dtype)

    def _fill(self, values: np.ndarray, box: tuple[slice, ...]) -> None:
        outer, inner = box[: len(self._grid)], box[len(self._grid) :]
        for place in np.ndindex(values.shape[: len(outer)]):
            where = [side.start + step for side, step in zip(outer, place, strict=True)]
            values[place] = self._part(int(np.ravel_multi_index(where, self._grid)))[inner]


class BoxArray(DiskArray):
    """An array whose boxes come from `read_box`, which must survive pickling."""

    def __init__(
        self,
        path: Path,
        shape: Shape,
        dtype: np.dtype,
        read_box: Callable[[tuple[slice, ...]], np.ndarray],
    ) -> None:
        super().__init__(path, shape, dtype)
        self._read_box = read_box
        self.chunks = tuple(min(size, _LARGEST_SIDE) for size in shape)

    def _fill(self, values: np.ndarray, box: tuple[slice, ...]) -> None:
        values[...] = self._read_box(box)


def _blocks(chunks: Shape, shape: Shape) -> Shape:
    """Whole chunks, joined along the image's two longest axes until they are worth a read."""
    block = [min(pair) for pair in zip(chunks, shape, strict=True)]
    longest = sorted(range(len(shape)), key=lambda axis: shape[axis])[-2:]
    while 2 * math.prod(block) <= _SMALLEST_BLOCK:
        growing = [axis for axis in longest if block[axis] < shape[axis]]
        if not growing:
            break
        axis = min(growing, key=lambda axis: block[axis])
        block[axis] = min(2 * block[axis], shape[axis])
    return tuple(block)


def is_large(shape: Shape, dtype: np.dtype) -> bool:
    """Whether an image is better left on disk."""
    return math.prod(shape) * dtype.itemsize > _READ_WHOLE_UP_TO
