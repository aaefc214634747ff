"""Compiling the loops on a tiny mask, before the user's first count."""

import numpy as np

from .finding import find_objects


def warm_up() -> None:
    mask = np.ones((24, 24), np.uint8)
    mask[4:20, 4:20] = 2
    find_objects(mask, 2, image=mask)
