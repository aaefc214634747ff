"""Figures in words: headings, rounding, and the sentence that leads a result."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

DESCRIPTIVE = ["name", "paired_with", "background", "unit"]  # the columns that are not figures
UNDEFINED = "–"

_WORDS = {"auma": "AUMA", "ruma": "RUMA", "iou": "IoU", "f1": "F1", "f": "F", "95": "95%"}
_IN_3D = {"area": "volume", "perimeter": "surface", "form factor": "sphericity"}
_PERCENTAGES = ("share", "share_low", "share_high", "mask_share")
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
    if column.startswith("ruma") or column in _PERCENTAGES:
        return f"{value:,.1%}"
    if column in _SHARES:
        return f"{value if value == 1 else min(value, 0.999):.3f}"  # only perfect reads as 1
    return f"{value:,.0f}" if value == int(value) or abs(value) >= 100 else f"{value:.3g}"


def headlines(
    classes: pd.DataFrame, is_volume: bool, names: Mapping[Any, str] | None = None
) -> list[str]:
    """A line for each row of `Evaluation.classes` but the background, named if several."""
    rows, lines = classes[~classes["background"].astype(bool)], []
    for class_id, row in rows.iterrows():
        parts = [_size_change(row, is_volume), f"IoU {shown(row['iou'], 'iou')}"]
        if pd.notna(count := row.get("predicted_count")):
            noun = "object" if count == 1 else "objects"
            parts.insert(0, f"{count:,.0f} {noun} against {row['reference_count']:,.0f}")
        line = ", ".join(parts) + "."
        name = (names or {}).get(class_id, f"Class {class_id}")
        lines.append(f"{name}: {line}" if len(rows) > 1 else line[0].upper() + line[1:])
    return lines or ["Both masks are all background, so the scores are undefined."]


def _size_change(row: pd.Series, is_volume: bool) -> str:
    size = "volume" if is_volume else "area"
    true, predicted = row["reference_area"], row["predicted_area"]
    if not true:
        return f"{size} {shown(predicted)} {row['unit']} against none"
    change = predicted / true - 1
    return f"{size} {change:+,.{0 if abs(change) >= 0.1 else 1}%}"
