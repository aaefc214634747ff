"""What LARFSOM and K-means share: fitting on a sample, and applying the palette."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, Self

import numpy as np

from ..defaults import MAX_CLUSTERS
from ..images.image import Image, as_image
from ..images.intensity import IntensityRange
from ..images.sampling import sample_pixels
from ..images.signature import Signature
from ..images.tiles import Operation, TiledResult
from ..model import Model
from ..storage.archive import State
from .lloyd import means
from .mapping import Palette, Quality
from .nearest import nearest
from .scaling import full_scale, used_range, without_hot_pixels
from .settings import checked_seed

_SAMPLED_PIXELS = 2**15


class PaletteModel(Model):
    """A few colours that stand for an image. Labels run from 1, dark to bright."""

    iterations = 0  # of the last fit

    _fitted: Palette

    def __init__(self, seed: int) -> None:
        self.seed = checked_seed(seed)

    @property
    def palette(self) -> np.ndarray:
        """The colours as (colours, channels), in the units of the image that was fitted."""
        _ = self.signature
        return self._fitted.colours.copy()

    @property
    def class_names(self) -> dict[int, str]:
        return {label: f"Colour {label}" for label in range(1, len(self.palette) + 1)}

    def fit(
        self,
        image: Any,
        *,
        axes: str | None = None,
        spacing: Sequence[float] | None = None,
        channels: Sequence[int] | None = None,
    ) -> Self:
        """Find one palette for all planes and frames, from a sample of their pixels.

        Parameters
        ----------
        image, axes, spacing
            As in `predict`.
        channels
            The channels to use, numbered from 0. By default, all.
        """
        checked = as_image(image, axes, spacing, channels)
        count = min(self._sample_size(math.prod(checked.label_shape)), _SAMPLED_PIXELS)
        colours = sample_pixels(checked, count, self.seed)
        block = without_hot_pixels(np.ascontiguousarray(colours.T))
        signature = Signature.of(checked, block.T)
        self._fitted = self._fit_sample(block, full_scale(signature))
        self._signature = signature
        return self

    def plan(
        self, image: Any, *, axes: str | None = None, spacing: Sequence[float] | None = None
    ) -> TiledResult:
        checked, palette = self.matched(image, axes, spacing)
        return TiledResult(checked, Operation(palette.labels, np.uint8))

    def plan_quantized(
        self,
        image: Any,
        interpolate: bool = False,
        *,
        axes: str | None = None,
        spacing: Sequence[float] | None = None,
    ) -> TiledResult:
        """`quantize`, uncomputed."""
        checked, palette = self.matched(image, axes, spacing)
        dtype = checked.data.dtype.newbyteorder("=")
        operation = Operation(
            partial(palette.quantized, interpolate, dtype),
            dtype,
            planes=len(checked.channels),
            planes_are_channels=True,
            stage="Quantizing",
        )
        return TiledResult(checked, operation)

    def quantize(
        self,
        image: Any,
        interpolate: bool = False,
        *,
        axes: str | None = None,
        spacing: Sequence[float] | None = None,
    ) -> Any:
        """The image in palette colours, with its own type and axes, and the chosen channels.

        `interpolate` blends the three nearest colours. NaN and transparent pixels become 0.
        `image`, `axes` and `spacing` are as in `predict`.
        """
        return self.plan_quantized(image, interpolate, axes=axes, spacing=spacing).result()

    def measure(
        self,
        image: Any,
        interpolate: bool = False,
        *,
        axes: str | None = None,
        spacing: Sequence[float] | None = None,
    ) -> Quality:
        """Each colour's share of the image, the PSNR and the TWCV, from all of its pixels.

        The parameters are those of `quantize`.
        """
        checked, palette = self.matched(image, axes, spacing)
        return palette.measure(checked, interpolate)

    def matched(
        self, image: Any, axes: str | None = None, spacing: Sequence[float] | None = None
    ) -> tuple[Image, Palette]:
        """`image` with the model's channels, and the palette at that image's bit depth."""
        checked = self.signature.accept(image, axes, spacing)
        return checked, self._fitted.times(self.signature.storage_factor(checked))

    def state(self) -> State:
        return {
            "signature": asdict(self.signature),
            "seed": self.seed,
            "iterations": self.iterations,
            "palette": self._fitted.colours,
            "centres": self._fitted.centres,
            "intensity": asdict(self._fitted.intensity),
        }

    @abstractmethod
    def _learn(self, block: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, int]:
        """Centres that are the means of their pixels in a scaled sample, and the iterations."""

    def _sample_size(self, pixels: int) -> int:
        """How many of an image's pixels to fit on, within the limit."""
        return pixels

    def _fit_sample(self, block: np.ndarray, full_scale: float) -> Palette:
        intensity = used_range(block)
        scaled = intensity.normalise(block.copy())
        centres, self.iterations = self._learn(scaled, np.random.default_rng(self.seed))
        # The means of the stored values too, so that flat colours come back exactly.
        winners = nearest(scaled, centres, 1)[0][0]
        colours, centres = (means(pixels, winners, len(centres)) for pixels in (block, scaled))
        order = dark_to_bright(centres)
        return Palette(colours[order], centres[order], intensity, full_scale)

    def _restore(self, state: State) -> Self:
        signature = Signature.from_json(state["signature"])
        colours, centres = (np.array(state[name], float) for name in ("palette", "centres"))
        ends = np.array([state["intensity"]["low"], state["intensity"]["high"]], float)
        channels = len(signature.channels)
        if not (
            colours.shape == centres.shape == (len(colours), channels)
            and 1 <= len(colours) <= MAX_CLUSTERS
            and ends.shape == (2, channels)
            and (ends[0] < ends[1]).all()
            and all(np.isfinite(part).all() for part in (colours, centres, ends))
        ):
            raise ValueError("its palette is not a table of colours for its channels")
        intensity = IntensityRange(*map(tuple, ends.tolist()))
        self._fitted = Palette(colours, centres, intensity, full_scale(signature))
        self._signature, self.iterations = signature, int(state["iterations"])
        return self


def dark_to_bright(centres: np.ndarray) -> np.ndarray:
    """The order of colours by the sum of their channels, and then channel by channel."""
    return np.lexsort([*centres.T, centres.sum(axis=1)])
