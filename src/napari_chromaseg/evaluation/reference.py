"""What a reference's 0 means, from the reference alone.

Were the prediction consulted, a worse one could change the reading and score better.
"""

import numpy as np
from scipy import ndimage

from ..defaults import MAX_CLASSES
from ..images.ground import has_light_ground
from ..measurement.boundaries import outline
from ..measurement.counting import looked_up
from ..measurement.masks import Mask
from ..measurement.numbering import BACKGROUND, Side, evidently_objects

_STRAIGHT_RUN = 8  # pixels of border in one line
_STRAIGHT_SHARE = 0.9  # of a border that was ruled; of a natural one, less than half
_FEWEST_ENCLOSED = 3
_EVEN_DEPTH = 0.42  # mean over largest depth: a half across a line, a third across a disc
_STROKE_LENGTH = 4  # widths
_MOST_SEEN = 2048  # pixels along each side of the plane that is looked at


def background_of(reference: Side, unannotated: int | None) -> int | None:
    """The class that holds no objects: 0, or else 1; or the light ground of dark shapes."""
    if reference.has_object_ids or (reference.mask.is_bool and len(reference.values) == 1):
        return BACKGROUND
    values = [value for value in reference.values if value != unannotated]
    mask = reference.mask
    is_black_and_white = len(values) == len(mask.values) == 2 and mask.values[0] == 0
    if is_black_and_white and has_light_ground(mask.codes == 1):
        return values[1]
    return next((value for value in (0, 1) if value in values), None)


def could_be_unannotated(reference: Mask) -> bool:
    """Whether 0 lies beside a 1, which in painted labels is the background, and other classes."""
    return reference.values[:2].tolist() == [0, 1] and 3 <= len(reference.values) <= MAX_CLASSES + 1


def zero_is_unannotated(reference: Mask) -> bool:
    """Whether the reference is plainly brush strokes, or a ruled part of an annotation."""
    if not could_be_unannotated(reference):
        return False
    planes = reference.codes.reshape(-1, *reference.codes.shape[-2:])
    is_blank = ~planes.any(axis=(1, 2))
    plane = planes[np.argmax([np.count_nonzero(plane == 1) for plane in planes])]
    if plane.all():  # whole planes were annotated, and others not at all
        return bool(is_blank.any())
    y, x = np.unravel_index(np.argmax(plane == 1), plane.shape)
    left = max(int(x) - _MOST_SEEN // 2, 0)
    plane = plane[max(y - 1, 0) : y + _MOST_SEEN, left : left + _MOST_SEEN]
    if not is_painted_in_strokes(reference, 0):
        return _is_ruled_off(plane)
    return _is_brushed(plane > 0 if evidently_objects(reference) else plane == 1)


def is_painted_in_strokes(reference: Mask, unannotated: int) -> bool:
    """Whether little is annotated, and its classes seldom meet, as they do along any outline."""
    is_annotated = reference.values != unannotated
    if reference.counts[is_annotated].sum() > reference.counts.sum() / 2:
        return False
    annotated = looked_up(is_annotated, reference.codes)
    numbers = reference.codes.astype(np.min_scalar_type(len(reference.values))) + 1
    meeting = np.count_nonzero(outline(numbers, annotated))
    return bool(meeting < 0.1 * np.count_nonzero(outline(annotated)))


def _is_ruled_off(plane: np.ndarray) -> bool:
    """Whether 0 ends in straight lines, while the classes meet along natural outlines."""
    towards_zero, between_classes = [], []
    for view in (plane, plane.T):
        before, after = view[:-1], view[1:]
        towards_zero.append((before == 0) != (after == 0))
        between_classes.append((before != after) & (before > 0) & (after > 0))
    if not (_straight(towards_zero) >= _STRAIGHT_SHARE and _straight(between_classes) < 0.5):
        return False
    # One square thing with something inside it may as well be an object.
    rims = plane[0], plane[-1], plane[:, 0], plane[:, -1]
    is_cut_off = sum(bool(rim.any()) for rim in rims) >= 2
    return is_cut_off or int(ndimage.label(plane > 1)[1]) >= _FEWEST_ENCLOSED


def _straight(borders: list[np.ndarray]) -> float:
    """The share of the border's pixels that lie in long runs along a row; NaN without any."""
    edges = [np.flatnonzero(np.diff(border, prepend=False, append=False)) for border in borders]
    runs = np.concatenate([ends[1::2] - ends[::2] for ends in edges])
    return float(runs[runs >= _STRAIGHT_RUN].sum() / runs.sum()) if runs.size else np.nan


def _is_brushed(painted: np.ndarray) -> bool:
    """Whether the pieces are lines of an even width."""
    padded = np.pad(painted, 1)
    pieces, count = ndimage.label(padded, np.ones((3, 3)))
    depth = np.asarray(ndimage.distance_transform_edt(padded))[padded] - 0.5
    piece_of = pieces[padded] - 1
    deepest = np.zeros(count)
    np.maximum.at(deepest, piece_of, depth)
    lengths = np.bincount(piece_of) / (2 * deepest) ** 2
    is_even = np.mean(depth / deepest[piece_of]) >= _EVEN_DEPTH
    return bool(is_even and np.mean(lengths[piece_of]) >= _STROKE_LENGTH)
