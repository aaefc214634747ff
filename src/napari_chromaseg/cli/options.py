"""The arguments and options that several commands share."""

import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from .console import note


class FileFormat(StrEnum):
    tiff = "tiff"
    png = "png"
    zarr = "zarr"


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
        metavar="IMAGE_OR_FOLDER...", help="PNG, JPEG, BMP, TIFF or OME-Zarr, or folders of them."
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
        "--unit", parser=_parse_unit, metavar="UNIT", help="Of --spacing: nm, um, mm, cm or m."
    ),
]
Level = Annotated[int, typer.Option(min=0, help="The level of a pyramid to read; 0 is the finest.")]
Channels = Annotated[
    Any,
    typer.Option(
        "--channels",
        parser=_numbers,
        metavar="N,N,...",
        help="Use only these channels, counted from 0.",
    ),
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Paper = Annotated[bool, typer.Option("--paper", help="Use the method exactly as it was published.")]
Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler",
        metavar="ADDRESS",
        help="Compute on the dask.distributed cluster at this address. Its workers must see the "
        "same files.",
    ),
]


def note_other_files(paths: list[Path]) -> None:
    """Say what in the named folders is not taken as an image."""
    from ..io.folders import is_folder, other_files

    for folder in filter(is_folder, paths):
        if names := [path.name for path in other_files(folder)]:
            listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
            note(f"{folder}: passed over {listed} (subfolders, or not images that can be read).")
