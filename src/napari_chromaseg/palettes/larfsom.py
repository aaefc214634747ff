"""LARFSOM: a self-organising map that grows as many colours as the image needs."""

from typing import Self

import numpy as np

from ..defaults import ACTIVITY_THRESHOLD, MAX_ACTIVITY_THRESHOLD, SEED
from ..images.intensity import IntensityRange
from ..storage.archive import State
from .growth import grow
from .mapping import Palette
from .nearest import nearest_two
from .palette import PaletteModel, dark_to_bright
from .published_larfsom import train
from .settings import positive_number

_ROUGH_THINNING, _FEWEST_ROUGH_PIXELS = 32, 2**11


class Larfsom(PaletteModel):
    """The local adaptive receptive field self-organising map of Araújo and Costa.

    A higher `activity_threshold` gives more colours. After `fit`, `links` holds the pairs of
    rows of `palette` that are neighbours on the map, and `iterations` counts the passes over the
    sample, or for `paper` the single pixels shown. The same `seed` gives the same colours.
    """

    kind = "larfsom"

    def __init__(self, activity_threshold: float = ACTIVITY_THRESHOLD, seed: int = SEED) -> None:
        super().__init__(seed)
        self.activity_threshold = positive_number(
            activity_threshold, "The activity threshold", MAX_ACTIVITY_THRESHOLD
        )
        self.is_paper = False
        self.links = np.empty((0, 2), np.intp)

    @classmethod
    def paper(cls, activity_threshold: float = ACTIVITY_THRESHOLD, seed: int = SEED) -> Self:
        """The algorithm as published. Its result depends much more on the seed."""
        model = cls(activity_threshold, seed)
        model.is_paper = True
        return model

    def state(self) -> State:
        return {
            **super().state(),
            "activity_threshold": self.activity_threshold,
            "paper": self.is_paper,
            "links": self.links,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = cls(state["activity_threshold"], state["seed"])._restore(state)
        links = np.asarray(state["links"])
        if links.shape[1:] != (2,) or not np.isin(links, range(len(model.palette))).all():
            raise ValueError("its links do not join colours of its palette")
        model.is_paper, model.links = bool(state["paper"]), links.astype(np.intp)
        return model

    def _learn(self, block: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, int]:
        return grow(block, self.activity_threshold, rng)

    def _fit_sample(self, block: np.ndarray, full_scale: float) -> Palette:
        if self.is_paper:
            return self._fit_as_published(block, full_scale)
        palette = super()._fit_sample(block, full_scale)
        winners, _, runners_up, _ = nearest_two(palette.intensity.normalise(block), palette.centres)
        linked = np.zeros((len(palette.centres),) * 2, bool)
        linked[winners, runners_up] = True
        self.links = _pairs(linked | linked.T)
        return palette

    def _fit_as_published(self, block: np.ndarray, full_scale: float) -> Palette:
        intensity = IntensityRange((0.0,) * len(block), (full_scale,) * len(block))
        rng = np.random.default_rng(self.seed)
        nodes, linked, self.iterations = train(
            intensity.normalise(block), self.activity_threshold, rng
        )
        order = dark_to_bright(nodes)
        self.links = _pairs(linked[np.ix_(order, order)])
        return Palette(nodes[order] * full_scale, nodes[order], intensity, full_scale)


class RoughLarfsom(Larfsom):
    """One map on fewer pixels: enough for automatic borders, which need only its extent."""

    def _sample_size(self, pixels: int) -> int:
        return max(pixels // _ROUGH_THINNING, _FEWEST_ROUGH_PIXELS)

    def _learn(self, block: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, int]:
        return grow(block, self.activity_threshold, rng, trials=1)


def _pairs(linked: np.ndarray) -> np.ndarray:
    return np.argwhere(np.triu(linked, 1))
