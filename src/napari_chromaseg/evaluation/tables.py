"""Results as tables: the telling columns first, and rows that say where they came from."""

import pandas as pd

from .result import Evaluation
from .wording import DESCRIPTIVE

LEADING = ["auma", "ruma", "iou", "dice"]  # the area error never stands without the overlap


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
