"""Compiling the learning kernels before they are first needed."""

import numpy as np

from .hybrid import Hybrid


def warm_up() -> None:
    """Compile what training and segmenting use. Call it in a background thread."""
    image = np.random.default_rng(0).random((16, 16, 3))
    strokes = np.zeros((16, 16), np.uint8)
    strokes[2], strokes[12] = 1, 2
    Hybrid().fit(image, strokes, labels_are="strokes").predict(image, strokes=strokes.T)
