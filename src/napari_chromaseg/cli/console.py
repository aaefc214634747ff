"""What commands show. Results go to standard output; progress and errors to standard error."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from ..progress import watching

if TYPE_CHECKING:
    from ..batch.run import BatchReport

MOST_PRINTED_ROWS = 20
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def fail(message: str) -> None:
    typer.echo(f"Error: {message}", err=True)


def note(message: str) -> None:
    typer.echo(f"Note: {message}", err=True)


@contextmanager
def quick_process() -> Iterator[None]:
    """For a whole command. Start-up is most of a short one, and these are a quarter of that."""
    # Its threads spin while numpy loads, and we have threads of our own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage, which each collection walks through again.
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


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


def finish_batch(outcome: "BatchReport") -> None:
    """Say what a batch did, and exit with 1 if any file failed."""
    from ..batch.notices import notices
    from ..batch.tables import area_rows
    from ..io.wording import some_of

    results = outcome.results
    if len(areas := area_rows(results)) <= MOST_PRINTED_ROWS:
        print_table([_printed_area(row) for row in areas])
    if outcome.others:
        note(f"Passed over {some_of(p.name for p in outcome.others)}: not images of this run.")
    for notice in notices(results):
        note(notice)
    for result in results.misfits[:MOST_PRINTED_ROWS]:
        note(f"The model may not fit {result.name}: {result.reason}.")
    if more := len(results.misfits[MOST_PRINTED_ROWS:]):
        note(f"The same holds for {more} more images. images.csv has them all.")
    for image, cause in outcome.failed.items():
        fail(f"{image}: {cause}")
    typer.echo(
        f"{len(outcome.done)} done, {len(outcome.skipped)} skipped as already done, "
        f"{len(outcome.failed)} failed."
    )
    if made := [result.mask_path for result in results.images if result.record]:
        places = [made[0] if len(made) == 1 else results.folder, *outcome.files]
        typer.echo(f"Results: {', '.join(map(str, places))}")
    if outcome.failed:
        raise typer.Exit(1)


def _printed_area(row: Mapping[str, Any]) -> dict[str, Any]:
    from ..measurement.region_maps import WHOLE_IMAGE

    left_out = {"share", "percent"}
    left_out |= {"region"} if row["region"] == WHOLE_IMAGE else set()
    left_out |= set() if row["missing_pixels"] else {"missing_pixels"}
    return {name: value for name, value in row.items() if name not in left_out}


def _cell(value: Any) -> str:
    if value is None or value != value:
        return "-"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return str(value)
