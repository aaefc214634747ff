"""The fixed windows through which the pretrained networks see an image, and what they are shown.

A network's features depend on all that it sees. So windows depend on the image's shape alone, and
every tile, thread and chunk gets the same features for a pixel.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple, Self

import numpy as np

from ...images.axes import Shape
from ...images.image import Image
from ...images.intensity import STEPS, IntensityRange
from ...images.sampling import survey_pixels
from ...storage.archive import State
from ..features.intensity import intensity_range
from .backbone import SIDE_MULTIPLE

FLAT_SIDE, VOLUME_SIDE = 512, 256
CONTEXT = 32  # pixels seen beyond a window's core
NARROWEST = 64  # a last core that would be narrower joins its neighbour
_FARTHEST = 2  # times white, on either side of black: anything beyond counts as that
_DARKEST, _LEAST_CONTRAST = 0.001, 0.2  # a quantile, and a share of black to white
_SURVEYED_PIXELS, _SURVEYED_FRAMES = 2**13, 3

Area = tuple[slice, ...]  # along Y and X


class Window(NamedTuple):
    """Its features are measured on `seen`, and stand for `core`. Cores do not overlap."""

    core: Area
    seen: Area


def windows_in(area: Area, extent: Shape, side: int) -> Iterator[Window]:
    """The windows whose cores touch an area of a plane with this `extent`."""
    cores = []
    for wanted, size in zip(area, extent, strict=True):
        edges = [*range(0, max(size - NARROWEST + 1, 1), side), size]
        cores.append(
            [slice(a, b) for a, b in pairwise(edges) if a < wanted.stop and wanted.start < b]
        )
    for core in product(*cores):
        sides = zip(core, extent, strict=True)
        seen = (slice(max(s.start - CONTEXT, 0), min(s.stop + CONTEXT, n)) for s, n in sides)
        yield Window(core, tuple(seen))


def shifted(area: Area, origin: Sequence[int]) -> Area:
    """An area's place in an array that starts at `origin`."""
    return tuple(slice(s.start - i, s.stop - i) for s, i in zip(area, origin, strict=True))


@dataclass(frozen=True)
class Exposure:
    """Which stored values are black and white. Strokes have no say, so features outlast them."""

    range: IntensityRange

    @classmethod
    def of(
        cls, images: Sequence[Image], storage_factors: Sequence[float], painted: IntensityRange
    ) -> Self:
        """Spans all the images. The `painted` range serves if a survey finds only gaps."""
        surveys = [_survey(i) / factor for i, factor in zip(images, storage_factors, strict=True)]
        spans = [_span(colours) for colours in surveys if len(colours)] or [painted]
        low, high = np.min([s.low for s in spans], axis=0), np.max([s.high for s in spans], axis=0)
        return cls(IntensityRange(tuple(low.tolist()), tuple(high.tolist())))

    def times(self, storage_factor: float) -> "Exposure":
        return Exposure(self.range.times(storage_factor))

    def steps(self, stored: np.ndarray) -> np.ndarray:
        """float32 (channels, Y, X) as whole steps from black, the same for every storage type."""
        scaled = self.range.normalise(np.array(stored, order="C"))
        scaled *= STEPS
        return scaled.clip(-_FARTHEST * STEPS, _FARTHEST * STEPS, out=scaled).astype(np.int16)

    def state(self) -> State:
        return {"low": self.range.low, "high": self.range.high}

    @classmethod
    def from_state(cls, state: State, channels: int) -> Self:
        low, high = np.array([state["low"], state["high"]], float).reshape(2, channels).tolist()
        if not np.isfinite([*low, *high]).all():
            raise ValueError("its exposure is not valid")
        return cls(IntensityRange(tuple(low), tuple(high)))


def as_picture(steps: np.ndarray) -> np.ndarray:
    """What the networks are shown: red, green and blue, mirrored out to sides that they take.

    Channels are dealt out to the three colours in turn. A colour that gets none shows their mean.
    """
    values = steps / np.float32(STEPS)
    colours = [(values[i::3] if i < len(values) else values).mean(axis=0) for i in range(3)]
    beyond = [(0, -side % SIDE_MULTIPLE) for side in steps.shape[1:]]
    return np.pad(colours, [(0, 0), *beyond], mode="symmetric")


def _survey(image: Image) -> np.ndarray:
    frames = image.frames
    return survey_pixels(image, frames[:: -(-len(frames) // _SURVEYED_FRAMES)], _SURVEYED_PIXELS)


def _span(colours: np.ndarray) -> IntensityRange:
    """As for the filters, but black is raised where an offset would leave little contrast."""
    span = intensity_range(colours, colours)
    contrast = span.high - np.quantile(colours, _DARKEST, axis=0, method="nearest")
    raised = np.maximum(span.low, span.high - contrast / _LEAST_CONTRAST)
    return IntensityRange(tuple(np.where(contrast > 0, raised, span.low).tolist()), span.high)
