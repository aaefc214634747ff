"""Writing a result as TIFF, PNG or OME-Zarr, from tiles that arrive in any order."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..images.axes import Shape
from ..images.image import reordered
from ..images.tiles import Piece
from ..storage.atomic import PathName, written_whole
from .chunked import ChunkedArray
from .info import OWN_SOFTWARE, FileInfo, check_fits_memory

FORMATS = {".tif": "tiff", ".tiff": "tiff", ".png": "png", ".zarr": "zarr"}

_HELD_WHOLE_UP_TO = 2**26  # bytes

Colours = Mapping[int, str]  # "#rrggbb" for each value of a mask


def save_image(
    path: PathName, values: np.ndarray, axes: str, colours: Colours | None = None
) -> None:
    with written_whole(path) as draft:
        info = FileInfo(values.shape, axes)
        write_image(draft, info, values.dtype, in_one_piece(values), colours)


def in_one_piece(values: np.ndarray) -> list[Piece]:
    return [((slice(None),) * values.ndim, values)]


def write_image(
    draft: Path,
    info: FileInfo,
    dtype: np.dtype,
    pieces: Iterable[Piece],
    colours: Colours | None = None,
    labels: bool = False,
) -> None:
    """Write an image in the format of its suffix to `draft`, a path from `written_whole`.

    With `colours` or `labels` it is a mask: its values stay, and viewers show them in colour.
    """
    info = replace(info, axes=str(info.axes).replace("S", "C"))
    dtype = np.dtype(np.uint8) if dtype.kind == "b" else dtype
    rgb = {int(value): [*bytes.fromhex(code[1:7])] for value, code in (colours or {}).items()}
    palette = _palette(rgb) if rgb and dtype == np.uint8 and "C" not in str(info.axes) else None
    kind = FORMATS[draft.suffix.lower()]
    if kind == "zarr":
        from .formats.zarr_writing import write_ome_zarr

        write_ome_zarr(draft, info, dtype, pieces, rgb if rgb or labels else None)
    elif kind == "png":
        _write_png(draft, info, dtype, pieces, palette)
    else:
        _write_tiff(draft, info, dtype, pieces, palette)


def assembled(shape: Shape, dtype: np.dtype, pieces: Iterable[Piece]) -> np.ndarray:
    check_fits_memory(shape, dtype)
    whole = np.empty(shape, dtype)
    for index, values in pieces:
        whole[index] = values
    return whole


def _palette(rgb: Mapping[int, list[int]]) -> np.ndarray:
    return np.array([rgb.get(value, [value] * 3) for value in range(256)], np.uint8)


def _write_png(
    path: Path, info: FileInfo, dtype: np.dtype, pieces: Iterable[Piece], palette: np.ndarray | None
) -> None:
    axes, shape = str(info.axes), info.shape
    kept = {axis: size for axis, size in zip(axes, shape, strict=True) if size > 1 or axis in "YX"}
    is_flat = set(kept) <= set("YXC") and kept.get("C", 3) == 3
    if not is_flat or dtype not in (np.uint8, np.uint16):
        raise InputError(
            f"PNG cannot hold a result of shape {shape} ({axes}, {dtype}). Write TIFF instead."
        )
    whole = np.ascontiguousarray(
        reordered(assembled(shape, dtype, pieces), axes, "YXC"[: len(kept)])
    )
    if palette is None:
        from imagecodecs import png_encode

        path.write_bytes(png_encode(whole))
        return
    from PIL import Image, PngImagePlugin

    picture, text = Image.fromarray(whole), PngImagePlugin.PngInfo()
    picture.putpalette(palette.tobytes())
    text.add_text("Software", OWN_SOFTWARE)
    picture.save(path, pnginfo=text)


def _write_tiff(
    path: Path, info: FileInfo, dtype: np.dtype, pieces: Iterable[Piece], palette: np.ndarray | None
) -> None:
    from .formats.tiff_writing import stored_axes, write_tiff

    axes, order = str(info.axes), stored_axes(path, str(info.axes))
    stored = replace(info, axes=order, shape=tuple(info.shape[axes.index(a)] for a in order))
    if math.prod(info.shape) * dtype.itemsize <= _HELD_WHOLE_UP_TO:
        whole = reordered(assembled(info.shape, dtype, pieces), axes, order)
        write_tiff(path, whole, stored, palette)
        return
    from .formats.zarr_writing import write_chunks
    from .formats.zarrs import open_array

    # TIFF takes its tiles plane by plane, which is not the order they are computed in.
    spool = path.with_suffix(".spool")
    write_chunks(spool, info.shape, axes, order, dtype, pieces)
    write_tiff(path, ChunkedArray(spool, open_array), replace(stored, is_tiled=True), palette)
