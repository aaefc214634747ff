"""Nikon's ND2."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nd2 import ND2File

from ..info import (
    FileInfo,
    ImageSource,
    Series,
    calibrated,
    check_level,
    chosen_series,
    distinct_names,
    with_channels,
)
from .handles import kept_open
from .vendors import Steps, named, separate_images, stack_of_frames


def list_series(path: Path) -> list[Series]:
    with kept_open(ND2File, path) as file:
        return [Series(name, (path,)) for name in _images(file)]


def open_series(path: Path, series: str | None, level: int, as_labels: bool) -> ImageSource:
    check_level(level, 1)
    with kept_open(ND2File, path) as file:
        fixed, sizes = chosen_series(_images(file), series), _recorded(file)
        flat = file.attributes.heightPx, file.attributes.widthPx
        frame = FileInfo((*flat, 3), "YXC") if "S" in file.sizes else FileInfo(flat, "YX")
        read_box = partial(_read_box, path.absolute())
        info, pixels = stack_of_frames(path, sizes, fixed, frame, file.dtype, read_box)
        channels = file.metadata.channels or []
        volume = channels[0].volume if channels else None
        stated = (
            zip("XYZ", volume.axesCalibration, volume.axesCalibrated, strict=True) if volume else ()
        )
        lengths = {axis: (size, "µm") for axis, size, is_calibrated in stated if is_calibrated}
        period = next((loop.parameters.periodMs for loop in _loops(file, "TimeLoop")), None)
        info = calibrated(info, lengths, interval=(period, "ms"))
        names = [channel.channel.name for channel in channels]
        bits = file.attributes.bitsPerComponentSignificant
        return ImageSource(with_channels(info, names, bits, file.dtype), pixels)


def _images(file: Any) -> dict[str, Steps]:
    points = [point.name for loop in _loops(file, "XYPosLoop") for point in loop.parameters.points]
    points += [""] * (file.sizes.get("P", 1) - len(points))
    positions = distinct_names(points, "Position")
    return {
        named(
            positions[steps["P"]] if "P" in steps else "",
            {axis: step for axis, step in steps.items() if axis != "P"},
        ): steps
        for steps in separate_images(_recorded(file), "S" in file.sizes)
    }


def _loops(file: Any, kind: str) -> list[Any]:
    return [loop for loop in file.experiment if loop.type == kind]


def _recorded(file: Any) -> dict[str, int]:
    """The dimensions outside a frame. A run that was stopped has fewer steps than it planned."""
    sizes = {axis: size for axis, size in file.sizes.items() if axis not in "YXS"}
    loops = [axis for axis in sizes if axis != "C"]
    if loops:
        per_step = int(np.prod([sizes[axis] for axis in loops[1:]]))
        sizes[loops[0]] = min(sizes[loops[0]], file.attributes.sequenceCount // per_step)
    return sizes


def _read_box(path: Path, steps: Steps, box: tuple[slice, ...]) -> np.ndarray:
    with kept_open(ND2File, path) as file:
        index = 0
        for axis, size in file.sizes.items():
            if axis not in "CYXS":
                index = index * size + steps.get(axis, 0)
        frame = file.read_frame(index)
        frame = frame[steps.get("C", 0)] if "C" in file.sizes else frame
        frame = frame[..., ::-1] if "S" in file.sizes else frame  # stored as blue, green, red
        return np.array(frame[box])  # a copy, since the frame is only valid while the file is open
