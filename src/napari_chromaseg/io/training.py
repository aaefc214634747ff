"""Images and their painted labels, from files."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..images.axes import Shape, without_channels
from ..images.image import Image
from ..learning.strokes import Strokes
from ..storage.archive import read_archive
from ..storage.faults import reading
from .folders import existing_images
from .pairs import paired_by_name
from .reading import describe, open_image, open_labels


def labelled_images(images: list[Path], labels: list[Path]) -> tuple[dict[Path, Path], list[Path]]:
    """Each image's labels file, and the images that have none."""
    label_files = existing_images(labels)
    places = {path.resolve() for path in label_files}
    image_paths = [path for path in existing_images(images) if path.resolve() not in places]
    if not image_paths or not label_files:
        raise InputError("Name the images and the labels as separate files or folders.")
    if image_paths == images and label_files == labels and len(images) == len(labels) == 1:
        return {images[0]: labels[0]}, []
    pairs, unpaired = paired_by_name(image_paths, label_files)
    for path in filter(unpaired.__contains__, label_files):
        raise InputError(f"{path}: {unpaired[path]} Give each labels file the name of one image.")
    return pairs, list(unpaired)


def open_painted(
    image_path: Path,
    labels_path: Path,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    unit: str | None = None,
    level: int = 0,
) -> tuple[Image, Strokes]:
    """An image at a pyramid level, and strokes that are known to fit it."""
    own_level = min(level, describe(labels_path).levels - 1)
    with reading(labels_path):
        strokes = Strokes.of(open_labels(labels_path, image_path, own_level))

    def fits(axes: str, shape: Shape) -> bool:
        return _squeezed(without_channels(axes, shape)) == _squeezed(strokes.shape)

    image = open_image(image_path, axes, spacing, level, fits, unit)
    if not fits(image.axes, image.shape):
        raise InputError(
            f"{labels_path}: its shape {strokes.shape} does not fit {image_path}, which needs "
            f"labels of shape {image.label_shape} (its axes are {image.axes}). Choose the labels "
            "that were painted on it."
        )
    return image, Strokes(image.label_shape, strokes.indices, strokes.ids)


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
