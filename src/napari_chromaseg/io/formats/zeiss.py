"""Zeiss's CZI, with scenes, mosaics and pyramids.

Python 3.11 gets czifile's release of 2019, whose names differ and which knows no Zstandard.
"""

from collections import defaultdict
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, fromstring

import numpy as np
from czifile import CziFile

from ...errors import InputError
from ..info import (
    FileInfo,
    ImageSource,
    Series,
    calibrated,
    check_level,
    chosen_series,
    distinct_names,
    number,
    version_of,
    with_channels,
)
from .handles import kept_open
from .vendors import Steps, named, separate_images, stack_of_frames

_IS_OLD = not hasattr(CziFile, "scenes")
_ZSTD, _ZSTD_WITH_HEADER = 5, 6
_KEPT_BLOCKS = 16


class _Block(NamedTuple):
    """A rectangle of pixels. Its place and size count full-size pixels."""

    entry: int  # in the file's directory
    steps: Steps
    top: int
    left: int
    height: int
    width: int
    shrinkage: int  # in a pyramid
    samples: int
    dtype: np.dtype


class _Scene(NamedTuple):
    blocks: list[_Block]  # from the bottom up
    steps: dict[str, list[int]]  # those that there are along each dimension

    @property
    def sizes(self) -> dict[str, int]:
        return {axis: len(steps) for axis, steps in self.steps.items()}


def list_series(path: Path) -> list[Series]:
    return [Series(name, (path,)) for name in _contents(*version_of(path))[0]]


def open_series(path: Path, series: str | None, level: int, as_labels: bool) -> ImageSource:
    images, metadata = _contents(*version_of(path))
    scene, fixed = chosen_series(images, series)
    factors = sorted({block.shrinkage for block in scene.blocks})
    check_level(level, len(factors))
    factor = factors[level]
    full = [block for block in scene.blocks if block.shrinkage == factors[0]]
    top, left = min(block.top for block in full), min(block.left for block in full)
    bottom, right = max(b.top + b.height for b in full), max(b.left + b.width for b in full)
    frames: dict[tuple[int, ...], list[tuple[int, ...]]] = defaultdict(list)
    ranks = {axis: {step: i for i, step in enumerate(steps)} for axis, steps in scene.steps.items()}
    for b in scene.blocks:
        if b.shrinkage == factor:
            place = (b.top - top, b.left - left, b.height + factor - 1, b.width + factor - 1)
            key = tuple(ranks[axis][b.steps.get(axis, 0)] for axis in ranks)
            frames[key].append((b.entry, *(side // factor for side in place)))
    shown = [b for b in full if "C" not in fixed or ranks["C"][b.steps["C"]] == fixed["C"]]
    samples, dtype = min(shown[0].samples, 3), np.result_type(*{b.dtype for b in shown})
    flat = max((bottom - top) // factor, 1), max((right - left) // factor, 1)
    frame = FileInfo((*flat, samples), "YXC") if samples > 1 else FileInfo(flat, "YX")
    read_box = partial(_read_box, path.absolute(), dict(frames), tuple(ranks), dtype)
    info, pixels = stack_of_frames(path, scene.sizes, fixed, frame, dtype, read_box)
    info = replace(info, levels=len(factors), is_tiled=len(factors) > 1)
    return ImageSource(_with_metadata(info, metadata, factor, dtype), pixels)


def _with_metadata(info: FileInfo, metadata: Element, factor: int, dtype: np.dtype) -> FileInfo:
    metres = {
        axis: number(metadata.findtext(f"Metadata/Scaling/Items/Distance[@Id='{axis}']/Value"))
        for axis in "ZYX"
    }
    lengths = {a: (1e6 * size * (1 if a == "Z" else factor), "µm") for a, size in metres.items()}
    image = "Metadata/Information/Image"
    interval = metadata.findtext(f"{image}/Dimensions/T/Positions/Interval/Increment")
    channels = metadata.iterfind(f"{image}/Dimensions/Channels/Channel")
    names = [channel.get("Name") for channel in channels]
    info = calibrated(info, lengths, interval=(interval, "s"))
    return with_channels(info, names, metadata.findtext(f"{image}/ComponentBitCount"), dtype)


@lru_cache(maxsize=2)
def _contents(path: Path, *_version: int) -> tuple[dict[str, tuple[_Scene, Steps]], Element]:
    with kept_open(CziFile, path) as file:
        metadata = fromstring(file.metadata() or "<ImageDocument/>")
        entries = sorted(enumerate(file.subblock_directory), key=lambda e: e[1].mosaic_index or 0)
    by_scene: dict[int, list[_Block]] = defaultdict(list)
    for position, entry in entries:
        scene_index, block = _block(position, entry)
        by_scene[scene_index].append(block)
    scenes = metadata.iterfind("Metadata/Information/Image/Dimensions/S/Scenes/Scene")
    stated = {int(scene.get("Index", 0)): _scene_name(scene) for scene in scenes}
    indices = sorted(by_scene)
    names = distinct_names([stated.get(index) or f"Scene {max(index, 0) + 1}" for index in indices])
    images = {}
    for name, blocks in zip(names, map(by_scene.__getitem__, indices), strict=True):
        axes = {axis: None for block in blocks for axis in block.steps}
        scene = _Scene(blocks, {a: sorted({b.steps.get(a, 0) for b in blocks}) for a in axes})
        for steps in separate_images(scene.sizes, any(block.samples > 1 for block in blocks)):
            images[named(name, steps)] = scene, steps
    return images, metadata


def _scene_name(scene: Element) -> str:
    well = scene.findtext("ArrayName") or ""
    name = scene.get("Name", "")
    return name if well in name else f"{well} {name}".strip()


def _block(position: int, entry: Any) -> tuple[int, _Block]:
    axes = entry.axes[:-1] if _IS_OLD else entry.dims[:-1]
    start, size, stored = (
        dict(zip(axes, values, strict=False))
        for values in (entry.start, entry.shape, entry.stored_shape)
    )
    scene = start.pop("S", 0) if _IS_OLD else entry.scene_index
    if any(size[axis] > 1 for axis in start if axis not in "YX"):
        raise InputError(
            "it is a line scan or holds blocks of several planes. Export it as OME-TIFF."
        )
    top, left = start.pop("Y"), start.pop("X")
    shrinkage = max(round(max(size["Y"], size["X"]) / max(stored["Y"], stored["X"])), 1)
    samples, dtype = entry.stored_shape[-1], np.dtype(entry.dtype).base
    return scene, _Block(
        position, start, top, left, size["Y"], size["X"], shrinkage, samples, dtype
    )


def _read_box(
    path: Path,
    frames: dict[tuple[int, ...], list[tuple[int, ...]]],
    axes: tuple[str, ...],
    dtype: np.dtype,
    steps: Steps,
    box: tuple[slice, ...],
) -> np.ndarray:
    """Blocks are laid over each other in order. Where there is none, it stays black."""
    rows, columns = box[:2]
    values = np.zeros([side.stop - side.start for side in box], dtype)
    for entry, top, left, height, width in frames.get(tuple(steps.get(a, 0) for a in axes), ()):
        if (
            top < rows.stop
            and top + height > rows.start
            and left < columns.stop
            and left + width > columns.start
        ):
            y, x = top - rows.start, left - columns.start
            pixels = _decoded(entry, *version_of(path))[max(-y, 0) :, max(-x, 0) :]
            target = values[max(y, 0) :, max(x, 0) :][: pixels.shape[0], : pixels.shape[1]]
            pixels = pixels[: target.shape[0], : target.shape[1]]
            target[...] = pixels[:, :, box[2]] if box[2:] else pixels[:, :, 0]
    return values


@lru_cache(maxsize=_KEPT_BLOCKS)
def _decoded(position: int, path: Path, *_version: int) -> np.ndarray:
    """A block as (Y, X, samples)."""
    with kept_open(CziFile, path) as file:
        entry = file.subblock_directory[position]
        if not _IS_OLD:
            values, axes = entry.read_segment_data(file).data(), entry.dims[:-1]
        elif entry.compression in (_ZSTD, _ZSTD_WITH_HEADER):
            values, axes = _from_zstd(entry, entry.data_segment().data(raw=True)), entry.axes[:-1]
        else:
            values, axes = entry.data_segment().data(resize=False), entry.axes[:-1]
    values = np.moveaxis(values, (axes.index("Y"), axes.index("X")), (-3, -2))
    return np.asarray(values.reshape(values.shape[-3:]))


def _from_zstd(entry: Any, data: bytes) -> np.ndarray:
    from imagecodecs import zstd_decode

    header = data[: data[0]] if entry.compression == _ZSTD_WITH_HEADER else b""
    raw = np.frombuffer(zstd_decode(data[len(header) :]), np.uint8)
    if header[2:] and header[2] & 1:  # all the low bytes come first, and then the high ones
        raw = raw.reshape(2, -1).T.ravel()
    values: np.ndarray = raw.view(np.dtype(entry.dtype).base).reshape(entry.stored_shape)
    return values[..., 2::-1] if values.shape[-1] > 1 else values
