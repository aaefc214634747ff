"""From clusters to classes: a palette whose colours each belong to a class."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from ..images.tiles import Operation, Tile, TiledResult
from .nearest import nearest
from .palette import PaletteModel


def plan_classes(model: PaletteModel, classes: Sequence[int], image: Any) -> TiledResult:
    """`model.plan`, with the class of each pixel's colour in place of the colour's number."""
    plan = model.plan(image)
    compute = partial(_classes, plan.operation, np.array([0, *classes], np.uint8))
    return replace(plan, operation=replace(plan.operation, compute=compute))


def inherited_classes(old: np.ndarray, classes: Sequence[int], new: np.ndarray) -> list[int]:
    """For each colour of the `new` palette, the class of the nearest colour of the `old` one."""
    return [classes[index] for index in nearest(new.T.astype(np.float32), old, 1)[0][0]]


def _classes(labels: Operation, table: np.ndarray, block: np.ndarray, tile: Tile) -> np.ndarray:
    return cast(np.ndarray, table[labels.compute(block, tile)])
