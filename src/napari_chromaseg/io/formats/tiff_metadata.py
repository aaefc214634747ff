"""The pixel size, channel names and the like, as each kind of TIFF states them."""

import re
from dataclasses import dataclass, field
from typing import Any

from tifffile import RESUNIT, TiffFile

from ...images.units import length_unit
from ..info import Quantity, number
from .ome import OmeImage

_MICROMETRES = {
    RESUNIT.INCH: 25400,
    RESUNIT.CENTIMETER: 1e4,
    RESUNIT.MILLIMETER: 1e3,
    RESUNIT.MICROMETER: 1,
}
_COARSEST_PLAIN_PIXEL = 20  # µm; coarser resolution tags are a screen's or a printer's dpi

Lengths = dict[str, Quantity]


@dataclass
class Stated:
    lengths: Lengths = field(default_factory=dict)
    offsets: Lengths = field(default_factory=dict)
    interval: Quantity = (None, None)
    channel_names: list[Any] = field(default_factory=list)
    bits: Any = None


def stated_in(tiff: TiffFile, page: Any, ome: OmeImage | None = None) -> Stated:
    """A vendor's own record comes first, since it may fill the common tags with anything."""
    stated = _from_ome(ome, page) if ome else _from_vendor(tiff, page) or _from_notes(tiff, page)
    stated.bits = stated.bits or page.bitspersample
    return stated


def _from_ome(ome: OmeImage, page: Any) -> Stated:
    lengths = ome.lengths()
    # Bio-Formats writes 1 µm in the tags where it knows no size.
    if lengths["X"][0] is None and (in_tags := _plain_resolution(page)).get("X") != (1, "µm"):
        lengths |= in_tags
    bits = ome.pixels.get("SignificantBits")
    return Stated(lengths, ome.offsets(), ome.interval(), ome.channel_names(), bits)


def _from_vendor(tiff: TiffFile, page: Any) -> Stated | None:
    if tiff.is_micromanager:
        return _from_micromanager(tiff, page)
    if tiff.is_metaseries:  # MetaMorph and ImageXpress
        plane = (tiff.metaseries_metadata or {}).get("PlaneInfo", {})
        lengths = _flat(*(plane.get(f"spatial-calibration-{key}") for key in ("y", "x", "units")))
        return Stated(
            lengths if plane.get("spatial-calibration-state") else {},
            channel_names=[plane.get("_IllumSetting_")],
            bits=plane.get("Camera Bit Depth"),
        )
    if tiff.is_stk:  # the older MetaMorph
        tags = tiff.stk_metadata or {}
        unit = tags.get("CalibrationUnits")
        lengths = _flat(tags.get("YCalibration"), tags.get("XCalibration"), unit)
        lengths["Z"] = next(iter(tags.get("ZDistance", ())), None), unit
        return Stated(lengths if tags.get("SpatialCalibration", True) else {})
    if tiff.is_fei and "PixelWidth" in (scan := (tiff.fei_metadata or {}).get("Scan", {})):
        return Stated(_flat(*(1e6 * number(scan.get(f"Pixel{s}")) for s in ("Height", "Width"))))
    if tiff.is_sem:  # Zeiss
        tags = tiff.sem_metadata or {}
        _, *size = tags.get("ap_image_pixel_size") or tags.get("ap_pixel_size") or ("",)
        return Stated(_flat(size[0], *size) if len(size) == 2 else {})
    if tiff.is_lsm:
        tags = tiff.lsm_metadata or {}
        return Stated(
            {axis: (1e6 * number(tags.get(f"VoxelSize{axis}")), "µm") for axis in "ZYX"},
            interval=(tags.get("TimeIntervall"), "s"),
            channel_names=(tags.get("ChannelColors") or {}).get("ColorNames", []),
        )
    if tiff.is_svs and (found := re.search(r"MPP = ([\d.]+)", page.description)):
        return Stated(_flat(found[1], found[1]))
    return None


def _from_micromanager(tiff: TiffFile, page: Any) -> Stated:
    plane = page.tags.valueof("MicroManagerMetadata")
    tags = (tiff.micromanager_metadata or {}).get("Summary", {})
    tags = tags | plane if isinstance(plane, dict) else tags
    stated = _from_notes(tiff, page)
    size = tags.get("PixelSizeUm", tags.get("PixelSize_um"))  # 0 if it was never calibrated
    depth = tags.get("z-step_um") or (tiff.imagej_metadata or {}).get("spacing")
    stated.lengths |= {"Z": (depth, "µm")} | ({} if size is None else _flat(size, size))
    stated.interval = tags.get("Interval_ms", tags.get("WaitInterval")), "ms"
    stated.channel_names, stated.bits = tags.get("ChNames", []), tags.get("BitDepth")
    return stated


def _from_notes(tiff: TiffFile, page: Any) -> Stated:
    """ImageJ's description, or tifffile's, which we write with the same keys."""
    notes = tiff.imagej_metadata or (tiff.shaped_metadata or [{}])[0]
    unit = notes.get("unit")
    height, width = _sides(page)
    units = {"Z": notes.get("zunit", unit), "Y": notes.get("yunit", unit), "X": unit}
    lengths = _plain_resolution(page)
    if unit and not length_unit(unit) and page.resolutionunit != RESUNIT.NONE:
        lengths = {}  # such as 'null'
    elif unit and page.resolutionunit == RESUNIT.CENTIMETER and length_unit(unit) != "cm":
        # ImageJ counts pixels per `unit`, but Micro-Manager and Bio-Formats per centimetre.
        lengths = {"Z": (notes.get("spacing"), units["Z"]), **_flat(1e4 * height, 1e4 * width)}
    # ImageJ turns a photo's dpi into a calibration in inches.
    elif unit != "inch" and (unit or (notes and page.resolutionunit == RESUNIT.NONE)):
        sizes = {"Z": notes.get("spacing", 1), "Y": height, "X": width}
        lengths = {axis: (size, units[axis]) for axis, size in sizes.items()}
    offsets = {
        axis: (-number(notes.get(f"{axis.lower()}origin")) * number(size), own_unit)
        for axis, (size, own_unit) in lengths.items()
    }
    return Stated(lengths, offsets, (notes.get("finterval"), notes.get("tunit", "s")))


def _plain_resolution(page: Any) -> Lengths:
    height, width = (side * _MICROMETRES.get(page.resolutionunit, 0) for side in _sides(page))
    return _flat(round(height, 12), round(width, 12)) if width < _COARSEST_PLAIN_PIXEL else {}


def _sides(page: Any) -> tuple[float, float]:
    width, height = (1 / pixels if pixels else 0.0 for pixels in page.resolution)
    return height, width


def _flat(height: Any, width: Any, unit: Any = "µm") -> Lengths:
    return {"Y": (height, unit), "X": (width, unit)}
