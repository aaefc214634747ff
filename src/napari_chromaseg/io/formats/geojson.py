"""GeoJSON, with the properties that QuPath gives it."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import shapely
from shapely.geometry import shape

from ...errors import InputError
from ...measurement.geometry import polygonal
from ...measurement.outlines import Outline

_EVERY = "chromasegEvery"  # "z", "t" or both: the axes along which an outline holds throughout


def read(path: Path) -> list[Outline]:
    return [_outline(feature) for feature in _features(json.loads(path.read_bytes()))]


def write(path: Path, outlines: list[Outline], role: str) -> None:
    features = [_feature(outline, role) for outline in outlines]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}), "utf-8")


def _features(document: Any) -> Iterator[dict[str, Any]]:
    if isinstance(document, list):
        for item in document:
            yield from _features(item)
    elif not isinstance(document, dict) or "type" not in document:
        raise InputError("this is not GeoJSON. In QuPath, use File > Export objects as GeoJSON.")
    elif document["type"] == "FeatureCollection":
        yield from _features(document["features"])
    elif document["type"] != "Feature":
        yield {"geometry": document}
    elif document.get("geometry"):
        yield document


def _outline(feature: dict[str, Any]) -> Outline:
    properties = feature.get("properties") or {}
    classification = properties.get("classification") or {}
    if isinstance(classification, str):
        classification = {"name": classification}
    kind = classification.get("name") or ": ".join(classification.get("names", ()))
    colour = properties.get("color") or classification.get("color")
    measures = properties.get("measurements") or {}
    if isinstance(measures, list):  # before QuPath 0.4
        measures = {measure["name"]: measure["value"] for measure in measures}
    geometry = shapely.force_2d(shape(feature["geometry"]))
    plane = feature["geometry"].get("plane", {})
    # QuPath leaves out the plane of whatever is in the first one.
    unstated = 0 if {"objectType", "object_type"} & set(properties) else None
    z, t = (
        None if axis in properties.get(_EVERY, "") else plane.get(axis, unstated) for axis in "zt"
    )
    return Outline(
        polygonal(geometry) if shapely.get_dimensions(geometry) == 2 else geometry,
        str(properties.get("name") or ""),
        str(kind),
        z,
        t,
        f"#{bytes(colour[:3]).hex()}" if isinstance(colour, list) else None,
        {name: float(value) for name, value in measures.items() if value is not None},
    )


def _feature(outline: Outline, role: str) -> dict[str, Any]:
    geometry = dict(shapely.orient_polygons(polygonal(outline.geometry)).__geo_interface__)
    if outline.z is not None or outline.t is not None:
        geometry["plane"] = {"c": -1, "z": outline.z or 0, "t": outline.t or 0}
    colour = {"color": [*bytes.fromhex(outline.colour[1:7])]} if outline.colour else {}
    measures = {name: float(v) for name, v in outline.measures.items() if math.isfinite(v)}
    properties: dict[str, Any] = {"objectType": role}
    properties |= {"classification": {"name": outline.kind, **colour}} if outline.kind else colour
    if every := "".join(axis for axis in "zt" if getattr(outline, axis) is None):
        properties[_EVERY] = every
    if outline.name:
        properties["name"] = outline.name
    if measures:
        properties["measurements"] = measures
    return {"type": "Feature", "geometry": geometry, "properties": properties}
