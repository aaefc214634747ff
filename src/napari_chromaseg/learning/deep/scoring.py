"""The trained deep part of a model, and how its scores join the filters' on a tile."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...errors import InputError
from ...images.axes import Shape
from ...images.image import Box, Image
from ...images.tiles import Tile
from ...storage.archive import State
from ..network.losses import class_codes, softmax
from ..network.perceptron import Network
from ..sampling.training_data import TrainingData
from ..segmenter import FilterScorer, TransformOf
from .backbone import FINEST_CELL, WIDTHS, backbone
from .cache import window_features
from .grids import to_cells, to_pixels, weighted_sums
from .sampling import DeepSamples
from .training import class_logits, train_deep
from .weights import ALL_WEIGHTS
from .windows import FLAT_SIDE, NARROWEST, VOLUME_SIDE, Exposure, Window, shifted, windows_in

VERSION = 1  # of the features: any change to what the networks see or give needs a new one
_SHARE = (0.6, 0.5)  # for a few strokes and for complete masks
_DEPTH_MULTIPLE = 16  # the filters need tiles to start at multiples of this
_BLUR = 0.6  # in cells: brings the filters' scores down to about the deep ones' sharpness


@dataclass(frozen=True, eq=False)
class DeepModel:
    exposure: Exposure
    window_side: int
    network: Network
    share: float  # its weight against the filters' network

    @classmethod
    def fit(
        cls, data: TrainingData, samples: DeepSamples, filters: Network, rng: np.random.Generator
    ) -> Self:
        network = train_deep(data, samples, filters, rng)
        return cls(samples.exposure, samples.window_side, network, data.between(*_SHARE))

    def blended(self, by_filters: np.ndarray, samples: DeepSamples, rows: np.ndarray) -> np.ndarray:
        """Both networks' (classes, pixels) probabilities at some samples, from the filters'."""
        share = self.share * samples.is_measured[rows]
        logits = class_logits(self.network, samples.features[rows].T)
        return softmax((1 - share) * np.log(by_filters) + share * logits)

    def scorer(self, filters: FilterScorer, image: Image, storage_factor: float) -> "DeepScorer":
        backbone()  # here, where a download can report its progress
        model = replace(self, exposure=self.exposure.times(storage_factor))
        return DeepScorer(filters, model, image.extent)

    def state(self) -> State:
        return {
            "version": VERSION,
            "pretrained": _named_weights(),
            "exposure": self.exposure.state(),
            "window_side": self.window_side,
            "share": self.share,
            "hidden_weights": self.network.first,
            "output_weights": self.network.second,
        }

    @classmethod
    def from_state(cls, state: State, channels: int, classes: int) -> Self:
        if state["version"] != VERSION or state["pretrained"] != _named_weights():
            raise InputError(
                "its deep features come from other pretrained weights than this version of "
                "Chromaseg has. Upgrade with: pip install --upgrade napari-chromaseg"
            )
        if state["window_side"] not in (FLAT_SIDE, VOLUME_SIDE) or not 0 <= state["share"] <= 1:
            raise ValueError("its deep features are not valid")
        weights = state["hidden_weights"], state["output_weights"]
        return cls(
            Exposure.from_state(state["exposure"], channels),
            int(state["window_side"]),
            Network.checked(*weights, sum(WIDTHS), classes - 1),
            float(state["share"]),
        )


@dataclass(frozen=True, eq=False)
class DeepScorer:
    """Averages the two networks' scores, but keeps the fine detail that only the filters see."""

    filters: FilterScorer
    model: DeepModel
    extent: Shape

    @property
    def transform_of(self) -> TransformOf:
        return self.filters.transform_of

    @property
    def margin(self) -> Shape:
        depth, *sides = self.filters.margin
        return (depth, *(max(side, NARROWEST) for side in sides))

    @property
    def tile_shape(self) -> Shape:
        """Whole windows, and few planes, so that the first tile comes soon."""
        side = self.model.window_side
        return (_DEPTH_MULTIPLE if self.filters.margin[0] else 1, side, side)

    def scores(self, block: np.ndarray, inside: Box, tile: Tile) -> np.ndarray:
        if (routing := self.filters.routing) is None:
            return self._by_networks(block, inside, tile)
        colours = self.transform_of(tile.frame).apply(block[:, *inside].copy())
        return routing.scores(colours, lambda: self._by_networks(block, inside, tile))

    def _by_networks(self, block: np.ndarray, inside: Box, tile: Tile) -> np.ndarray:
        corner = [edge.start for edge in tile.box[1:]]
        block_corner = [i - edge.start for i, edge in zip(corner, inside[1:], strict=True)]
        deep = [
            (z, window, self._deep_scores(plane[:, *shifted(window.seen, block_corner)]))
            for window in windows_in(tile.box[1:], self.extent[1:], self.model.window_side)
            for z, plane in enumerate(block[:, inside[0]].swapaxes(0, 1))
        ]
        scores = replace(self.filters, routing=None).scores(block, inside, tile)
        for z, window, cells in deep:
            self._blend(scores[:, z][:, *shifted(window.core, corner)], cells, window)
        return scores

    def _deep_scores(self, stored: np.ndarray) -> np.ndarray:
        """(classes - 1, rows, columns) log-odds on a window's finest grid."""
        first, second = self.model.network.first, self.model.network.second
        grids = window_features(self.model.exposure.steps(stored))
        hidden = np.tanh(weighted_sums(grids, first[:, :-1]) + first[:, -1, None, None])
        logits = class_codes(len(second) + 1) @ second
        odds = logits[1:] - logits[0]
        return np.asarray(np.einsum("ku,uyx->kyx", odds[:, :-1], hidden) + odds[:, -1, None, None])

    def _blend(self, scores: np.ndarray, deep: np.ndarray, window: Window) -> None:
        """Move the coarse part of a core's `scores` towards `deep`, in place."""
        from scipy.ndimage import gaussian_filter

        core = shifted(window.core, [edge.start for edge in window.seen])
        coarse = to_cells(scores)
        around = [
            (edge.start // FINEST_CELL, size - own - edge.start // FINEST_CELL)
            for edge, own, size in zip(core, coarse.shape[1:], deep.shape[1:], strict=True)
        ]
        coarse = gaussian_filter(np.pad(coarse, [(0, 0), *around], "edge"), (0, _BLUR, _BLUR))
        scores += to_pixels((deep - coarse) * np.float32(self.model.share))[:, *core]


def _named_weights() -> list[State]:
    return [{"name": each.repository, "sha256": each.sha256} for each in ALL_WEIGHTS]
