"""What the readers of CZI, ND2 and LIF share: frames that are numbered along named dimensions."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ...images.axes import Shape
from ..chunked import BoxArray, is_large
from ..info import FileInfo, ImageSource
from ..stacks import stacked

Steps = dict[str, int]  # a step along each dimension
ReadBox = Callable[[Steps, tuple[slice, ...]], np.ndarray]

_CHANNELS = "CλΛ"  # with the wavelengths of emission and excitation
_KEPT = "TZ" + _CHANNELS


def separate_images(sizes: Mapping[str, int], has_colours: bool) -> list[Steps]:
    """An image for each step along the dimensions that are not time, depth or channel.

    Where the frames have colours, each channel is an image too.
    """
    kept = "TZ" if has_colours else _KEPT
    others = {name: size for name, size in sizes.items() if name not in kept and size > 1}
    return [dict(zip(others, steps, strict=True)) for steps in np.ndindex(*others.values())]


def named(name: str, steps: Steps) -> str:
    return " ".join([name, *(f"{axis}{step + 1}" for axis, step in steps.items())]).strip()


def stack_of_frames(
    path: Path,
    sizes: Mapping[str, int],
    fixed: Steps,
    frame: FileInfo,
    dtype: np.dtype,
    read_box: ReadBox,
) -> ImageSource:
    """The frames at the `fixed` steps, as one image. `read_box` must survive pickling."""
    free = {name: sizes[name] for name in _KEPT if sizes.get(name, 1) > 1 and name not in fixed}
    grid: dict[str, int] = {}
    for name, size in free.items():
        letter = "C" if name in _CHANNELS else name
        grid[letter] = grid.get(letter, 1) * size
    parts = [
        partial(
            _frame,
            path,
            frame.shape,
            dtype,
            partial(read_box, fixed | dict(zip(free, at, strict=True))),
        )
        for at in product(*map(range, free.values()))
    ]
    info = FileInfo((*grid.values(), *frame.shape), "".join(grid) + str(frame.axes))
    return ImageSource(info, partial(stacked, path, parts, (*grid.values(),), frame.shape, dtype))


def _frame(path: Path, shape: Shape, dtype: np.dtype, read_box: Any) -> Any:
    array = BoxArray(path, shape, dtype, read_box)
    return array if is_large(shape, dtype) else np.asarray(array)
