"""Projects: a model with its classes, editable strokes and the whereabouts of its images."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..defaults import MAX_PAINTED_PIXELS, MAX_PIXELS
from ..errors import InputError
from ..images.units import length_unit
from ..io.folders import relative_name
from ..io.models import model_from_state
from ..learning.strokes import Strokes
from ..model import Model
from ..storage.archive import State, read_archive, write_archive
from ..storage.atomic import PathName
from ..storage.faults import reading


@dataclass
class ProjectImage:
    """An image's strokes. `paths` has several files if its channels do, and none if it has none."""

    name: str
    paths: list[Path]
    strokes: Strokes
    axes: str | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    view: dict[str, Any] = field(default_factory=dict)  # any JSON: how to show the image again


@dataclass
class Project:
    model: Model | None
    images: list[ProjectImage] = field(default_factory=list)
    class_names: dict[int, str] = field(default_factory=dict)
    class_colours: dict[int, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)


def save_project(path: PathName, project: Project) -> None:
    """Write a project. Its images are referred to by paths relative to the file."""
    _check_painted(sum(image.strokes.ids.size for image in project.images))
    folder, model = Path(path).parent, project.model
    images = [
        vars(image)
        | {
            "paths": [relative_name(file, folder) for file in image.paths],
            "strokes": _as_runs(image.strokes),
        }
        for image in project.images
    ]
    contents = {
        "images": images,
        "class_names": {str(label): name for label, name in project.class_names.items()},
        "class_colours": {str(label): colour for label, colour in project.class_colours.items()},
        "settings": project.settings,
    }
    write_archive(
        path, {"model": model and {"kind": model.kind, **model.state()}, "project": contents}
    )


def load_project(path: PathName) -> Project:
    """Open a project, or a bare model as a project without images.

    Image paths come back absolute, and may no longer exist.
    """
    with reading(path):
        state = read_archive(path)
        model = None if state["model"] is None else model_from_state(state["model"])
        if model and "project" not in state:
            return Project(model, [], model.class_names, getattr(model, "class_colours", {}))
        contents = state["project"]
        _check_painted(
            sum(image["strokes"]["lengths"].sum(dtype=float) for image in contents["images"])
        )
        return Project(
            model,
            [_image(fields, Path(path).parent.resolve()) for fields in contents["images"]],
            {int(label): str(name) for label, name in contents["class_names"].items()},
            {int(label): str(colour) for label, colour in contents["class_colours"].items()},
            dict(contents["settings"]),
        )


def _image(fields: State, folder: Path) -> ProjectImage:
    return ProjectImage(
        str(fields["name"]),
        [Path(os.path.normpath(folder / name)) for name in fields["paths"]],
        _from_runs(**fields["strokes"]),
        fields["axes"] and str(fields["axes"]),
        fields["spacing"] and tuple(map(float, fields["spacing"])),
        length_unit(fields["unit"]),
        dict(fields["view"]),
    )


def _check_painted(pixels: float) -> None:
    if pixels > MAX_PAINTED_PIXELS:
        raise InputError(
            f"The project has {pixels:,.0f} painted pixels, and the limit is "
            f"{MAX_PAINTED_PIXELS:,}. Strokes are enough: erase the largest filled areas."
        )


def _as_runs(strokes: Strokes) -> State:
    indices, ids = strokes.indices, strokes.ids
    firsts = np.flatnonzero((np.diff(indices, prepend=-2) != 1) | (np.diff(ids, prepend=0) != 0))
    return {
        "shape": strokes.shape,
        "starts": indices[firsts],
        "lengths": np.diff(firsts, append=len(indices)),
        "ids": ids[firsts],
    }


def _from_runs(
    shape: list[int], starts: np.ndarray, lengths: np.ndarray, ids: np.ndarray
) -> Strokes:
    size = math.prod(shape)
    if not (all(isinstance(n, int) and n > 0 for n in shape) and size <= MAX_PIXELS):
        raise ValueError(f"strokes claim a shape of {shape}")
    starts, lengths = (part.astype(np.int64, casting="same_kind") for part in (starts, lengths))
    gaps = np.append(starts, size) - np.append(0, starts + lengths)
    if ids.dtype.kind not in "ui" or (ids <= 0).any() or (lengths <= 0).any() or (gaps < 0).any():
        raise ValueError("strokes overlap or lie outside their image")
    indices = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    indices += np.arange(len(indices))
    return Strokes(tuple(shape), indices, np.repeat(ids, lengths))
