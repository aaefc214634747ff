"""Batch methods that are not a model's own labels."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..palettes.borders import plan_borders
from ..palettes.grouping import plan_classes
from ..palettes.palette import PaletteModel
from .run import Method


def borders_method(**rule: Any) -> Method:
    """Borders from each image's own palette. The keywords are those of `rbf_borders`."""
    settings = sorted((name, value) for name, value in rule.items() if value is not None)
    return Method(["borders", settings], lambda image: (plan_borders(image, **rule), {}))


def classes_method(model: PaletteModel, classes: Sequence[int], names: Mapping[int, str]) -> Method:
    """Masks from one palette, whose colours each belong to a class."""
    return Method(
        [model.kind, model.state(), classes, names],
        lambda image: (plan_classes(model, classes, image), dict(names)),
        model.signature.fits,
    )
