"""Leica's LIF."""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from liffile import LifFile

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

_WAVELENGTHS = "λΛ"


def list_series(path: Path) -> list[Series]:
    with kept_open(LifFile, path) as file:
        return [Series(name, (path,)) for name in _images(file)]


def open_series(path: Path, series: str | None, level: int, as_labels: bool) -> ImageSource:
    check_level(level, 1)
    with kept_open(LifFile, path) as file:
        number, fixed = chosen_series(_images(file), series)
        image = file.images[number]
        inner = image.frames.frame_dims
        frame = FileInfo(image.frames.frame_shape, "YXC"[: len(inner)])
        read_box = partial(_read_box, path.absolute(), number)
        info, pixels = stack_of_frames(path, _outer(image), fixed, frame, image.dtype, read_box)
        steps = {
            axis: (values[-1] - values[0]) / (len(values) - 1)
            for axis, values in image.coords.items()
            if axis in "TZYX" and len(values) > 1
        }
        # The rows of a side view run along Z.
        rows = {"Z": "Z", "Y": inner[0].replace("T", "?"), "X": "X"}
        lengths = {axis: (1e6 * steps.get(own, 0), "µm") for axis, own in rows.items()}
        info = calibrated(info, lengths, interval=(steps.get("T"), "s"))
        channels = image.xml_element.findall("./Data/Image/ImageDescription/Channels/*")
        bits = max((int(channel.get("Resolution", 0)) for channel in channels), default=None)
        names = [channel.get("LUTName") for channel in channels]
        for axis in _WAVELENGTHS:
            if axis in image.coords:
                names = [f"{1e9 * wavelength:g} nm" for wavelength in image.coords[axis]]
        return ImageSource(with_channels(info, names, bits, image.dtype), pixels)


def _images(file: Any) -> dict[str, tuple[int, Steps]]:
    """Each tile of a tile scan is an image. Raw lifetime data and line scans are none."""
    pictures = {
        number: image
        for number, image in enumerate(file.images)
        if not image.is_flim and len(set(image.sizes) - set("CS")) > 1
    }
    names = distinct_names([image.path for image in pictures.values()])
    return {
        named(name, steps): (number, steps)
        for name, (number, image) in zip(names, pictures.items(), strict=True)
        for steps in separate_images(_outer(image), "S" in image.sizes)
    }


def _outer(image: Any) -> dict[str, int]:
    return {axis: n for axis, n in image.sizes.items() if axis not in image.frames.frame_dims}


def _read_box(path: Path, number: int, steps: Steps, box: tuple[slice, ...]) -> np.ndarray:
    with kept_open(LifFile, path) as file:
        image = file.images[number]
        if "S" in image.sizes or box[0].stop - box[0].start == image.frames.frame_shape[0]:
            return np.asarray(_whole_frame(file, number, tuple(steps.items()))[box])
        index = dict(zip(image.frames.frame_dims, box, strict=True)) | steps
        return np.array(image.asarray(out="memmap")[tuple(index[axis] for axis in image.dims)])


@lru_cache(maxsize=1)
def _whole_frame(file: Any, number: int, steps: tuple[tuple[str, int], ...]) -> Any:
    """liffile cannot map colours, so a large frame of them is kept for its further boxes."""
    return file.images[number].frame(**dict(steps))
