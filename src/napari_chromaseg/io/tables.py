"""Tables as text that a spreadsheet shows as it is, and never runs."""

import csv
import io
import shutil
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, TextIO

from ..storage.atomic import PathName, written_whole

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(table: "pd.DataFrame | Sequence[Row]", separator: str = ",") -> str:
    """A header and a line per row. A named index is a column; undefined values are empty."""
    text = io.StringIO()
    _write(text, _lines(table), separator)
    return text.getvalue()


def write_csv(table: "pd.DataFrame | Sequence[Row]", path: PathName) -> None:
    _write_lines(path, _lines(table))


def write_rows(path: PathName, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Like `write_csv`, for more rows than fit in memory."""
    _write_lines(path, chain([columns], (map(row.get, columns) for row in rows)))


def _write_lines(path: PathName, lines: Iterable[Iterable[Any]]) -> None:
    """Excel reads µ and non-Latin names properly only after a byte-order mark. Other programs
    take that for part of the first column's name, so plain ASCII goes without.
    """
    with written_whole(path) as draft:
        with draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
            _write(file, lines, ",")
        with draft.open("rb") as file:
            is_ascii = all(map(bytes.isascii, file))
        if not is_ascii:
            unmarked = draft.rename(draft.with_suffix(".unmarked"))
            with unmarked.open("rb") as source, draft.open("wb") as target:
                target.write(BOM_UTF8)
                shutil.copyfileobj(source, target)


def _write(file: TextIO, lines: Iterable[Iterable[Any]], separator: str) -> None:
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerows(map(_cell, line) for line in lines)


def _lines(table: "pd.DataFrame | Sequence[Row]") -> Iterable[Iterable[Any]]:
    if isinstance(table, Sequence):  # plain rows spare the commands pandas' import time
        columns = list(dict.fromkeys(column for row in table for column in row))
        return [columns, *(map(row.get, columns) for row in table)]
    if any(name is not None and name not in table.columns for name in table.index.names):
        table = table.reset_index()
    defined = table.astype(object).where(table.notna(), None)
    return [table.columns, *defined.itertuples(index=False, name=None)]


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        text = value.replace("\r\n", "\n").replace("\r", "\n")  # csv may leave a lone \r unquoted
        return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
    return None if value != value else value
