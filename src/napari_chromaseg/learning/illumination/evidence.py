"""Whether a frame gives good evidence of another light. Without it, nothing is corrected."""

import math
from itertools import product
from typing import NamedTuple, cast

import numpy as np

from ...images.image import Frame, Image
from ...images.intensity import IntensityRange
from ...images.sampling import survey_tiles
from ...images.tiles import Tile
from .covering import Cover, cover_for
from .estimation import likeliest_light
from .mixture import ColourMixture, Match
from .probes import Probes, survey

_SURVEYED, _FITTED, _FEWEST = 3000, 800, 30  # probes
_SURVEYED_IN_VERSION_1 = 600
_READ_WHOLE_UP_TO = 2**22  # pixels in a frame
_PATCH, _PATCHES_PER_SIDE = 128, 8
# Strangeness is the misfit of colours, against that of the training images.
_FAMILIAR_TO_STRANGE, _CLEARLY_STRANGE, _IMPLAUSIBLE = (0.8, 1.3), 1.5, 6.0
_TYPICAL_AREA = 200**2  # pixels: a smaller field is often strange under unchanged light
_NARROWEST_WITH_MARGIN = 96  # pixels: in less, a gap between objects looks like a margin
_TRACE = 0.15  # of a field
_GROWN = 1.3  # times the objects of a field that looked empty
_BETTER = 1.3  # times less strange: evidence enough where colour hardly separates the classes
_DISTINCT = 0.45  # of the separation between objects and background in training
_WELL_FITTED, _SPOILT = 2.0, 4.0  # misfit of a pixel; and times that, after a wrong correction
_SUBSTANTIAL = 0.2  # of a field


class FrameCorrection(NamedTuple):
    light: np.ndarray  # as `likeliest_light` gives it
    cover: Cover | None = None


def frame_correction(
    mixture: ColourMixture, image: Image, span: IntensityRange, frame: Frame
) -> FrameCorrection:
    probes, margins = survey(image, span, _surveyed_tiles(image, frame), _SURVEYED)
    pixels = math.prod(image.extent)
    if margins.areas and mixture.has_blank_objects:
        light = _supported_light(mixture, probes, pixels)
        if all(mixture.has_margin(probes.only(a.members).lit(light).logs) for a in margins.areas):
            return FrameCorrection(light)
    inside = probes.only(~margins.members)
    light = _supported_light(mixture, inside, pixels * len(inside.logs) / min(_SURVEYED, pixels))
    has_room = min(image.extent[1:]) >= _NARROWEST_WITH_MARGIN
    cover = cover_for(mixture, probes, margins, light, span) if has_room else None
    return FrameCorrection(light, cover)


def _supported_light(mixture: ColourMixture, probes: Probes, area: float) -> np.ndarray:
    """As much of the likeliest correction as the probes of a field of `area` pixels support."""
    unchanged = _unchanged(probes)
    if len(probes.logs) < _FEWEST:
        return unchanged
    before = mixture.match(probes.logs)
    strangeness = before.strangeness * min(area / _TYPICAL_AREA, 1)
    # Colours that look familiar are left alone, whatever their mix.
    if not (amount := np.interp(strangeness, _FAMILIAR_TO_STRANGE, [0, 1])):
        return unchanged
    light = likeliest_light(mixture, probes.thinned(_FITTED))
    logs = probes.lit(light).logs
    after = mixture.match(logs)
    if after.object_share > 1 - _TRACE or _spoils(before, after):
        return unchanged
    if strangeness < _IMPLAUSIBLE:
        # One class alone could be the other under another light, so both must be in view.
        looked_empty = before.object_share < _TRACE
        has_grown = after.object_share > _GROWN * before.object_share
        separation = mixture.separation(logs, after.is_object)
        fits_better = strangeness > _BETTER * max(after.strangeness, 1)
        # Shading in an empty field never lies as far apart as the classes did in training.
        is_convincing = strangeness >= _CLEARLY_STRANGE or (fits_better and separation > 1)
        if looked_empty and has_grown and not is_convincing:
            return unchanged
        shows_both = separation > _DISTINCT
        stays_empty = looked_empty and not has_grown
        if not (stays_empty or shows_both or (fits_better and after.object_share > _TRACE)):
            return unchanged
    return cast(np.ndarray, unchanged + float(amount) * (light - unchanged))


def _spoils(before: Match, after: Match) -> bool:
    """Whether a part of the frame was as in training, and would be given up to fit the rest."""
    fitted = before.misfits < _WELL_FITTED
    if fitted.mean() < _SUBSTANTIAL:
        return False
    shows_both = _TRACE / 3 < before.is_object[fitted].mean() < 1 - _TRACE
    worsening = np.median(after.misfits[fitted]) / max(np.median(before.misfits[fitted]), 1)
    return bool(shows_both and worsening > _SPOILT)


def _correction_of_version_1(
    mixture: ColourMixture, image: Image, span: IntensityRange, frame: Frame
) -> FrameCorrection:
    """Keeps the masks of earlier models, except where a foreign margin would wreck them."""
    probes, margins = survey(image, span, survey_tiles(image, [frame]), _SURVEYED_IN_VERSION_1)
    if margins.outer and min(image.extent[1:]) >= _NARROWEST_WITH_MARGIN:
        light = _light_of_version_1(mixture, probes.only(~margins.members))
        margins = margins._replace(background=np.zeros_like(margins.members))
        if cover := cover_for(mixture, probes, margins, light, span):
            return FrameCorrection(light, cover)
    return FrameCorrection(_light_of_version_1(mixture, probes))


def _light_of_version_1(mixture: ColourMixture, probes: Probes) -> np.ndarray:
    unchanged = _unchanged(probes)
    if not len(probes.logs):
        return unchanged
    before = mixture.match(probes.logs)
    if not (amount := np.interp(before.strangeness, _FAMILIAR_TO_STRANGE, [0, 1])):
        return unchanged
    light = unchanged + amount * (likeliest_light(mixture, probes) - unchanged)
    after = mixture.match(probes.lit(light).logs)
    is_full = before.object_share > 1 - _TRACE and not _TRACE < after.object_share < 1 - _TRACE
    return unchanged if is_full and before.strangeness < _IMPLAUSIBLE else light


RULES = {1: _correction_of_version_1, 2: frame_correction}


def _unchanged(probes: Probes) -> np.ndarray:
    channels = probes.logs.shape[1]
    return np.array([np.zeros(channels), np.ones(channels)])


def _surveyed_tiles(image: Image, frame: Frame) -> list[Tile]:
    """All of a small frame. Of a large one, enough patches to find the tissue on a slide."""
    depth, *plane = image.extent
    if math.prod(image.extent) <= _READ_WHOLE_UP_TO:
        return [Tile(frame, tuple(slice(0, size) for size in image.extent))]
    middles = (np.arange(_PATCHES_PER_SIDE) + 0.5) / _PATCHES_PER_SIDE
    starts = [np.unique((middles * size).astype(int) // _PATCH * _PATCH) for size in plane]
    corners = list(product(*(along.tolist() for along in starts)))
    tiles = []
    for number in range(max(len(corners), len(middles))):
        z = int(depth * middles[(number + number // len(middles)) % len(middles)])
        sides = zip(corners[number % len(corners)], plane, strict=True)
        patch = (slice(start, min(start + _PATCH, size)) for start, size in sides)
        tiles.append(Tile(frame, (slice(z, z + 1), *patch)))
    return tiles
