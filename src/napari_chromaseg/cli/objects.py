"""chromaseg objects"""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from . import options
from .console import MOST_PRINTED_ROWS, fail, note, print_table, progress_bar


class Stains(StrEnum):
    he = "H&E"
    hdab = "H-DAB"


def objects(
    masks: Annotated[
        list[Path], typer.Argument(metavar="MASK_OR_FOLDER...", help="Masks, from any program.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="OUT", help="A folder for results.")],
    class_id: Annotated[
        int | None,
        typer.Option("--class", help="The class to count. [default: all but the background]"),
    ] = None,
    images: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The image to measure in, or a folder paired by name."),
    ] = None,
    regions: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="ImageJ ROIs, GeoJSON or a mask: one file for all, or a folder with one for each.",
        ),
    ] = None,
    project: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Take settings, kinds and regions from this project."),
    ] = None,
    smallest: options.Smallest = None,
    fill_holes: options.FillHoles = None,
    are_round: options.AreRound = None,
    split: options.Split = None,
    keep_edge: Annotated[
        bool | None, typer.Option(help="Count objects at the image's edge. [default: yes]")
    ] = None,
    ring: Annotated[
        int | None, typer.Option(min=0, help="Also measure a ring of this many pixels.")
    ] = None,
    stains: Annotated[Stains | None, typer.Option(help="Also measure these stains.")] = None,
    outlines: Annotated[
        options.OutlineFormat | None,
        typer.Option(help="Also write the objects for ImageJ (roi) or QuPath (geojson)."),
    ] = None,
    axes: options.Axes = None,
    spacing: options.Spacing = None,
    unit: options.Unit = None,
) -> None:
    """Count and measure the objects in masks that you already have.

    Writes objects/ with a number per object, objects.csv with their measures, counts.csv by region
    and kind, and areas.csv by region and class. Masks may be larger than memory.

    \b
    Example:
      chromaseg objects masks --class 2 --images photos --regions tumour.geojson -o counts
    """
    from ..batch.mask_objects import MaskOptions, measure_masks
    from ..batch.notices import backup_notices
    from ..measurement.objects.recipe import ObjectRecipe
    from ..project.files import load_project
    from ..project.objects import recipe_of
    from ..project.project import Project

    work = load_project(project) if project else Project()
    given: dict[str, Any] = {
        "class_id": class_id,
        "smallest": smallest,
        "fill_holes": fill_holes,
        "split": split,
        "are_round": are_round,
        "keep_edge": keep_edge,
        "ring": ring,
        "stains": stains and stains.value,
    }
    given = {name: value for name, value in given.items() if value is not None}
    recipe = replace(recipe_of(work) or ObjectRecipe(), **given)
    suffix = {"roi": ".zip", "geojson": ".geojson"}[outlines] if outlines else None
    with progress_bar():
        chosen = MaskOptions(images, regions, suffix, axes, spacing, unit)
        outcome = measure_masks(masks, out, recipe, work, chosen)
    counts = outcome.tables.get("counts", [])
    if 0 < sum(map(len, counts)) <= MOST_PRINTED_ROWS:
        shown = ["mask", "time", "position", "region", "kind", "count", "density", "density_unit"]
        rows: Any = [row for table in counts for row in table.filter(shown).to_dict("records")]
        print_table(rows)
    for notice in backup_notices(outcome.backups):
        note(notice)
    for mask, cause in outcome.failed.items():
        fail(f"{mask.relative_name}: {cause}")
    typer.echo(f"{len(counts)} done, {len(outcome.failed)} failed. Results: {out}")
    if outcome.failed:
        raise typer.Exit(1)
