"""The arguments and options that several commands share."""

import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from ..defaults import MAX_SEED
from ..errors import InputError


class FileFormat(StrEnum):
    tiff = "tiff"
    png = "png"
    zarr = "zarr"


class OutlineFormat(StrEnum):
    roi = "roi"
    geojson = "geojson"


def _parse_spacing(text: str) -> tuple[float, ...]:
    sizes = _numbers(text, float)
    if len(sizes) not in (2, 3) or not all(0 < size < math.inf for size in sizes):
        raise typer.BadParameter("give positive sizes for Y,X or Z,Y,X, such as 50,4.6,4.6.")
    return sizes


def _parse_unit(text: str) -> str:
    from ..io.reading import checked_unit

    try:
        return checked_unit(text)
    except InputError as error:
        raise typer.BadParameter(str(error)) from error


def _numbers(text: str, kind: type = int) -> tuple[Any, ...]:
    try:
        return tuple(map(kind, text.replace(",", " ").split()))
    except ValueError as error:
        raise typer.BadParameter(f"'{text}' is not a list of numbers, such as 1,2.") from error


Images = Annotated[
    list[Path],
    typer.Argument(
        metavar="IMAGE_OR_FOLDER...", help="Image files, or folders with their subfolders."
    ),
]
Out = Annotated[
    Path,
    typer.Option(
        "--out",
        "-o",
        metavar="OUT",
        help="A folder for the results or, for one image, a .tif, .png or .zarr file.",
    ),
]
Format = Annotated[
    FileFormat | None,
    typer.Option(
        "--format", help="Of the results in a folder. PNG keeps no pixel size. [default: tiff]"
    ),
]
Axes = Annotated[
    str | None,
    typer.Option(
        "--axes",
        metavar="LETTERS",
        help="What the axes mean, such as ZYX or TCYX (T time, C channels, Z depth), in place of "
        "what the file says.",
    ),
]
Spacing = Annotated[
    Any,
    typer.Option(
        "--spacing",
        parser=_parse_spacing,
        metavar="[Z,]Y,X",
        help="The pixel size, such as 50,4.6,4.6, in place of what the file says.",
    ),
]
Unit = Annotated[
    str | None,
    typer.Option(
        "--unit",
        parser=_parse_unit,
        metavar="UNIT",
        help="Of --spacing: nm, um, mm, cm or m. Alone, it converts a known pixel size.",
    ),
]
Level = Annotated[
    int | None, typer.Option(min=0, help="The level of a pyramid to read; 0 is the finest.")
]
Channels = Annotated[
    Any,
    typer.Option(
        "--channels",
        parser=_numbers,
        metavar="N,N,...",
        help="Use only these channels, counted from 0.",
    ),
]
Seed = Annotated[
    int, typer.Option(min=0, max=MAX_SEED, help="The same seed gives the same result.")
]
Paper = Annotated[bool, typer.Option("--paper", help="Use the method exactly as it was published.")]
Smallest = Annotated[
    int | None,
    typer.Option(min=0, help="Drop objects with fewer pixels. [default: by the typical size]"),
]
FillHoles = Annotated[bool | None, typer.Option(help="Fill holes in objects. [default: yes]")]
AreRound = Annotated[
    bool | None,
    typer.Option(
        "--round/--not-round", help="Round objects are split readily. [default: as most look]"
    ),
]
Split = Annotated[bool | None, typer.Option(help="Split objects that touch. [default: yes]")]
Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler",
        metavar="ADDRESS",
        help="Compute on the dask.distributed cluster at this address. Its workers must see the "
        "same files.",
    ),
]

BitDepth = Annotated[
    int | None,
    typer.Option(
        "--bit-depth",
        min=8,
        max=32,
        help="The bits that the camera really used, such as 12. Needed only for images that are "
        "stored in another type than the training images.",
    ),
]
Pattern = Annotated[
    str | None,
    typer.Option(
        "--pattern",
        metavar="PATTERN",
        help="Join a file per channel, plane or time, such as '*_w{C}.tif'. [default: as the "
        "project's painted files suggest]",
    ),
]
Groups = Annotated[
    str | None,
    typer.Option(
        "--groups",
        metavar="RULE",
        help="Where the images' groups come from: subfolder (the default), none, name:2 for the "
        "second part of the name, or a sample sheet in CSV.",
    ),
]
GroupColumn = Annotated[
    str | None,
    typer.Option("--group-column", metavar="NAME", help="The sample sheet's column to group by."),
]
ResultsFolder = Annotated[
    Path, typer.Argument(metavar="RESULTS", help="The folder that a run wrote its results to.")
]
