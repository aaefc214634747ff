"""Putting intensities on one scale, whatever type they were stored in."""

from dataclasses import dataclass

import numpy as np

from .kernels import kernel

# Scaled values are rounded to this many steps, which removes the last-bit differences between
# one picture stored as integers and as floats. Training would amplify them.
STEPS = 4096


@dataclass(frozen=True)
class IntensityRange:
    """The value per channel that maps to 0, and the one that maps to 1."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    def times(self, factor: float) -> "IntensityRange":
        """The same range for pixels that are stored `factor` times as large."""
        return IntensityRange(*(tuple(v * factor for v in end) for end in (self.low, self.high)))

    def normalise(self, block: np.ndarray) -> np.ndarray:
        """Scale a contiguous float32 (channels, ...) block in place, and return it."""
        for channel, low, high in zip(block, self.low, self.high, strict=True):
            _scale(channel.reshape(-1), np.float32(low), np.float32(STEPS / ((high - low) or 1)))
        return block

    def normalised_colours(self, colours: np.ndarray) -> np.ndarray:
        """A scaled float32 copy of (pixels, channels)."""
        return self.normalise(np.array(colours.T, np.float32, order="C")).T


@kernel
def _scale(values: np.ndarray, low: np.float32, steps_per_unit: np.float32) -> None:
    limit = np.float32(STEPS * 1e4)  # keeps squares of wild outliers finite
    for i in range(values.size):
        steps = min(max((values[i] - low) * steps_per_unit, -limit), limit)
        values[i] = np.floor(steps + np.float32(0.5)) * np.float32(1 / STEPS)
