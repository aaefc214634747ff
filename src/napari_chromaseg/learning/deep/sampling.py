"""The deep features of the pixels that a model learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...images.image import Image
from ...images.intensity import IntensityRange
from ...images.threads import in_threads
from ...images.tiles import Tile, read_block
from ..sampling.training_data import TileSample
from .backbone import WIDTHS, backbone
from .cache import window_features
from .grids import features_at
from .windows import FLAT_SIDE, VOLUME_SIDE, Exposure, windows_in


@dataclass(frozen=True, eq=False)
class DeepSamples:
    """A row for each point of the samples. `TrainingData` says which rows it uses."""

    exposure: Exposure
    window_side: int
    features: np.ndarray  # (points, features)
    is_measured: np.ndarray  # planes without paint are not worth the wait


class _Reading(NamedTuple):
    image: int
    seen: Tile
    rows: np.ndarray
    points: np.ndarray  # (points, 2), within `seen`


def read_deep_samples(
    images: Sequence[Image],
    storage_factors: Sequence[float],
    samples: Sequence[TileSample],
    painted: IntensityRange,
) -> DeepSamples:
    backbone()  # here, where a download can report its progress
    exposure = Exposure.of(images, storage_factors, painted)
    side = VOLUME_SIDE if images[0].is_volume else FLAT_SIDE
    count = sum(len(sample.points) for sample in samples)
    features, is_measured = np.zeros((count, sum(WIDTHS)), np.float32), np.zeros(count, bool)

    def measure(reading: _Reading) -> None:
        stored = read_block(images[reading.image], reading.seen)[0][:, 0]
        grids = window_features(exposure.times(storage_factors[reading.image]).steps(stored))
        features[reading.rows] = features_at(grids, reading.points)
        is_measured[reading.rows] = True

    for _ in in_threads(measure, list(_readings(images, samples, side)), "Measuring deep features"):
        pass
    return DeepSamples(exposure, side, features, is_measured)


def _readings(
    images: Sequence[Image], samples: Sequence[TileSample], side: int
) -> Iterator[_Reading]:
    first_row = 0
    for sample in samples:
        frame, box = sample.tile
        points = sample.points + [edge.start for edge in box]
        for window in windows_in(box[1:], images[sample.image].extent[1:], side):
            start, stop = np.array([(edge.start, edge.stop) for edge in window.core]).T
            in_core = ((points[:, 1:] >= start) & (points[:, 1:] < stop)).all(axis=1)
            for z in np.unique(points[: len(sample.draws), 0]).tolist():
                if len(own := np.flatnonzero(in_core & (points[:, 0] == z))):
                    seen = Tile(frame, (slice(z, z + 1), *window.seen))
                    inside = points[own, 1:] - [edge.start for edge in window.seen]
                    yield _Reading(sample.image, seen, own + first_row, inside)
        first_row += len(points)
