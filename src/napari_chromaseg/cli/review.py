"""chromaseg review and figure: working with the results of a run."""

from pathlib import Path
from typing import Annotated

import typer

from . import options
from .console import note, print_table, progress_bar

_MOST_LISTED = 20


def _images(help_text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="IMAGE", help=help_text)
    return option


def review(
    folder: options.ResultsFolder,
    accept: Annotated[list[str] | None, _images("Keep this mask as it is, in later runs.")] = None,
    exclude: Annotated[list[str] | None, _images("Leave this image out of the numbers.")] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it is excluded.")] = "",
    reset: Annotated[
        list[str] | None, _images("Take a decision back, and let the next run make the mask anew.")
    ] = None,
    groups: options.Groups = None,
    group_column: options.GroupColumn = None,
) -> None:
    """List a run's most doubtful images, and accept or exclude some.

    Masks that you edited are measured again, and the tables and report.html are rewritten.

    \b
    Example:
      chromaseg review masks --exclude day2/pot7.jpg --reason "out of focus"
    """
    from ..batch import reviewing
    from ..batch.notices import notices
    from ..batch.results import Results
    from ..project.review import ACCEPTED, EXCLUDED, UNREVIEWED

    if exclude and not reason.strip():
        raise typer.BadParameter("say why, for the report.", param_hint="--reason")
    results = Results.read(folder)
    wanted = {ACCEPTED: accept, EXCLUDED: exclude, UNREVIEWED: reset}
    decisions = [
        (reviewing.named(results, name), state)
        for state, names in wanted.items()
        for name in names or ()
    ]
    if groups or group_column:
        reviewing.regroup(results, groups or results.options.groups, group_column)
    with progress_bar():
        reviewing.refresh(results, results.images)
        for result, state in decisions:  # after the edits, which are part of what is accepted
            result.decide(state, reason if state == EXCLUDED else "")
            if state == UNREVIEWED:
                reviewing.release(result)
        if decisions:
            reviewing.refresh(results)
    print_table(
        [
            {"image": r.name, "doubt": r.doubt, "state": r.state, "reason": r.reason}
            for r in results.by_doubt()[:_MOST_LISTED]
        ]
    )
    for notice in notices(results):
        note(notice)
    if not results.is_finished:
        note("The last run did not end, so there are no tables. Run it again.")


def figure(
    folder: options.ResultsFolder,
    image: Annotated[str, typer.Argument(metavar="IMAGE", help="Its name, as in images.csv.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="FILE", help="A .png, .tif, .jpg or .pdf file.")
    ],
    tint: Annotated[
        bool, typer.Option("--tint/--outlines", help="Wash the classes, or draw their outlines.")
    ] = False,
) -> None:
    """Draw one image of a run with its mask, a scale bar and a legend, at full resolution.

    \b
    Example:
      chromaseg figure masks day1/pot3.jpg -o figure1.png
    """
    from ..batch.figures import export_figure
    from ..batch.results import Results
    from ..batch.reviewing import named

    with progress_bar():
        export_figure(named(Results.read(folder), image), out, tint)
    typer.echo(f"Figure: {out}")
