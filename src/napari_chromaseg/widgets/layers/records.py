"""What a project notes about each image layer, and how it finds those pixels again."""

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.utils.colormaps import AVAILABLE_COLORMAPS
from napari.utils.history import get_open_history

from ...defaults import MAX_CHANNELS
from ...errors import InputError
from ...images.image import loaded
from ...io.folders import IMAGE_SUFFIXES
from .channels import stem
from .opening import Pixels, read_origin
from .origins import ORIGIN_KEY, OWN_READER, Origin, origin_of
from .placement import Placement, pixels_of

Record = dict[str, Any]  # plain JSON

_NAPARI_READER = "napari"
_SAMPLED_SIDE = 64


def record_of(layer: Layer) -> Record:
    pixels = pixels_of(layer)
    look = {
        "name": layer.name,
        "rgb": bool(layer.rgb),
        "blending": layer.blending,
        "gamma": float(layer.gamma),
        "contrast_limits": [float(limit) for limit in layer.contrast_limits],
        "colormap": layer.colormap.name,
    }
    return {
        "shape": list(pixels.shape),
        "checksum": _checksum(pixels),
        "look": look,
        "placement": Placement.of(layer).options(),
    }


def recover_origins(layers: Sequence[Layer], *folders: Path) -> None:
    """napari forgets the file of a layer that it splits. Look in these and recent folders."""
    reader = Reader()
    for layer in layers:
        if origin_of(layer) is None:
            for path in _namesakes(layer, [*folders, *map(Path, get_open_history())]):
                with suppress(InputError):
                    pixels, is_same = reader.find(record_of(layer), Origin(str(path)))
                    if is_same:
                        layer.metadata = layer.metadata | {ORIGIN_KEY: asdict(pixels.origin)}
                        break


def shows(layer: Layer, record: Record) -> bool:
    pixels = pixels_of(layer)
    return list(pixels.shape) == record["shape"] and _checksum(pixels) == record["checksum"]


def layer_for(record: Record, pixels: Pixels) -> Layer:
    look = record["look"]
    return pixels.layer(
        **{key: look[key] for key in ("name", "rgb", "blending", "gamma", "contrast_limits")},
        colormap=look["colormap"] if look["colormap"] in AVAILABLE_COLORMAPS else "gray",
        **Placement.from_options(record["placement"]).options(),
    )


class Reader:
    """Reads each file once, however many layers show its channels."""

    def __init__(self) -> None:
        self._read: dict[Origin, list[Pixels]] = {}

    def find(self, record: Record, origin: Origin) -> tuple[Pixels, bool]:
        """The recorded pixels, or others of their shape, and whether they are the same."""
        found: list[Pixels] = []
        for reader in [origin.reader] if origin.reader else [_NAPARI_READER, OWN_READER]:
            whole = replace(origin, reader=reader, channel=None)
            if whole not in self._read:
                self._read[whole] = read_origin(whole)
            found += _with_shape(self._read[whole], record["shape"])
            found.sort(key=lambda pixels: pixels.origin.channel != origin.channel)
            for pixels in found:
                if _checksum(pixels.levels[0]) == record["checksum"]:
                    return pixels, True
        if not found or (len(found) > 1 and found[0].origin.channel != origin.channel):
            raise InputError(
                f"{origin.path}: this is not the image of shape {tuple(record['shape'])} on "
                "which the strokes were painted."
            )
        return found[0], False


def _namesakes(layer: Layer, folders: list[Path]) -> list[Path]:
    endings = [*IMAGE_SUFFIXES, *map(str.upper, IMAGE_SUFFIXES)]
    names = [stem(layer) + middle + ending for middle in ("", ".ome") for ending in endings]
    return [folder / name for folder in folders for name in names if os.path.exists(folder / name)]  # noqa: PTH110


def _with_shape(images: list[Pixels], shape: list[int]) -> Iterator[Pixels]:
    for pixels in images:
        own = list(pixels.levels[0].shape)
        if own == shape:
            yield pixels
        for axis, count in enumerate(own):
            if own[:axis] + own[axis + 1 :] == shape and count <= MAX_CHANNELS:
                yield from (pixels.channel(axis, index) for index in range(count))


def _checksum(pixels: Any) -> int:
    """Of the middle of an image: enough to tell it from another, and quick for any size."""
    sizes = pixels.shape
    halves = [_SAMPLED_SIDE // 2] * len(sizes)
    for axis in np.argsort(sizes, kind="stable")[:-2]:
        halves[axis] = 2
    middle = tuple(
        slice(max(n // 2 - h, 0), n // 2 + h) for n, h in zip(sizes, halves, strict=True)
    )
    return zlib.crc32(np.ascontiguousarray(loaded(pixels[middle]), "<f8").data)
