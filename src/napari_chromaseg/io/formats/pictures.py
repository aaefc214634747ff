"""PNG, JPEG and BMP. Their dpi describes a print, so they have no pixel size."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import BmpImagePlugin, ExifTags, Image, JpegImagePlugin, PngImagePlugin
from PIL.ImageFile import ImageFile

from ..info import OWN_SOFTWARE, FileInfo, ImageSource, Series, check_fits_memory, check_level
from ..orientation import upright, upright_shape

# Used directly, since Image.open refuses large scans that are within our own limits.
_DECODERS: dict[bytes, Callable[[Path], ImageFile]] = {
    b"\x89P": PngImagePlugin.PngImageFile,
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
}

_MOST_PIXELS_PER_BYTE = 10_000  # beyond what any of these formats can compress


def list_series(path: Path) -> list[Series]:
    return [Series("", (path,))]


def open_series(path: Path, series: str | None, level: int, as_labels: bool) -> ImageSource:
    check_level(level, 1)
    with path.open("rb") as file:
        signature = file.read(2)
    with _DECODERS[signature](path) as picture:
        mode, orientation = _mode(picture, as_labels), _orientation(picture)
        # Pillow would keep only the upper 8 bits of 16-bit colour.
        stored_mode = str(picture.tile[0].args)
        is_deep = stored_mode in ("RGB;16B", "RGBA;16B", "LA;16B")
        mode = stored_mode.removesuffix(";16B") if is_deep else mode
        samples = Image.getmodebands(mode)
        shape = (picture.height, picture.width, samples)[: 2 + (samples > 1)]
    if math.prod(shape[:2]) > _MOST_PIXELS_PER_BYTE * path.stat().st_size:
        raise ValueError(f"it claims a size of {shape[:2]}, more than it can hold")
    axes = {1: "YX", 3: "YXC"}.get(samples, "YXS")

    def pixels() -> np.ndarray:
        check_fits_memory(shape, np.dtype(np.uint16 if is_deep else np.uint8))
        if is_deep:
            from imagecodecs import png_decode

            return upright(png_decode(path.read_bytes())[..., :samples], orientation)
        with _DECODERS[signature](path) as picture:
            stored = np.array(picture if picture.mode == mode else picture.convert(mode))
        # Pillow's bools are bytes of 255, which numpy and numba may misread.
        return upright(stored.view(np.uint8) > 0 if mode == "1" else stored, orientation)

    info = FileInfo(upright_shape(shape, orientation), axes, orientation=orientation)
    return ImageSource(info, pixels)


def _mode(picture: ImageFile, as_labels: bool) -> str:
    is_mask = picture.info.get("Software") == OWN_SOFTWARE
    if picture.mode == "P" and not (as_labels or is_mask):
        return "RGBA" if picture.has_transparency_data else "RGB"
    return "RGB" if picture.mode == "CMYK" else picture.mode


def _orientation(picture: ImageFile) -> int:
    # The base method reads the header alone; PNG's own decodes the whole picture.
    code = Image.Image.getexif(picture).get(ExifTags.Base.Orientation)
    return int(code) if code in range(1, 9) else 1  # type: ignore[arg-type]
