"""Deciding which hills of a clump are objects of their own."""

import math
from typing import NamedTuple

import numpy as np

from ...images.kernels import kernel
from .clumps import root
from .relief import hills, passes, relief

MARGIN = 3  # pixels around a clump that show its background

_GAP_HEIGHT = 1e-3  # below any pixel of an object
_ROUNDING = 1e-9


class CutRule(NamedTuple):
    """Two hills stay apart if the pass between them is under a share of the lower one's height.

    That share is `neck`, and grows with the pair's size and with how much more the two look like
    ellipses apart than together.
    """

    typical: float = 0.0  # pixels in an object; 0 while that is unknown
    neck: float = 0.85
    per_doubling: float = 0.08
    per_wholeness: float = 2.0
    widest_neck: float = 0.98
    smallest_part: float = 0.2  # of the typical object
    fewest_pixels: float = 10.0
    image_weight: float = 0.3
    least_wholeness: float = 0.0  # of every part, or the clump stays in one piece


@kernel
def cut_clumps(
    clumps: np.ndarray,
    holes: np.ndarray,
    boxes: np.ndarray,
    colours: np.ndarray,
    step: np.ndarray,
    rule: CutRule,
) -> tuple[np.ndarray, np.ndarray]:
    """Cut the clumps 1 to n of a block, which lie in `boxes`. Other clumps are -1.

    Of the `holes` that were filled, some are pale parts of an object, and others are gaps between
    objects that touch. A clump is cut both ways, and the parts that look more whole are kept.
    Returns the parts, numbered from 1, and for each its clump, pixels and wholeness.
    """
    parts, figures = np.zeros(clumps.shape, np.int32), [(0.0, 0.0, 0.0)]
    for clump in range(len(boxes)):
        (z0, y0, x0), (z1, y1, x1) = boxes[clump]
        own, target = clumps[z0:z1, y0:y1, x0:x1], parts[z0:z1, y0:y1, x0:x1]
        near = colours[:, z0:z1, y0:y1, x0:x1]
        inside, is_volume = own == clump + 1, len(clumps) > 1
        height = relief(inside, own == 0, near, step, rule.image_weight)
        hill, parent, sums, wholeness = _parts(height, is_volume, rule)
        gaps = inside & (holes[z0:z1, y0:y1, x0:x1] > 0)
        if gaps.any():
            height = relief(inside & ~gaps, own == 0, near, step, rule.image_weight)
            depth = relief(gaps, gaps, near[:0], step, rule.image_weight)
            for at in np.ndindex(gaps.shape):
                if gaps[at]:  # a shallow basin, whose pixels climb to the nearest hill
                    height[at] = _GAP_HEIGHT / (1 + depth[at])
            other = _parts(height, is_volume, rule)
            if other[3] > wholeness + _ROUNDING:
                hill, parent, sums, wholeness = other
        numbers = np.zeros(len(parent), np.int32)
        for top in range(len(parent)):
            if parent[top] == top:
                numbers[top] = len(figures)
                figures.append((float(clump), sums[top, 3, 3], _wholeness(sums[top], is_volume)))
        for at in np.ndindex(hill.shape):
            if hill[at] >= 0:
                target[at] = numbers[root(parent, hill[at])]  # type: ignore[arg-type]
    return parts, np.array(figures)[1:]


@kernel
def _parts(
    height: np.ndarray, is_volume: bool, rule: CutRule
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Each pixel's hill, the forest of hills with its sums, and the parts' mean wholeness."""
    hill, tops = hills(height)
    sums = _sums(hill, len(tops))
    parent = _joined(passes(hill, height, len(tops)), tops, sums, is_volume, rule)
    total = pixels = 0.0
    for top in range(len(tops)):
        if parent[top] == top:
            total += sums[top, 3, 3] * _wholeness(sums[top], is_volume)
            pixels += sums[top, 3, 3]
    return hill, parent, sums, total / max(pixels, 1.0)


@kernel
def wholeness_of(pixels: np.ndarray, spreads: np.ndarray, is_volume: bool) -> np.ndarray:
    """For objects with these covariances: 1 for an ellipse, and else less."""
    result, sums = np.empty(len(pixels)), np.zeros((4, 4))
    for index in range(len(pixels)):
        sums[3, 3] = pixels[index]
        for a in range(3):
            for b in range(3):
                sums[a, b] = spreads[index, a, b] * pixels[index]
        result[index] = _wholeness(sums, is_volume)
    return result


@kernel
def _joined(
    between: list[tuple[float, int, int]],
    tops: np.ndarray,
    sums: np.ndarray,
    is_volume: bool,
    rule: CutRule,
) -> np.ndarray:
    """A forest of the hills that belong together. Each root's `sums` become those of its tree."""
    parent = np.arange(len(tops)).astype(np.int32)
    smallest = max(rule.smallest_part * rule.typical, rule.fewest_pixels)
    for stage in range(5):  # ripples, crumbs, shallow necks (twice), and clumps with a poor part
        worst = 1.0
        for top in range(len(tops) if stage == 4 else 0):
            if parent[top] == top:
                worst = min(worst, _wholeness(sums[top], is_volume))
        for depth, first, second in between:
            low, high = root(parent, first), root(parent, second)
            if low == high:
                continue
            if tops[low] > tops[high]:
                low, high = high, low
            if stage == 0:
                joins = -depth > rule.widest_neck * tops[low]
            elif stage == 1:
                joins = min(sums[low, 3, 3], sums[high, 3, 3]) < smallest
            elif stage < 4:
                joins = -depth > _widest_neck(sums[low], sums[high], is_volume, rule) * tops[low]
            else:
                joins = worst < rule.least_wholeness
            if joins:
                parent[low] = high
                sums[high] += sums[low]
    return parent


@kernel
def _widest_neck(one: np.ndarray, other: np.ndarray, is_volume: bool, rule: CutRule) -> float:
    both = one + other
    apart = _wholeness(one, is_volume) * one[3, 3] + _wholeness(other, is_volume) * other[3, 3]
    gain = apart / both[3, 3] - _wholeness(both, is_volume)
    doublings = math.log2(both[3, 3] / rule.typical) if rule.typical else 0.0
    return float(rule.neck + rule.per_doubling * min(doublings, 1) + rule.per_wholeness * gain)


@kernel
def _sums(hill: np.ndarray, count: int) -> np.ndarray:
    """For each hill, the products of each two of z, y, x and 1, summed over its pixels."""
    sums, terms = np.zeros((count, 4, 4)), np.ones(4)
    for z, y, x in np.ndindex(hill.shape):
        if hill[z, y, x] >= 0:
            terms[0], terms[1], terms[2] = z, y, x
            for a in range(4):
                for b in range(4):
                    sums[hill[z, y, x], a, b] += terms[a] * terms[b]
    return sums


@kernel
def _wholeness(sums: np.ndarray, is_volume: bool) -> float:
    """The area over that of the ellipse with the same moments: 1 for an ellipse, and else less."""
    pixels = sums[3, 3]

    def spread(a: int, b: int) -> float:
        own = 1 / 12 if a == b else 0.0  # of a single pixel
        return float(sums[a, b] / pixels - sums[a, 3] * sums[b, 3] / pixels**2 + own)

    zz, yy, xx = spread(0, 0), spread(1, 1), spread(2, 2)
    zy, zx, yx = spread(0, 1), spread(0, 2), spread(1, 2)
    if not is_volume:
        return float(pixels / (4 * math.pi * math.sqrt(yy * xx - yx * yx)))
    determinant = zz * (yy * xx - yx * yx) - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)
    return float(pixels / (4 / 3 * math.pi * math.sqrt(125 * determinant)))
