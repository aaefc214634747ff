"""What a run assumed or did that its user should know, for the command and the dock alike."""

from collections.abc import Iterator
from pathlib import Path

from ..io.wording import some_of
from .groups import GROUP, is_sheet, sheet_columns
from .recipe import FROM_PROJECT, REMEMBERED
from .results import CORRECTED, Result, Results


def notices(results: Results) -> Iterator[str]:
    counted, options = results.counted, results.options
    if options.pattern:
        yield f"Files that fit {options.pattern} were joined into one image each."
    for origin, words in ((FROM_PROJECT, "the project"), (REMEMBERED, "an earlier run")):
        readings = [r.record.reading for r in counted if r.record]
        if taken := [read for read in readings if read["size_from"] == origin]:
            sizes = [f"{read['pixel_size'][-1]:.4g} {read['length_unit']}" for read in taken]
            yield f"The pixel size of {len(taken)} of the images is from {words}: {some_of(sizes)}."
    units = [row["unit"] for r in counted if r.record for row in r.record.tables["totals"][:1]]
    if len(set(units)) > 1:
        yield f"The areas have different units ({some_of(units)}), as the images' pixel sizes do."
    if corrected := [result for result in counted if result.state == CORRECTED]:
        yield f"Masks with hand edits were kept, and measured as they are: {_names(corrected)}."
    is_from_sheet = options.groups and is_sheet(str(options.groups))
    labels = [result.labels for result in results.images]
    if is_from_sheet and len(columns := sheet_columns(labels)) > 1:
        for column in [c for c in columns if all(o.get(c, "") == o[GROUP] for o in labels)][:1]:
            yield f"The groups are those of the sample sheet's column '{column}'."
    if is_from_sheet and (missing := [result for result in counted if not result.group]):
        yield f"The sample sheet gives no group for {_names(missing)}."
    yield from backup_notices(results.outputs.backups)


def backup_notices(backups: list[Path]) -> Iterator[str]:
    for path in backups:
        yield f"A file that was edited or made elsewhere was in the way. It is now {path}."


def _names(results: list[Result]) -> str:
    return some_of([result.name for result in results])
