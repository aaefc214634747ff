"""The images of a spot check, opened only while they are needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...errors import InputError
from ...images.axes import without_channels
from ...images.image import Image, as_image
from ...model import Model


@dataclass(frozen=True, eq=False)
class CheckedImage:
    """Each function may be called several times, on any thread."""

    name: str
    image: Callable[[], Image]
    mask: Callable[[], Any] | None = None  # None if the model makes it
    regions: Callable[[Image], Any] | None = None  # whatever `as_regions` takes
    group: str | None = None
    strokes: Any = None  # for the model


def checked_images(
    model: Model | None,
    images: Any,
    masks: Any,
    strokes: Any,
    regions: Any,
    groups: Sequence[Any] | None,
    axes: str | None,
    spacing: Sequence[float] | None,
) -> list[CheckedImage]:
    """What a caller gave for one image or for a list, as one list."""
    from ...measurement.regions import Region

    is_list = isinstance(images, list | tuple)
    listed = list(images) if is_list else [images]
    if not listed:
        raise InputError("There are no images to check.")
    if all(isinstance(image, CheckedImage) for image in listed):
        return listed
    if model is None and masks is None:
        raise InputError("Give a model, or the masks to check.")

    def each(given: Any, what: str) -> list[Any]:
        if given is None or not is_list:
            return [given] * len(listed)
        if not isinstance(given, list | tuple) or len(given) != len(listed):
            raise InputError(f"Give the {what} as a list, with one for each of the images.")
        return list(given)

    def opened(image: Any, mask: Any) -> Image:
        if model is not None:
            return model.signature.accept(image, axes, spacing)
        return as_image(
            image, axes, spacing, fits=lambda *reading: without_channels(*reading) == mask.shape
        )

    is_shared = not isinstance(regions, list | tuple) or any(isinstance(r, Region) for r in regions)
    columns = zip(
        listed,
        each(masks, "masks"),
        [regions] * len(listed) if is_shared else each(regions, "regions"),
        each(None if groups is None else list(groups), "groups") if is_list else [None],
        each(strokes, "strokes"),
        strict=True,
    )
    return [
        CheckedImage(
            f"image {number}",
            partial(opened, image, mask),
            None if mask is None else partial(_itself, mask),
            None if own_regions is None else partial(_itself, own_regions),
            None if group is None else str(group),
            painted,
        )
        for number, (image, mask, own_regions, group, painted) in enumerate(columns)
    ]


def _itself(value: Any, *_: Any) -> Any:
    return value
