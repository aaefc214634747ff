"""Compiling ahead what napari would compile on the GUI thread."""

import numpy as np


def warm_up_label_colours() -> None:
    """napari fills a typed dictionary for each table of class colours.

    numba cannot cache that code, so the first such layer would freeze the window for a second or
    two. napari's own call is not used: it runs a parallel kernel, which is unsafe in a thread.
    """
    from numba import from_dtype, typed

    for label_type in (np.uint8, np.uint16):
        colours = typed.Dict.empty(from_dtype(np.dtype(label_type)), from_dtype(np.dtype(np.uint8)))
        colours[label_type(0)] = np.uint8(0)
