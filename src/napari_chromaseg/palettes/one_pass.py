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

_RUN = 1024  # pixels tallied at a time
_COUNTERS = 4  # for each label: neighbours share a label, and would wait for each other's sums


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
        colours = np.empty((*labels.shape, self._stored.shape[1]), self._stored.dtype)
        if colours.shape[-1] == 3 and colours.dtype == np.uint8:
            _take_rgb(self._stored, labels.reshape(-1), colours.reshape(-1))
        else:
            self._stored.take(labels, axis=0, out=colours, mode="clip")
        return reordered(colours, SPACE + "C", self.quantized.axes)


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
    """Add to the labels' counts, and return the summed squared distance to their colours."""
    errors, squares = np.zeros(_RUN), np.empty(_RUN, np.float32)
    counters = np.zeros((len(counts), _COUNTERS), np.int64)
    for start in range(0, len(labels), _RUN):
        own = labels[start : start + _RUN]
        for i in range(len(own)):
            counters[own[i], i & (_COUNTERS - 1)] += 1
        squares[:] = 0
        for channel in range(0, len(block), 3):  # three at a time, padded with a weight of 0
            second, third = min(channel + 1, len(block) - 1), min(channel + 2, len(block) - 1)
            has_second, has_third = np.float32(second > channel), np.float32(third > second)
            a, b, c = block[channel, start:], block[second, start:], block[third, start:]
            for i in range(len(own)):
                da, db = a[i] - colours[own[i], channel], b[i] - colours[own[i], second]
                dc = c[i] - colours[own[i], third]
                squares[i] += da * da + has_second * db * db + has_third * dc * dc
        for i in range(len(own)):
            errors[i] += squares[i]
    for label in range(len(counts)):
        counts[label] += counters[label].sum()
    return float(errors.sum())


@kernel
def _take_rgb(colours: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
    """numpy is slow to copy three bytes at a time."""
    for i in range(len(labels)):
        red, green, blue = colours[labels[i], 0], colours[labels[i], 1], colours[labels[i], 2]
        out[3 * i], out[3 * i + 1], out[3 * i + 2] = red, green, blue
