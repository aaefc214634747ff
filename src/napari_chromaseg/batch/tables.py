"""The rows of a run's tables. Each is tidy: one observation a row, and one variable a column."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean, stdev
from typing import NamedTuple

from ..io.tables import Row
from ..measurement.region_maps import WHOLE_IMAGE
from .groups import GROUP
from .methods import foreground
from .results import Result, Results

PERCENT, AREA, COUNT, DENSITY = "percent", "area", "count", "density"
ALL_OBJECTS = "objects"

_MOST_HEADLINE_GROUPS = 2


class Measure(NamedTuple):
    """Values of different measures are never averaged together."""

    what: str  # PERCENT, AREA, COUNT or DENSITY
    name: str  # of a class, or of a kind of object
    unit: str
    region: str
    time: int | None

    @property
    def title(self) -> str:
        place = "" if self.region == WHOLE_IMAGE else f" in {self.region}"
        moment = "" if self.time is None else f" at time {self.time}"
        return f"{self.name}{place}{moment} ({self.unit})"


def has_groups(results: Results) -> bool:
    return any(result.group for result in results.images)


def area_rows(results: Results) -> list[Row]:
    return [
        _labelled(result, row | {PERCENT: _percent(row["fraction"])})
        for result in results.counted
        for row in _rows(result, "areas")
    ]


def count_rows(results: Results) -> list[Row]:
    return [_labelled(r, row) for r in results.counted for row in _rows(r, "counts")]


def object_columns(results: Results) -> list[str]:
    with_objects = [r for r in results.counted if r.record and r.record.object_columns]
    rows = (_labelled(r, dict.fromkeys(r.record.object_columns)) for r in with_objects if r.record)
    return list(dict.fromkeys(column for row in rows for column in row))


def object_rows(results: Results) -> Iterator[Row]:
    for result in results.counted:
        if result.record and (columns := result.record.object_columns):
            for values in json.loads(result.objects_path.read_bytes()):
                yield _labelled(result, dict(zip(columns, values, strict=True)))


def image_rows(results: Results) -> list[Row]:
    """Every image, with its doubt and state. Only those that count have numbers."""
    rows = []
    for result in results.images:
        doubt = {"doubt": result.doubt, "reason": result.reason, "state": result.state}
        rows.append(_labelled(result, doubt | _numbers(result)))
    for row, result in zip(rows, results.images, strict=True):  # so that these columns come last
        row |= _provenance(result)
    columns = list(dict.fromkeys(c for row in sorted(rows, key=len, reverse=True) for c in row))
    return [{column: row.get(column) for column in columns} for row in rows]


def measures(results: Results) -> dict[Measure, list[tuple[Result, float]]]:
    """Each image's value of each measure, the main ones first."""
    found: dict[Measure, list[tuple[Result, float]]] = defaultdict(list)

    def add(result: Result, row: Row, what: str, name: str, unit: str, value: float | None) -> None:
        if value is not None and not math.isnan(value):
            place = str(row.get("region", WHOLE_IMAGE)), row.get("time")
            found[Measure(what, name, unit, *place)].append((result, value))

    for result in results.counted:
        for row in _rows(result, "counts"):
            kind = row.get("kind") or ALL_OBJECTS
            add(result, row, COUNT, kind, "count", row["count"])
            add(result, row, DENSITY, kind, row["density_unit"], row["density"])
        names = _class_names(result)
        shown = foreground(names)
        for row in _rows(result, "areas"):
            if name := shown.get(row["class"]):
                add(result, row, PERCENT, name, "%", _percent(row["fraction"]))
                add(result, row, AREA, name, row["unit"], row["area"])
    order = (COUNT, DENSITY, PERCENT, AREA)
    return dict(sorted(found.items(), key=lambda item: order.index(item[0].what)))


def by_group(values: list[tuple[Result, float]]) -> dict[str, list[float]]:
    groups: dict[str, list[float]] = defaultdict(list)
    for result, value in values:
        groups[result.group or ""].append(value)
    return groups


def group_rows(results: Results) -> list[Row]:
    """The mean and the standard deviation of each measure over a group's images."""
    return [
        {
            GROUP: group,
            "region": measure.region,
            **({} if measure.time is None else {"time": measure.time}),
            "name": measure.name,
            "measure": measure.what,
            "unit": measure.unit,
            "n": len(values),
            "mean": fmean(values),
            "sd": stdev(values) if len(values) > 1 else None,
        }
        for measure, found in measures(results).items()
        for group, values in by_group(found).items()
    ]


def main_number(result: Result) -> str:
    """What most users came for, in a few words: '12.3% Plant', or '366 objects'."""
    totals, shown = _rows(result, "totals"), foreground(_class_names(result))
    parts = [f"{row['count']:,.0f} objects" for row in _rows(result, "object_total")]
    parts += [
        f"{row[PERCENT]:.1f}% {shown[row['class']]}"
        for row in totals
        if row["class"] in shown and row[PERCENT] is not None
    ]
    return ", ".join(parts[:2])


def headline(results: Results) -> str:
    """The main measure in a line or two: 'Plant (%): control 12.3 ± 4.1 (n = 8), drought ...'."""
    measure, values = next(iter(measures(results).items()), (None, []))
    groups = [
        f"{group} {rounded(fmean(own))}".lstrip()
        + (f" ± {rounded(stdev(own))}" if len(own) > 1 else "")
        + f" (n = {len(own)})"
        for group, own in by_group(values).items()
    ]
    more = ", …" if groups[_MOST_HEADLINE_GROUPS:] else ""
    return f"{measure.title}: {', '.join(groups[:_MOST_HEADLINE_GROUPS])}{more}" if measure else ""


def rounded(value: float | None) -> str:
    """For reading, not for tables."""
    if value is None or math.isnan(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _rows(result: Result, table: str) -> list[Row]:
    return result.record.tables.get(table, []) if result.record and result.is_counted else []


def _labelled(result: Result, row: Row) -> Row:
    """A sample sheet's column never hides one of ours."""
    own = {"image": result.name, "mask": result.results.outputs.name_of(result.mask_path), **row}
    return own | {f"sheet_{k}" if k in own else k: v for k, v in result.labels.items()}


def _percent(fraction: float | None) -> float | None:
    return None if fraction is None else 100 * fraction


def _class_names(result: Result) -> dict[int, str]:
    """Names that hold for the whole run, and tell the classes apart."""
    names = dict(result.record.classes) if result.record else {}
    is_shared = result.results.classes.names and len(set(names.values())) == len(names)
    return names if is_shared else {label: f"Class {label}" for label in names}


def _numbers(result: Result) -> Row:
    objects = _rows(result, "object_total")
    row: Row = {ALL_OBJECTS: objects[0]["count"]} if objects else {}
    names, totals = _class_names(result), _rows(result, "totals")
    for what in (PERCENT, AREA):
        row |= {f"{names[total['class']]}_{what}": total[what] for total in totals}
    return row | ({"unit": totals[0]["unit"]} if totals else {})


def _provenance(result: Result) -> Row:
    if not (result.record and result.is_counted):
        return {}
    read = result.record.reading
    size = " x ".join(f"{side:.6g}" for side in read["pixel_size"])
    return {
        "pixel_size": f"{size} {read['length_unit']}" if read["size_from"] else None,
        "pixel_size_from": read["size_from"],
        "intensity_ratio": read["intensity_ratio"],
        **result.record.made_by,
    }
