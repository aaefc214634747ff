"""From clumps to objects: cutting touching ones apart, and dropping specks."""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy import ndimage

from ...images.image import Image
from ...images.threads import in_threads
from ..runs import Runs, Window, origin_of, shape_of, stretches_of, within
from ..sizes import Moments
from .cuts import MARGIN, CutRule, cut_clumps, wholeness_of
from .scene import Scene
from .stacks import tile_at

Splitting = bool | Literal["always"]

_SAMPLE = 2000  # clumps that are enough to tell the typical object
_SPECK = 0.1  # of the typical object
_EDGE_SPECK = 0.04  # the image's edge leaves small parts of real objects
_FEWEST_PIXELS = 5
_PER_RAGGEDNESS, _LARGEST_SPECK = 4.0, 0.6
_WHOLE_AT_EDGE = 0.8  # what the edge leaves of an ellipse
_LARGEST_BOX = 2**23  # pixels; a larger clump is cut on a coarser grid

# Lobes and leaves have necks too. An image shows that it holds round objects if some lie free. Or
# its clumps come apart into many that are nearly ellipses, or too crowded for any to lie free.
# Otherwise only clear cases are cut.
_WHOLE, _NEARLY_WHOLE, _FREE_SHARE = 0.95, 0.92, 0.12
_MANY, _CROWD = 10, 25  # objects
_COVERED, _CROWDED = 0.3, 0.4  # of the image
_CLEARLY_WHOLE = 0.985

_RULE = CutRule()


class Separated(NamedTuple):
    objects: Runs
    smallest: int  # the fewest pixels in an object
    are_round: bool | None  # None if there was nothing to judge by


def separate(
    clumps: Runs,
    holes: Runs | None,
    scene: Scene,
    smallest: int | None,
    split: Splitting,
    are_round: bool | None,
) -> Separated:
    """The objects in reading order. What is None is judged from the clumps."""
    if not len(clumps):
        return Separated(clumps, smallest or 0, are_round)
    typical, look_round = survey(clumps, scene)
    are_round = look_round if are_round is None else are_round
    fewest = max(math.ceil(_SPECK * typical), _FEWEST_PIXELS) if smallest is None else smallest
    is_cautious = split != "always" and not are_round
    objects = clumps
    if split:
        rule = _RULE._replace(
            typical=typical,
            fewest_pixels=float(max(fewest, _RULE.fewest_pixels)),
            least_wholeness=_CLEARLY_WHOLE if is_cautious else 0.0,
        )
        is_large = clumps.pixels >= 2 * max(rule.smallest_part * typical, rule.fewest_pixels)
        parts, _ = _cut(clumps, np.flatnonzero(is_large), scene, scene.image, rule, holes)
        objects = Runs.joined([clumps[np.flatnonzero(~is_large)], parts])
    least = fewest if smallest is not None else _speck_sizes(objects, typical, are_round)
    kept = np.flatnonzero(objects.pixels >= least)
    firsts = objects.stretches[objects.offsets[kept]]
    return Separated(objects[kept[np.lexsort((firsts[:, 1], firsts[:, 0]))]], fewest, are_round)


def _speck_sizes(objects: Runs, typical: float, are_round: bool) -> np.ndarray:
    """For each object, the pixels that it needs. Among round objects, a ragged one needs more."""
    share = np.where(objects.on_edge, _EDGE_SPECK, _SPECK)
    if are_round:
        limit = np.where(objects.on_edge, _WHOLE_AT_EDGE, _WHOLE)
        raggedness = limit - wholeness_of(
            objects.pixels, Moments.of(objects).spreads, objects.shape[1] > 1
        )
        share = np.minimum(share + _PER_RAGGEDNESS * raggedness.clip(0), _LARGEST_SPECK)
    return np.maximum(share * typical, _FEWEST_PIXELS)


def survey(clumps: Runs, scene: Scene) -> tuple[float, bool]:
    """The typical object's pixels, and whether objects are round, from outlines in the regions."""
    chosen = np.flatnonzero(scene.holds(clumps))
    chosen = chosen if len(chosen) else np.arange(len(clumps))
    cover = clumps.pixels[chosen].sum() / max(sum(n for n, _ in scene.region_pixels.values()), 1)
    share = np.ones(len(chosen))
    if len(chosen) > _SAMPLE:  # in proportion to their size, or specks would fill the sample
        total = np.cumsum(clumps.pixels[chosen])
        marks = (np.arange(_SAMPLE) + 0.5) * total[-1] / _SAMPLE
        drawn, times = np.unique(np.searchsorted(total, marks), return_counts=True)
        chosen = chosen[drawn]
        share = times / clumps.pixels[chosen]
    clump, pixels, wholeness = _cut(clumps, chosen, scene, None, _RULE)[1].T
    clump = clump.astype(int)
    weights = pixels * share[np.searchsorted(chosen, clump)]
    typical = float(np.quantile(pixels, 0.5, weights=weights**0.75, method="inverted_cdf"))
    is_real = pixels >= 2 * _SPECK * typical
    is_free = (np.bincount(clump, is_real)[clump] == 1) & (wholeness >= _WHOLE) & is_real
    free = weights[is_free].sum() / weights[is_real].sum()
    mean_wholeness, count = np.average(wholeness[is_real], weights=weights[is_real]), is_real.sum()
    if mean_wholeness < _NEARLY_WHOLE:
        return typical, bool(free >= 2 * _FREE_SHARE)
    are_many_whole = mean_wholeness >= _WHOLE and (count >= _MANY or cover >= _COVERED)
    is_crowded = count >= _CROWD and cover >= _CROWDED
    return typical, bool(free >= _FREE_SHARE or are_many_whole or is_crowded)


def _cut(
    clumps: Runs,
    chosen: np.ndarray,
    scene: Scene,
    image: Image | None,
    rule: CutRule,
    holes: Runs | None = None,
) -> tuple[Runs, np.ndarray]:
    """The parts of some clumps, and for each part its clump, pixels and wholeness."""
    size = np.array((max(scene.scale.size), *scene.scale.size)[-3:], float)

    def cut(batch: np.ndarray) -> tuple[Runs, np.ndarray]:
        window = clumps.window(batch, [MARGIN] * 3)
        if math.prod(shape_of(window)) > _LARGEST_BOX:
            return _cut_coarsely(clumps, batch, size, rule)
        numbers = np.full(len(clumps), -1, np.int32)
        numbers[batch] = np.arange(1, len(batch) + 1)
        block = clumps.paint(np.zeros(shape_of(window), np.int32), window, numbers)[0]
        boxes = (clumps.bounds[batch] - origin_of(window))[:, :, 1:] + [[-MARGIN], [MARGIN]]
        colours = _colours(image, window)
        filled = np.zeros(shape_of(window), np.int32)
        if holes is not None:
            holes.paint(filled, window, np.ones(len(holes), np.int32))
        parts, figures = cut_clumps(
            block, filled[0], boxes.clip(0), colours, size / size.min(), rule
        )
        figures[:, 0] = batch[figures[:, 0].astype(int)]
        return Runs.of(parts, clumps.shape, origin_of(window)), figures

    nothing = clumps[[]], np.empty((0, 3))
    found = [nothing, *in_threads(cut, clumps.batches(chosen), "Splitting objects")]
    return Runs.joined([runs for runs, _ in found]), np.concatenate([f for _, f in found])


def _colours(image: Image | None, window: Window) -> np.ndarray:
    if image is None:
        return np.zeros((0, *shape_of(window)[1:]), np.float32)
    colours, missing = image.colours(image.read(*tile_at(image, window)))
    return colours if missing is None else np.nan_to_num(colours, copy=False, posinf=0, neginf=0)


def _cut_coarsely(
    clumps: Runs, batch: np.ndarray, size: np.ndarray, rule: CutRule
) -> tuple[Runs, np.ndarray]:
    """By their outlines alone, on a grid that has at most `_LARGEST_BOX` points."""
    parts, figures = [], []
    for index in batch:
        window = clumps.window([index], [MARGIN] * 3)
        shape, steps = np.array(shape_of(window)[1:]), np.ones(3, int)
        while shape.prod() > _LARGEST_BOX * steps.prod():
            steps[np.argmin(np.where(shape > steps, steps * size, np.inf))] += 1
        coarse = clumps.crop(index, window)[tuple(slice(None, None, step) for step in steps)]
        coarse, point = coarse.astype(np.int32), steps.prod()
        coarse.flat[0] |= not coarse.any()
        smaller = rule._replace(
            typical=rule.typical / point, fewest_pixels=rule.fewest_pixels / point
        )
        box, no_image = np.array([[(0, 0, 0), coarse.shape]]), np.zeros((0, *coarse.shape), "f4")
        cut, found = cut_clumps(
            coarse, np.zeros_like(coarse), box, no_image, steps * size / min(steps * size), smaller
        )
        nearest = ndimage.distance_transform_edt(
            cut == 0, return_distances=False, return_indices=True
        )
        parts.append(_enlarged(clumps[[index]], cut[tuple(np.asarray(nearest))], window, steps))
        figures.append(found * (0, point, 1) + (index, 0, 0))
    return Runs.joined(parts), np.concatenate(figures)


def _enlarged(clump: Runs, parts: np.ndarray, window: Window, steps: np.ndarray) -> Runs:
    """A clump, shared out among the parts that fill a coarse grid over its window."""
    frame, planes, rows, columns = window
    height = max(_LARGEST_BOX // shape_of(window)[3], 1)
    found = []
    for z in range(planes.start, planes.stop):
        for y in range(rows.start, rows.stop, height):
            strip = frame, slice(z, z + 1), slice(y, min(y + height, rows.stop)), columns
            sides = zip(within(strip, window)[1:], steps, strict=True)
            grid = np.ix_(*(np.arange(side.start, side.stop) // step for side, step in sides))
            labels = parts[grid] * clump.crop(0, strip)
            found.append(stretches_of(labels, clump.shape, origin_of(strip), skip_zero=True))
    return Runs.grouped(clump.shape, *map(np.concatenate, zip(*found, strict=True)))
