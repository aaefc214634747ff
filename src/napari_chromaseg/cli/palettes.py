"""chromaseg quantize, kmeans and borders: the methods that need no painting."""

from copy import copy
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..defaults import (
    ACTIVITY_THRESHOLD,
    BORDER_ALPHA,
    BORDER_P,
    CLUSTERS,
    MAX_CLUSTERS,
    SEED,
)
from . import options
from .console import finish_batch, progress_bar

if TYPE_CHECKING:
    from pathlib import Path

    from ..batch.methods import Method
    from ..images.image import Image
    from ..images.tiles import TiledResult
    from ..palettes.palette import PaletteModel

Colours = Annotated[
    bool,
    typer.Option(
        "--colours/--labels",
        help="Write the image in its palette's colours, or each pixel's colour number (1 is the "
        "darkest) with a table of areas.",
    ),
]


def quantize(
    images: options.Images,
    out: options.Out,
    detail: Annotated[
        float,
        typer.Option(
            "--detail",
            "--activity-threshold",
            help="The activity threshold: higher gives more colours.",
        ),
    ] = ACTIVITY_THRESHOLD,
    colours: Colours = True,
    interpolate: Annotated[
        bool, typer.Option("--interpolate", help="Blend the three nearest colours.")
    ] = False,
    paper: options.Paper = False,
    seed: options.Seed = SEED,
    channels: options.Channels = None,
    file_format: options.Format = None,
    axes: options.Axes = None,
    spacing: options.Spacing = None,
    unit: options.Unit = None,
    level: options.Level = 0,
    pattern: options.Pattern = None,
    groups: options.Groups = None,
    group_column: options.GroupColumn = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Reduce each image to as many colours as it needs (LARFSOM).

    \b
    Example:
      chromaseg quantize slide.tif -o slide_colours.tif --detail 2
    """
    from ..palettes.larfsom import Larfsom

    model = (Larfsom.paper if paper else Larfsom)(detail, seed)
    method = _palette_method(
        model, {"detail": detail, "as_published": paper}, channels, colours, interpolate
    )
    _run(
        method,
        images,
        out,
        axes,
        spacing,
        unit,
        level,
        file_format,
        scheduler,
        pattern=pattern,
        groups=groups,
        group_column=group_column,
    )


def kmeans(
    images: options.Images,
    out: options.Out,
    clusters: Annotated[
        int, typer.Option("--clusters", "-k", min=1, max=MAX_CLUSTERS, help="How many to find.")
    ] = CLUSTERS,
    colours: Colours = False,
    seed: options.Seed = SEED,
    channels: options.Channels = None,
    file_format: options.Format = None,
    axes: options.Axes = None,
    spacing: options.Spacing = None,
    unit: options.Unit = None,
    level: options.Level = 0,
    pattern: options.Pattern = None,
    groups: options.Groups = None,
    group_column: options.GroupColumn = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Sort each image's pixels into clusters by colour.

    \b
    Example:
      chromaseg kmeans photos -o clusters --clusters 3
    """
    from ..palettes.kmeans import KMeans

    method = _palette_method(KMeans(clusters, seed), {"clusters": clusters}, channels, colours)
    _run(
        method,
        images,
        out,
        axes,
        spacing,
        unit,
        level,
        file_format,
        scheduler,
        pattern=pattern,
        groups=groups,
        group_column=group_column,
    )


def borders(
    images: options.Images,
    out: options.Out,
    alpha: Annotated[
        float | None,
        typer.Option(help=f"Use the published rule with this alpha (the paper: {BORDER_ALPHA})."),
    ] = None,
    p: Annotated[
        float | None,
        typer.Option("--p", help=f"Use the published rule with this p (the paper: {BORDER_P})."),
    ] = None,
    directions: Annotated[
        str | None,
        typer.Option(
            metavar="LETTERS", help="Compare neighbours only along these axes, such as X."
        ),
    ] = None,
    closed: Annotated[
        bool,
        typer.Option(
            "--closed", help="Write the regions that the borders enclose, numbered from 1."
        ),
    ] = False,
    seed: options.Seed = SEED,
    channels: options.Channels = None,
    file_format: options.Format = None,
    axes: options.Axes = None,
    spacing: options.Spacing = None,
    unit: options.Unit = None,
    level: options.Level = 0,
    pattern: options.Pattern = None,
    groups: options.Groups = None,
    group_column: options.GroupColumn = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Find the borders between colours (RBF).

    Writes 1 on borders and 0 elsewhere. Without --alpha and --p it tunes itself to each image.

    \b
    Example:
      chromaseg borders photo.jpg -o borders.png
    """
    from ..batch.methods import borders_method, regions_method

    make = regions_method if closed else borders_method
    method = make(alpha=alpha, p=p, directions=directions, channels=channels, seed=seed)
    _run(
        method,
        images,
        out,
        axes,
        spacing,
        unit,
        level,
        file_format,
        scheduler,
        pattern=pattern,
        groups=groups,
        group_column=group_column,
    )


def _palette_method(
    model: "PaletteModel",
    settings: dict[str, Any],
    channels: Any,
    colours: bool,
    interpolate: bool = False,
) -> "Method":
    from ..batch.methods import Method

    def plan(image: "Image") -> tuple["TiledResult", dict[int, str]]:
        fitted = copy(model).fit(image, channels=channels)  # images may run side by side
        if colours:
            return fitted.plan_quantized(image, interpolate), {}
        # Each image has its own palette, so the table says which colour a number stands for.
        names = (" ".join(f"{value:.5g}" for value in colour) for colour in fitted.palette)
        return fitted.plan(image), {label: f"({name})" for label, name in enumerate(names, 1)}

    about = {**settings, "seed": model.seed}
    return Method([model.kind, about, channels, colours, interpolate], plan, about=about)


def _run(method: "Method", images: list["Path"], out: "Path", *settings: Any, **named: Any) -> None:
    from ..batch.options import BatchOptions
    from ..batch.run import run_batch

    with progress_bar():
        result = run_batch(method, images, out, BatchOptions(*settings, **named))
    finish_batch(result)
