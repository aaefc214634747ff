"""Pixels as the light estimate sees them: log-colours, and a roughness that light leaves alone."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ...images.image import Image
from ...images.intensity import IntensityRange
from ...images.sampling import spread_points
from ...images.tiles import Tile
from ..features.intensity import BLACK, HEADROOM
from .margins import SURROUNDINGS, Margins, find_margins

_NEIGHBOURS = np.array(
    [(0, 0, 0), (0, 0, 2), (0, 2, 0), (0, -2, 0), (0, 0, -2), (0, 2, 2), (0, -2, -2)]
)
_RIM = 0.14  # of the frame's width and height
_SMOOTHEST = 0.003


class Probes(NamedTuple):
    logs: np.ndarray  # (pixels, channels)
    roughness: np.ndarray  # the logarithm of the contrast with nearby pixels

    @classmethod
    def joined(cls, parts: Sequence["Probes"]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, kept: np.ndarray | slice) -> "Probes":
        return Probes(self.logs[kept], self.roughness[kept])

    def thinned(self, count: int) -> "Probes":
        return self.only(slice(None, None, len(self.logs) // count + 1))

    def lit(self, light: np.ndarray) -> "Probes":
        return Probes(light[0] + light[1] * self.logs, self.roughness)


def probe(
    image: Image, span: IntensityRange, spots: Sequence[tuple[Tile, np.ndarray]]
) -> tuple[Probes, Margins, np.ndarray]:
    """The usable probes at (points, 3) in tiles of one frame, and which points those are."""
    found = [_read(image, span, *spot) for spot in spots]
    scaled, usable = (np.concatenate(part, axis=-1) for part in zip(*found, strict=True))
    near, far = np.split(scaled[..., usable], [len(_NEIGHBOURS)], axis=1)
    logs = np.log(near.clip(0, HEADROOM) + np.float32(BLACK))
    brightness = logs.mean(axis=0)
    roughness = np.log(np.abs(brightness[1:] - brightness[0]).mean(axis=0) + _SMOOTHEST)
    places = np.vstack([points + np.array([s.start for s in tile.box]) for tile, points in spots])
    on_rim = (np.abs(places[usable] / image.extent - 0.5)[:, 1:] > 0.5 - _RIM).any(axis=1)
    return Probes(logs[:, 0].T, roughness), find_margins(near, far, on_rim), usable


def survey(
    image: Image, span: IntensityRange, tiles: Sequence[Tile], count: int
) -> tuple[Probes, Margins]:
    """Up to about `count` probes, spread over tiles of one frame."""
    rng, share = np.random.default_rng(0), count / sum(math.prod(tile.shape) for tile in tiles)
    return probe(image, span, [(tile, spread_points(tile.shape, share, rng)) for tile in tiles])[:2]


def _read(
    image: Image, span: IntensityRange, tile: Tile, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Scaled colours as (channels, offsets, points), and which points have no gap beside them."""
    offsets = np.vstack([_NEIGHBOURS, SURROUNDINGS])
    places = np.clip(points + offsets[:, None], 0, np.array(tile.shape) - 1)
    values, missing = image.colours(image.read(*tile)[:, *places.reshape(-1, 3).T])
    scaled = span.normalise(np.nan_to_num(values, copy=False))
    usable = np.ones(len(points), bool)
    if missing is not None:
        usable &= ~missing.reshape(len(offsets), -1)[: len(_NEIGHBOURS)].any(axis=0)
    return scaled.reshape(len(values), len(offsets), -1), usable
