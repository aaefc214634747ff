"""Changing a finished run, with no need for its model: hand edits, groups, and the tables anew."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import numpy as np

from ..errors import InputError
from ..images.image import Image
from ..io.info import layout_of
from ..io.writing import in_one_piece, write_image
from ..project.edits import Edits, overlaid
from ..project.image import ProjectImage
from ..project.marks import orientation_of
from ..project.project import Project
from ..storage.atomic import written_whole
from .groups import SUBFOLDER, labels_of
from .methods import Method
from .processing import Processor
from .publishing import publish
from .recipe import Recipe
from .records import digest, write_json
from .results import Result, Results


def refresh(results: Results, candidates: Iterable[Result] = (), with_objects: bool = True) -> None:
    """Measure those of the `candidates` whose mask was edited, and write the tables and report."""
    edited = [
        result
        for result in candidates
        if result.record and result.record.classes and result.mask_path.exists()
        if digest(result.mask_path) != result.record.mask_digest
    ]
    with results.outputs.claimed():
        if edited:
            method = Method([results.made_by["method"]], _no_plan, classes=results.classes)
            options = replace(results.options, probabilities=False, uncertainty=False)
            processor = Processor(Recipe(method, options, results.project, []), lambda: None)
            for result in edited:
                processor.process(result)
        results.save()
        if results.is_finished:  # or they would mix two runs
            publish(results, with_objects or bool(edited))


def regroup(results: Results, rule: str | Path | None, column: str | None = None) -> None:
    """Give the images other groups, as `groups.labels_of` does. Then call `refresh`."""
    labels = labels_of([r.image for r in results.images], str(rule or SUBFOLDER), column)
    results.options = replace(results.options, groups=rule, group_column=column)
    for result, own in zip(results.images, labels, strict=True):
        result.labels = own


def write_edited(result: Result, image: Image, mask: np.ndarray) -> None:
    """Put a mask that was edited by hand in place of the result's. Then call `refresh`."""
    layout = layout_of(image, mask.shape, image.label_axes, False)
    with written_whole(result.mask_path) as draft:
        write_image(draft, layout, mask.dtype, in_one_piece(mask), result.classes.colours)


def release(result: Result) -> None:
    """Let the next run make a corrected mask anew. It is then kept as a backup."""
    if result.record and result.record.is_corrected:
        result.record = replace(result.record, is_released=True)
        write_json(result.hidden(".json"), vars(result.record))


def in_project(result: Result, project: Project) -> ProjectImage:
    """The project's image of a result. A new one is read as the run read it."""
    ref, read = result.image, result.record.reading if result.record else {}
    if own := project.find(ref.files, ref.series):
        return own
    own = project.find_or_add(ref.stem, ref.files, ref.series, stacking=ref.stacking)
    chosen = frozenset(name for name in ("axes", "level") if read.get(name))
    return project.update(own.id, chosen=chosen, **{name: read[name] for name in chosen})


def record_edits(result: Result, project: Project, before: np.ndarray, after: np.ndarray) -> None:
    """Give the project a change of a mask too, so that it holds for every later model."""
    own = in_project(result, project)
    is_alike = result.record and result.record.reading["level"] == own.level
    if is_alike and orientation_of(own) == 1 and own.fits(after.shape):
        edits = Edits.between(before, after)
        project.update(own.id, edits=overlaid(own.edits, edits) if own.edits else edits)


def named(results: Results, name: str) -> Result:
    """The result of the image with this name, with or without its folder and its extension."""
    wanted = name.replace("\\", "/")
    exact = [r for r in results.images if r.name == wanted]
    for found in (exact, [r for r in results.images if wanted in (r.image.name, r.image.stem)]):
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"'{name}' could be {found[0].name} or {found[1].name}. Say which.")
    raise InputError(f"{results.folder}: it has no image '{name}'. images.csv has their names.")


def _no_plan(image: Image) -> NoReturn:
    raise InputError("An image has changed since its mask was made. Run the folder again.")
