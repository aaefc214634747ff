"""The files that describe a whole run: its tables, its provenance and its report."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..io.tables import write_csv, write_rows
from . import tables
from .outputs import TABLES, Outputs
from .records import CHECK, PROVENANCE, REPORT
from .results import Results


def publish(results: Results, with_objects: bool = True) -> list[Path]:
    """Write them all. One that cannot be replaced is reported after the others are written.

    The table of objects can be very long, so a change that leaves it as it is may skip it.
    """
    outputs = results.outputs
    rows = {
        "areas": tables.area_rows(results),
        "images": tables.image_rows(results),
        "counts": tables.count_rows(results),
        "groups": tables.group_rows(results) if tables.has_groups(results) else [],
    }
    writers: dict[Path, Callable[[Path], None] | None] = {
        outputs.table_path(name): partial(write_csv, table) if table else None
        for name, table in rows.items()
    }
    if with_objects:
        columns = tables.object_columns(results)
        write = partial(write_rows, columns=columns, rows=tables.object_rows(results))
        writers[outputs.table_path("objects")] = write if columns else None
    if not outputs.file:
        writers[outputs.named(PROVENANCE)] = partial(_write_provenance, results)
        check = _saved_check(results)
        writers[outputs.named(REPORT)] = partial(_write_report, results, check)
        if check is None:  # any that is there describes other masks
            writers[outputs.named(CHECK)] = None
    errors = []
    for path, writer in writers.items():
        try:
            if writer:
                outputs.publish(path, writer)
            elif outputs.has_published(path):
                outputs.clear(path)
        except InputError as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return [path for path, writer in writers.items() if writer]


def withdraw(outputs: Outputs) -> None:
    """Remove them, since they describe results that are about to be replaced."""
    for path in (*map(outputs.table_path, TABLES), *map(outputs.named, (REPORT, PROVENANCE))):
        with suppress(InputError):  # `publish` says so, if it is still in use by then
            if outputs.has_published(path):
                outputs.clear(path)


def _write_provenance(results: Results, path: Path) -> None:
    content = {
        **results.made_by,
        "date": results.date,
        "model_file": results.outputs.name_of(results.project_path),
        "classes": results.classes.names,
        **results.about,
        "options": results.options.to_json(results.folder),
    }
    path.write_text(json.dumps(content, indent=1) + "\n")


def _saved_check(results: Results) -> Any:
    if not results.outputs.named(CHECK).exists():  # which spares a slow import
        return None
    from .checks import saved_check

    return saved_check(results)


def _write_report(results: Results, check: Any, path: Path) -> None:
    from .report.page import report_html

    path.write_text(report_html(results, check), "utf-8", "replace")
