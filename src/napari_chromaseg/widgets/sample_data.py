"""The bundled samples as layers, for File > Open Sample."""

from pathlib import Path
from typing import Any

import numpy as np

from .. import samples
from ..io.writing import save_image
from .layers.colours import NAMES_KEY, class_colormap

LayerData = tuple[np.ndarray, dict[str, Any], str]

_SEEDS_BY_GROUP = {"east": (1, 2, 3), "west": (4, 5, 6)}


def tissue() -> list[LayerData]:
    return _layers(samples.tissue())


def seedlings() -> list[LayerData]:
    return _layers(samples.seedlings())


def write_seedling_photos(folder: Path) -> None:
    """More generated fields, in a subfolder for each of two groups."""
    for group, seeds in _SEEDS_BY_GROUP.items():
        for seed in seeds:
            save_image(folder / group / f"plot{seed}.tif", samples.seedlings(seed).image, "YXC")


def _layers(sample: samples.Sample) -> list[LayerData]:
    layers: list[LayerData] = [(sample.image, {"name": sample.name, "rgb": True}, "image")]
    if sample.reference is not None:
        options = {"name": f"{sample.name} reference", "visible": False}
        layers.append((sample.reference, options | _classes(sample), "labels"))
    options = {"name": f"{sample.name} strokes", "opacity": 1.0}
    return [*layers, (sample.strokes.astype(np.uint16), options | _classes(sample), "labels")]


def _classes(sample: samples.Sample) -> dict[str, Any]:
    return {"colormap": class_colormap(), "metadata": {NAMES_KEY: dict(sample.class_names)}}
