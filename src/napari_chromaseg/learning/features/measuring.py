"""Measuring colour, shape and texture, each held at the resolution of its own scale."""

from typing import NamedTuple

import numpy as np

from ...images.image import Box
from ...images.kernels import kernel
from .description import Feature, FeatureKind
from .filters import blur, halved_maximum, shape_measures
from .pyramid import Pyramid

_POOLED_OVER = 2  # levels: texture is the mean of a fine measure over a wider patch
_EVERY_NODE = np.ones(3, np.int64)


class Patch(NamedTuple):
    """Values (planes, Z, Y, X) on one level's nodes. The tile starts at the node `origin`."""

    values: np.ndarray
    origin: np.ndarray


def feature_list(pyramid: Pyramid, channels: int) -> list[Feature]:
    """What each plane of `feature_patches` holds, in order."""
    features = [Feature(FeatureKind.PIXEL, 0, channel) for channel in range(channels)]
    for level in range(pyramid.levels):
        features += [Feature(FeatureKind.COLOUR, level, channel) for channel in range(channels)]
        features += [Feature(FeatureKind.SHAPE, level)] * 3
        if level:
            features += [Feature(FeatureKind.BRIGHTEST, level), Feature(FeatureKind.DARKEST, level)]
        for source in range(pyramid.levels - 1):
            if _pooling_level(pyramid, source) == level:
                features += [Feature(FeatureKind.TEXTURE, source)] * 3
    return features


def feature_patches(block: np.ndarray, inside: Box, pyramid: Pyramid) -> list[Patch]:
    """The features `inside` a block of colours, brightness first: a patch per level."""
    colours = Patch(block, np.array([side.start for side in inside], np.int64))
    if not pyramid.levels:
        return [colours]
    tile_shape = [side.stop for side in inside] - colours.origin
    # Extremes of single pixels would measure little but noise.
    extremes = Patch(np.empty_like(block[:1]), colours.origin)
    blur(block[0], extremes.values[0], pyramid.blurred[0], np.zeros(3, np.int64), _EVERY_NODE)
    textures: dict[int, Patch] = {}  # by the level they were measured on
    patches = []
    for level, blurred in enumerate(pyramid.blurred):
        pooled = [textures.pop(k) for k in list(textures) if _pooling_level(pyramid, k) == level]
        extras = [extremes, *pooled] if level else []
        patch, roughness = _measure(pyramid, level, tile_shape, colours, extras)
        patches.append(patch)
        if level + 1 < pyramid.levels:
            textures = {k: _halved(texture, blurred) for k, texture in textures.items()}
            textures[level] = _halved(roughness, blurred)
            extremes = _halved_extremes(extremes, blurred)
            colours = _halved(colours, blurred)
    return patches


def features_at(patches: list[Patch], pyramid: Pyramid, points: np.ndarray) -> np.ndarray:
    """(features, points), for (points, 3) positions within the tile."""
    rows = [np.zeros((len(points), len(patch.values)), np.float32) for patch in patches]
    for patch, stride, values in zip(patches, pyramid.strides, rows, strict=True):
        _interpolate(patch.values, np.ascontiguousarray(patch.origin + points / stride), values)
    return np.ascontiguousarray(np.hstack(rows).T)


def _pooling_level(pyramid: Pyramid, level: int) -> int:
    return min(level + _POOLED_OVER, pyramid.levels - 1)


class _Planes(NamedTuple):
    """Like a patch, but gathered from several arrays without a copy."""

    values: list[np.ndarray]
    origin: np.ndarray


def _measure(
    pyramid: Pyramid, level: int, tile_shape: np.ndarray, colours: Patch, extras: list[Patch]
) -> tuple[Patch, _Planes]:
    """One level's features, and the measures to pool into texture, on no more nodes than needed."""
    pooling, blurred = _pooling_level(pyramid, level), pyramid.blurred[level]
    stride = pyramid.strides[level]
    border = 4 * pyramid.blurred[pooling] * pyramid.strides[pooling] // stride
    start = np.maximum(colours.origin - border, 0)
    nodes = -(-(tile_shape - 1) // stride) + 1
    stop = np.minimum(colours.origin + nodes + border, colours.values.shape[1:])
    origin = colours.origin - start
    sharp = colours.values[:, start[0] : stop[0], start[1] : stop[1], start[2] : stop[2]]

    channels = len(sharp)
    first = 0 if level else channels
    count = first + channels + 3 + sum(len(extra.values) for extra in extras)
    values = np.empty((count, *sharp.shape[1:]), np.float32)
    values[:first] = sharp[:first]
    smooth, shapes = values[first : first + channels], values[first + channels :][:3]
    sources = [(plane, patch.origin) for patch in (colours, *extras) for plane in patch.values]
    targets = [*smooth, *values[first + channels + 3 :]]
    for (plane, source_origin), target in zip(sources, targets, strict=True):
        blur(plane, target, blurred, source_origin - origin, _EVERY_NODE)
    shape_measures(smooth[0], shapes, pyramid.fineness[level])
    grain = sharp[0] - smooth[0]
    return Patch(values, origin), _Planes([np.abs(grain, out=grain), *shapes[1:]], origin)


def _halved(patch: Patch | _Planes, blurred: np.ndarray) -> Patch:
    coarser, start = _next_level(patch, len(patch.values), blurred)
    for plane, target in zip(patch.values, coarser.values, strict=True):
        blur(plane, target, blurred, start, blurred + 1)
    return coarser


def _halved_extremes(patch: Patch, blurred: np.ndarray) -> Patch:
    """The nearby maximum and negated minimum, from those of the level before or from brightness."""
    coarser, start = _next_level(patch, 2, blurred)
    sign = np.float32(-1 if len(patch.values) == 1 else 1)
    halved_maximum(patch.values[0], coarser.values[0], blurred, start, np.float32(1))
    halved_maximum(patch.values[-1], coarser.values[1], blurred, start, sign)
    return coarser


def _next_level(
    patch: Patch | _Planes, planes: int, blurred: np.ndarray
) -> tuple[Patch, np.ndarray]:
    """An unfilled patch of the nodes that the next level keeps, and the first of them."""
    origin, start = np.divmod(patch.origin, blurred + 1)
    shape = (patch.values[0].shape - start + blurred) // (blurred + 1)
    return Patch(np.empty((planes, *shape), np.float32), origin), start


@kernel
def _interpolate(values: np.ndarray, places: np.ndarray, target: np.ndarray) -> None:
    """Add (planes, Z, Y, X) at (points, 3) places between its nodes to (points, planes)."""
    planes, depth, height, width = values.shape
    for point in range(len(places)):
        z, y, x = int(places[point, 0]), int(places[point, 1]), int(places[point, 2])
        dz, dy, dx = places[point, 0] - z, places[point, 1] - y, places[point, 2] - x
        above, below = np.uint32(min(y, height - 1)), np.uint32(min(y + 1, height - 1))
        left, right = np.uint32(min(x, width - 1)), np.uint32(min(x + 1, width - 1))
        for step in range(2 if dz else 1):
            k, weight = np.uint32(min(z + step, depth - 1)), dz if step else 1 - dz
            for plane in range(planes):
                upper = (1 - dx) * values[plane, k, above, left] + dx * values[
                    plane, k, above, right
                ]
                lower = (1 - dx) * values[plane, k, below, left] + dx * values[
                    plane, k, below, right
                ]
                target[point, plane] += weight * ((1 - dy) * upper + dy * lower)
