"""An array that remembers the axes and pixel size of the file that it came from."""

from typing import Any

import numpy as np


class ImageArray(np.ndarray):
    """A numpy array with `axes`, `spacing` and `unit`, each None where it is unknown.

    They survive arithmetic, copies and type changes. Slicing or transposing drops them, since
    they might no longer be true.
    """

    axes: str | None
    spacing: tuple[float, ...] | None
    unit: str | None

    def __new__(
        cls,
        data: np.ndarray,
        axes: str | None = None,
        spacing: tuple[float, ...] | None = None,
        unit: str | None = None,
    ) -> "ImageArray":
        array = np.asarray(data).view(cls)
        array.axes, array.spacing, array.unit = axes, spacing, unit
        return array

    def __array_finalize__(self, source: Any) -> None:
        unchanged = (
            isinstance(source, ImageArray)
            and source.shape == self.shape
            and (source.strides == self.strides or not np.may_share_memory(self, source))
        )
        self.axes, self.spacing, self.unit = (
            (source.axes, source.spacing, source.unit) if unchanged else (None, None, None)
        )

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else super().__array_wrap__(array, context, False)

    def __reduce__(self) -> tuple[Any, ...]:
        return ImageArray, (np.asarray(self), self.axes, self.spacing, self.unit)
