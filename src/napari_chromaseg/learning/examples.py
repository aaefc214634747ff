"""Reading what a model learns from: the tiles that hold strokes, and nothing else."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..images.image import Image
from ..images.sampling import spread_points
from ..images.threads import in_threads
from ..images.tiles import Tile, read_block
from .features import Feature, feature_list, feature_patches, features_at
from .painted import Painted
from .pyramid import Pyramid
from .tone import Tone

_UNPAINTED = 4000


@dataclass(frozen=True, eq=False)
class Examples:
    """Features, as (features, pixels), of painted pixels and of random ones around them."""

    meaning: list[Feature]
    painted: np.ndarray
    targets: np.ndarray  # class positions
    strokes: np.ndarray
    around: np.ndarray
    density: float
    shares: np.ndarray

    @property
    def class_count(self) -> int:
        return len(self.shares)

    def between(self, sparse: float, dense: float) -> float:
        """A setting for these labels, from its values for a few strokes and for complete masks."""
        return sparse + self.density * (dense - sparse)

    def only(self, kept: np.ndarray) -> "Examples":
        return replace(
            self,
            painted=self.painted[:, kept],
            targets=self.targets[kept],
            strokes=self.strokes[kept],
        )


class Visit(NamedTuple):
    """A tile to read. Its first `len(draws)` points are those draws; the rest are random."""

    image: int
    tile: Tile
    draws: np.ndarray
    points: np.ndarray


class Colours(NamedTuple):
    """One image's stored colours, as (pixels, channels)."""

    painted: np.ndarray
    around: np.ndarray


def plan_visits(
    images: Sequence[Image], painted: Painted, pyramid: Pyramid, rng: np.random.Generator
) -> list[Visit]:
    visits, first_draw = [], 0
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
            visits.append(Visit(number, tile, own + first_draw, places.points[own] - start))
        first_draw += len(keys)
    share = _UNPAINTED / sum(math.prod(visit.tile.shape) for visit in visits)
    return [
        visit._replace(
            points=np.vstack([visit.points, spread_points(visit.tile.shape, share, rng)])
        )
        for visit in visits
    ]


def read_colours(images: Sequence[Image], visits: Sequence[Visit]) -> list[Colours]:
    def read(visit: Visit) -> tuple[np.ndarray, np.ndarray]:
        image = images[visit.image]
        values, missing = image.colours(image.read(*visit.tile)[:, *visit.points.T])
        usable = np.ones(values.shape[1], bool) if missing is None else ~missing
        is_painted = np.arange(len(usable)) < len(visit.draws)
        return values.T[usable & is_painted], values.T[usable & ~is_painted]

    found = list(in_threads(read, visits, "Reading the strokes"))
    colours = []
    for number, image in enumerate(images):
        own = [pair for pair, visit in zip(found, visits, strict=True) if visit.image == number]
        nothing = np.zeros((0, len(image.channels)), np.float32)
        painted, around = (np.vstack([nothing, *(pair[i] for pair in own)]) for i in range(2))
        colours.append(Colours(painted, around if len(around) else painted))
    if not any(len(part.painted) for part in colours):
        raise InputError("All strokes lie on NaN or transparent pixels. Paint on the image itself.")
    return colours


def read_examples(
    images: Sequence[Image],
    painted: Painted,
    visits: Sequence[Visit],
    pyramid: Pyramid,
    tone_of: Callable[[Visit], Tone],
) -> Examples:
    def measure(visit: Visit) -> tuple[np.ndarray, np.ndarray, int]:
        image = images[visit.image]
        block, missing = read_block(image, visit.tile, pyramid.margin)
        block = tone_of(visit).apply(block)
        patches = feature_patches(block, visit.tile.inside(pyramid.margin), pyramid)
        usable = np.ones(len(visit.points), bool) if missing is None else ~missing[*visit.points.T]
        return features_at(patches, pyramid, visit.points), usable, len(block)

    values, usable, axes = zip(*in_threads(measure, visits, "Measuring features"), strict=True)
    features, usable = np.hstack(values), np.concatenate(usable)
    draws = np.concatenate(
        [np.pad(v.draws, (0, len(v.points) - len(v.draws)), constant_values=-1) for v in visits]
    )
    is_painted, is_around = usable & (draws >= 0), usable & (draws < 0)
    targets = painted.targets[draws[is_painted]]
    if lost := set(range(len(painted.classes))) - set(np.unique(targets).tolist()):
        raise InputError(
            f"All strokes of class {painted.classes[min(lost)]} lie on NaN or transparent pixels. "
            "Paint that class on the image itself."
        )
    return Examples(
        feature_list(pyramid, axes[0]),
        features[:, is_painted],
        targets,
        painted.strokes[draws[is_painted]],
        features[:, is_around if is_around.any() else is_painted],
        painted.density,
        painted.shares,
    )
