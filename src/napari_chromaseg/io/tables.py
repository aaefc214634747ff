"""Tables as text that a spreadsheet shows as it is, and never runs."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ..storage.atomic import PathName, written_whole

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(table: "pd.DataFrame | Sequence[Row]", separator: str = ",") -> str:
    """A header and a line per row. A named index is a column; undefined values are empty."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(map(_cell, line) for line in _lines(table))
    return text.getvalue().replace("\r\n", "\n")


def write_csv(table: "pd.DataFrame | Sequence[Row]", path: PathName) -> None:
    with written_whole(path) as draft:
        text = as_text(table)
        # Excel reads µ and non-Latin names properly only after a byte-order mark.
        draft.write_text(text, "utf-8" if text.isascii() else "utf-8-sig", errors="replace")


def write_rows(path: PathName, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Like `write_csv`, for more rows than fit in memory."""
    with written_whole(path) as draft, draft.open("w", -1, "utf-8-sig", "replace", "") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_cell, columns))
        writer.writerows(map(_cell, map(row.get, columns)) for row in rows)


def _lines(table: "pd.DataFrame | Sequence[Row]") -> Iterable[Iterable[Any]]:
    if isinstance(table, Sequence):  # plain rows spare the commands pandas' import time
        columns = list(dict.fromkeys(column for row in table for column in row))
        return [columns, *(map(row.get, columns) for row in table)]
    if any(name is not None and name not in table.columns for name in table.index.names):
        table = table.reset_index()
    defined = table.astype(object).where(table.notna(), None)
    return [table.columns, *defined.itertuples(index=False, name=None)]


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return None if value != value else value
