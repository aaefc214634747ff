"""The list of commands, and how each of them ends."""

import signal
import sys
from collections.abc import Sequence
from copy import copy
from typing import Annotated

import typer

from ..errors import InputError
from .check import check
from .console import fail, quick_process
from .demo import demo, gui
from .evaluate import evaluate
from .objects import objects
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
    objects,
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


def _narrowed(arguments: Sequence[str]) -> typer.Typer:
    """The app with just the command that is asked for, since each takes a while to build."""
    narrowed, commands = copy(app), app.registered_commands
    named = [c for c in commands if c.callback and c.callback.__name__ in arguments[:1]]
    narrowed.registered_commands = named or commands
    return narrowed


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with its code."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # A cluster's time limit sends SIGTERM. Exiting by exception removes the unfinished file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with quick_process():
            _narrowed(sys.argv[1:] if arguments is None else arguments)(
                arguments, prog_name="chromaseg"
            )
    except InputError as error:
        fail(str(error))
        sys.exit(1)
