"""Covering a foreign margin with the frame's own background, before features are measured.

Otherwise black beside tissue passes for a stain, and the network's wide features carry the error
far into the picture.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..features.intensity import BLACK, IntensityTransform
from .margins import Margins
from .mixture import ColourMixture
from .probes import Probes

_FOREIGN = 6.0  # misfit in colour and roughness
_SQUARE = (1, 7, 7)  # a margin is at least this wide, unlike specks of its colour
_SOLID = 0.9  # of the square


class Cover(NamedTuple):
    """Values are on the training images' range."""

    bounds: np.ndarray  # (margins, 2, channels)
    background: np.ndarray

    def before(self, transform: IntensityTransform) -> IntensityTransform:
        low, high = np.array([transform.range.low, transform.range.high])
        bounds, background = ((low + part * (high - low)).astype(np.float32) for part in self)
        return _CoveringTransform(
            transform.range, transform.curves, transform.mixing, bounds, background
        )


def cover_for(
    mixture: ColourMixture, probes: Probes, margins: Margins, light: np.ndarray
) -> Cover | None:
    """None if the frame has no margin, or only such as the model has learned."""
    if not margins.outer:
        return None
    misfits, classes = mixture.nearest(probes.lit(light))
    painted = np.zeros(len(classes), bool)
    for area in margins.areas:
        own = probes.only(area.members)
        if mixture.has_margin(own.logs) or mixture.has_margin(
            own.lit(light).logs
        ):  # a fill is unlit
            painted |= area.members
    is_background = margins.background if margins.background.any() else classes == 0
    is_background = is_background & ~margins.members
    if not is_background.any():
        return None
    foreign, background_class = [], np.bincount(classes[is_background]).argmax()
    for area in margins.outer:
        is_known = np.median(misfits[area.members]) < _FOREIGN
        # Beside the frame's own blank background, a second one would only mislead.
        is_second = margins.background.any() and (
            np.mean(classes[area.members] == background_class) > 0.5
        )
        is_black_fill = not area.reach and not (area.colour > 0).any()
        is_second = is_second or (margins.background.any() and is_black_fill)
        if not painted[area.members].any() and (is_second or not is_known):
            foreign.append(area.bounds)
    colour = np.median(probes.logs[painted if painted.any() else is_background], axis=0)
    return Cover(np.array(foreign), np.exp(colour) - BLACK) if foreign else None


@dataclass(frozen=True, eq=False)
class _CoveringTransform(IntensityTransform):
    bounds: np.ndarray
    background: np.ndarray

    def apply(self, block: np.ndarray) -> np.ndarray:
        from scipy.ndimage import maximum_filter, uniform_filter

        matches = np.zeros(block.shape[1:], bool)
        for low, high in self.bounds[..., None, None, None]:
            matches |= ((block >= low) & (block <= high)).all(axis=0)
        if matches.any():
            is_solid = uniform_filter(matches, _SQUARE, output=np.float32) > _SOLID
            block[:, maximum_filter(is_solid, _SQUARE)] = self.background[:, None]
        return super().apply(block)
