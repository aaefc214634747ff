"""What commands show. Results go to standard output; progress and errors to standard error."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from ..progress import watching

if TYPE_CHECKING:
    from ..batch.run import BatchReport

_MOST_PRINTED_ROWS = 20


def fail(message: str) -> None:
    typer.echo(f"Error: {message}", err=True)


def note(message: str) -> None:
    typer.echo(f"Note: {message}", err=True)


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show the block's progress reports, if a person is watching."""
    if not sys.stderr.isatty():
        yield
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def show(stage: str, done: int, total: int) -> None:
            # A task that once reached its total would keep its clock stopped.
            bar.update(task, description=stage, completed=min(done / max(total, 1), 0.999), total=1)

        with watching(show):
            yield


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    """Aligned plain text that is never wrapped or cut, with a dash for undefined values."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns = []
    for name in names:
        cells = [name, *(_cell(row.get(name)) for row in rows)]
        align = str.ljust if isinstance(rows[0].get(name), str) else str.rjust
        width = max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    for line in zip(*columns, strict=True):
        typer.echo("  ".join(line).rstrip())


def finish_batch(result: "BatchReport") -> None:
    """Say what a batch did, and exit with 1 if any file failed."""
    areas = next(iter(result.tables.values()), [])
    if len(areas) <= _MOST_PRINTED_ROWS:
        print_table(areas)
    for path in result.backups:
        note(f"A file that was edited or made elsewhere was in the way. It is now {path}.")
    for path, cause in result.failed.items():
        fail(f"{path}: {cause}")
    typer.echo(
        f"{len(result.done)} done, {len(result.skipped)} skipped as already done, "
        f"{len(result.failed)} failed."
    )
    if made := [result.outputs[source] for source in result.done + result.skipped]:
        places = [made[0] if len(made) == 1 else made[0].parent, *result.tables]
        typer.echo(f"Results: {', '.join(map(str, places))}")
    if result.failed:
        raise typer.Exit(1)


def _cell(value: Any) -> str:
    if value is None or value != value:
        return "-"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return str(value)
