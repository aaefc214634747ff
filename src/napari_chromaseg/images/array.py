"""An array that remembers the axes and pixel size of the file that it came from."""

from typing import Any, NamedTuple

import numpy as np


class _Meaning(NamedTuple):
    axes: str | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    channel_names: tuple[str, ...] | None = None
    bit_depth: int | None = None
    frame_interval: float | None = None
    translation: tuple[float, ...] | None = None


class ImageArray(np.ndarray):
    """A numpy array with `axes`, `spacing` and `unit`, each None where it is unknown.

    It also has the file's `channel_names`, `frame_interval`, `translation` and `bit_depth`.
    All but the last survive arithmetic, copies and type changes. Slicing or transposing drops
    them, since they might no longer be true.
    """

    _meaning: _Meaning
    _layout: tuple[tuple[int, ...], ...]  # the shape and strides that it is true for

    def __new__(cls, data: np.ndarray, *meaning: Any, **named: Any) -> "ImageArray":
        array = np.asarray(data).view(cls)
        array._meaning = _Meaning(*meaning, **named)
        return array

    @property
    def axes(self) -> str | None:
        return self._true_meaning.axes

    @property
    def spacing(self) -> tuple[float, ...] | None:
        return self._true_meaning.spacing

    @property
    def unit(self) -> str | None:
        return self._true_meaning.unit

    @property
    def channel_names(self) -> tuple[str, ...] | None:
        return self._true_meaning.channel_names

    @property
    def bit_depth(self) -> int | None:
        return self._true_meaning.bit_depth

    @property
    def frame_interval(self) -> float | None:
        return self._true_meaning.frame_interval

    @property
    def translation(self) -> tuple[float, ...] | None:
        return self._true_meaning.translation

    @property
    def _true_meaning(self) -> _Meaning:
        # numpy permutes the axes of a transposed view only after __array_finalize__.
        return self._meaning if self._layout == (self.shape, self.strides) else _Meaning()

    def __array_finalize__(self, source: Any) -> None:
        unchanged = (
            isinstance(source, ImageArray)
            and source.shape == self.shape
            and (source.strides == self.strides or not np.may_share_memory(self, source))
        )
        self._meaning = source._true_meaning if unchanged else _Meaning()
        if unchanged and source.dtype != self.dtype:
            self._meaning = self._meaning._replace(bit_depth=None)
        self._layout = self.shape, self.strides

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if return_scalar:
            return array[()]
        wrapped: Any = super().__array_wrap__(array, context, False)
        wrapped._meaning = wrapped._meaning._replace(bit_depth=None)  # arithmetic may change it
        return wrapped

    def __reduce__(self) -> tuple[Any, ...]:
        return ImageArray, (np.asarray(self), *self._true_meaning)
