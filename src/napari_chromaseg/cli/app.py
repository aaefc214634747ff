"""The list of commands, and how each of them ends."""

import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from ..errors import InputError
from .check import check
from .console import fail, quick_process
from .demo import demo, gui
from .evaluate import evaluate
from .palettes import borders, kmeans, quantize
from .review import figure, review
from .segment import segment
from .train import train

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit codes: 0 done, 1 a file or the run failed, 2 wrong usage, 130 interrupted.",
)
for command in (
    demo,
    gui,
    quantize,
    kmeans,
    borders,
    train,
    segment,
    review,
    check,
    figure,
    evaluate,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"chromaseg {version('napari-chromaseg')}")
        raise typer.Exit


@app.callback()
def _chromaseg(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Segment images from a few painted strokes or by colour, and score the masks."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with its code."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # A cluster's time limit sends SIGTERM. Exiting by exception removes the unfinished file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with quick_process():
            app(arguments, prog_name="chromaseg")
    except InputError as error:
        fail(str(error))
        sys.exit(1)
