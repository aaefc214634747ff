"""What a mask's numbers stand for: classes or single objects."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..defaults import MAX_CLASSES, MAX_CLUSTERS
from .counting import Overlaps, looked_up
from .masks import Mask, not_a_mask

BACKGROUND, OBJECTS = 0, 1  # the two classes of a mask with one id per object

_FEWEST_EVIDENT_OBJECTS = 4  # fewer single patches could as well be classes
_FEW = 16


@dataclass(frozen=True, eq=False)
class Side:
    """A mask as classes. With one id per object, these are BACKGROUND and OBJECTS."""

    mask: Mask
    has_object_ids: bool

    @property
    def values(self) -> list[int]:
        return list(np.unique(self._value_of_code).tolist())

    @property
    def index_of_code(self) -> np.ndarray:
        """For each of the mask's codes, its place in `values`."""
        return np.unique(self._value_of_code, return_inverse=True)[1]

    def name_of(self, value: int) -> str:
        if self.has_object_ids and value in (BACKGROUND, OBJECTS):
            return "objects" if value == OBJECTS else "background"
        return self.mask.name_of(value)

    @property
    def _value_of_code(self) -> np.ndarray:
        if not self.has_object_ids:
            return self.mask.values
        return np.where(self.mask.values == _background_of_objects(self.mask), BACKGROUND, OBJECTS)


def evidently_objects(mask: Mask) -> bool:
    """Whether the mask alone shows that it has one id per object."""
    return int(np.count_nonzero(mask.values)) >= _FEWEST_EVIDENT_OBJECTS and could_be_objects(mask)


def holds_objects(mask: Mask, other: Mask, found: Overlaps) -> bool:
    """Whether a predicted `mask` has one id per object, given the reference `other`.

    `found` has the prediction's codes first.
    """
    if not could_be_objects(mask):
        return False
    if len(mask.values) > _FEW or evidently_objects(other):
        return True
    if evidently_objects(mask):  # unless the other has as many classes, each in several pieces
        return len(other.values) != len(mask.values) or could_be_objects(other)
    if len(other.values) != 2:
        return False
    # Two or three patches are objects if the other mask gives several of them its one class.
    table = _dense(found, mask, other)[1:]
    return bool(np.count_nonzero(table[:, 1] > table[:, 0]) >= 2)


def check_classes(mask: Mask, may_be_clusters: bool) -> None:
    """Refuse a picture that was chosen in place of a mask."""
    numbered_in_turn = int(mask.values[-1]) <= len(mask.values) < MAX_CLUSTERS
    limit = MAX_CLUSTERS + 1 if may_be_clusters or numbered_in_turn else MAX_CLASSES + 1
    if len(mask.values) > limit:
        raise not_a_mask(mask.name)


def could_be_objects(mask: Mask) -> bool:
    is_object = mask.values != _background_of_objects(mask)
    count = int(is_object.sum())
    if count < 2:
        return False
    if count > MAX_CLUSTERS and not mask.is_colour and _is_patchy(mask):
        return True
    if count > _FEW:  # some objects may be cut in two by a neighbour
        return bool(np.mean(mask.pieces[is_object] < 2.5) >= 0.8 and _is_patchy(mask))
    if mask.values[0] != 0 or np.mean(mask.pieces[is_object] < 1.5) < 0.8:
        return False
    return count >= 2 * _FEWEST_EVIDENT_OBJECTS or not _one_inside_another(mask)


def _is_patchy(mask: Mask) -> bool:
    """Whether neighbouring pixels mostly agree, as in no picture."""
    sample = mask.codes.reshape(-1, mask.codes.shape[-1])[:: 1 + mask.codes.size // 2**22]
    return bool(np.count_nonzero(sample[:, 1:] != sample[:, :-1]) < 0.6 * sample.size)


def _one_inside_another(mask: Mask) -> bool:
    """As a nucleus lies inside its cytoplasm: these are classes."""
    boxes = ndimage.find_objects(mask.codes)
    starts = np.array([[side.start for side in box[-2:]] for box in boxes])
    stops = np.array([[side.stop for side in box[-2:]] for box in boxes])
    for inner, box in enumerate(boxes):
        for outer in np.flatnonzero(
            (starts < starts[inner]).all(1) & (stops > stops[inner]).all(1)
        ):
            around = (*box[:-2], *(slice(side.start - 1, side.stop + 1) for side in box[-2:]))
            if looked_up(np.arange(len(boxes) + 1) == outer + 1, mask.codes[around]).any():
                return True
    return False


def _background_of_objects(mask: Mask) -> int:
    """0; but without a 0, the lowest value if it is far larger than an object."""
    lowest_is_ground = 0 not in mask.values and mask.counts[0] > 20 * np.median(mask.counts)
    return int(mask.values[0]) if lowest_is_ground else 0


def _dense(found: Overlaps, first: Mask, second: Mask) -> np.ndarray:
    table = np.zeros((len(first.values), len(second.values)), np.int64)
    table[found.first, found.second] = found.pixels
    return table
