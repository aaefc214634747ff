"""Clusters, palette colours and the quality of the match, from one pass over an image."""

from dataclasses import dataclass

import numpy as np

from ..images.axes import SPACE
from ..images.image import Image, reordered
from ..images.kernels import kernel
from ..images.threads import in_threads
from ..images.tiles import Tile, TiledResult
from .mapping import Quality, rounded
from .palette import PaletteModel

_Corner = tuple[int, ...]


class OnePass:
    """`labels`, `quantized` and `measure` equal a model's own, but share the work on each tile.

    It holds the labels of a tile from when they are computed until its colours are.
    """

    def __init__(self, model: PaletteModel, image: Image) -> None:
        labels, quantized = model.plan(image), model.plan_quantized(image)
        self._image, self._palette = model.matched(image)
        self.labels = _Labels(labels.image, labels.operation, self)
        self.quantized = _Colours(quantized.image, quantized.operation, self)
        self._waiting: dict[_Corner, np.ndarray] = {}
        self._errors: dict[_Corner, tuple[np.ndarray, float]] = {}
        colours = self._palette.colours.astype(np.float32)
        self._exact = np.vstack([np.zeros_like(colours[:1]), colours])  # 0 is for missing pixels
        self._stored = rounded(self._exact.copy(), quantized.dtype).astype(quantized.dtype)

    def measure(self) -> Quality:
        def part(tile: Tile) -> tuple[np.ndarray, float]:
            if _corner(tile) not in self._errors:
                self._cluster(tile)
            return self._errors[_corner(tile)]

        return self._palette.quality(in_threads(part, self.labels.tiles, "Measuring the palette"))

    def _cluster(self, tile: Tile) -> np.ndarray:
        block, missing = self._image.colours(self._image.read(*tile))
        if missing is not None:
            block[:, missing] = 0
        labels = self._palette.labels(block.copy(), tile)
        if missing is not None:
            labels[missing] = 0
        counts = np.zeros(len(self._exact))
        error = _tally(block.reshape(len(block), -1), labels.reshape(-1), self._exact, counts)
        self._errors[_corner(tile)] = counts[1:], error
        return labels

    def label_tile(self, tile: Tile) -> np.ndarray:
        labels = self._waiting[_corner(tile)] = self._cluster(tile)
        return reordered(labels, SPACE, self.labels.axes)

    def colour_tile(self, tile: Tile) -> np.ndarray:
        labels = self._waiting.pop(_corner(tile), None)
        labels = self._cluster(tile) if labels is None else labels
        return reordered(self._stored.take(labels, axis=0), SPACE + "C", self.quantized.axes)


@dataclass(frozen=True, eq=False)
class _Labels(TiledResult):
    shared: OnePass

    def compute_tile(self, tile: Tile) -> np.ndarray:
        return self.shared.label_tile(tile)


@dataclass(frozen=True, eq=False)
class _Colours(TiledResult):
    shared: OnePass

    def compute_tile(self, tile: Tile) -> np.ndarray:
        return self.shared.colour_tile(tile)


def _corner(tile: Tile) -> _Corner:
    return (*tile.frame, *(side.start for side in tile.box))


@kernel
def _tally(block: np.ndarray, labels: np.ndarray, colours: np.ndarray, counts: np.ndarray) -> float:
    error = 0.0
    for i in range(len(labels)):
        label, squared = labels[i], np.float32(0)
        for channel in range(len(block)):
            change = block[channel, i] - colours[label, channel]
            squared += change * change
        error += float(squared)
        counts[label] += 1
    return error
