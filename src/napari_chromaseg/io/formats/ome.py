"""The images that OME-XML describes, and the TIFF files that hold them."""

from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring, tostring

from tifffile import tiffcomment

from ..info import Quantity, distinct_names, version_of

COMPANION_SUFFIX = ".ome"


class OmeImage(NamedTuple):
    holders: tuple[Path, ...]  # the files with its pixels
    described_in: Path
    xml: str  # of this image alone, so that tifffile need not open the files of all the others
    pixels: Element
    name: str | None
    number: int | None = None  # among several that are all in the file that describes them

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys([*self.holders, self.described_in]))

    def lengths(self) -> dict[str, Quantity]:
        get = self.pixels.get
        return {a: (get(f"PhysicalSize{a}"), get(f"PhysicalSize{a}Unit", "µm")) for a in "ZYX"}

    def offsets(self) -> dict[str, Quantity]:
        get: Any = next((plane.attrib for plane in self.pixels.iterfind("{*}Plane")), {}).get
        return {a: (get(f"Position{a}"), get(f"Position{a}Unit")) for a in "ZYX"}

    def interval(self) -> Quantity:
        return self.pixels.get("TimeIncrement"), self.pixels.get("TimeIncrementUnit", "s")

    def channel_names(self) -> list[str | None]:
        return [channel.get("Name") for channel in self.pixels.iterfind("{*}Channel")]


def ome_images(path: Path) -> dict[str, OmeImage]:
    """By name, the images of the data set that a TIFF or a companion file is part of."""
    root = _document(*version_of(path))
    pointer = root.find("{*}BinaryOnly")
    if pointer is not None:
        path = path.parent / Path(pointer.get("MetadataFile", "")).name
        if not path.is_file():
            return {}
    images = _images(*version_of(path))
    return images if len(images) == 1 else _present(*version_of(path), version_of(path.parent))


@lru_cache(maxsize=4)
def _present(path: Path, modified: int, size: int, _folder: object) -> dict[str, OmeImage]:
    """A few wells may have been copied out of their plate."""
    return {
        name: image
        for name, image in _images(path, modified, size).items()
        if any(map(Path.exists, image.holders))
    }


@lru_cache(maxsize=4)
def _document(path: Path, _modified: int, _size: int) -> Element:
    is_companion = path.suffix.lower() == COMPANION_SUFFIX
    try:
        return fromstring(path.read_bytes() if is_companion else tiffcomment(path) or "")
    except ParseError:
        if is_companion:
            raise
        return Element("OME")  # the pixels are still there


@lru_cache(maxsize=4)
def _images(path: Path, modified: int, size: int) -> dict[str, OmeImage]:
    root = _document(path, modified, size)
    images = [i for i in root.iterfind("{*}Image") if i.find("{*}Pixels/{*}TiffData") is not None]
    ids = {(uuid.text, uuid.get("FileName")) for uuid in root.iterfind(".//{*}TiffData/{*}UUID")}
    own_id = root.get("UUID")
    if len(ids) == 1 and path.suffix.lower() != COMPANION_SUFFIX:  # it may have been renamed
        own_id = next(iter(ids))[0]
    extra_axes = Element("StructuredAnnotations")
    annotations = root.iterfind("{*}StructuredAnnotations/*")
    extra_axes.extend(a for a in annotations if a.get("Namespace", "").endswith("modulo"))
    found = {}
    for name, image in zip(_names(root, images), images, strict=True):
        pixels = next(image.iterfind("{*}Pixels"))
        holders = [
            path if uuid is None or uuid.text == own_id else path.parent / uuid.get("FileName", "")
            for uuid in (data.find("{*}UUID") for data in pixels.iterfind("{*}TiffData"))
        ]
        alone = Element("OME", {"UUID": own_id} if own_id and holders[0] == path else {})
        alone.extend([image, extra_axes])
        found[name] = OmeImage(
            tuple(dict.fromkeys(holders)),
            path,
            tostring(alone, "unicode"),
            pixels,
            image.get("Name"),
        )
    if len(found) > 1 and all(image.holders == (path,) for image in found.values()):
        return {name: found[name]._replace(number=number) for number, name in enumerate(found)}
    return found


def _names(root: Element, images: list[Element]) -> list[str]:
    """The images of a plate go by their well and site."""
    wells = {
        reference.get(
            "ID"
        ): f"{_row(int(well.get('Row', 0)))}{int(well.get('Column', 0)) + 1:02}_s{site}"
        for well in root.iterfind("{*}Plate/{*}Well")
        for site, reference in enumerate(well.iterfind("{*}WellSample/{*}ImageRef"), 1)
    }
    return distinct_names([wells.get(i.get("ID")) or i.get("Name") for i in images])


def _row(index: int) -> str:
    return (_row(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
