"""chromaseg check"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..defaults import SEED
from . import options
from .console import print_table, progress_bar

if TYPE_CHECKING:
    from ..batch.results import Results
    from ..evaluation.spot_check.check import SpotCheck

_PRINTED = [
    "group",
    "name",
    "share",
    "share_low",
    "share_high",
    "mask_share",
    "iou",
    "precision",
    "recall",
    "auma",
    "unit",
    "answers",
]


def check(
    folder: options.ResultsFolder,
    spots: Annotated[
        int | None,
        typer.Option(min=1, max=10_000, help="How many the sheet should have. [default: 200]"),
    ] = None,
    afresh: Annotated[
        bool, typer.Option("--afresh", help="Draw new spots. The old sheet is kept as a backup.")
    ] = False,
    teach: Annotated[
        Path | None,
        typer.Option(
            metavar="PROJECT",
            help="Add the wrong spots to this project's strokes. That ends the check.",
        ),
    ] = None,
    seed: options.Seed = SEED,
) -> None:
    """Check the number: each class's true share, from your answers about 200 spots.

    The first call writes the spots as pictures, with a sheet for the answers. Fill it in, and
    call again for the result, which also goes into check.csv and the report.

    \b
    Example:
      chromaseg check results
    """
    from ..batch.check_sheets import Sheet, choices
    from ..batch.checks import CheckSummary, check_of, save_check, state_of
    from ..batch.results import Results
    from ..batch.reviewing import refresh
    from ..evaluation.spot_check.check import SPOTS

    with progress_bar():
        results = Results.read(folder)
        refresh(results, results.counted, with_objects=False)  # masks may have been edited
        sheet = Sheet(results)
        answered = sheet.resumed(check_of(results).afresh(seed), afresh)
        if is_longer := len(sheet) < (total := spots or len(sheet) or SPOTS):
            sheet.extend(answered, total)
    if is_longer or not answered.answers:
        typer.echo(
            f"Look at the {len(sheet)} pictures in {sheet.folder}, and say in {sheet.path.name} "
            f"what is at the centre of each, between the marks: {choices(answered.class_names)}. "
            "Then run this command again."
        )
        return
    summary = CheckSummary.of(answered)
    save_check(results, state_of(results), summary)
    print_table(summary.table[_PRINTED].to_dict("records"))
    typer.echo("\n".join(["", *summary.sentences, summary.advice]))
    typer.echo(f"Results: {folder / 'check.csv'}, {folder / 'report.html'}")
    if teach:
        _teach(teach, results, answered)
        sheet.note(answered, is_closed=True)


def _teach(path: Path, results: "Results", answered: "SpotCheck") -> None:
    from ..batch.checks import paint_on_result
    from ..errors import InputError
    from ..evaluation.spot_check.corrections import strokes_for_errors
    from ..project.files import load_project, save_project

    project, counted = load_project(path), results.counted
    if not any(image.is_painted for image in project.images):
        raise InputError(f"{path}: it has no strokes to add to. Name the project that you painted.")
    for number, strokes in strokes_for_errors(answered).items():
        paint_on_result(project, counted[number], strokes)
    save_project(path, project)
    typer.echo(
        f"{len(answered.errors)} wrong spots are strokes in {path} now. "
        "Segment again, and check afresh."
    )
