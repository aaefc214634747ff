"""Reading what a model learns from: the tiles that hold strokes, and nothing else."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...errors import InputError
from ...images.image import Image
from ...images.sampling import spread_points
from ...images.threads import in_threads
from ...images.tiles import Tile, read_block
from ..features.bank import FeatureBank
from ..features.cache import TileFeatures, active_cache
from ..features.description import Feature
from ..features.intensity import IntensityTransform
from ..features.measuring import features_at
from ..features.pyramid import Pyramid
from .draws import PaintedDraw

if TYPE_CHECKING:
    from ..deep.sampling import DeepSamples

_UNPAINTED = 4000
_WHOLE_PER_IMAGE, _MOST_WHOLE = 2**20, 2**23  # pixels of the tiles that are measured whole
_MOST_CACHED = 2**22  # pixels of painted tiles, up to which all are kept whole between strokes
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Features, as (features, pixels), of painted pixels and of random ones around them."""

    description: list[Feature]
    painted: np.ndarray
    targets: np.ndarray  # class positions
    strokes: np.ndarray
    unpainted: np.ndarray
    density: float
    shares: np.ndarray
    painted_sources: np.ndarray  # each pixel's position among all the samples' points
    unpainted_sources: np.ndarray
    deep: "DeepSamples | None" = None

    @property
    def class_count(self) -> int:
        return len(self.shares)

    @property
    def is_dense(self) -> bool:
        """Whether the labels are more like complete masks than like strokes."""
        return self.density > 1 / 2

    def between(self, sparse: float, dense: float) -> float:
        """A setting for these labels, from its values for a few strokes and for complete masks."""
        return sparse + self.density * (dense - sparse)

    def only(self, kept: np.ndarray) -> "TrainingData":
        return replace(
            self,
            painted=self.painted[:, kept],
            targets=self.targets[kept],
            strokes=self.strokes[kept],
            painted_sources=self.painted_sources[kept],
        )


class TileSample(NamedTuple):
    """A tile to read. Its first `len(draws)` points are those draws; the rest are random."""

    image: int
    tile: Tile
    draws: np.ndarray
    points: np.ndarray


class SampledColours(NamedTuple):
    """One image's stored colours, as (pixels, channels)."""

    painted: np.ndarray
    unpainted: np.ndarray


def plan_samples(
    images: Sequence[Image], painted: PaintedDraw, pyramid: Pyramid, rng: np.random.Generator
) -> list[TileSample]:
    samples, first_draw = [], 0
    size = np.array(pyramid.tile_shape)
    for number, (image, places) in enumerate(zip(images, painted.places, strict=True)):
        frames, counts = image.frames, -(-np.array(image.extent) // size)
        keys = np.ravel_multi_index(
            (places.frames, *(places.points // size).T), (len(frames), *counts)
        )
        for key in np.unique(keys):
            own = np.flatnonzero(keys == key)
            start = places.points[own[0]] // size * size
            box = tuple(map(slice, start.tolist(), np.minimum(start + size, image.extent).tolist()))
            tile = Tile(frames[places.frames[own[0]]], box)
            samples.append(TileSample(number, tile, own + first_draw, places.points[own] - start))
        first_draw += len(keys)
    share = _UNPAINTED / sum(math.prod(sample.tile.shape) for sample in samples)
    return [
        sample._replace(
            points=np.vstack([sample.points, spread_points(sample.tile.shape, share, rng)])
        )
        for sample in samples
    ]


def read_colours(images: Sequence[Image], samples: Sequence[TileSample]) -> list[SampledColours]:
    def read(sample: TileSample) -> tuple[np.ndarray, np.ndarray]:
        image = images[sample.image]
        values, missing = image.colours(image.read(*sample.tile)[:, *sample.points.T])
        usable = np.ones(values.shape[1], bool) if missing is None else ~missing
        is_painted = np.arange(len(usable)) < len(sample.draws)
        return values.T[usable & is_painted], values.T[usable & ~is_painted]

    found = list(in_threads(read, samples, "Reading the strokes"))
    colours = []
    for number, image in enumerate(images):
        own = [pair for pair, sample in zip(found, samples, strict=True) if sample.image == number]
        nothing = np.zeros((0, len(image.channels)), np.float32)
        painted, around = (np.vstack([nothing, *(pair[i] for pair in own)]) for i in range(2))
        colours.append(SampledColours(painted, around if len(around) else painted))
    if not any(len(part.painted) for part in colours):
        raise InputError("All strokes lie on NaN or transparent pixels. Paint on the image itself.")
    return colours


def read_training_data(
    images: Sequence[Image],
    painted: PaintedDraw,
    samples: Sequence[TileSample],
    bank: FeatureBank,
    transform_of: Callable[[TileSample], IntensityTransform],
) -> TrainingData:
    def measure(number: int) -> tuple[np.ndarray, np.ndarray]:
        sample = samples[number]
        count = len(sample.points) if number in whole else len(sample.draws)
        features = np.zeros((len(bank.description), len(sample.points)), np.float32)
        usable = np.zeros(len(sample.points), bool)
        features[:, :count], usable[:count] = at_points(number, sample.points[:count])
        return features, usable

    def at_points(number: int, points: np.ndarray) -> tuple[np.ndarray, np.ndarray | bool]:
        sample = samples[number]
        image, transform = images[sample.image], transform_of(sample)
        if cache and (number in whole or can_cache_all):
            block, missing = read_block(image, sample.tile, bank.margin)
            if missing is None:  # how gaps are filled depends on the block, so those are cropped
                kept = cache.features(bank, transform, block, sample.tile.inside(bank.margin))
                return features_at(kept.patches(), bank.pyramid, points), True
        tile, points = _cropped(sample.tile, points, bank.pyramid.strides[-1])
        block, missing = read_block(image, tile, bank.margin)
        patches = TileFeatures(bank, transform, block, tile.inside(bank.margin)).patches()
        return features_at(patches, bank.pyramid, points), missing is None or ~missing[*points.T]

    whole, cache = _measured_whole(samples), active_cache()
    can_cache_all = sum(math.prod(sample.tile.shape) for sample in samples) <= _MOST_CACHED
    measured = in_threads(measure, range(len(samples)), "Measuring features")
    values, usable = zip(*measured, strict=True)
    features, usable = np.hstack(values), np.concatenate(usable)
    draws = np.concatenate(
        [np.pad(v.draws, (0, len(v.points) - len(v.draws)), constant_values=-1) for v in samples]
    )
    is_painted, is_unpainted = usable & (draws >= 0), usable & (draws < 0)
    is_unpainted = is_unpainted if is_unpainted.any() else is_painted
    targets = painted.targets[draws[is_painted]]
    if lost := set(range(len(painted.classes))) - set(np.unique(targets).tolist()):
        raise InputError(
            f"All strokes of class {painted.classes[min(lost)]} lie on NaN or transparent pixels. "
            "Paint that class on the image itself."
        )
    return TrainingData(
        bank.description,
        features.compress(is_painted, axis=1),
        targets,
        painted.strokes[draws[is_painted]],
        features.compress(is_unpainted, axis=1),
        painted.density,
        painted.shares,
        np.flatnonzero(is_painted),
        np.flatnonzero(is_unpainted),
    )


def _measured_whole(samples: Sequence[TileSample]) -> set[int]:
    """An even spread of tiles stands for the unpainted pixels. Others are measured near paint."""
    sizes = np.array([math.prod(sample.tile.shape) for sample in samples])
    budget = min(_WHOLE_PER_IMAGE * len({sample.image for sample in samples}), _MOST_WHOLE)
    count = math.ceil(len(samples) * budget / sizes.sum())
    # Steps of the golden ratio never fall in with the width of the grid of tiles.
    return set(np.argsort(np.arange(len(samples)) * _GOLDEN_RATIO % 1)[:count].tolist())


def _cropped(tile: Tile, points: np.ndarray, stride: np.ndarray) -> tuple[Tile, np.ndarray]:
    """The least part of a tile that holds `points` and starts on a node, and the points in it."""
    start, stop = points.min(axis=0) // stride * stride, points.max(axis=0) + 1
    corner = np.array([side.start for side in tile.box])
    box = tuple(map(slice, (corner + start).tolist(), (corner + stop).tolist()))
    return Tile(tile.frame, box), points - start
