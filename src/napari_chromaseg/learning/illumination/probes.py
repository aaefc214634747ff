"""Pixels as the light estimate sees them: log-colours, and a roughness that light leaves alone."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ...images.image import Frame, Image
from ...images.intensity import IntensityRange
from ...images.sampling import spread_points, survey_tiles
from ...images.tiles import Tile
from ..features.intensity import BLACK, HEADROOM

_SURVEYED = 600
_NEIGHBOURS = np.array(
    [(0, 0, 0), (0, 0, 2), (0, 2, 0), (0, -2, 0), (0, 0, -2), (0, 2, 2), (0, -2, -2)]
)
_SMOOTHEST = 0.003


class Probes(NamedTuple):
    logs: np.ndarray  # (pixels, channels)
    roughness: np.ndarray  # the logarithm of the contrast with nearby pixels

    @classmethod
    def joined(cls, parts: Sequence["Probes"]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, kept: np.ndarray | slice) -> "Probes":
        return Probes(self.logs[kept], self.roughness[kept])

    def lit(self, light: np.ndarray) -> "Probes":
        return Probes(light[0] + light[1] * self.logs, self.roughness)


def probe(
    image: Image, span: IntensityRange, tile: Tile, points: np.ndarray
) -> tuple[Probes, np.ndarray]:
    """The probes at (points, 3) in a tile, and which of them are usable."""
    places = np.clip(points + _NEIGHBOURS[:, None], 0, np.array(tile.shape) - 1)
    values, missing = image.colours(image.read(*tile)[:, *places.reshape(-1, 3).T])
    scaled = span.normalise(np.nan_to_num(values, copy=False)).clip(0, HEADROOM)
    logs = np.log(scaled + np.float32(BLACK)).reshape(len(values), len(_NEIGHBOURS), -1)
    brightness = logs.mean(axis=0)
    roughness = np.log(np.abs(brightness[1:] - brightness[0]).mean(axis=0) + _SMOOTHEST)
    usable = np.ones(len(points), bool)
    if missing is not None:
        usable &= ~missing.reshape(len(_NEIGHBOURS), -1).any(axis=0)
    return Probes(logs[:, 0].T, roughness), usable


def survey(image: Image, span: IntensityRange, frame: Frame) -> Probes:
    """Probes spread over one frame."""
    tiles, rng, parts = survey_tiles(image, [frame]), np.random.default_rng(0), []
    share = _SURVEYED / sum(math.prod(tile.shape) for tile in tiles)
    for tile in tiles:
        probes, usable = probe(image, span, tile, spread_points(tile.shape, share, rng))
        parts.append(probes.only(usable))
    return Probes.joined(parts)
