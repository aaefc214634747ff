"""Checking that images and their strokes belong together."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from ...errors import InputError
from ...images.axes import Shape, without_channels
from ...images.image import Image, as_image
from ..label_kinds import STROKES, as_strokes, label_kind
from ..strokes import Strokes


class PaintedImages(NamedTuple):
    images: list[Image]
    strokes: list[Strokes]
    class_names: dict[int, str]  # of the classes that reading a mask added


def paired(
    images: Any,
    labels: Any,
    axes: str | None,
    spacing: Sequence[float] | None,
    channels: Sequence[int] | None,
    labels_are: str,
) -> PaintedImages:
    """The images that have paint, and their strokes, from one pair or from two lists."""
    given = [
        (image, Strokes.of(own))
        for image, own in zip(*as_lists(images, labels), strict=True)
        if own is not None
    ]

    def checked(image: Any, strokes: Strokes) -> Image:
        result = as_image(image, axes, spacing, channels, partial(_fits, strokes.shape))
        check_shape(result, strokes)
        return result

    kept = [(checked(image, own), own) for image, own in given if own.ids.size]
    if not kept:
        raise InputError("Nothing is painted yet. Paint a few strokes of at least two classes.")
    if labels_are == "auto":
        labels_are = label_kind(*zip(*kept, strict=True)) or labels_are
    if labels_are != STROKES:  # an empty mask is all background, but empty strokes say nothing
        kept = [(checked(image, own), own) for image, own in given]
    images, labels = map(list, zip(*kept, strict=True))
    return PaintedImages(images, *as_strokes(images, labels, labels_are))


def as_lists(images: Any, strokes: Any) -> tuple[Sequence[Any], Sequence[Any]]:
    several = [isinstance(given, list | tuple) for given in (images, strokes)]
    if not any(several):
        return [images], [strokes]
    if not all(several) or len(images) != len(strokes):
        raise InputError("Give one image and its strokes, or two lists of the same length.")
    return images, strokes


def check_shape(image: Image, strokes: Strokes) -> None:
    if image.label_shape != strokes.shape:
        raise InputError(
            f"The strokes have the shape {strokes.shape}, but the image {image.shape} with axes "
            f"{image.axes} needs {image.label_shape}. Paint on a Labels layer made for this image."
        )


def _fits(strokes_shape: Shape, axes: str, shape: Shape) -> bool:
    return without_channels(axes, shape) == strokes_shape
