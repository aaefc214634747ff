"""What a project notes about each image layer, and how it finds those pixels again."""

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Layer
from napari.utils.colormaps import AVAILABLE_COLORMAPS
from napari.utils.history import get_open_history

from ...defaults import MAX_CHANNELS
from ...errors import InputError
from ...images.image import loaded
from ...io.folders import IMAGE_SUFFIXES
from ...io.patterns import Stacking
from ...io.references import absolute
from ...project.fingerprints import Fingerprint
from ...project.marks import NAPARI_READER
from .channels import stem
from .notes import notes_on, remembered
from .opening import Pixels, read_origin
from .origins import OWN_READER, Origin, origin_of
from .placement import Placement, pixels_of

Record = dict[str, Any]  # plain JSON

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
        "checksum": checksum_of(layer),
        "look": look,
        "placement": Placement.of(layer).options(),
    }


def recover_origins(layers: Sequence[Layer], *folders: Path) -> None:
    """napari forgets the file of a layer that it splits. Look in these and recent folders."""
    reader = OriginReader()
    for layer in layers:
        if origin_of(layer) is None:
            for path in _namesakes(layer, [*folders, *map(Path, get_open_history())]):
                with suppress(InputError):
                    pixels, is_same = reader.find(record_of(layer), Origin(str(path)))
                    if is_same:
                        notes_on(layer).origin = pixels.origin
                        break


def checksum_of(layer: Layer) -> int:
    return remembered([layer], "checksum", lambda: middle_checksum(pixels_of(layer)))


def fingerprint_of(layer: Layer) -> Fingerprint:
    """Of a pyramid's coarsest level. A lazy file is not read for it, as its path tells enough."""
    pixels = pixels_of(layer, -1)
    is_worth_reading = isinstance(pixels, np.ndarray) or not files_of([layer]).paths
    return remembered(
        [layer], "fingerprint", lambda: Fingerprint(pixels if is_worth_reading else None)
    )


def resembles(layer: Layer, record: Record) -> bool:
    """A quick first test. Only a file or a fingerprint tells that it is the same image."""
    is_as_large = list(pixels_of(layer).shape) == record["shape"]
    return is_as_large and checksum_of(layer) == record["checksum"]


class Files(NamedTuple):
    """As in `ProjectImage`."""

    paths: tuple[Path, ...] = ()
    series: str | None = None
    stacking: Stacking = ()


def files_of(layers: Sequence[Layer]) -> Files:
    origins = filter(None, map(origin_of, layers))
    refs = list(dict.fromkeys(filter(None, (origin.ref for origin in origins))))
    paths = tuple(dict.fromkeys(file for ref in refs for file in ref.files))
    return Files(paths, refs[0].series, () if refs[1:] else refs[0].stacking) if refs else Files()


def records_of(layers: Sequence[Layer]) -> list[Record]:
    """Each names its file by its position in `files_of`."""
    paths, records = files_of(layers).paths, []
    for layer in layers:
        origin = asdict(origin_of(layer) or Origin())
        path = origin.pop("path")
        file = paths.index(absolute(path)) if path else None
        records.append(record_of(layer) | {"file": file, "origin": origin})
    return records


def layer_for(record: Record, pixels: Pixels) -> Layer:
    look = record["look"]
    return pixels.layer(
        **{key: look[key] for key in ("name", "rgb", "blending", "gamma", "contrast_limits")},
        colormap=look["colormap"] if look["colormap"] in AVAILABLE_COLORMAPS else "gray",
        **Placement.from_options(record["placement"]).options(),
    )


class OriginReader:
    """Reads each file once, however many layers show its channels."""

    def __init__(self) -> None:
        self._read: dict[Origin, list[Pixels]] = {}

    def find(self, record: Record, origin: Origin) -> tuple[Pixels, bool]:
        """The recorded pixels, or others of their shape, and whether they are the same."""
        found: list[Pixels] = []
        for reader in [origin.reader] if origin.reader else [NAPARI_READER, OWN_READER]:
            whole = replace(origin, reader=reader, channel=None)
            if whole not in self._read:
                self._read[whole] = read_origin(whole)
            found += _with_shape(self._read[whole], record["shape"])
            found.sort(key=lambda pixels: pixels.origin.channel != origin.channel)
            for pixels in found:
                if middle_checksum(pixels.levels[0]) == record["checksum"]:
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


def middle_checksum(pixels: Any) -> int:
    """Of the middle of an image: enough to tell the channels of a file apart, and quick."""
    sizes = pixels.shape
    halves = [_SAMPLED_SIDE // 2] * len(sizes)
    for axis in np.argsort(sizes, kind="stable")[:-2]:
        halves[axis] = 2
    middle = tuple(
        slice(max(n // 2 - h, 0), n // 2 + h) for n, h in zip(sizes, halves, strict=True)
    )
    return zlib.crc32(np.ascontiguousarray(loaded(pixels[middle]), "<f8").data)
