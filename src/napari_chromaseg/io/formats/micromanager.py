"""Micro-Manager's stacks, from the index of planes that each file has.

Each position is an image, as long as it was recorded: a run may have been stopped.
"""

import glob
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache, partial
from itertools import product
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tifffile import TiffFile, TiffPage, read_micromanager_metadata

from ...errors import InputError
from ..folders import natural_order
from ..info import (
    FileInfo,
    ImageSource,
    Series,
    calibrated,
    check_level,
    chosen_series,
    distinct_names,
    version_of,
    with_channels,
)
from ..stacks import stacked
from .tiff_metadata import stated_in

Place = tuple[int, ...]  # along T, Z and C
Planes = dict[Place, tuple[Path, int]]  # with the file and the page's offset in it


class _Index(NamedTuple):
    labels: list[str]  # of the positions
    rows: list[list[int]]  # channel, slice, frame, position and offset
    order: str  # of the axes, as tifffile and so napari have them
    run: tuple[Any, ...]  # the same in all files of one run


def has_index(path: Path) -> bool:
    return bool(_index(*version_of(path)).rows)


def list_series(path: Path) -> list[Series]:
    return [Series(name, _files(planes)) for name, planes in _positions(_data_set(path)).items()]


def open_series(path: Path, series: str | None, level: int) -> ImageSource:
    """One position or, if none is named, all of them along P."""
    check_level(level, 1)
    positions = _positions(_continued(path)) if series else {}
    if series not in positions:
        positions = _positions(_data_set(path))
    chosen = [chosen_series(positions, series)] if series else [*positions.values()]
    grids = {_recorded(planes) for planes in chosen}
    if len(grids) > 1:
        chosen_series(positions, None)
    steps = grids.pop()
    order = _index(*version_of(path)).order
    along = dict(zip("PTZC", (range(len(chosen)), *steps), strict=True))
    sizes = {axis: len(along[axis]) for axis in order if len(along[axis]) > 1}
    places = product(*map(along.__getitem__, order))
    pages = [
        chosen[p][t, z, c] for p, t, z, c in map(itemgetter(*map(order.index, "PTZC")), places)
    ]
    with TiffFile(_files(chosen[0])[0]) as tiff:
        page: Any = tiff.pages.first
        stated = stated_in(tiff, page)
    files = {file: file.stat().st_size for planes in chosen for file in _files(planes)}
    if any(offset + sum(page.databytecounts) > files[file] for file, offset in pages):
        raise ValueError("it ends before its pixels do")
    axes = "".join(sizes) + page.axes.replace("S", "C")
    companions = tuple(file for file in files if file != path)
    info = FileInfo((*sizes.values(), *page.shape), axes, companions=companions)
    info = calibrated(info, stated.lengths, interval=stated.interval)
    parts = [partial(_plane, *where) for where in pages]
    return ImageSource(
        with_channels(info, stated.channel_names, stated.bits, page.dtype),
        partial(stacked, path, parts, tuple(sizes.values()), page.shape, page.dtype),
    )


def _data_set(path: Path) -> list[Path]:
    prefix, marker, _ = path.name.partition("_MMStack")
    found = path.parent.glob(f"{glob.escape(prefix + marker)}*.tif") if marker else ()
    return _recorded_with(path, found)


def _recorded_with(path: Path, candidates: Iterable[Path]) -> list[Path]:
    """A file and the rest of its run. A renamed file of another run may have a fitting name."""
    files, planes = [], set[tuple[int, ...]]()
    run = _index(*version_of(path)).run
    for file in [path, *sorted({*candidates} - {path})]:
        index = _index(*version_of(file))
        own = {tuple(row[:-1]) for row in index.rows}
        if index.run == run and planes.isdisjoint(own):
            files.append(file)
            planes |= own
    return sorted(files, key=lambda file: natural_order(file.name))


def _continued(path: Path) -> list[Path]:
    """All the files of one position, or of all positions: each 4 GB gets a numbered file."""
    stem, dot, ending = path.name.partition(".ome.")
    base, _, number = stem.rpartition("_")
    if number.isdigit() and path.with_name(f"{base}{dot}{ending}").exists():
        stem = base
    files = [path.with_name(f"{stem}{dot}{ending}")]
    while dot and (file := path.with_name(f"{stem}_{len(files)}{dot}{ending}")).exists():
        files.append(file)
    return _recorded_with(path, files)


def _positions(files: list[Path]) -> dict[str, Planes]:
    found: dict[int, Planes] = defaultdict(dict)
    names = {}
    for file in files:
        labels, rows, *_ = _index(*version_of(file))
        for channel, plane, time, position, offset in rows:
            found[position].setdefault((time, plane, channel), (file, offset))
            names[position] = labels[position] if position < len(labels) else f"Pos{position}"
    return {names[position]: found[position] for position in sorted(found)}


@lru_cache(maxsize=8)
def _index(path: Path, _modified: int, _size: int) -> _Index:
    with path.open("rb") as file:
        stated: dict[str, Any] = read_micromanager_metadata(file, {"Summary", "IndexMap"})
    summary = stated.get("Summary", {})
    stages = summary.get("StagePositions") or summary.get("InitialPositionList") or ()
    labels = distinct_names([stage.get("Label", stage.get("label")) for stage in stages], "Pos")
    rows = stated["IndexMap"].tolist() if "IndexMap" in stated and "Frames" in summary else []
    outer = "TP" if summary.get("TimeFirst", True) else "PT"
    inner = "ZC" if summary.get("SlicesFirst", True) else "CZ"
    run = tuple(map(summary.get, ("Prefix", "StartTime", "UUID")))
    return _Index(labels, [row for row in rows if row[-1]], outer + inner, run)


def _files(planes: Planes) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(planes[place][0] for place in sorted(planes)))


def _recorded(planes: Planes) -> tuple[Place, ...]:
    """The times, planes and channels that are there, less the one that a stop cut short."""
    times, depths, channels = (tuple(sorted(set(steps))) for steps in zip(*planes, strict=True))
    shorter = (times[:-1], depths, channels) if times[1:] else (times, depths[:-1], channels)
    for steps in ((times, depths, channels), shorter):
        if all(steps) and all(place in planes for place in product(*steps)):
            return steps
    raise InputError(
        "some of its channels or planes were not recorded at every step, or one of its files is "
        "missing. Export the channels that you need as a stack of their own."
    )


def _plane(path: Path, offset: int) -> np.ndarray:
    with TiffFile(path) as tiff:
        tiff.filehandle.seek(offset)
        return TiffPage(tiff, index=0).asarray()
