"""Keeping a foreign margin from the network, which sees the picture as if it ended there.

Otherwise black beside tissue passes for a stain, and the network's wide features carry the error
far into the picture. Any one colour in its place would still leave a false edge.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...images.image import Box, Frame
from ...images.intensity import IntensityRange
from ...images.tiles import Tile
from ..segmenter import WrappingScorer
from .margins import Margins
from .mixture import ColourMixture
from .probes import Probes

_FOREIGN = 6.0  # misfit in colour and roughness
_SQUARE = (1, 7, 7)  # a margin is at least this wide, unlike specks of its colour
_SOLID = 0.9  # of the square
_WITH_BLURRED_EDGE = (1, 3, 3)
_LEAD = 10.0  # of a margin's class over every other, in log-odds


class Cover(NamedTuple):
    bounds: np.ndarray  # (margins, 2, channels), as stored
    target: int  # the position of the class that the margins get

    def margin_in(self, block: np.ndarray) -> np.ndarray:
        from scipy.ndimage import maximum_filter, uniform_filter

        matches = np.zeros(block.shape[1:], bool)
        for low, high in self.bounds[..., None, None, None]:
            matches |= ((block >= low) & (block <= high)).all(axis=0)
        if matches.all() or not matches.any():
            return matches
        is_solid = uniform_filter(matches, _SQUARE, output=np.float32) > _SOLID
        return np.asarray(maximum_filter(is_solid, _SQUARE))


def cover_for(
    mixture: ColourMixture,
    probes: Probes,
    margins: Margins,
    light: np.ndarray,
    span: IntensityRange,
) -> Cover | None:
    """None if the frame has no margin, or only such as the model has learned."""
    if not margins.outer:
        return None
    misfits, classes = mixture.nearest(probes.lit(light))
    painted = np.zeros(len(classes), bool)
    for area in margins.areas:
        own = probes.only(area.members)
        # A stitcher's fill is the same under any light.
        if mixture.has_margin(own.logs) or mixture.has_margin(own.lit(light).logs):
            painted |= area.members
    has_background = margins.background.any()
    is_background = (margins.background if has_background else classes == 0) & ~margins.members
    if not is_background.any():
        return None
    foreign, background_class = [], np.bincount(classes[is_background]).argmax()
    for area in margins.outer:
        is_known = np.median(misfits[area.members]) < _FOREIGN
        is_black_fill = not area.reach and not (area.colour > 0).any()
        is_alike = np.mean(classes[area.members] == background_class) > 1 / 2
        # Beside the frame's own blank background, a second one would only mislead.
        is_second = has_background and (is_alike or is_black_fill or area.surrounds)
        if painted[area.members].any():
            if has_background and is_alike and not area.reach:
                foreign.append(area)
        elif is_second or not is_known:
            foreign.append(area)
    if not foreign:
        return None
    low, high = np.array([span.low, span.high])
    bounds = low + np.array([area.bounds for area in foreign]) * (high - low)
    target = np.bincount(classes[painted]).argmax() if painted.any() else background_class
    return Cover(bounds.astype(np.float32), int(target))


@dataclass(frozen=True, eq=False)
class CoveringScorer(WrappingScorer):
    """Continues the picture into its margins, as beyond an image's edge, and scores that."""

    cover_of: Callable[[Frame], Cover | None]
    class_count: int

    def scores(self, block: np.ndarray, inside: Box, tile: Tile) -> np.ndarray:
        if (cover := self.cover_of(tile.frame)) is None:
            return self.scorer.scores(block, inside, tile)
        is_margin = cover.margin_in(block)
        if is_margin[inside].all():
            scores = np.empty((self.class_count - 1, *tile.shape), np.float32)
        else:
            _continue_picture(block, is_margin)
            scores = self.scorer.scores(block, inside, tile)
        leads = np.float32(_LEAD) * (np.arange(self.class_count) == cover.target)
        np.copyto(scores, (leads[1:] - leads[0])[:, None, None, None], where=is_margin[inside])
        return scores


def _continue_picture(block: np.ndarray, is_margin: np.ndarray) -> None:
    """Give each pixel of a margin the value of the nearest one in its plane's picture."""
    from scipy.ndimage import distance_transform_edt, maximum_filter

    unusable = maximum_filter(is_margin, _WITH_BLURRED_EDGE)
    for plane, own, skipped in zip(block.swapaxes(0, 1), is_margin, unusable, strict=True):
        if own.any() and not skipped.all():
            nearest = distance_transform_edt(skipped, return_distances=False, return_indices=True)
            plane[:, own] = plane[:, *nearest[:, own]]
