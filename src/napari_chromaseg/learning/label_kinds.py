"""Telling painted strokes, in which 0 is unpainted, from masks, in which 0 is the background."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..defaults import MAX_PAINTED_PIXELS
from ..errors import InputError
from ..images.ground import has_light_ground
from ..images.image import Image
from .label_edges import edge_strengths
from .strokes import Strokes

STROKES, MASK, OBJECTS, INVERTED = "strokes", "mask", "objects", "inverted"
CHOICES = [
    ("Strokes: 0 is unpainted", STROKES),
    ("A whole mask: 0 is background", MASK),
    ("A whole mask, one number per object", OBJECTS),
    ("A whole mask: black objects on white", INVERTED),
]
BACKGROUND_ID, OBJECT_ID = 1, 2

_FULL_SCALE = (255, 65535, 0xFFFFFF)  # white, which nobody chooses as a brush's number
_FEWEST_EVIDENT_OBJECTS = 4  # fewer single patches could as well be classes
_MANY_OBJECTS = 12
_MOST_LIKELY_CLASSES = 20  # more classes of a single stroke each are too odd to assume
_NO_EDGE, _CLEAR_EDGE = 0.35, 0.45  # of `edge_strengths`
_A_FEW_DABS = 400  # pixels
_SAMPLED_IMAGES = 8
_REACH = 1024  # pixels around a labelled one, within which patches are counted


def as_strokes(
    images: Sequence[Image], labels: Sequence[Strokes], labels_are: str = "auto"
) -> tuple[list[Strokes], dict[int, str]]:
    """`labels` with a class for every labelled pixel, and names for the classes that this adds.

    A mask's background becomes class 1. The objects of a binary mask, or of one with a number per
    object, become class 2. Other classes keep their numbers, unless 1 is taken: then all move up.
    """
    if labels_are not in ("auto", STROKES, MASK, OBJECTS, INVERTED):
        raise InputError(
            f"Labels are strokes, mask, objects, inverted or auto, not '{labels_are}'."
        )
    kind = label_kind(images, labels) if labels_are == "auto" else labels_are
    if kind is None:
        raise InputError(_question(labels))
    if kind == STROKES or (kind == MASK and not any(map(_has_zero, labels))):
        return list(labels), {}
    if (pixels := sum(math.prod(part.shape) for part in labels)) > MAX_PAINTED_PIXELS:
        raise InputError(
            f"The masks have {pixels:,} pixels, and the limit is {MAX_PAINTED_PIXELS:,}. "
            "A few images or crops are enough to learn from."
        )
    labels = [_with_hard_edges(part) for part in labels]
    if kind == INVERTED:
        labels = [Strokes.of(part.dense() == 0) for part in labels]
    ids = _ids(labels)
    if kind == OBJECTS or len(ids) == 1:
        classes = [np.full(part.ids.shape, OBJECT_ID, np.uint8) for part in labels]
        names = {OBJECT_ID: "Object"}
    elif BACKGROUND_ID in ids:
        classes = [part.ids.astype(np.min_scalar_type(ids[-1] + 1)) + 1 for part in labels]
        names = {value + 1: f"Mask value {value}" for value in ids}
    else:
        classes, names = [part.ids for part in labels], {}
    return list(map(_completed, labels, classes)), {BACKGROUND_ID: "Background", **names}


def label_kind(images: Sequence[Image], labels: Sequence[Strokes]) -> str | None:
    """One of `CHOICES`, for all the labels together; None if the user has to say."""
    pairs = [
        (image, _with_hard_edges(part))
        for image, part in zip(images, labels, strict=True)
        if part.ids.size and _has_zero(part)
    ]
    if not pairs:
        return STROKES
    ids = _ids([part for _, part in pairs])
    if len(ids) == 1 and ids[0] in _FULL_SCALE:
        return _kind_of_binary(pairs)
    if 1 < len(ids) < _MANY_OBJECTS and max(part.ids.size for _, part in pairs) < _A_FEW_DABS:
        return STROKES  # which may lie on edges by chance
    if len(ids) >= _FEWEST_EVIDENT_OBJECTS and _are_single_patches(pairs):
        return _kind_of_patches(pairs, len(ids))
    weakest = min(edge_strengths(pairs), default=0)  # among strokes, that of the background
    if weakest < _NO_EDGE:
        return STROKES
    # Regions that were filled to their borders look just like a mask of several classes.
    return _kind_of_binary(pairs) if ids == [1] and weakest >= _CLEAR_EDGE else None


def _kind_of_binary(pairs: Sequence[tuple[Image, Strokes]]) -> str | None:
    """Black shapes on a surrounding white ground are the objects, as in evaluation."""
    votes = [
        has_light_ground(part.dense(bool).reshape(-1, 1, *part.shape[-2:])) for _, part in pairs
    ]
    return INVERTED if all(votes) else None if any(votes) else MASK


def _kind_of_patches(pairs: Sequence[tuple[Image, Strokes]], count: int) -> str | None:
    """Numbers that are one patch each stand for objects, or for classes of one stroke each."""
    if count < _MANY_OBJECTS:
        weakest = min(edge_strengths(pairs), default=0)
        return STROKES if weakest < _NO_EDGE else OBJECTS if weakest >= _CLEAR_EDGE else None
    merged = [(image, replace(part, ids=np.ones_like(part.ids))) for image, part in pairs]
    strength = min(edge_strengths(merged), default=0)
    if strength >= _CLEAR_EDGE:
        return OBJECTS
    return STROKES if strength < _NO_EDGE and count <= _MOST_LIKELY_CLASSES else None


def _question(labels: Sequence[Strokes]) -> str:
    ids = _ids(labels)
    listed = ", ".join(map(str, ids)) if len(ids) <= _MANY_OBJECTS else f"{len(ids)} other numbers"
    return (
        f"The labels hold 0 and {listed}, and may be strokes or a whole mask. Say which with "
        "labels_are= in Python, or --labels-are on the command line: 'strokes' if 0 is unpainted, "
        "'mask' if 0 is the background, 'objects' if each object has its own number, or "
        "'inverted' if the objects are black."
    )


def _has_zero(labels: Strokes) -> bool:
    return labels.ids.size < math.prod(labels.shape)


def _ids(labels: Sequence[Strokes]) -> list[int]:
    return sorted({value for part in labels for value in part.counts()})


def _completed(labels: Strokes, classes: np.ndarray) -> Strokes:
    ids = np.full(math.prod(labels.shape), BACKGROUND_ID, classes.dtype)
    ids[labels.indices] = classes
    return Strokes(labels.shape, np.arange(len(ids)), ids)


def _with_hard_edges(labels: Strokes) -> Strokes:
    """A black and white mask without the greys of anti-aliasing or JPEG."""
    if labels.ids.max(initial=0) != 255:
        return labels
    counts = np.bincount(labels.ids)
    greys = counts[32:224]
    is_soft = np.count_nonzero(counts) > 4 and counts[224:].sum() > 10 * greys.max()
    if not is_soft or counts[255] < 3 * np.median(counts[counts > 0]):
        return labels
    white = labels.indices[labels.ids > 127]
    return Strokes(labels.shape, white, np.full(len(white), 255, np.uint8))


def _are_single_patches(pairs: Sequence[tuple[Image, Strokes]]) -> bool:
    """Whether nearly every number is one connected patch, in one plane of each image."""
    from skimage.measure import label

    patches = []
    for image, labels in pairs[:: math.ceil(len(pairs) / _SAMPLED_IMAGES)]:
        along = dict(
            zip(image.label_axes, np.unravel_index(labels.indices, labels.shape), strict=True)
        )
        middle, near = len(labels.ids) // 2, np.ones(len(labels.ids), bool)
        for axis, places in along.items():
            near &= np.abs(places - places[middle]) <= (_REACH if axis in "YX" else 0)
        y, x = (along[axis][near] - along[axis][near].min() for axis in "YX")
        plane = np.zeros((y.max() + 1, x.max() + 1), labels.ids.dtype)
        plane[y, x] = labels.ids[near]
        firsts = np.unique(np.asarray(label(plane))[y, x], return_index=True)[1]
        patches += np.unique(labels.ids[near][firsts], return_counts=True)[1].tolist()
    return bool(np.mean(np.equal(patches, 1)) >= 0.8)
