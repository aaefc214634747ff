"""What the columns of a table of objects hold."""

import pandas as pd

from ..scale import Scale

_NO_MEASURES = ("label", "frame", "time", "position", "z", "y", "x", "region", "kind", "on_edge")


def measure_columns(table: pd.DataFrame) -> list[str]:
    """Those that describe the object itself, and not where it is."""
    return [name for name in table.select_dtypes("number") if name not in _NO_MEASURES]


def length_power(measure: str, scale: Scale) -> int:
    """1 for a length, 2 for an area, and so on: how a measure follows the unit."""
    depth = len(scale.size)
    return {"area": depth, "perimeter": depth - 1, "length": 1, "width": 1}.get(measure, 0)


def unit_of(measure: str, scale: Scale) -> str:
    """Empty for ratios and intensities."""
    power = length_power(measure, scale)
    return (
        Scale(scale.size[-power:], scale.unit).area_unit if power > 1 else scale.length_unit * power
    )
