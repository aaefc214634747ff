"""The features of a model, stored with it so that no later change to the code alters its masks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...errors import InputError
from ...images.axes import Shape
from ...images.image import Box
from ...storage.archive import State
from .description import Feature
from .measuring import Patch, feature_list, feature_patches
from .pyramid import Pyramid

# What a version measures never changes. Other measures need a new version.
LATEST_VERSION = 1


@dataclass(frozen=True, eq=False)
class FeatureBank:
    version: int
    pyramid: Pyramid
    colour_axes: int

    @classmethod
    def latest(cls, pyramid: Pyramid, colour_axes: int) -> Self:
        return cls(LATEST_VERSION, pyramid, colour_axes)

    @property
    def margin(self) -> Shape:
        """How far, along Z, Y and X, a pixel's features reach."""
        return self.pyramid.margin

    @property
    def tile_shape(self) -> Shape:
        return self.pyramid.tile_shape

    @cached_property
    def description(self) -> list[Feature]:
        return feature_list(self.pyramid, self.colour_axes)

    def patches(self, colours: np.ndarray, inside: Box) -> list[Patch]:
        """The features `inside` a block, each at the resolution of its own scale."""
        return feature_patches(colours, inside, self.pyramid)

    def state(self) -> State:
        return {
            "version": self.version,
            "scales": self.pyramid.fineness,
            "margin": list(self.margin),
            "description": [
                f"{kind} {level} {channel}" for kind, level, channel in self.description
            ],
        }

    @classmethod
    def from_state(cls, state: State, colour_axes: int) -> Self:
        if state["version"] not in range(1, LATEST_VERSION + 1):
            raise InputError(
                "its features come from a newer version of Chromaseg. Upgrade with: "
                "pip install --upgrade napari-chromaseg"
            )
        bank = cls(state["version"], Pyramid.checked(state["scales"]), colour_axes)
        if any(state[key] != bank.state()[key] for key in ("margin", "description")):
            raise ValueError("its features do not match their description")
        return bank
