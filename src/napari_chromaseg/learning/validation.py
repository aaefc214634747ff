"""An honest score while painting: how well whole strokes are predicted when left out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..progress import report
from .examples import Examples

_LEAST_STROKES = 3  # of each class
_FOLDS = 4


class HeldOutScore(NamedTuple):
    """`accuracy` is the mean over classes of the share of held-out paint that was predicted."""

    accuracy: float | None
    strokes: int
    message: str


def score_held_out(
    examples: Examples, names: list[str], classify: Callable[[Examples, np.ndarray], np.ndarray]
) -> HeldOutScore:
    """`classify(examples, features)` learns from the first and labels the second.

    Strokes are held out whole, because neighbouring pixels are near copies of each other.
    """
    strokes = [np.unique(examples.strokes[examples.targets == i]) for i in range(len(names))]
    count = sum(map(len, strokes))
    if short := [n for n, own in zip(names, strokes, strict=True) if len(own) < _LEAST_STROKES]:
        return HeldOutScore(
            None,
            count,
            f"Too few strokes for a score. Each class needs {_LEAST_STROKES} separate ones: "
            f"paint more of {', '.join(short)}.",
        )
    folds = np.zeros(examples.strokes.max() + 1, int)
    folds[np.concatenate(strokes)] = np.arange(count) % _FOLDS
    right = np.zeros(len(examples.targets))
    for fold in range(_FOLDS):
        report("Scoring", fold, _FOLDS)
        held = folds[examples.strokes] == fold
        predicted = classify(examples.only(~held), examples.painted[:, held])
        right[held] = predicted == examples.targets[held]
    accuracy = float(np.mean(np.bincount(examples.targets, right) / np.bincount(examples.targets)))
    return HeldOutScore(
        accuracy, count, f"{accuracy:.0%} right on strokes that it had not seen ({count} strokes)."
    )
