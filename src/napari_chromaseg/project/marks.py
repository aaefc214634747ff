"""An image's strokes and hand edits, lined up with the image as we read it from its file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..images.axes import Shape
from ..io.orientation import upright
from ..io.reading import describe
from ..learning.strokes import Strokes
from .edits import Edits, Sparse
from .image import ProjectImage

NAPARI_READER = "napari"


class Marks(NamedTuple):
    strokes: Strokes | None = None  # for `predict(image, strokes=...)`
    edits: Edits | None = None  # to be applied to its result


def marks_of(image: ProjectImage | None, shape: Shape) -> Marks:
    """What corrects the mask, of this `shape`, of a file that `open_image` has read."""
    if image is None:
        return Marks()
    orientation = orientation_of(image)
    marks = Marks(
        _turned(image.strokes, orientation) if image.teaches else None,
        _turned(image.edits, orientation),
    )
    for mark in filter(None, marks):
        if mark.shape != shape:
            raise InputError(
                f"its strokes or hand edits were made at pyramid level {image.level} with the "
                f"shape {mark.shape}, but its mask has the shape {shape}. Read it as it was then."
            )
    return marks


def orientation_of(image: ProjectImage) -> int:
    readers = [record["origin"]["reader"] for record in image.view.get("layers", [])]
    return pending_orientation(image.paths, readers)


def pending_orientation(paths: Sequence[Path], readers: Sequence[str | None]) -> int:
    """The EXIF code that turns a photo upright, if napari's reader showed it as it is stored."""
    try:
        return describe(paths[0]).orientation if paths and NAPARI_READER in readers else 1
    except InputError:  # it has gone, or only napari can read it
        return 1


def _turned(marks: Sparse | None, orientation: int) -> Sparse | None:
    if marks is None or not marks.ids.size:
        return None
    if orientation == 1:
        return marks
    numbers = replace(marks, ids=np.arange(1, marks.ids.size + 1, dtype=np.uint32)).dense()
    turned = Strokes.of(upright(numbers, orientation))
    return replace(marks, shape=turned.shape, indices=turned.indices, ids=marks.ids[turned.ids - 1])
