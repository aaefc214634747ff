"""The wrong patch that a seed lies on: what touches it, resembles it and is as doubtful."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...images.tiles import Tile, read_block
from ..features.filters import blur
from ..network.inference import best_class
from .growing import BLOCKED, FREE, WANTED, grow
from .seeds import Seed
from .sparse import SparseClasses
from .tiles import ScoredTiles

# In pixels. Most patches end within the surroundings, which also say what is usual nearby.
_SURROUNDINGS, _REACH, _WIDE_REACH = 48, 120, 480
_FARTHEST = 960  # the distance that alone would stop a wide patch
_MOST_VOXELS = 2**21  # in a window
# A colour is as unlike the seed's as can be at the sum of these shares: of the surroundings'
# spread, of the seed's own, and of the seed's distance from the wrong class's usual colour.
_OF_SURROUNDINGS, _OF_SEED, _OF_CONTRAST = 0.7, 1.6, 0.6
_LEAST_COLOUR_SPREAD = 0.015  # or mere noise would bound a patch in flat surroundings
_RIM = 2  # pixels
# Likewise for a lead of the wrong class, in log-odds, beyond its lead at the seed.
_LEAD, _OF_USUAL_LEAD = 1.0, 0.3
_LEAST_THICKNESS = 8  # of a large patch: its pixels over those of its outline
_EDGE = 0.8  # the unlikeness from which a neighbour lies beyond a real edge
_MOSTLY_CLOSED = 0.05  # the share of an outline that may lack a real edge
_UNIFORM = 0.9  # the share of an island that must have the seed's colour
_EVIDENCE_BY_LEAD = (0, 2), (0.65, 3.25)  # in log-odds: a little more than the seed itself needs
_FADING, _FULL_SEED = 40, 40  # pixels: a distance, and the size from which a seed counts fully
_NO_SHIFT, _EVERY_PIXEL = np.zeros(3, np.int64), np.ones(3, np.int64)


class _Window(NamedTuple):
    corner: np.ndarray
    colours: np.ndarray  # (axes, Z, Y, X), smoothed
    lead: np.ndarray  # of the wrong class over the right one
    states: np.ndarray


class _Likeness(NamedTuple):
    colour: np.ndarray
    colour_tolerance: float
    lead: float
    lead_tolerance: float

    def unlikeness(self, window: _Window) -> np.ndarray:
        excess = np.maximum(window.lead - self.lead, 0) / self.lead_tolerance
        return np.asarray(np.sqrt(excess * excess + self.of_colour(window)))

    def of_colour(self, window: _Window) -> np.ndarray:
        """The square of the unlikeness in colour alone."""
        total = np.zeros(window.states.shape, np.float32)
        for plane, own in zip(window.colours, self.colour, strict=True):
            total += np.square((plane - own) / self.colour_tolerance)
        return total


@dataclass(frozen=True, eq=False)
class PatchFinder:
    tiles: ScoredTiles
    painted: SparseClasses
    class_count: int
    aspect: np.ndarray  # a pixel's size along Z, Y and X, over the smallest; infinite across planes

    def patch(self, seed: Seed) -> np.ndarray:
        """The patch's (pixels, 3) positions in the seed's frame."""
        window = self._window(seed, _SURROUNDINGS)
        likeness = _likeness(window, seed)
        if (island := self._wide_island(seed, window, likeness)) is not None:
            return island
        doubtful = _doubtful_around(window, seed, likeness, self.aspect) + window.corner
        return np.vstack([self._out_to_edges(seed, window, likeness), doubtful])

    def _wide_island(self, seed: Seed, window: _Window, likeness: _Likeness) -> np.ndarray | None:
        """A model's confidence varies across a wide, even object, which would stop the growth."""
        for reach in (_SURROUNDINGS, _REACH, _WIDE_REACH):
            if reach > _SURROUNDINGS:
                window = self._window(seed, reach)
            if (island := _uniform_island(window, seed, likeness)) is None:
                break
            if reach > _SURROUNDINGS and _is_enclosed(island, window):
                return np.asarray(island + window.corner)
            if not self._goes_beyond(island + window.corner, seed, reach):
                break
        return None

    def _out_to_edges(self, seed: Seed, window: _Window, likeness: _Likeness) -> np.ndarray:
        patch, _ = self._grown(seed, window, likeness, _REACH)
        if not self._goes_beyond(patch, seed, _SURROUNDINGS):
            return patch
        # A large patch is taken only if it has real edges. Otherwise the fix stays small.
        for reach in (_REACH, _WIDE_REACH):
            wide = self._window(seed, reach)
            patch, unlikeness = self._grown(seed, wide, likeness, _FARTHEST)
            if _open_share(patch - wide.corner, wide, unlikeness) < _MOSTLY_CLOSED:
                return patch
            if not self._goes_beyond(patch, seed, reach):
                break
        return self._grown(seed, window, likeness, _SURROUNDINGS)[0]

    def _grown(
        self, seed: Seed, window: _Window, likeness: _Likeness, reach: float
    ) -> tuple[np.ndarray, np.ndarray]:
        unlikeness, per_step = likeness.unlikeness(window), np.nan_to_num(self.aspect) / reach
        region = grow(window.states.copy(), unlikeness, seed.points - window.corner, per_step)
        return _with_rim(region, window.states) + window.corner, unlikeness

    def _half_sides(self, reach: int) -> np.ndarray:
        extent = self.tiles.image.extent
        sides = reach / self.aspect
        while np.minimum(2 * sides + 1, extent).prod() > _MOST_VOXELS:
            sides *= 0.9
        return np.asarray(sides, np.int64)

    def _goes_beyond(self, patch: np.ndarray, seed: Seed, reach: int) -> bool:
        beyond = np.maximum(
            seed.points.min(axis=0) - patch.min(axis=0), patch.max(axis=0) - seed.points.max(axis=0)
        )
        return bool((beyond >= np.maximum(self._half_sides(reach), 1)).any())

    def _window(self, seed: Seed, reach: int) -> _Window:
        image, sides = self.tiles.image, self._half_sides(reach)
        corner = np.maximum(seed.points.min(axis=0) - sides, 0)
        end = np.minimum(seed.points.max(axis=0) + sides + 1, image.extent)
        tile = Tile(self.tiles.frames[seed.frame], tuple(map(slice, corner.tolist(), end.tolist())))

        block, missing = read_block(image, tile)
        sharp = self.tiles.scorer.transform_of(tile.frame).apply(block)
        colours, blurred = np.empty_like(sharp), (self.aspect < 2).astype(np.int64)
        for plane, smooth in zip(sharp, colours, strict=True):
            blur(plane, smooth, blurred, _NO_SHIFT, _EVERY_PIXEL)

        scores = self.tiles.of_window(tile, self.class_count - 1)
        wrong, right = (
            scores[k - 1] if k else np.float32(0) for k in (seed.predicted, seed.target)
        )
        state_of = np.full(self.class_count, BLOCKED, np.uint8)
        state_of[[seed.predicted, seed.target]] = FREE, WANTED
        states = state_of.take(best_class(scores))
        entries, points = self.painted.within(tile)
        states[points] = np.where(self.painted.targets[entries] == seed.target, WANTED, BLOCKED)
        if missing is not None:
            states[missing] = BLOCKED
        return _Window(corner, colours, np.asarray(wrong - right), states)


def _with_rim(points: np.ndarray, states: np.ndarray) -> np.ndarray:
    """A patch's blurred edge is unlike its inside, and would be left behind as a thin ring."""
    from scipy.ndimage import maximum_filter, minimum_filter

    reach = np.array([0, 1, 1]) * (3 * _RIM + 1)
    corner = np.maximum(points.min(axis=0) - reach, 0)
    box = tuple(map(slice, corner, points.max(axis=0) + reach + 1))
    region = np.zeros(states[box].shape, bool)
    region[*(points - corner).T] = True
    left, size = (states[box] == FREE) & ~region, (1, 2 * _RIM + 1, 2 * _RIM + 1)
    is_wide = maximum_filter(minimum_filter(left, size), size)
    rim = np.argwhere(left & ~is_wide & maximum_filter(region, size))
    return np.vstack([points, rim + corner])


def _joined(region: np.ndarray, window: _Window, seed: Seed) -> np.ndarray:
    """The seed, and the parts of `region` that touch it. `region` is overwritten."""
    from scipy.ndimage import label

    at = tuple((seed.points - window.corner).T)
    region[at] = True
    parts, count = label(region)
    is_touched = np.bincount(parts[at], minlength=count + 1) > 0
    return np.asarray(is_touched.take(parts))


def _doubtful_around(
    window: _Window, seed: Seed, likeness: _Likeness, aspect: np.ndarray
) -> np.ndarray:
    """Where the seed's evidence, which fades with distance and unlikeness, outweighs the lead.

    In a rough texture, a patch's growth stops at every speck. This goes on between them.
    """
    places: tuple[np.ndarray, ...] = np.indices(window.states.shape, sparse=True)
    centre, steps = seed.points.mean(axis=0) - window.corner, np.minimum(aspect, _FADING) / _FADING
    distances = sum(((p - c) * step) ** 2 for p, c, step in zip(places, centre, steps, strict=True))
    evidence = np.interp(likeness.lead, *_EVIDENCE_BY_LEAD) * min(len(seed.points) / _FULL_SEED, 1)
    evidence = evidence * np.exp(-distances - likeness.of_colour(window))
    return np.argwhere(_joined((window.states == FREE) & (window.lead < evidence), window, seed))


def _uniform_island(window: _Window, seed: Seed, likeness: _Likeness) -> np.ndarray | None:
    """All of the wrong class that is joined to the seed, if it has one colour and no paint."""
    from scipy.ndimage import binary_dilation

    island = _joined(window.states == FREE, window, seed)
    if np.median(window.lead[island]) > likeness.lead + _LEAD:
        return None  # the seed lies on a doubtful part of something that is otherwise clear
    is_alike = likeness.of_colour(window) < 1
    if is_alike[island].mean() < _UNIFORM:
        return None
    is_vouched_for = binary_dilation(island) & is_alike & (window.states == BLOCKED)
    return None if is_vouched_for.any() else np.argwhere(island)


def _is_enclosed(points: np.ndarray, window: _Window) -> bool:
    """A background is not: it reaches the image's edge, or is a web between objects."""
    is_inside = (points > 0) & (points < np.subtract(window.states.shape, 1))
    if not is_inside[:, np.greater(window.states.shape, 1)].all():
        return False
    return _open_share(points, window, np.ones(window.states.shape)) < _MOSTLY_CLOSED


def _likeness(window: _Window, seed: Seed) -> _Likeness:
    at = tuple((seed.points - window.corner).T)
    own, lead = window.colours[:, *at], float(window.lead[at].mean())
    colour = own.mean(axis=1)
    some = np.s_[..., ::2, ::2]
    around = window.colours[some].reshape(len(colour), -1)
    is_usual = window.states[some].ravel() == FREE
    contrast, usual_lead = 0.0, lead
    if is_usual.any():
        contrast = float(np.linalg.norm(around @ is_usual / is_usual.sum() - colour))
        usual_lead = float(window.lead[some].ravel()[is_usual].mean())
    tolerance = _OF_SURROUNDINGS * _spread(around) + _OF_SEED * _spread(own)
    tolerance += _OF_CONTRAST * contrast + _LEAST_COLOUR_SPREAD
    lead_tolerance = _LEAD + _OF_USUAL_LEAD * max(usual_lead - lead, 0)
    return _Likeness(colour, tolerance, lead, lead_tolerance)


def _spread(colours: np.ndarray) -> float:
    return float(np.sqrt(colours.var(axis=1).sum()))


def _open_share(points: np.ndarray, window: _Window, unlikeness: np.ndarray) -> float:
    """The share of a region's outline at which there is no edge, or the window cuts it off."""
    from scipy.ndimage import binary_dilation

    region = np.zeros(window.states.shape, bool)
    region[*points.T] = True
    outline = binary_dilation(region) & ~region
    if len(points) < _LEAST_THICKNESS * np.count_nonzero(outline):
        return 1.0  # a web of thin lines has edges all round, but is not one patch
    if (outline & (window.states == BLOCKED) & (unlikeness < _EDGE)).any():
        return 1.0  # it runs into paint of another class, with no edge between
    is_open = outline & (window.states == FREE) & (unlikeness < _EDGE)
    at_start, at_end = points == 0, points == np.subtract(region.shape, 1)
    cut = at_start | at_end  # also at the image's edge, or its whole background could be a patch
    cut_off = np.count_nonzero(cut[:, np.greater(region.shape, 1)])
    return float((is_open.sum() + cut_off) / max(int(outline.sum() + cut_off), 1))
