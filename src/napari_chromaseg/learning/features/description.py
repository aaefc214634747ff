"""What each feature measures."""

from enum import StrEnum, auto
from typing import NamedTuple


class FeatureKind(StrEnum):
    PIXEL = auto()
    COLOUR = auto()
    SHAPE = auto()
    BRIGHTEST = auto()
    DARKEST = auto()  # negated
    TEXTURE = auto()


class Feature(NamedTuple):
    kind: FeatureKind
    level: int
    channel: int = 0
