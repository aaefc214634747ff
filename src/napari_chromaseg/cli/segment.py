"""chromaseg segment"""

from pathlib import Path
from typing import Annotated

import typer

from ..defaults import SMALLEST_OBJECT
from . import options
from .console import finish_batch, progress_bar


def segment(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A .chromaseg file: a model or a project.")
    ],
    images: options.Images,
    out: options.Out,
    file_format: options.Format = None,
    axes: options.Axes = None,
    spacing: options.Spacing = None,
    unit: options.Unit = None,
    level: options.Level = 0,
    objects: Annotated[
        str | None,
        typer.Option(
            metavar="CLASS",
            help="Also turn this class (its number or name) into numbered objects, with a table "
            "of their size, shape and intensity.",
        ),
    ] = None,
    smallest: Annotated[
        int, typer.Option(min=0, help="Drop objects with fewer pixels.")
    ] = SMALLEST_OBJECT,
    fill_holes: Annotated[bool, typer.Option(help="Fill holes in objects.")] = True,
    split: Annotated[bool, typer.Option(help="Split objects that touch.")] = True,
    scheduler: options.Scheduler = None,
) -> None:
    """Apply a saved model to images or whole folders.

    Writes a mask for each image and a table of the area of each class. Images may be larger than
    memory. Run the same command again to resume: finished images are skipped.

    \b
    Example:
      chromaseg segment leaves.chromaseg photos -o masks --objects Plant
    """
    from ..batch.run import ObjectOptions, segment_files
    from ..io.models import load

    loaded = load(model)
    wanted = None
    if objects is not None:
        wanted = ObjectOptions(_class_id(objects, loaded.class_names), smallest, fill_holes, split)
    options.note_other_files(images)
    with progress_bar():
        result = segment_files(
            loaded,
            images,
            out,
            axes=axes,
            spacing=spacing,
            unit=unit,
            level=level,
            objects=wanted,
            file_format=file_format,
            scheduler=scheduler,
        )
    finish_batch(result)


def _class_id(text: str, class_names: dict[int, str]) -> int:
    numbered = [label for label in class_names if str(label) == text]
    named = [label for label, name in class_names.items() if name.casefold() == text.casefold()]
    if len(found := numbered or named) != 1:
        choices = ", ".join(f"{label} ({name})" for label, name in class_names.items())
        raise typer.BadParameter(f"name one of the classes {choices}.", param_hint="--objects")
    return found[0]
