"""Joining planes or files into one image."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..images.axes import CHANNEL, Shape
from .chunked import StackedArray, is_large
from .info import FileInfo, ImageSource
from .references import ImageRef

Opener = Callable[[Path], ImageSource]


def stacked(
    path: Path, parts: Sequence[Callable[[], Any]], grid: Shape, shape: Shape, dtype: np.dtype
) -> Any:
    """The `parts`, each of `shape`, as one array: in memory if it is small."""
    if not grid:
        return parts[0]()
    array = StackedArray(path, parts, grid, shape, dtype)
    return array if is_large(array.shape, dtype) else np.asarray(array)


def joined_files(ref: ImageRef, open_file: Opener) -> ImageSource:
    """An image that has a file per channel, plane or time. `open_file` must survive pickling."""
    steps = {axis: names for axis, names in ref.stacking if len(names) > 1}
    grid = tuple(map(len, steps.values()))
    if math.prod(grid) != len(ref.files):
        raise InputError("its set of files is incomplete.")
    first, *others = (open_file(file).info for file in ref.files)
    for file, info in zip(ref.files[1:], others, strict=True):
        if info.shape != first.shape:
            raise InputError(
                f"{file.name} has the shape {info.shape} and {ref.path.name} {first.shape}, so "
                "they are not parts of one image."
            )
    own_axes = first.axes or ("ZYX" if len(first.shape) == 3 and "Z" not in steps else None)
    is_tinted = "C" in steps and bool(set(own_axes or "") & set(CHANNEL))
    if is_tinted and own_axes in ("YXC", "YXS") and first.shape[-1] in (3, 4):
        own_axes, first = "YX", replace(first, shape=first.shape[:2])
    elif is_tinted or own_axes is None or set(own_axes) & set(steps):
        raise InputError(
            f"files of shape {first.shape} ({first.axes or 'unnamed axes'}) cannot be joined "
            f"along {' and '.join(steps)}. Check the pattern."
        )
    info = _joined_info(ref, [first, *others], steps, own_axes)
    parts = [partial(_pixels, open_file, file, is_tinted) for file in ref.files]

    def pixels() -> Any:
        # Channels may differ in type; planes and times do not.
        per_channel = [part() for part in parts[: len(steps.get("C", "C"))]]
        dtype = np.result_type(*(part.dtype for part in per_channel))
        if len(per_channel) == len(parts) and all(isinstance(p, np.ndarray) for p in per_channel):
            return np.stack(per_channel, dtype=dtype).reshape(info.shape)
        return stacked(ref.path, parts, grid, first.shape, dtype)

    return ImageSource(info, pixels)


def _joined_info(
    ref: ImageRef, infos: list[FileInfo], steps: dict[str, tuple[str, ...]], own_axes: str
) -> FileInfo:
    first = infos[0]
    names = first.channel_names
    if "C" in steps:
        stated = [(info.channel_names or ("",))[0] for info in infos[: len(steps["C"])]]
        is_stated = all(stated) and len(set(stated)) == len(stated)
        names = tuple(stated) if is_stated else steps["C"]
    return replace(
        first,
        shape=(*map(len, steps.values()), *first.shape),
        axes="".join(steps) + own_axes,
        known_axes=None,
        levels=min(info.levels for info in infos),
        companions=(*ref.files[1:], *(file for info in infos for file in info.companions)),
        channel_names=names,
    )


def _pixels(open_file: Opener, file: Path, is_tinted: bool) -> Any:
    """A channel that was exported in its display colour gives its brightest component."""
    values = open_file(file).pixels()
    return np.asarray(values)[..., :3].max(axis=-1) if is_tinted else values
