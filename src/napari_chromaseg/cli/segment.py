"""chromaseg segment"""

from pathlib import Path
from typing import Annotated

import typer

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
    level: options.Level = None,
    bit_depth: options.BitDepth = None,
    pattern: options.Pattern = None,
    groups: options.Groups = None,
    group_column: options.GroupColumn = None,
    regions: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="Measure only in these regions: ImageJ ROIs, GeoJSON or a mask. Name one file for "
            "all images, or a folder with a file for each. [default: the project's]",
        ),
    ] = None,
    objects: Annotated[
        str | None,
        typer.Option(
            metavar="CLASS",
            help="Also turn this class (its number or name) into numbered objects, with their "
            "counts, size, shape and intensity. [default: as in the project]",
        ),
    ] = None,
    smallest: options.Smallest = None,
    fill_holes: options.FillHoles = None,
    are_round: options.AreRound = None,
    split: options.Split = None,
    outlines: Annotated[
        options.OutlineFormat | None,
        typer.Option(help="Also write objects and regions for ImageJ (roi) or QuPath (geojson)."),
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Also write each class's probability.")
    ] = False,
    uncertainty: Annotated[
        bool, typer.Option("--uncertainty", help="Also write how unsure the model is.")
    ] = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Apply a saved model or a whole project to images or folders.

    Writes a mask for each image, tables of areas and of doubt, and report.html. A project adds its
    corrections, pixel size, regions, objects and groups. Images may be larger than memory. Run the
    same command again to resume: finished images are skipped.

    \b
    Example:
      chromaseg segment leaves.chromaseg photos -o masks --objects Plant
    """
    from ..batch.run import project_method, segment_files
    from ..project.files import load_project

    project = load_project(model)
    recipe = {
        "smallest": smallest,
        "fill_holes": fill_holes,
        "split": split,
        "are_round": are_round,
    }
    if objects is not None and (classes := project_method(project).classes):
        recipe["class_id"] = _class_id(objects, classes.names)
    with progress_bar():
        outcome = segment_files(
            project,
            images,
            out,
            axes=axes,
            spacing=spacing,
            unit=unit,
            level=level,
            bit_depth=bit_depth,
            pattern=pattern,
            groups=groups,
            group_column=group_column,
            regions=regions,
            objects={name: value for name, value in recipe.items() if value is not None} or None,
            outlines=outlines,
            probabilities=probabilities,
            uncertainty=uncertainty,
            file_format=file_format,
            scheduler=scheduler,
        )
    finish_batch(outcome)


def _class_id(text: str, class_names: dict[int, str]) -> int:
    numbered = [label for label in class_names if str(label) == text]
    named = [label for label, name in class_names.items() if name.casefold() == text.casefold()]
    if len(found := numbered or named) != 1:
        choices = ", ".join(f"{label} ({name})" for label, name in class_names.items())
        raise typer.BadParameter(f"name one of the classes {choices}.", param_hint="--objects")
    return found[0]
