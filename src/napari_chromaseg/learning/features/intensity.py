"""From stored intensities to the colours that features are measured on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...images.image import Frame
from ...images.intensity import STEPS, IntensityRange
from ...images.kernels import kernel
from ...storage.archive import State

BLACK = 0.01  # added to scaled intensities, so that noise near zero is not magnified without end
HEADROOM = 4  # times the brightest trained value: anything brighter counts as that
_POWER = 0.4
_MOST_AXES = 8
_RUN = 1024


@dataclass(frozen=True, eq=False)
class IntensityTransform:
    """Scales each channel, applies a curve, and mixes the channels into colour axes."""

    range: IntensityRange
    curves: np.ndarray  # (channels, STEPS * HEADROOM): the value at each step of the range
    mixing: np.ndarray  # (axes, channels)

    def apply(self, block: np.ndarray) -> np.ndarray:
        """(axes, ...) from contiguous float32 (channels, ...), which is overwritten."""
        _look_up(self.range.normalise(block).reshape(len(block), -1), self.curves, self.mixing)
        return block[: len(self.mixing)]


@dataclass(frozen=True)
class FixedTransform:
    """One transform for every frame. Unlike a lambda, it can be sent to a cluster."""

    transform: IntensityTransform

    def __call__(self, frame: Frame) -> IntensityTransform:
        return self.transform


@dataclass(frozen=True, eq=False)
class IntensityScaling:
    """A model's intensity transform, before the bit depth and the light of an image are known."""

    range: IntensityRange
    power: float
    mixing: np.ndarray

    @classmethod
    def plain(cls, span: IntensityRange) -> "IntensityScaling":
        return cls(span, 1.0, np.eye(len(span.low), dtype=np.float32))

    @classmethod
    def compressed(cls, span: IntensityRange, colours: np.ndarray) -> "IntensityScaling":
        """A root, which evens out contrast between dim and bright parts, then brightness
        and opponent colours. Of very many channels, the principal components are kept."""
        channels, power = len(span.low), _POWER
        mixing = np.cos(np.outer(range(channels), np.arange(channels) + 0.5) * np.pi / channels)
        mixing /= np.linalg.norm(mixing, axis=1, keepdims=True) * np.sqrt(channels)
        if channels > _MOST_AXES:
            curved = (span.normalised_colours(colours).clip(0, HEADROOM) + BLACK) ** power
            axes = np.linalg.eigh(np.cov(mixing[1:] @ curved.T, bias=True))[1].T[::-1]
            mixing = np.vstack([mixing[0], axes[: _MOST_AXES - 1] @ mixing[1:]])
        return cls(span, power, mixing.astype(np.float32))

    def transform(
        self, storage_factor: float = 1.0, light: np.ndarray | None = None
    ) -> IntensityTransform:
        """`light` is (2, channels): each log-colour u becomes light[0] + light[1] * u."""
        steps = self._steps + np.float32(BLACK)
        if light is not None:
            gain, gamma = light.astype(np.float32)[..., None]
            steps = np.exp(gain) * steps**gamma
        curves = np.empty((len(self.range.low), self._steps.size), np.float32)
        curves[:] = steps ** np.float32(self.power)
        return IntensityTransform(self.range.times(storage_factor), curves, self.mixing)

    def state(self) -> State:
        low, high = self.range.low, self.range.high
        return {"low": low, "high": high, "power": self.power, "mixing": self.mixing}

    @classmethod
    def from_state(cls, state: State, channels: int) -> "IntensityScaling":
        low, high = np.array([state["low"], state["high"]], float).reshape(2, channels).tolist()
        mixing = np.array(state["mixing"], np.float32).reshape(-1, channels)
        if not 0 < len(mixing) <= channels or not np.isfinite([*low, *high, *mixing.flat]).all():
            raise ValueError("its colour axes are not valid")
        if not 0 < state["power"] <= 1 or np.less(high, low).any():
            raise ValueError("its intensity range is not valid")
        return cls(IntensityRange(tuple(low), tuple(high)), float(state["power"]), mixing)

    @cached_property
    def _steps(self) -> np.ndarray:
        return np.arange(STEPS * HEADROOM, dtype=np.float32) / STEPS


def intensity_range(painted: np.ndarray, around: np.ndarray) -> IntensityRange:
    """From black to the brightest values, for (pixels, channels) under and around the strokes."""
    ends = [
        np.quantile(part, [0.001, 0.999], axis=0, method="nearest") for part in (painted, around)
    ]
    dark, bright = np.min(ends, axis=(0, 1)).astype(float), np.max(ends, axis=(0, 1)).astype(float)
    # Black is zero, unless values are negative or ride on an offset that would swamp them.
    spread = bright - dark
    low = np.where(dark < 0, dark - spread / 4, np.maximum(dark - 16 * spread, 0) * (spread > 0))
    width = np.maximum(bright - low, (bright - low).max() / 256)  # a blank channel stays blank
    return IntensityRange(tuple(low.tolist()), tuple((low + width).tolist()))


@kernel
def _look_up(block: np.ndarray, curves: np.ndarray, mixing: np.ndarray) -> None:
    curved = np.empty((len(block), _RUN), np.float32)
    steps, top = np.empty(_RUN, np.uint32), np.float32(curves.shape[1] - 1)
    for start in range(0, block.shape[1], _RUN):
        size = min(_RUN, block.shape[1] - start)
        for channel in range(len(block)):
            values, curve, out = block[channel, start:], curves[channel], curved[channel]
            for i in range(size):  # apart from the look-up, so that this is vectorised
                steps[i] = np.int32(min(max(values[i] * np.float32(STEPS), np.float32(0)), top))
            for i in range(size):
                out[i] = curve[steps[i]]
        for axis in range(len(mixing)):
            out = block[axis, start:]
            for i in range(size):
                out[i] = mixing[axis, 0] * curved[0, i]
            for channel in range(1, len(block)):
                values, weight = curved[channel], mixing[axis, channel]
                if weight:
                    for i in range(size):
                        out[i] += weight * values[i]
