"""Keeping features from one stroke to the next.

A tile is recognised by a checksum of its pixels, so nothing has to announce that they changed.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock

import numpy as np

from ...images.checksums import checksum
from ...images.image import Box
from .bank import FeatureBank
from .intensity import IntensityTransform
from .measuring import Patch

_MOST_BYTES = 384 * 2**20  # enough for 2048 x 2048 in colour
_ROUNDS_KEPT = 3  # a round may be cancelled before it has reached every tile
_BYTES_PER_PLANE = 6  # for each pixel: a float32, and half as much again on the coarser levels
_PLANES_PER_AXIS, _SHAPE_PLANES = 2, 4

_active: ContextVar["FeatureCache | None"] = ContextVar("feature cache", default=None)


class TileFeatures:
    """A block's colours, and the features of the tile `inside` it, measured when first needed."""

    def __init__(
        self, bank: FeatureBank, transform: IntensityTransform, block: np.ndarray, inside: Box
    ) -> None:
        """`block` holds stored intensities, and is overwritten."""
        self.colours = transform.apply(block)
        self._bank, self._inside = bank, inside
        self._patches: list[Patch] | None = None

    def patches(self) -> list[Patch]:
        if self._patches is None:
            self._patches = self._bank.patches(self.colours, self._inside)
        return self._patches

    @property
    def expected_bytes(self) -> int:
        planes = _PLANES_PER_AXIS * len(self.colours) + _SHAPE_PLANES
        return int(self.colours[0].size) * planes * _BYTES_PER_PLANE


class FeatureCache:
    """Holds the tiles of the last few rounds of training and segmenting.

    When it is full it takes no more, since each round reads the tiles in the same order, and would
    push each one out just before it is needed.
    """

    def __init__(self) -> None:
        self._tiles: dict[Hashable, tuple[TileFeatures, int]] = {}  # with the round of last use
        self._round = 0
        self._lock = Lock()

    @contextmanager
    def round(self) -> Iterator[None]:
        """Models that are fitted, and results that are planned, in this block use the cache."""
        with self._lock:
            self._round += 1
            oldest = self._round - _ROUNDS_KEPT + 1
            self._tiles = {key: kept for key, kept in self._tiles.items() if kept[1] >= oldest}
        token = _active.set(self)
        try:
            yield
        finally:
            _active.reset(token)

    def clear(self) -> None:
        with self._lock:
            self._tiles = {}

    def features(
        self, bank: FeatureBank, transform: IntensityTransform, block: np.ndarray, inside: Box
    ) -> TileFeatures:
        """Like `TileFeatures`, but not to be changed: they may be given out again."""
        arrays = block, transform.curves, transform.mixing, bank.pyramid.fineness
        place = block.shape, *((side.start, side.stop) for side in inside)
        key = bank.version, transform.range, place, *map(checksum, arrays)
        kept = self._tiles.get(key)
        features = kept[0] if kept else TileFeatures(bank, transform, block, inside)
        with self._lock:
            size = sum(own.expected_bytes for own, _ in self._tiles.values())
            if kept or size + features.expected_bytes <= _MOST_BYTES:
                self._tiles[key] = features, self._round
        return features


def active_cache() -> FeatureCache | None:
    return _active.get()
