"""Projects in .chromaseg files."""

import shutil
from collections.abc import Callable
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..defaults import MAX_PAINTED_PIXELS
from ..errors import InputError
from ..images.units import length_unit
from ..io.folders import relative_name
from ..io.models import model_from_state
from ..io.references import absolute
from ..learning.settings import ModelSettings
from ..learning.strokes import Strokes
from ..storage.archive import State, read_archive, write_archive
from ..storage.atomic import PathName, written_whole
from ..storage.faults import reading
from .classes import Classes
from .edits import Edits
from .fingerprints import Fingerprint
from .image import PixelSize, ProjectImage
from .migrations import migrated
from .parts import Part
from .project import Project
from .runs import as_runs, from_runs

SUFFIX = ".chromaseg"

_PATH, _TEXT = "$path", "$text"
_LONGEST_TEXT = 1024  # in the JSON; the outline of a piece of tissue can take megabytes
# Imported on demand, so that a project without objects does not wait for pandas.
_PARTS = {
    "regions": ("regions", "SavedRegions"),
    "objects": ("objects", "SavedObjects"),
    "review": ("review", "Review"),
    "spot_checks": ("answers", "Answers"),
    "colour_classes": ("colour_classes", "ColourClasses"),
    "removed_strokes": ("set_aside", "RemovedStrokes"),
    "palette_edits": ("set_aside", "PaletteEdits"),
}


def save_project(path: PathName, project: Project, *, backup: bool = True) -> None:
    """Write a project. Files are referred to by relative paths, so all can move together.

    With `backup`, the file that is replaced survives at `backup_of(path)`.
    """
    path, model = Path(path), project.model
    marks = [mark for image in project.images for mark in (image.strokes, image.edits) if mark]
    _check_painted(sum(mark.ids.size for mark in marks))
    contents = {
        "images": [_image_state(image) for image in project.images],
        "classes": _classes_state(project.classes),
        "settings": asdict(project.settings),
        "bit_depth": project.bit_depth,
        "typed_size": project.typed_size,
        "is_model_current": project.is_model_current,
        "parts": project.part_states(),
    }
    state = {
        "model": model and {"kind": model.kind, **model.state()},
        "project": _mapped(contents, lambda value: _stored(value, path.parent)),
    }
    with written_whole(path, durable=True) as draft:
        try:
            write_archive(draft, state)
        except InputError as error:
            raise InputError(str(error).replace(str(draft), str(path))) from error
        if backup and path.is_file():
            with written_whole(backup_of(path)) as copy:
                shutil.copyfile(path, copy)


def backup_of(path: Path) -> Path:
    return path.with_name(f"{path.stem}.backup{SUFFIX}")


def load_project(path: PathName) -> Project:
    """Open a project, or a bare model as a project with no images and no `path`.

    Paths come back absolute, and may no longer exist.
    """
    try:
        return _read_project(path)
    except InputError as error:
        if (backup := backup_of(Path(path))).is_file():
            raise InputError(f"{error} The save before it is {backup.name}.") from error
        raise


def _read_project(path: PathName) -> Project:
    with reading(path):
        state = read_archive(path)
        version = state["format_version"]
        model = None if state["model"] is None else model_from_state(state["model"], version)
        settings = getattr(model, "settings", None)  # palettes have none
        if model and "project" not in state:
            classes = Classes(model.class_names, getattr(model, "class_colours", {}))
            return Project(model, [], classes, settings)
        folder = Path(path).parent.resolve()
        contents = migrated(state["project"], version)
        contents = _mapped(contents, lambda value: _restored(value, folder))
        marks = [image[key] for image in contents["images"] for key in ("strokes", "edits")]
        _check_painted(sum(runs["lengths"].sum(dtype=float) for runs in marks if runs))
        parts = dict(contents["parts"])
        project = Project(
            model,
            map(_image, contents["images"]),
            _classes(contents["classes"]),
            ModelSettings(**contents["settings"]),
            [_part(key, part) for key, part in parts.items() if key in _PARTS],
        )
        project.unknown_parts = {key: part for key, part in parts.items() if key not in _PARTS}
        if size := contents["typed_size"]:
            project.typed_size = PixelSize(tuple(map(float, size[0])), length_unit(size[1]))
        project.is_model_current &= bool(contents["is_model_current"])
        if project.is_model_current:
            project.settings = settings or project.settings
        project.bit_depth = contents["bit_depth"] and int(contents["bit_depth"])
        project.path = absolute(path)
        return project


def _part(key: str, state: State) -> Part:
    module, name = _PARTS[key]
    kind: type[Part] = getattr(import_module(f".{module}", __package__), name)
    return kind.from_state(state)


def _image_state(image: ProjectImage) -> State:
    return {key: value for key, value in vars(image).items() if key != "pixels"} | {
        "strokes": image.strokes and as_runs(image.strokes),
        "edits": image.edits and as_runs(image.edits),
        "chosen": sorted(image.chosen),
        "classes": image.classes and _classes_state(image.classes),
        "fingerprints": [fingerprint.value for fingerprint in image.fingerprints],
    }


def _image(state: State) -> ProjectImage:
    return ProjectImage(
        name=str(state["name"]),
        paths=tuple(map(Path, state["paths"])),
        series=state["series"] and str(state["series"]),
        stacking=tuple((str(axis), tuple(steps)) for axis, steps in state["stacking"]),
        strokes=state["strokes"] and from_runs(Strokes, state["strokes"]),
        edits=state["edits"] and from_runs(Edits, state["edits"]),
        axes=state["axes"] and str(state["axes"]),
        spacing=tuple(map(float, state["spacing"] or ())) or None,
        unit=length_unit(state["unit"]),
        channels=tuple(map(int, state["channels"] or ())) or None,
        level=int(state["level"]),
        chosen=frozenset(state["chosen"]),
        classes=state["classes"] and _classes(state["classes"]),
        is_learnt_from=bool(state["is_learnt_from"]),
        view=dict(state["view"]),
        fingerprints=tuple(Fingerprint(known=value) for value in state["fingerprints"]),
        id=str(state["id"]),
    )


def _classes_state(classes: Classes) -> State:
    return {
        key: {str(i): text for i, text in by_id.items()} for key, by_id in vars(classes).items()
    }


def _classes(state: State) -> Classes:
    return Classes(
        *({int(i): str(text) for i, text in state[key].items()} for key in vars(Classes()))
    )


def _mapped(value: Any, convert: Callable[[Any], Any]) -> Any:
    """Nested lists and dictionaries, with `convert` applied to each value."""
    value = convert(value)
    if isinstance(value, dict):
        return {key: _mapped(item, convert) for key, item in value.items()}
    return [_mapped(item, convert) for item in value] if isinstance(value, list | tuple) else value


def _stored(value: Any, folder: Path) -> Any:
    if isinstance(value, str) and len(value) > _LONGEST_TEXT:
        return {_TEXT: np.frombuffer(value.encode(), np.uint8)}
    return {_PATH: relative_name(value, folder)} if isinstance(value, Path) else value


def _restored(value: Any, folder: Path) -> Any:
    if isinstance(value, dict) and _TEXT in value:
        return value[_TEXT].tobytes().decode()
    return absolute(folder / value[_PATH]) if isinstance(value, dict) and _PATH in value else value


def _check_painted(pixels: float) -> None:
    if pixels > MAX_PAINTED_PIXELS:
        raise InputError(
            f"The project has {pixels:,.0f} painted pixels, and the limit is "
            f"{MAX_PAINTED_PIXELS:,}. Strokes are enough: erase the largest filled areas."
        )
