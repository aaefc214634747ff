"""An honest score while painting: how well whole strokes are predicted when left out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..images.threads import one_blas_thread
from ..progress import report
from .sampling.training_data import TrainingData

_LEAST_STROKES = 3  # of each class
_FOLDS = 4


class HeldOutScore(NamedTuple):
    """`accuracy` is the mean over classes of the share of held-out paint that was predicted."""

    accuracy: float | None
    strokes: int
    message: str


def score_held_out(
    data: TrainingData,
    names: list[str],
    classify: Callable[[TrainingData, TrainingData], np.ndarray],
) -> HeldOutScore:
    """`classify(data, held_out)` learns from the first and labels the second's painted pixels.

    Strokes are held out whole, because neighbouring pixels are near copies of each other.
    """
    strokes = [np.unique(data.strokes[data.targets == i]) for i in range(len(names))]
    count = sum(map(len, strokes))
    if short := [n for n, own in zip(names, strokes, strict=True) if len(own) < _LEAST_STROKES]:
        return HeldOutScore(
            None,
            count,
            f"Too few strokes for a score. Each class needs {_LEAST_STROKES} separate ones: "
            f"paint more of {', '.join(short)}.",
        )
    folds = np.zeros(data.strokes.max() + 1, int)
    folds[np.concatenate(strokes)] = np.arange(count) % _FOLDS
    right = np.zeros(len(data.targets))
    for fold in range(_FOLDS):
        report("Scoring", fold, _FOLDS)
        held = folds[data.strokes] == fold
        with one_blas_thread():
            predicted = classify(data.only(~held), data.only(held))
        right[held] = predicted == data.targets[held]
    accuracy = float(np.mean(np.bincount(data.targets, right) / np.bincount(data.targets)))
    return HeldOutScore(
        accuracy, count, f"{accuracy:.0%} right on strokes that it had not seen ({count} strokes)."
    )
