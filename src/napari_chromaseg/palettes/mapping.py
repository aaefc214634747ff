"""Mapping the pixels of a tile to a palette: labels, palette colours, and what is lost."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from ..images.image import Image
from ..images.intensity import IntensityRange
from ..images.kernels import kernel
from ..images.threads import in_threads
from ..images.tiles import Tile, grid, read_block
from .nearest import nearest

_BLENDED_NODES = 3


class Quality(NamedTuple):
    """How well a palette describes an image. NaN and transparent pixels are left out."""

    shares: np.ndarray  # of the pixels, per colour
    psnr: float  # in dB; infinite for a perfect match
    twcv: float  # the summed squared distance to the palette colours, in the image's units


@dataclass(frozen=True, eq=False)
class Palette:
    """Colours from dark to bright, for images that are stored in one way."""

    colours: np.ndarray  # (colours, channels), in the image's units
    centres: np.ndarray  # the same on the scale of `intensity`, where distances are measured
    intensity: IntensityRange
    full_scale: float

    def times(self, factor: float) -> "Palette":
        """The same palette for pixels that are stored `factor` times as large."""
        return replace(
            self,
            colours=self.colours * factor,
            intensity=self.intensity.times(factor),
            full_scale=self.full_scale * factor,
        )

    def nearest(self, block: np.ndarray, depth: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """`nearest` for a (channels, ...) block in the image's units, which is overwritten."""
        scaled = self.intensity.normalise(block).reshape(len(block), -1)
        return nearest(scaled, self.centres, depth)

    def labels(self, block: np.ndarray, _: Tile) -> np.ndarray:
        return cast(np.ndarray, self.nearest(block)[0].reshape(block.shape[1:]) + 1)

    def quantized(
        self, interpolate: bool, dtype: np.dtype, block: np.ndarray, _: Tile
    ) -> np.ndarray:
        """The block in palette colours, rounded where `dtype` holds whole numbers."""
        self._paint(block, interpolate)
        return rounded(block, dtype)

    def measure(self, image: Image, interpolate: bool) -> Quality:
        def measure_tile(tile: Tile) -> tuple[np.ndarray, float]:
            block, missing = read_block(image, tile)
            block = block.reshape(len(block), -1)
            if missing is not None:
                block = block.compress(~missing.ravel(), axis=1)
            painted = block.copy()
            counts = np.bincount(self._paint(painted, interpolate), minlength=len(self.colours))
            painted -= block
            return counts, float(np.einsum("ij,ij->", painted, painted, dtype=float))

        return self.quality(in_threads(measure_tile, grid(image), "Measuring the palette"))

    def quality(self, parts: Iterable[tuple[np.ndarray, float]]) -> Quality:
        """From each tile's count of every colour, and its summed squared error."""
        counts, twcv = np.zeros(len(self.colours)), 0.0
        for tile_counts, error in parts:
            counts, twcv = counts + tile_counts, twcv + error
        if not counts.any():
            return Quality(counts, math.nan, 0.0)
        signal = counts.sum() * self.colours.shape[1] * self.full_scale**2
        psnr = 10 * math.log10(signal / twcv) if twcv else math.inf
        return Quality(counts / counts.sum(), psnr, twcv)

    def _paint(self, block: np.ndarray, interpolate: bool) -> np.ndarray:
        """Overwrite `block` with palette colours, and return each pixel's nearest."""
        indices, distances = self.nearest(block, _BLENDED_NODES if interpolate else 1)
        levels = np.array(self.colours.T, np.float32, order="C")
        pixels = block.reshape(len(block), -1)
        if interpolate:
            _blend(levels, indices, distances, pixels)
        else:
            levels.take(indices[0], axis=1, out=pixels, mode="clip")
        return cast(np.ndarray, indices[0])


def rounded(block: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Round float32 values in place to what `dtype` can hold."""
    if dtype.kind == "f":
        return block
    limits = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    # The largest 32- and 64-bit integers round up as float32, and would wrap around.
    top = min(np.float32(limits[1]), np.float32(limits[1] * (1 - 2**-24)))
    return cast(np.ndarray, np.rint(np.clip(block, limits[0], top, out=block), out=block))


@kernel
def _blend(levels: np.ndarray, indices: np.ndarray, distances: np.ndarray, out: np.ndarray) -> None:
    """Weigh three colours by 1 / distance², scaled so that the nearest has a weight of 1."""
    tiny = np.float32(1e-20)
    for i in range(out.shape[1]):
        second = distances[0, i] / (distances[1, i] + tiny)
        third = distances[0, i] / (distances[2, i] + tiny)
        share = np.float32(1) / (np.float32(1) + second + third)
        for channel in range(len(out)):
            out[channel, i] = share * (
                levels[channel, indices[0, i]]
                + second * levels[channel, indices[1, i]]
                + third * levels[channel, indices[2, i]]
            )
