"""Results as tables for people: headings, rounding, and rows that say where they came from."""

from typing import Any

import pandas as pd

from .result import DESCRIPTIVE, Evaluation

LEADING = ["auma", "ruma", "iou", "dice"]  # the area error never stands without the overlap
UNDEFINED = "–"

_WORDS = {"auma": "AUMA", "ruma": "RUMA", "iou": "IoU", "f1": "F1", "f": "F", "95": "95%"}
_IN_3D = {"area": "volume", "perimeter": "surface", "form factor": "sphericity"}
_SHARES = ("iou", "dice", "precision", "recall", "f1", "boundary_f")


def heading(column: str, is_volume: bool = False) -> str:
    text = " ".join(_WORDS.get(word, word) for word in column.split("_"))
    for flat, solid in _IN_3D.items() if is_volume else ():
        text = text.replace(flat, solid)
    return text[:1].upper() + text[1:]


def shown(value: Any, column: str = "") -> str:
    """A cell as text. Exported tables keep every digit, and RUMA as a fraction."""
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return UNDEFINED
    if column.startswith("ruma"):
        return f"{value:,.1%}"
    if column in _SHARES:
        return f"{value if value == 1 else min(value, 0.999):.3f}"  # only perfect reads as 1
    return f"{value:,.0f}" if value == int(value) or abs(value) >= 100 else f"{value:.3g}"


def figures(table: pd.DataFrame) -> pd.DataFrame:
    """The columns of figures, the most telling first."""
    rest = [c for c in table.columns if c not in (*LEADING, *DESCRIPTIVE)]
    sizes = [c for c in rest if c.startswith(("reference_", "predicted_"))]
    return table[[*LEADING, *(c for c in rest if c not in sizes), *sizes]]


def class_rows(result: Evaluation, **source: str) -> pd.DataFrame:
    """`result.classes` for export: led by the `source` columns, and with all that was assumed."""
    table = result.classes.reset_index()
    table = table.assign(pairing=result.pairing.rule, notes=" ".join(result.notes), **source)
    return table[[*source, *(column for column in table.columns if column not in source)]]


def class_means(rows: pd.DataFrame) -> pd.DataFrame:
    """Each class's mean over images. `undefined` counts the values that were left out."""
    groups = rows.groupby(["class", "name", "background", "unit"])
    numbers = [c for c in rows.select_dtypes("number").columns if c != "class"]
    means = groups[numbers].mean()
    undefined = groups[numbers].count().rsub(groups.size(), axis=0)
    # A background has no objects, so its empty columns are not undefined values.
    unmeasured = means.isna().mul(means.index.get_level_values("background"), axis=0)
    counts = {"images": groups.size(), "undefined": undefined.mask(unmeasured, 0).sum(axis=1)}
    return means.assign(**counts).reset_index()
