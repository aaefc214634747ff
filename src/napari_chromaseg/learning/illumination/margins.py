"""Finding blank margins: the glass around a section, the bench around a dish, a stitcher's fill.

A blank background is the best evidence of the light, and a margin is none. What tells them apart
is that a background lies on both sides of the objects nearby, and a margin on one side at most.
"""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from ...images.intensity import STEPS

_DISTANCES = np.array([5, 11, 23, 47])  # pixels
_SIDES = np.array([(0, 0, -1), (0, 0, 1), (0, -1, 0), (0, 1, 0)])  # in opposite pairs
SURROUNDINGS = (_SIDES[:, None] * _DISTANCES[:, None]).reshape(-1, 3)

# Differences of colour are shares of the training images' range.
_NOISIEST = 0.04  # mean difference between the pixels of a blank area
_ALIKE, _NOISE_WIDTHS = 0.01, 3.0  # a blank area's pixels are within this, and this many noises
_FLAT = 1.5  # times the noise: distant pixels of a blank area differ little more than near ones
_SIMILAR, _FADING = 1.3, 0.1  # times an area's reach; and times its size, for colours that near
_MOST_COLOURS = 8
# Shares of the probes.
_LEAST_SHARE = 0.02
_ENCLOSED = 0.05  # of those in no blank area, for a background
_EXTREME = 0.05  # may be darker than a black margin, or brighter than a white one
_OF_RIM, _ALL_ROUND = 0.2, 0.9


class BlankArea(NamedTuple):
    colour: np.ndarray
    reach: float  # 0 for a fill or a clipped area
    members: np.ndarray  # of the probes
    surrounds: bool = False  # whether it runs all round the frame

    @property
    def bounds(self) -> np.ndarray:
        """(2, channels): its least and greatest values, on the training images' range."""
        ends = self.colour + np.array([[-1], [1]]) * (self.reach + 1 / STEPS)
        return cast(np.ndarray, np.where(ends > 1, np.exp(ends - 1), ends))


class Margins(NamedTuple):
    areas: list[BlankArea]
    members: np.ndarray  # the probes in any of them
    outer: list[BlankArea]  # those that are black or white, and line the frame
    background: np.ndarray  # the probes in a blank background, if the frame has one besides


def find_margins(near: np.ndarray, far: np.ndarray, on_rim: np.ndarray) -> Margins:
    """The blank margins among some probes.

    `near` is (channels, neighbours, probes), the probe's own pixel first, and `far` the same at
    `SURROUNDINGS`. `on_rim` says which probes are near the frame's edge.
    """
    # Beyond the trained range, differences are relative, or any noise would look like texture.
    near, far = (np.minimum(v, 1) + np.log(np.maximum(v, 1)) for v in (near, far))
    areas = list(_blank_areas(near, far)) if len(on_rim) else []
    others = ~_union(areas, len(on_rim))
    apart = [area for area in areas if not _encloses(area, far[..., others])]
    rest = near[:, 0, ~_union(apart, len(on_rim))].mean(axis=0)
    margins, outer = [], []
    for area in apart:
        # Smooth objects are blank too, but they do not keep to the rim.
        of_rim, of_middle = (_share(area.members[part]) for part in (on_rim, ~on_rim))
        is_extreme = not _EXTREME < _share(rest < area.colour.mean()) < 1 - _EXTREME
        if of_rim >= 2 * of_middle or (is_extreme and (2 * of_rim >= of_middle or not area.reach)):
            margins.append(area)
        if is_extreme and of_rim >= of_middle:
            outer.append(area._replace(surrounds=of_rim > _ALL_ROUND))
    in_outer = _union(outer, len(on_rim))
    # A margin ends abruptly, where a glow or a shadow fades into the picture.
    outer = [area for area in outer if _is_abrupt(area, near[:, 0, ~in_outer])]
    if _share(_union(outer, len(on_rim))[on_rim]) < _OF_RIM:
        outer = []
    background = ~others & ~_union(apart, len(on_rim))
    return Margins(margins, _union(margins, len(on_rim)), outer, background)


def _blank_areas(near: np.ndarray, far: np.ndarray) -> Iterator[BlankArea]:
    own, colour = near[:, 0], near.mean(axis=1)
    noise = np.abs(near[:, 1:] - own[:, None]).mean(axis=(0, 1))
    by_side = np.abs(far - colour[:, None]).mean(axis=0).reshape(len(_SIDES), len(_DISTANCES), -1)
    # Two sides are enough, so that a narrow margin is found too.
    change = np.sort(by_side.mean(axis=1), axis=0)[:2].mean(axis=0)
    is_blank = (noise < _NOISIEST) & (change <= _FLAT * noise + _ALIKE / 4)
    is_fill = (noise == 0) & (change < _ALIKE / 100)
    unclaimed = np.ones(len(noise), bool)
    # Fills come first, or a black one would pass for part of a dark background.
    for left, is_exact in ((is_fill, True), (is_blank, False)):
        for _ in range(_MOST_COLOURS):
            left = left & unclaimed
            if left.mean() < _LEAST_SHARE:
                break
            centre, reach = _commonest(own[:, left]), 0.0
            alike = left & (_distance(own, centre) <= (0 if is_exact else _NOISIEST))
            if not is_exact:
                centre = np.median(colour[:, alike], axis=1)
                reach = _ALIKE + _NOISE_WIDTHS * float(np.median(noise[alike]))
            members = unclaimed & (_distance(own, centre) <= reach)
            if (members & left).mean() >= _LEAST_SHARE:
                unclaimed &= ~members
                yield BlankArea(centre, reach, members)
            left &= ~alike


def _encloses(area: BlankArea, far: np.ndarray) -> bool:
    is_around = _distance(far, area.colour) <= area.reach
    sides = np.asarray(is_around.reshape(2, 2, len(_DISTANCES), far.shape[-1]).any(axis=2))
    return _share(np.any(sides[:, 0] & sides[:, 1], axis=0)) >= _ENCLOSED


def _is_abrupt(area: BlankArea, colours: np.ndarray) -> bool:
    similar = _distance(colours, area.colour) < _SIMILAR * area.reach
    return bool(similar.sum() < _FADING * area.members.sum())


def _union(areas: list[BlankArea], probes: int) -> np.ndarray:
    union: np.ndarray = np.any([np.zeros(probes, bool), *(area.members for area in areas)], axis=0)
    return union


def _share(chosen: np.ndarray) -> float:
    return float(chosen.sum() / max(chosen.size, 1))


def _distance(colours: np.ndarray, centre: np.ndarray) -> np.ndarray:
    distances: np.ndarray = np.max([np.abs(a - b) for a, b in zip(colours, centre, strict=True)], 0)
    return distances


def _commonest(colours: np.ndarray) -> np.ndarray:
    levels = np.rint(colours.mean(axis=0) / _ALIKE).astype(np.intp)
    commonest: np.ndarray = colours[:, np.argmax(levels == np.bincount(levels).argmax())]
    return commonest
