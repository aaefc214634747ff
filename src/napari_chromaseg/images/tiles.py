"""The tile engine: runs any method over any image, in memory, streamed or as a dask graph.

The grid depends on the method and the image's shape alone, never on chunks or threads, so every
route gives the same pixels.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise, product
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
from numpy.typing import DTypeLike

from ..defaults import MAX_BYTES_IN_MEMORY
from ..errors import InputError
from .axes import CHANNEL, FRAME, SPACE, Shape
from .image import Box, Frame, Image, is_dask, reordered
from .threads import in_threads

Index = tuple[slice, ...]
Piece = tuple[Index, np.ndarray]  # of a result, with its place

NO_MARGIN = (0, 0, 0)


class Tile(NamedTuple):
    frame: Frame
    box: Box

    @property
    def shape(self) -> Shape:
        return tuple(side.stop - side.start for side in self.box)

    def inside(self, margin: Shape) -> Box:
        """Where the tile lies in a block whose margin ends at the image's edges."""
        starts = (min(side.start, width) for side, width in zip(self.box, margin, strict=True))
        return tuple(slice(i, i + size) for i, size in zip(starts, self.shape, strict=True))


@dataclass(frozen=True)
class Operation:
    """How a method turns one tile into its result.

    `compute(block, tile)` gets float32 (channels, Z, Y, X), which it may overwrite: the tile and
    `margin` more on each side, with no missing pixels. It returns (Z, Y, X) for the tile alone,
    or (planes, Z, Y, X). Missing pixels become 0 afterwards.
    It must be picklable, to run on a cluster.
    """

    compute: Callable[[np.ndarray, Tile], np.ndarray]
    dtype: DTypeLike
    margin: Shape = NO_MARGIN
    tile_shape: Shape | None = None
    planes: int | None = None  # values per pixel, which go on the last axis ...
    planes_are_channels: bool = False  # ... or where the image has its channels
    stage: str = "Segmenting"
    mirrored: bool = True  # at the image's edges, where otherwise the margin ends


@dataclass(frozen=True, eq=False)
class TiledResult:
    """A method's result on an image, not yet computed."""

    image: Image
    operation: Operation

    @property
    def axes(self) -> str:
        if self.operation.planes_are_channels:
            return self.image.axes
        return self.image.label_axes + ("" if self.operation.planes is None else "C")

    @property
    def shape(self) -> Shape:
        sizes = dict(zip(self.image.axes, self.image.shape, strict=True))
        planes = self.operation.planes or 1
        return tuple(planes if axis in CHANNEL else sizes[axis] for axis in self.axes)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.operation.dtype)

    @cached_property
    def tiles(self) -> list[Tile]:
        return grid(self.image, self.operation.tile_shape, self.operation.margin)

    def index(self, tile: Tile) -> Index:
        """Where a tile lies in the result."""
        return self.image.index(tile.frame, tile.box, self.axes)

    def compute_tile(self, tile: Tile) -> np.ndarray:
        """The result at `index(tile)`."""
        box = _with_margin(tile.box, self.operation.margin, self.image.extent)
        return self._from_stored(self.image.read(tile.frame, box), tile)

    def stream(self, tiles: Sequence[Tile] | None = None) -> Iterator[Piece]:
        """Yield (index, values) for `tiles` (default: all), in their order, using all cores."""
        return in_threads(
            lambda tile: (self.index(tile), self.compute_tile(tile)),
            self.tiles if tiles is None else tiles,
            self.operation.stage,
        )

    def compute(self) -> np.ndarray:
        """The whole result, in memory."""
        if math.prod(self.shape) * self.dtype.itemsize > MAX_BYTES_IN_MEMORY:
            raise InputError(
                f"A result of shape {self.shape} is too large to hold in memory. Pass a dask "
                "array, or write it to a file with the chromaseg command."
            )
        result = np.empty(self.shape, self.dtype)

        def fill(tile: Tile) -> None:
            result[self.index(tile)] = self.compute_tile(tile)

        for _ in in_threads(fill, self.tiles, self.operation.stage):
            pass
        return result

    def lazy(self) -> Any:
        """The whole result as a dask array with one chunk per tile."""
        import dask.array as da
        from dask.highlevelgraph import HighLevelGraph

        image, margin = self.image, self.operation.margin
        edges = tile_edges(image, self.operation.tile_shape, margin)
        sides = {axis: tuple(np.diff(e).tolist()) for axis, e in zip(SPACE, edges, strict=True)}

        def chunks(axes: str, shape: Shape) -> tuple[Shape, ...]:
            sizes = zip(axes, shape, strict=True)
            return tuple(sides.get(a, (1,) * n if a in FRAME else (n,)) for a, n in sizes)

        def position(tile: Tile, axes: str) -> Shape:
            starts = [side.start or 0 for side in image.index(tile.frame, tile.box, axes)]
            places = zip(axes, starts, strict=True)
            return tuple(edges[SPACE.index(a)].index(i) if a in SPACE else i for a, i in places)

        wanted = chunks(image.axes, image.shape)
        source = (
            image.data.rechunk(wanted)
            if is_dask(image.data)
            else da.from_array(image.data, wanted, name=f"image-{uuid4().hex}")  # type: ignore[no-untyped-call]
        )
        depth = {
            image.axes.index(axis): width
            for axis, width in zip(SPACE, margin, strict=True)
            if len(sides[axis]) > 1
        }
        source = da.overlap.overlap(source, depth, boundary="none")  # type: ignore[no-untyped-call]
        name = f"chromaseg-{uuid4().hex}"  # a new name, or napari shows an older model's cache
        task = replace(self, image=_without_pixels(image))._from_chunk
        tasks = {
            (name, *position(tile, self.axes)): (
                partial(task, tile),
                (source.name, *position(tile, image.axes)),
            )
            for tile in self.tiles
        }
        graph = HighLevelGraph.from_collections(name, tasks, dependencies=[source])  # type: ignore[arg-type]
        return da.Array(graph, name, chunks(self.axes, self.shape), dtype=self.dtype)  # type: ignore[no-untyped-call]

    def result(self) -> Any:
        """Lazy for a dask image, and otherwise computed."""
        return self.lazy() if is_dask(self.image.data) else self.compute()

    def _from_chunk(self, tile: Tile, chunk: np.ndarray) -> np.ndarray:
        return self._from_stored(reordered(np.asarray(chunk), self.image.axes, "C" + SPACE), tile)

    def _from_stored(self, stored: np.ndarray, tile: Tile) -> np.ndarray:
        margin = self.operation.margin
        inside = tile.inside(margin)
        if self.operation.mirrored:
            stored, inside = _mirrored(stored, inside, margin)
        block, missing = _prepared(self.image, stored, inside)
        values = self.operation.compute(block, tile).astype(self.dtype, copy=False)
        if missing is not None:
            values[..., missing] = 0
        return reordered(values, ("C" + SPACE)[-values.ndim :], self.axes)


def grid(image: Image, tile_shape: Shape | None = None, margin: Shape = NO_MARGIN) -> list[Tile]:
    """The tiles of all frames, in reading order. Each starts at a multiple of `tile_shape`."""
    sides = [[slice(*pair) for pair in pairwise(e)] for e in tile_edges(image, tile_shape, margin)]
    return [Tile(frame, box) for frame in image.frames for box in product(*sides)]


def read_block(
    image: Image, tile: Tile, margin: Shape = NO_MARGIN
) -> tuple[np.ndarray, np.ndarray | None]:
    """The block that an unmirrored `Operation` would get, and the tile's missing pixels."""
    stored = image.read(tile.frame, _with_margin(tile.box, margin, image.extent))
    return _prepared(image, stored, tile.inside(margin))


def tile_edges(image: Image, tile_shape: Shape | None, margin: Shape) -> list[list[int]]:
    """Where tiles begin and end, along Z, Y and X."""
    tile_shape = tile_shape or ((8, 256, 256) if image.is_volume else (1, 512, 512))
    edges = []
    for size, step, width in zip(image.extent, tile_shape, margin, strict=True):
        step *= max(math.ceil(width / step), 1)
        # A last tile narrower than the margin joins its neighbour, as dask's overlap requires.
        edges.append([*range(0, max(size - max(width, 1) + 1, 1), step), size])
    return edges


def _with_margin(box: Box, margin: Shape, extent: Shape) -> Box:
    return tuple(
        slice(max(side.start - width, 0), min(side.stop + width, size))
        for side, width, size in zip(box, margin, extent, strict=True)
    )


def _mirrored(stored: np.ndarray, inside: Box, margin: Shape) -> tuple[np.ndarray, Box]:
    beyond = [
        (width - side.start, side.stop + width - size)
        for side, width, size in zip(inside, margin, stored.shape[1:], strict=True)
    ]
    if any(map(any, beyond)):
        stored = np.pad(stored, [(0, 0), *beyond], mode="symmetric")
    sides = zip(margin, stored.shape[1:], strict=True)
    return stored, tuple(slice(width, size - width) for width, size in sides)


def _prepared(
    image: Image, stored: np.ndarray, inside: Box
) -> tuple[np.ndarray, np.ndarray | None]:
    block, missing = image.colours(stored)
    if missing is None:
        return block, None
    if not missing.all():
        from scipy.ndimage import distance_transform_edt

        # The nearest real colour, so that filters see no false edge around a gap.
        nearest = distance_transform_edt(missing, return_distances=False, return_indices=True)
        block[:, missing] = block[(slice(None), *np.asarray(nearest)[:, missing])]
    else:
        block[:, missing] = 0
    return block, missing[inside]


class _Outline(NamedTuple):
    shape: Shape


def _without_pixels(image: Image) -> Image:
    """The image's meaning alone, so that no task carries the whole image to a worker."""
    outline = replace(image, data=_Outline(image.shape))
    vars(outline)["has_alpha"] = image.has_alpha
    return outline
