"""Outlines on disk: ImageJ's ROI files and QuPath's GeoJSON."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..errors import InputError
from ..evaluation.outlines import kind_of, numbered_kinds
from ..images.axes import Shape
from ..measurement.outlines import Outline, outlines_to_labels
from ..storage.atomic import PathName, written_whole
from ..storage.faults import reading

_FORMATS = {".zip": "rois", ".roi": "rois", ".geojson": "geojson", ".json": "geojson"}
OUTLINE_SUFFIXES = tuple(_FORMATS)

Role = Literal["annotation", "detection"]


def read_outlines(path: PathName) -> list[Outline]:
    """The outlines at `path`: an ImageJ .roi or .zip, or a .geojson as QuPath exports it."""
    with reading(path):
        outlines: list[Outline] = _format(Path(path)).read(Path(path))
    return outlines


def write_outlines(path: PathName, outlines: Iterable[Outline], role: Role = "annotation") -> None:
    """Write outlines with their holes, names, kinds and measures.

    Parameters
    ----------
    path
        A .zip for ImageJ's ROI Manager, or a .geojson for QuPath.
    outlines
        Areas, in the pixels of the full-size image.
    role
        What QuPath takes them for: regions are annotations, and objects detections.
    """
    writer = _format(Path(path))
    with written_whole(path) as draft:
        writer.write(draft, [outline for outline in outlines if outline.geometry.area], role)


def read_outline_labels(
    path: PathName,
    shape: Shape,
    axes: str | None = None,
    class_names: Mapping[int, str] | None = None,
) -> tuple[np.ndarray, dict[int, str]]:
    """A file's outlines as labels of `shape`, with a number for each class, and the classes' names.

    A class that is in `class_names` keeps its number; the others get the next, in order of name.
    """
    outlines = read_outlines(path)
    known = class_names or {}
    numbers = numbered_kinds(outlines, known, max(known, default=0) + 1)
    values = [numbers[kind_of(outline)] for outline in outlines]
    with reading(path):
        labels = outlines_to_labels(outlines, shape, values, axes)
        if outlines and not labels.any():
            raise InputError(
                f"none of its outlines lies on an image of shape {shape}. Were they drawn on "
                "another image, or at another size?"
            )
    return labels, {number: kind for kind, number in numbers.items()}


def _format(path: Path) -> Any:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: outlines are ImageJ's .zip or .roi, or QuPath's .geojson.")
    return import_module(f".formats.{_FORMATS[path.suffix.lower()]}", __package__)
