"""Checking that images and their strokes belong together."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ...errors import InputError
from ...images.axes import Shape, without_channels
from ...images.image import Image, as_image
from ..strokes import Strokes


def paired(
    images: Any,
    strokes: Any,
    axes: str | None,
    spacing: Sequence[float] | None,
    channels: Sequence[int] | None,
) -> tuple[list[Image], list[Strokes]]:
    """The images that have paint, and their strokes, from one pair or from two lists."""
    checked = []
    for image, labels in zip(*as_lists(images, strokes), strict=True):
        if labels is None or not len((painted := Strokes.of(labels)).ids):
            continue
        image = as_image(image, axes, spacing, channels, partial(_fits, painted.shape))
        check_shape(image, painted)
        checked.append((image, painted))
    if not checked:
        raise InputError("Nothing is painted yet. Paint a few strokes of at least two classes.")
    return [image for image, _ in checked], [painted for _, painted in checked]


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
