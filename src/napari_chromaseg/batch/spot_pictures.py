"""What the user is shown of a spot: its surroundings and a mark, never the mask."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..evaluation.spot_check.census import Spot
from ..evaluation.spot_check.check import SpotCheck
from ..evaluation.spot_check.surroundings import surroundings
from ..images.image import Image
from ..images.sampling import survey_pixels
from .drawing import as_rgb

REACHES = (12, 30, 75, 150)  # pixels shown on each side of the spot, from near to far
USUAL_REACH = REACHES[1]

_SURVEYED = 2**16  # pixels, which set one contrast for all spots of an image
_BEYOND_THE_EDGE = 40
_MARK_COLOURS = ((0, 0, 0), (255, 230, 0))  # seen on any ground


class SpotPicture(NamedTuple):
    pixels: np.ndarray  # 8-bit (Y, X, 3)
    centre: tuple[int, int]

    def enlarged(self, reach: int, side: int) -> np.ndarray:
        """`side` pixels square, with four marks that point at the spot and leave it clear."""
        offsets = np.rint((np.arange(side) - (side - 1) / 2) * (2 * reach + 1) / side).astype(int)
        padded = np.pad(self.pixels, [(1, 1), (1, 1), (0, 0)], constant_values=_BEYOND_THE_EDGE)
        rows, columns = (offsets + centre + 1 for centre in self.centre)
        picture: np.ndarray = padded.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
        middle, gap, length = side // 2, side // (4 * reach + 2) + 5, side // 14
        for rim, colour in zip((1, 0), _MARK_COLOURS, strict=True):
            across = slice(middle - 1 - rim, middle + 1 + rim)
            for start in (middle - gap - length, middle + gap):
                along = slice(start - rim, start + length + rim)
                picture[across, along] = picture[along, across] = colour
        return picture


def spot_pictures(check: SpotCheck, spots: Sequence[Spot]) -> Iterator[tuple[Spot, SpotPicture]]:
    """Each image is opened once, in the order in which its first spot comes."""
    by_image = defaultdict(list)
    for spot in spots:
        by_image[spot.image].append(spot)
    for number, own in by_image.items():
        image = check.images[number].image()
        is_photo = (
            image.data.dtype == np.uint8 and image.axes[-1] in "CS" and image.channels == (0, 1, 2)
        )
        survey = None if is_photo else survey_pixels(image, image.frames[:1], _SURVEYED).T
        for spot in own:
            yield spot, _picture(image, spot, survey)


def _picture(image: Image, spot: Spot, survey: np.ndarray | None) -> SpotPicture:
    stored, centre = surroundings(image, spot.position, REACHES[-1])
    values = image.colours(stored)[0]
    if survey is None:
        return SpotPicture(as_rgb(values, is_photo=True), centre)
    # Stretched together with the whole image's colours, so that empty ground stays empty.
    flat = values.reshape(len(values), -1)
    rgb = as_rgb(np.hstack([flat, survey])[:, None], is_photo=False)[0, : flat.shape[1]]
    return SpotPicture(rgb.reshape(*values.shape[1:], 3), centre)
