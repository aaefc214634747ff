"""chromaseg evaluate"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..defaults import ALL_MEASURES, BOUNDARY_TOLERANCE, MATCH_IOU, MEASURES
from ..errors import InputError
from . import options
from .console import fail, note, print_table, progress_bar

if TYPE_CHECKING:
    from ..batch.scores import ScoreReport

_DEFAULT_MEASURES = ",".join(MEASURES)
_MOST_NOTED_FILES = 3
_ALWAYS_PRINTED = ["reference_area", "predicted_area", "auma", "ruma", "iou", "dice"]
_PRINTED_IF_MEASURED = (
    *("reference_count", "predicted_count", "f1"),
    *("ruma_perimeter", "ruma_form_factor", "ruma_eccentricity", "ruma_mean_intensity"),
    *("boundary_f", "hausdorff_95", "unit", "undefined"),
)


class Holds(StrEnum):
    auto = "auto"
    classes = "classes"
    objects = "objects"


def _parse_measures(text: str) -> list[str]:
    names = text.replace(",", " ").replace("-", "_").split()
    if unknown := set(names) - {*ALL_MEASURES, "all"}:
        raise typer.BadParameter(f"'{min(unknown)}' is not one of {', '.join(ALL_MEASURES)}, all.")
    return names


def _parse_pairing(text: str) -> Any:
    if text in ("auto", "numbers", "clusters"):
        return text
    try:
        pairs = (pair.split("=") for pair in text.split(","))
        return {int(value): _number_or_none(target) for value, target in pairs}
    except ValueError as error:
        raise typer.BadParameter(
            "write auto, numbers, clusters, or pairs such as 1=0,2=255,3=none."
        ) from error


def _parse_unannotated(text: str) -> Any:
    try:
        return text if text == "auto" else _number_or_none(text)
    except ValueError as error:
        raise typer.BadParameter("write a whole number, none or auto.") from error


def _number_or_none(text: str) -> int | None:
    return None if text.strip().lower() == "none" else int(text)


def evaluate(
    prediction: Annotated[
        Path, typer.Argument(metavar="PREDICTION", help="The mask to score, or a folder of them.")
    ],
    reference: Annotated[
        Path,
        typer.Argument(
            metavar="REFERENCE",
            help="The mask, ImageJ ROIs or GeoJSON that you trust, or a folder of them.",
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="CSV", help="Save all figures, by image and class."),
    ] = None,
    objects: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Save a row for each object.")
    ] = None,
    measures: Annotated[
        Any,
        typer.Option(
            parser=_parse_measures,
            metavar="NAME,...",
            help=f"Any of {', '.join(ALL_MEASURES)}; or all.",
        ),
    ] = _DEFAULT_MEASURES,
    image: Annotated[
        Path | None,
        typer.Option(metavar="FILE_OR_FOLDER", help="The images, for mean_intensity."),
    ] = None,
    ignore: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE_OR_FOLDER", help="Leave out the pixels painted here: training strokes."
        ),
    ] = None,
    regions: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE_OR_FOLDER",
            help="Score only inside these: ImageJ ROIs, GeoJSON or a mask.",
        ),
    ] = None,
    pairing: Annotated[
        Any,
        typer.Option(
            parser=_parse_pairing,
            metavar="RULE",
            help="Which predicted value is which reference class: auto, numbers (equal ones), "
            "clusters (by overlap), or pairs such as 1=0,2=255.",
        ),
    ] = "auto",
    background: Annotated[
        int | None,
        typer.Option(help="The reference class that holds no objects. [default: 0, or else 1]"),
    ] = None,
    unannotated: Annotated[
        Any,
        typer.Option(
            parser=_parse_unannotated,
            metavar="VALUE",
            help="The reference's value where nobody annotated it: a number, none or auto.",
        ),
    ] = "auto",
    prediction_holds: Annotated[
        Holds, typer.Option(help="Whether its numbers are classes, or one id per object.")
    ] = Holds.auto,
    reference_holds: Annotated[Holds, typer.Option(help="Likewise.")] = Holds.auto,
    match_iou: Annotated[
        float, typer.Option(min=0.01, max=1, help="The least IoU at which two objects match.")
    ] = MATCH_IOU,
    tolerance: Annotated[
        float, typer.Option(min=0, help="Outlines this many pixels apart still agree.")
    ] = BOUNDARY_TOLERANCE,
    axes: options.Axes = None,
    spacing: options.Spacing = None,
    unit: options.Unit = None,
) -> None:
    """Score masks against references: AUMA, RUMA, IoU, Dice and object counts.

    Folders are paired by file name: a.tif goes with a.png or a_mask.png. A file without a partner
    is reported and makes the exit code 1; the others are still scored.

    \b
    Example:
      chromaseg evaluate masks references -o scores.csv
    """
    import pandas as pd

    from ..batch.scores import score_files
    from ..io.tables import write_csv

    for path in filter(None, (out, objects)):
        if path.suffix.lower() != ".csv":  # which also keeps a slip from replacing a mask
            raise InputError(f"{path}: tables are written as .csv. Name such a file.")
    with progress_bar():
        result = score_files(
            prediction,
            reference,
            image,
            ignore,
            regions,
            list_objects=objects is not None,
            measures=measures,
            pairing=pairing,
            background=background,
            unannotated=unannotated,
            prediction_holds=prediction_holds.value,
            reference_holds=reference_holds.value,
            match_iou=match_iou,
            tolerance=tolerance,
            axes=axes,
            spacing=spacing,
            unit=unit,
        )
    for _, message in result.failed:
        fail(message)
    if result.classes:
        _print_scores(result)
        if out:
            write_csv(result.table(), out)
        if objects:
            write_csv(pd.concat(result.objects, ignore_index=True), objects)
        if saved := [str(path) for path in (out, objects) if path]:
            typer.echo(f"Results: {', '.join(saved)}")
    if result.failed or not result.classes:
        raise typer.Exit(1)


def _print_scores(result: "ScoreReport") -> None:
    table, images = result.table().dropna(subset="class"), len(result.classes)
    if images > 1 and not table["background"].all():
        table = table[~table["background"].astype(bool)]
    columns = ["image", "name", *_ALWAYS_PRINTED, *(c for c in _PRINTED_IF_MEASURED if c in table)]
    print_table(table[columns].rename(columns={"name": "class"}).to_dict("records"))
    typer.echo()
    for line in result.headlines():
        typer.echo(f"All images: {line}" if images > 1 else line)
    for pairing, names in result.pairings.items():
        which = f" in {', '.join(names)}" if len(result.pairings) > 1 else ""
        typer.echo(f"Pairing (predicted → reference){which}: {pairing}")
    noted = [(name, notes) for name, notes in result.notes.items() if notes]
    for name, notes in noted[:_MOST_NOTED_FILES]:
        for text in notes:
            note(text if images == 1 or name in text else f"{name}: {text}")
    if noted[_MOST_NOTED_FILES:]:
        note(f"{len(noted) - _MOST_NOTED_FILES} more images have notes, which -o saves.")
    if images > 1 or result.failed:
        typer.echo(f"{images} scored, {len(result.failed)} not scored.")
