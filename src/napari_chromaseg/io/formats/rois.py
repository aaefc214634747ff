"""ImageJ's ROI files, and the zips of them that its ROI Manager saves."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import shapely
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi
from shapely.geometry.base import BaseGeometry

from ...errors import InputError
from ...measurement.geometry import polygonal
from ...measurement.outlines import Outline, ellipse, enclosed

_KIND = "Kind"  # the property that holds an outline's class
_LINES = (ROI_TYPE.LINE, ROI_TYPE.FREELINE, ROI_TYPE.POLYLINE, ROI_TYPE.ANGLE)
_MOVE, _LINE, _QUADRATIC, _CUBIC, _CLOSE = range(5)  # the steps of a path in Java
_CURVE_CORNERS = 32
_LARGEST_SHORT_COORDINATE = 2**15 - 1
_LARGEST_UNPACKED = 2**30  # bytes
_MOST_GROUPS = 255


def read(path: Path) -> list[Outline]:
    rois = [(name, ImagejRoi.frombytes(data)) for name, data in _contents(path)]
    drawings = (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.ARROW, ROI_SUBTYPE.IMAGE)
    return [_outline(roi, name) for name, roi in rois if roi.subtype not in drawings]


def write(path: Path, outlines: list[Outline], role: str) -> None:
    if path.suffix.lower() == ".roi":
        if len(outlines) != 1:
            raise InputError(f"A .roi file holds one outline, not {len(outlines)}. Write a .zip.")
        path.write_bytes(_roi(outlines[0], 0).tobytes())
        return
    kinds = sorted({outline.kind for outline in outlines} - {""})[:_MOST_GROUPS]
    groups = {kind: number for number, kind in enumerate(kinds, 1)}
    taken: set[str] = set()
    with ZipFile(path, "w") as archive:
        for number, outline in enumerate(outlines, 1):
            # The ROI Manager lists the names of the entries, which must differ.
            name = outline.name.replace("/", "_").replace("\\", "_").lstrip(".") or str(number)
            while name in taken:
                name = f"{name}-{number}"
            taken.add(name)
            data = _roi(outline, groups.get(outline.kind, 0)).tobytes()
            archive.writestr(ZipInfo(f"{name}.roi"), data, ZIP_DEFLATED)


def _contents(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.suffix.lower() == ".roi":
        yield path.stem, path.read_bytes()
        return
    with ZipFile(path) as archive:
        names = {entry: Path(entry.filename) for entry in archive.infolist()}
        rois = [e for e, name in names.items() if name.suffix == ".roi" and name.name[0] != "."]
        if names and not rois:
            raise InputError("this zip has no ROIs. Save them from ImageJ's ROI Manager.")
        if sum(entry.file_size for entry in rois) > _LARGEST_UNPACKED:
            raise InputError(f"its ROIs take over {_LARGEST_UNPACKED // 2**30} GiB.")
        yield from ((names[entry].stem, archive.read(entry)) for entry in rois)


def _outline(roi: ImagejRoi, file_name: str) -> Outline:
    kind, measures = f"Group {roi.group}" if roi.group else "", {}
    for line in roi.props.splitlines():
        name, _, value = line.rpartition(": ")
        if line.startswith(f"{_KIND}: "):
            kind = line.removeprefix(f"{_KIND}: ")
        else:
            with suppress(ValueError):
                measures[name] = float(value)
    is_in_hyperstack = roi.c_position or roi.z_position or roi.t_position
    z, t = roi.z_position if is_in_hyperstack else roi.position, roi.t_position  # from 1
    return Outline(
        _geometry(roi),
        roi.name or file_name,
        kind,
        z - 1 if z > 0 else None,
        t - 1 if t > 0 else None,
        roi.hexcolor(roi.stroke_color),
        measures,
    )


def _geometry(roi: ImagejRoi) -> BaseGeometry:
    if roi.multi_coordinates is not None:
        return enclosed(_rings(roi.multi_coordinates))
    if roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        return _box_or_oval(roi)
    points = np.asarray(roi.coordinates(), float)
    # Lines and points count from the pixels' centres, and areas from their corners.
    if roi.roitype == ROI_TYPE.POINT:
        return shapely.MultiPoint(points + 0.5)
    if roi.roitype in _LINES:
        line = shapely.LineString(points + 0.5) if len(points) > 1 else shapely.Point(points + 0.5)
        width = roi.float_stroke_width or roi.stroke_width
        return line.buffer(width / 2, cap_style="flat") if width > 1 else line
    if len(points) < 3:
        return shapely.Polygon()
    return polygonal(
        shapely.Polygon(_spline(points) if roi.options & ROI_OPTIONS.SPLINE_FIT else points)
    )


def _box_or_oval(roi: ImagejRoi) -> BaseGeometry:
    """ImageJ measures within the whole-pixel bounds, even where it has stored finer ones."""
    x, y, width, height = roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top
    if roi.roitype == ROI_TYPE.OVAL:
        return ellipse((x + width / 2, y + height / 2), (width / 2, 0), (0, height / 2))
    radius = min(roi.rounded_rect_arc_size, width - 1, height - 1) / 2
    if radius <= 0:
        return shapely.box(x, y, x + width, y + height)
    return shapely.box(x + radius, y + radius, x + width - radius, y + height - radius).buffer(
        radius
    )


def _spline(points: np.ndarray) -> np.ndarray:
    """The closed curve of Fit Spline, whose knots are spaced by the root of their distance."""
    from scipy.interpolate import CubicSpline

    closed = np.concatenate([points, points[:1]])
    steps = np.sqrt(np.hypot(*np.diff(closed, axis=0).T)).clip(min=1e-3)
    knots = np.concatenate([[0], np.cumsum(steps)])
    curve = CubicSpline(knots, closed, bc_type="periodic")
    return np.asarray(curve(np.linspace(0, knots[-1], _CURVE_CORNERS * len(points), False)))


def _rings(path: np.ndarray) -> list[list[np.ndarray]]:
    """The rings of a composite ROI. roifile gives up on the curves that ovals leave in one."""
    rings: list[list[np.ndarray]] = []
    at, along = 0, np.linspace(0, 1, _CURVE_CORNERS + 1)[1:, None, None]
    while at < len(path):
        step = int(path[at])
        count = {_MOVE: 1, _LINE: 1, _QUADRATIC: 2, _CUBIC: 3, _CLOSE: 0}[step]
        points = path[at + 1 : at + 1 + 2 * count].astype(float).reshape(-1, 2)
        at += 1 + 2 * count
        if step == _MOVE:
            rings.append([])
        if count > 1:  # de Casteljau's construction
            points = np.vstack([rings[-1][-1], points])[None]
            for _ in range(count):
                points = (1 - along) * points[:, :-1] + along * points[:, 1:]
        rings[-1].extend(points.reshape(-1, 2))
    return rings


def _roi(outline: Outline, group: int) -> ImagejRoi:
    area = shapely.orient_polygons(polygonal(outline.geometry))
    rings = [shapely.get_coordinates(r)[:-1] for r in shapely.get_rings(shapely.get_parts(area))]
    if len(rings) == 1:
        is_whole = not (rings[0] % 1).any() and rings[0].max() <= _LARGEST_SHORT_COORDINATE
        roi = ImagejRoi.frompoints(rings[0].astype(int) if is_whole else rings[0], name="")
        roi.options &= ROI_OPTIONS.SUB_PIXEL_RESOLUTION
        is_stepped = (
            is_whole and not np.diff(rings[0], axis=0, append=rings[0][:1]).all(axis=1).any()
        )
        roi.roitype = ROI_TYPE.TRACED if is_stepped else ROI_TYPE.POLYGON
    else:
        path = np.concatenate([_path(ring) for ring in rings], dtype=np.float32)
        roi = ImagejRoi(roitype=ROI_TYPE.RECT, multi_coordinates=path, shape_roi_size=len(path))
        roi.left, roi.top, roi.right, roi.bottom = map(round, area.bounds)
    roi.name, roi.group = _plain(outline.name), group
    stated = {_KIND: outline.kind} if outline.kind else {}
    stated |= {name: repr(float(v)) for name, v in outline.measures.items() if math.isfinite(v)}
    roi.props = "".join(f"{_plain(name)}: {_plain(text)}\n" for name, text in stated.items())
    if outline.colour:
        roi.stroke_color = bytes.fromhex(f"ff{outline.colour[1:7]}")
    if outline.t is not None:
        roi.z_position, roi.t_position = 0 if outline.z is None else outline.z + 1, outline.t + 1
    elif outline.z is not None:
        roi.z_position = outline.z + 1
    return roi


def _path(ring: np.ndarray) -> np.ndarray:
    steps = np.column_stack([np.full(len(ring), _LINE), ring])
    steps[0, 0] = _MOVE
    return np.append(steps, _CLOSE)


def _plain(text: str) -> str:
    """One line, of characters that take one unit of UTF-16: roifile counts no others right."""
    return "".join(c if ord(c) < 2**16 else "?" for c in " ".join(text.splitlines()))
