"""The errors that a check found, as strokes to learn from."""

from collections import defaultdict

import numpy as np

from ...images.image import Image
from ...learning.strokes import Strokes
from .check import SpotCheck
from .surroundings import surroundings

_REACH = 2  # pixels


def strokes_for_errors(check: SpotCheck) -> dict[int, Strokes]:
    """For each image with errors: a dab on each, over the nearby pixels that look most like it."""
    errors = defaultdict(list)
    for spot, class_id in check.errors:
        if class_id:  # 0 cannot be painted
            errors[spot.image].append((spot.position, class_id))
    strokes = {}
    for number, own in errors.items():
        image = check.images[number].image()
        painted = {index: c for position, c in own for index in _dab(image, position).tolist()}
        painted |= {int(np.ravel_multi_index(place, image.label_shape)): c for place, c in own}
        indices, ids = np.array(sorted(painted.items())).T
        strokes[number] = Strokes(
            image.label_shape, indices, ids.astype(np.min_scalar_type(ids.max()))
        )
    return strokes


def _dab(image: Image, position: tuple[int, ...]) -> np.ndarray:
    stored, (row, column) = surroundings(image, position, _REACH)
    colours = np.nan_to_num(image.colours(stored)[0])
    unlike = ((colours - colours[:, row, column, None, None]) ** 2).sum(axis=0)
    rows, columns = np.nonzero(unlike <= np.quantile(unlike, 0.25))
    offsets = {"Y": rows - row, "X": columns - column}
    places = [p + offsets.get(a, 0 * rows) for a, p in zip(image.label_axes, position, strict=True)]
    return np.asarray(np.ravel_multi_index(places, image.label_shape))
