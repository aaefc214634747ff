"""Photos that are stored on their side or mirrored, and the labels painted on them.

We turn a photo upright, as photo viewers do. napari and Fiji show it as stored, and a label file
does not record which of the two it was painted on.
"""

import numpy as np

from ..images.axes import Shape

_FLIPPED_AXES = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}
_COMPARED_PIXELS = 2**16


def upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF orientation to the first two axes."""
    turned = stored.swapaxes(0, 1) if orientation > 4 else stored
    return np.ascontiguousarray(np.flip(turned, _FLIPPED_AXES.get(orientation, ())))


def upright_shape(shape: Shape, orientation: int) -> Shape:
    return (shape[1], shape[0], *shape[2:]) if orientation > 4 else shape


def fitted_to_photo(labels: np.ndarray, photo: np.ndarray, orientation: int) -> np.ndarray:
    """`labels` lined up with the upright `photo`, whichever way up they were painted.

    The shape usually tells. Where both ways fit, the labels count as painted in napari unless
    their classes follow the photo's colours clearly better as they are.
    """
    turned = upright(labels, orientation)
    if turned.shape != photo.shape[:2]:
        return labels
    if labels.shape != turned.shape:
        return turned
    return labels if _explained(photo, labels) > 1.2 * _explained(photo, turned) else turned


def _explained(photo: np.ndarray, labels: np.ndarray) -> float:
    """The share of the painted pixels' colour variance that lies between classes."""
    painted = labels != 0
    if len(np.unique(labels[painted])) < 2:  # a plain mask, whose 0 is the other class
        painted[...] = True
    rows, columns = np.nonzero(painted)
    step = 1 + len(rows) // _COMPARED_PIXELS
    rows, columns = rows[::step], columns[::step]
    colours = photo[rows, columns].reshape(len(rows), -1).astype(float)
    colours -= colours.mean(axis=0)
    _, classes, counts = np.unique(labels[rows, columns], return_inverse=True, return_counts=True)
    between = sum((np.bincount(classes, channel) ** 2 / counts).sum() for channel in colours.T)
    return float(between / ((colours**2).sum() or 1))
