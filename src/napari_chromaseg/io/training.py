"""Images and their painted labels, from files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from shapely.affinity import scale

from ..errors import InputError
from ..evaluation.outlines import kind_of, numbered_kinds
from ..images.axes import Shape, without_channels
from ..images.image import Image
from ..learning.label_kinds import BACKGROUND_ID, MASK, OBJECT_ID
from ..learning.strokes import Strokes
from ..measurement.outlines import UNCLASSIFIED, Outline, outlines_to_labels
from ..storage.archive import read_archive
from ..storage.faults import reading
from .finding import find_images
from .folders import is_folder
from .outlines import read_outlines
from .pairs import is_drawn, is_named_as_labels, label_files, paired_by_name
from .reading import describe, open_image, open_labels
from .references import ImageRef


class Labelled(NamedTuple):
    pairs: dict[ImageRef, ImageRef]  # each image's labels
    unlabelled: list[ImageRef]


class TrainingFiles(NamedTuple):
    images: list[Image]
    labels: list[Strokes]
    class_names: dict[int, str]  # with those of the outlines
    labels_are: str


@dataclass(frozen=True)
class ImageOptions:
    """What replaces the files' own description."""

    axes: str | None = None
    spacing: Sequence[float] | None = None
    unit: str | None = None
    level: int = 0


def labelled_images(images: list[Path], labels: list[Path], pattern: str | None = None) -> Labelled:
    """Pair them by name. In a folder that holds both, names such as a_mask.tif mark the labels."""
    for path in images:
        with reading(path):
            pass
    found = find_images(images, pattern)
    for ref, cause in found.failed.items():
        raise InputError(f"{ref}: {cause}")
    places = {path.resolve() for path in images}
    mixed = [path for path in labels if path.resolve() in places]
    marks = label_files([path for path in labels if path not in mixed])
    marks += [ref for ref in label_files(mixed) if is_drawn(ref) or is_named_as_labels(ref)]
    taken = {ref.path for ref in marks}
    pictures = [ref for ref in found.images if ref.path not in taken]
    if not pictures or not marks:
        raise InputError(
            "Name the images and the labels as separate files or folders, or end the names of the "
            "labels in _mask, _masks or _labels."
        )
    if len(pictures) == len(marks) == 1 and not any(map(is_folder, [*images, *labels])):
        return Labelled({pictures[0]: marks[0]}, [])
    pairs, unpaired = paired_by_name(pictures, marks)
    for ref in filter(unpaired.__contains__, marks):
        raise InputError(
            f"{ref}: {unpaired[ref]} Give each labels file the name of one image. For images with "
            "a file per channel, give their --pattern."
        )
    return Labelled(pairs, list(unpaired))


def open_labelled(
    pairs: Mapping[ImageRef, ImageRef],
    options: ImageOptions,
    class_names: Mapping[int, str],
    labels_are: str,
) -> TrainingFiles:
    """Images, and labels that are known to fit them. Outlines of a single kind are a whole mask."""
    drawn = {ref: read_outlines(ref.path) for ref in pairs.values() if is_drawn(ref)}
    numbers = numbered_kinds((o for own in drawn.values() for o in own), class_names, OBJECT_ID)
    if len(numbers) == 1 and len(drawn) == len(pairs) and labels_are == "auto":
        numbers, labels_are = dict.fromkeys(numbers, OBJECT_ID), MASK
    names = {number: kind for kind, number in numbers.items() if kind != UNCLASSIFIED}
    if labels_are == MASK:  # in which all that is not drawn is background too
        numbers = {kind: 0 if n == BACKGROUND_ID else n for kind, n in numbers.items()}
    opened = [
        _open_drawn(image, labels, drawn[labels], numbers, options)
        if labels in drawn
        else _open_painted(image, labels, options)
        for image, labels in pairs.items()
    ]
    names |= class_names
    return TrainingFiles(
        [image for image, _ in opened], [own for _, own in opened], names, labels_are
    )


def _open_painted(ref: ImageRef, labels: ImageRef, options: ImageOptions) -> tuple[Image, Strokes]:
    own_level = min(options.level, describe(labels).levels - 1)
    with reading(labels.path):
        strokes = Strokes.of(open_labels(labels, ref, own_level))

    def fits(axes: str, shape: Shape) -> bool:
        return _squeezed(without_channels(axes, shape)) == _squeezed(strokes.shape)

    image = open_image(ref, options.axes, options.spacing, options.level, fits, options.unit)
    if not fits(image.axes, image.shape):
        raise InputError(
            f"{labels}: its shape {strokes.shape} does not fit {ref}, which needs labels of shape "
            f"{image.label_shape} (its axes are {image.axes}). Choose the labels that were painted "
            "on it."
        )
    return image, replace(strokes, shape=image.label_shape)


def _open_drawn(
    ref: ImageRef,
    labels: ImageRef,
    outlines: list[Outline],
    numbers: dict[str, int],
    options: ImageOptions,
) -> tuple[Image, Strokes]:
    image = open_image(ref, options.axes, options.spacing, options.level, None, options.unit)
    if options.level:  # outlines are in pixels of the finest level
        _, height, width = open_image(ref, image.axes).extent
        factors = image.extent[2] / width, image.extent[1] / height
        outlines = [
            replace(o, geometry=scale(o.geometry, *factors, origin=(0, 0))) for o in outlines
        ]
    values = [numbers[kind_of(outline)] for outline in outlines]
    strokes = Strokes.of(outlines_to_labels(outlines, image.label_shape, values, image.label_axes))
    if outlines and not strokes.ids.size:
        raise InputError(f"{labels}: none of its outlines lies on {ref}. Were they drawn on it?")
    return image, strokes


def check_model_path(path: Path) -> None:
    """A new model may replace an old one, but never an image or a project's strokes."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    try:
        is_model = "project" not in read_archive(path)
    except InputError:
        is_model = False
    if not is_model:
        raise InputError(
            f"{path}: this exists and is not a plain model, so it is not replaced. Name a new "
            ".chromaseg file."
        )


def _squeezed(shape: Shape) -> Shape:
    return tuple(size for size in shape if size > 1)
