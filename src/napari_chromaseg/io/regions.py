"""Regions in files: outlines from Fiji or QuPath, or a mask with a number for each."""

from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError
from ..images.axes import FRAME
from ..images.image import Image
from ..measurement.geometry import polygonal
from ..measurement.outlines import Outline
from ..measurement.region_maps import LabelRegions, RegionMap
from ..measurement.regions import Region, Regions
from ..storage.atomic import PathName
from ..storage.faults import reading
from .outlines import OUTLINE_SUFFIXES, read_outlines, write_outlines
from .reading import read_labels

_IGNORED = "Ignore*"  # QuPath's class for what is left out


def read_regions(path: PathName, image: Image) -> RegionMap:
    """The regions of a file, for an image at full size."""
    if Path(path).suffix.lower() in OUTLINE_SUFFIXES:
        return read_drawn_regions(path, image)
    labels = read_labels(path)
    with reading(path):
        return LabelRegions(labels, image)


def read_drawn_regions(
    path: PathName, image: Image, factors: tuple[float, float] = (1, 1)
) -> Regions:
    """An outline is named by its name, or else by its class. The class Ignore* excludes.

    At full size, the image is `factors` times as high and as wide.
    """
    regions = Regions(tuple(_regions(read_outlines(path), image)))
    height, width = (round(n * f) for n, f in zip(image.extent[1:], factors, strict=True))
    boxes = (region.outline.bounds for region in regions.items)
    if not any(x0 < width and y0 < height and x1 > 0 and y1 > 0 for x0, y0, x1, y1 in boxes):
        raise InputError(
            f"{path}: it has no closed outline on an image of {height} x {width} pixels. Were its "
            "regions drawn on another image?"
        )
    return regions


def write_regions(path: PathName, regions: Regions) -> None:
    """As ImageJ's ROIs (.zip) or QuPath's annotations (.geojson)."""
    outlines = (
        Outline(r.outline, r.name, _IGNORED if r.excludes else "", r.plane, time)
        for r in regions.items
        for time in [r.frame[-1] if r.frame else None]
    )
    write_outlines(path, outlines, "annotation")


def _regions(outlines: list[Outline], image: Image) -> Iterable[Region]:
    """An outline's plane and time count only along the axes that the image has."""
    frame_axes = [axis for axis in image.axes if axis in FRAME]
    for number, outline in enumerate(outlines, 1):
        area = polygonal(outline.geometry)
        time = outline.t if outline.t or image.is_volume or outline.z is None else outline.z
        if not area.is_empty:
            yield Region(
                outline.name or outline.kind or f"Region {number}",
                area,
                excludes=outline.kind.rstrip("*").casefold() == "ignore",
                plane=outline.z if image.is_volume else None,
                frame=(time,) if len(frame_axes) == 1 and time is not None else None,
            )
