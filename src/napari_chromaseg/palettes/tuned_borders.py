"""The default border rule, which takes its settings from the image and its palette.

Like the published rule, it compares the colours before and after each pixel with the width of the
palette. It does so at two scales, discounts texture, and keeps only the crest of each border.
"""

import math
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import cast

import numpy as np

from ..images.image import Image
from ..images.intensity import IntensityRange
from ..images.kernels import kernel
from ..images.sampling import survey_tiles
from ..images.tiles import Operation, Tile, read_block
from .mapping import Palette
from .nearest import squared_distances
from .neighbourhoods import (
    Blur,
    add_squared_change,
    blurred,
    extended,
    gaussian,
    middle,
    peaks,
    reach_of,
)

# Lengths are in the image's smallest pixel size.
_FINE, _COARSE, _SURROUNDINGS = 1.5, 4.0, 6.5
_REACH = 8  # how far a border is followed once it has become faint
# Contrasts are shares of the palette's width.
_SURE = 0.12
_FAINT = 0.5  # of the contrast that is sure
_STARK = 4.3  # times that is sure at the fine scale alone, as on thin lines and bold patterns
_TERRACE = 1.5  # times that continues a surface between thick planes
_NEARLY = (
    0.5  # as steep, squared: with 1, a border has gaps where it turns from one axis to another
)
_NOISE_MARGIN = 0.6  # of the noise's standard deviation, which smoothed noise does not reach
_EVENING = 0.3  # 0 leaves the directions of colour as they are, and 0.5 makes them equally wide
_NARROWEST = 0.01  # of the widest direction's variance
_MOST_DIRECTIONS = 8
_LOWEST, _HIGHEST = -1.0, 2.0  # on the scale of the palette: a hot pixel is no object
_SURVEYED_FRAMES = 3


def tuned_rule(image: Image, palette: Palette, axes: tuple[int, ...]) -> "TunedRule":
    """The rule for thin borders along `axes`, which are positions in Z, Y, X."""
    noise = _noise(image, palette.intensity)
    mixing = _mixing(np.clip(palette.centres, 0, 1), noise)
    threshold = max(_SURE, _NOISE_MARGIN * np.sqrt(np.trace(mixing @ noise @ mixing.T)))
    steps = np.array(image.voxel_size)
    if 0 not in axes:
        steps[0] = np.inf  # each plane stands alone
    mixing = mixing.astype(np.float32)
    return TunedRule(palette.intensity, mixing, threshold, steps / steps.min(), axes)


@dataclass(frozen=True, eq=False)
class TunedRule:
    intensity: IntensityRange
    mixing: np.ndarray  # (directions of colour, channels)
    threshold: float
    steps: np.ndarray  # the pixel size along Z, Y and X, the smallest being 1
    axes: tuple[int, ...]

    @property
    def operation(self) -> Operation:
        tile_shape = (64, 160, 160) if self.margin[0] else (1, 512, 512)
        return Operation(self.borders, bool, self.margin, tile_shape, stage="Finding borders")

    @cached_property
    def margin(self) -> tuple[int, ...]:
        fine, further, surroundings = map(reach_of, self._blurs)
        filters = (
            fine + self._neighbour + np.maximum.reduce([further, surroundings, self._neighbour])
        )
        return tuple((filters + self._followed).tolist())

    def borders(self, block: np.ndarray, tile: Tile) -> np.ndarray:
        shape = tile.shape + 2 * self._followed
        slopes, coarse = self._squared_contrasts(self.intensity.normalise(block), shape)
        fine = np.sqrt(sum(slopes.values()))
        # A border stands out at both scales, and from its surroundings. Texture does neither.
        contrast = np.sqrt(middle(fine, shape) * np.sqrt(coarse))
        contrast -= middle(blurred(fine, self._blurs[2]), shape)
        stark = middle(fine, shape) - np.float32((_STARK - 1) * self.threshold)
        np.maximum(contrast, stark, out=contrast)
        thin = _crests(fine, slopes, shape)
        sure = thin & (contrast > np.float32(self.threshold))
        faint = thin & (contrast > np.float32(_FAINT * self.threshold))
        for axis in self.axes:
            if self._whole_steps[axis] > 1:
                faint |= self._terraces(slopes, axis, shape)
        return middle(extended(sure, faint, self._whole_steps, _REACH), tile.shape)

    def relief(self, block: np.ndarray, tile: Tile) -> np.ndarray:
        """Planes of: the squared slope whose crests borders follow, ones, and smoothed colours."""
        fine = self._blurs[0]
        shape = tile.shape + 2 * (reach_of(fine) + self._neighbour)
        near = np.stack([middle(channel, shape) for channel in block])
        pixels = self.intensity.normalise(near).reshape(len(near), -1)
        planes = np.ones((len(self.mixing) + 2, *tile.shape), np.float32)
        slope, colours, mixed = planes[0], planes[2:], np.empty(shape, np.float32)
        slope[...] = 0
        for weights, colour in zip(self.mixing, colours, strict=True):
            _mix(pixels, weights, mixed.reshape(-1))
            smooth = blurred(mixed, fine)
            colour[...] = middle(smooth, tile.shape)
            for axis in self.axes:
                add_squared_change(smooth, axis, 1 / self.steps[axis], slope)
        return planes

    def _terraces(self, slopes: dict[int, np.ndarray], axis: int, shape: np.ndarray) -> np.ndarray:
        """Between thick planes a surface runs in flat steps, beside walls that are far steeper."""
        slope = middle(slopes[axis], shape)
        per_pixel = (
            middle(other, shape) * float(self.steps[along] / self.steps[axis]) ** 2
            for along, other in slopes.items()
        )
        is_flat = slope >= _NEARLY * reduce(np.maximum, per_pixel)
        is_clear = slope > (_TERRACE * self.threshold) ** 2
        return cast(np.ndarray, is_flat & is_clear & peaks(slopes[axis], axis, shape))

    def _squared_contrasts(
        self, block: np.ndarray, shape: np.ndarray
    ) -> tuple[dict[int, np.ndarray], np.ndarray]:
        """At the fine scale along each axis, and at the coarse one in all, for the middle."""
        fine, further, _ = self._blurs
        wide = block.shape[1:] - 2 * (reach_of(fine) + self._neighbour)
        slopes = {axis: np.zeros(wide, np.float32) for axis in self.axes}
        coarse = np.zeros(shape, np.float32)
        mixed = np.empty(block.shape[1:], np.float32)
        for weights in self.mixing:
            _mix(block.reshape(len(block), -1), weights, mixed.reshape(-1))
            smooth = blurred(mixed, fine)
            smoother = blurred(smooth, further)
            for axis in self.axes:
                add_squared_change(smooth, axis, _gain(_FINE) / self.steps[axis], slopes[axis])
                add_squared_change(smoother, axis, _gain(_COARSE) / self.steps[axis], coarse)
        return slopes, coarse

    @cached_property
    def _blurs(self) -> tuple[Blur, ...]:
        """To the fine scale, from there to the coarse one, and over the surroundings."""
        further = math.sqrt(_COARSE**2 - _FINE**2)
        # However thick the planes are, a border's surroundings must reach beyond the border.
        surroundings = np.maximum(_SURROUNDINGS / self.steps, _FINE * self._neighbour)
        return gaussian(_FINE / self.steps), gaussian(further / self.steps), gaussian(surroundings)

    @cached_property
    def _neighbour(self) -> np.ndarray:
        return np.array([axis in self.axes for axis in range(3)], np.intp)

    @cached_property
    def _followed(self) -> np.ndarray:
        return cast(np.ndarray, _REACH // self._whole_steps)

    @cached_property
    def _whole_steps(self) -> np.ndarray:
        return cast(np.ndarray, np.rint(np.minimum(self.steps, _REACH + 1)).astype(np.intp))


def _crests(height: np.ndarray, slopes: dict[int, np.ndarray], shape: np.ndarray) -> np.ndarray:
    """Where `height` peaks along an axis whose squared slope is nearly the steepest."""
    inner = {axis: middle(slope, shape) for axis, slope in slopes.items()}
    steep = _NEARLY * reduce(np.maximum, inner.values())
    along = ((slope >= steep) & peaks(height, axis, shape) for axis, slope in inner.items())
    return cast(np.ndarray, reduce(np.logical_or, along))


def _gain(sigma: float) -> float:
    """What gives a sharp step of 1 a contrast of about 1 after a blur of `sigma` pixels."""
    return sigma * math.sqrt(math.pi / 2)


def _mixing(nodes: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The directions in which the palette varies, weighted so that it is 1 wide.

    Narrow directions are stretched: a change of hue is a surer border than a shadow is.
    """
    centred = nodes - nodes.mean(axis=0)
    variances, directions = np.linalg.eigh(centred.T @ centred / len(nodes) + 4 * noise)
    if len(nodes) == 1 or not variances[-1] > 0:
        return directions.T
    weights = (variances / variances[-1] + _NARROWEST) ** -_EVENING
    mixing = (directions * weights).T[-_MOST_DIRECTIONS:]
    return cast(np.ndarray, mixing / (np.sqrt(squared_distances(nodes @ mixing.T).max()) or 1))


def _noise(image: Image, intensity: IntensityRange) -> np.ndarray:
    """The covariance of the channels' noise, judged by how much neighbouring pixels differ."""
    frames = image.frames
    total, count = np.zeros((len(image.channels),) * 2), 0
    for tile in survey_tiles(image, frames[:: -(-len(frames) // _SURVEYED_FRAMES)]):
        block, missing = read_block(image, tile)
        lines = block.reshape(len(block), -1, block.shape[-1])
        chosen = slice(None, None, max(lines[0].size // 2**12, 1))
        lines = intensity.normalise(np.ascontiguousarray(lines[:, chosen]))
        changes = np.diff(np.clip(lines, _LOWEST, _HIGHEST)).reshape(len(block), -1)
        if missing is not None:
            gaps = missing.reshape(-1, missing.shape[-1])[chosen]
            changes = changes[:, ~(gaps[:, 1:] | gaps[:, :-1]).ravel()]
        total += np.einsum("ip,jp->ij", changes, changes, dtype=float)
        count += changes.shape[1]
    return total / (2 * max(count, 1))


@kernel
def _mix(channels: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0
    for channel in range(len(channels)):
        values, weight = channels[channel], weights[channel]
        for i in range(len(out)):
            out[i] += weight * min(max(values[i], np.float32(_LOWEST)), np.float32(_HIGHEST))
