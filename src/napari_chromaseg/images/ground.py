"""Telling which of a black and white mask's two levels is the background."""

import numpy as np

_LIGHT_RIM, _LIGHT_SHARE, _CONNECTED_SHARE = 0.8, 0.6, 0.9


def has_light_ground(is_light: np.ndarray) -> bool:
    """Whether (frames, Z, Y, X) shows dark shapes on one connected, surrounding light ground."""
    from skimage.measure import label

    light = np.count_nonzero(is_light)
    rim = [is_light[..., [0, -1]].ravel(), is_light[..., [0, -1], :].ravel()]
    if light < _LIGHT_SHARE * is_light.size or np.concatenate(rim).mean() < _LIGHT_RIM:
        return False
    largest = sum(_largest_piece(label(frame)) for frame in is_light)
    return bool(largest >= _CONNECTED_SHARE * light)


def _largest_piece(pieces: np.ndarray) -> int:
    sizes = np.zeros(pieces.max() + 1, np.int64)
    np.add.at(sizes, pieces.ravel(), 1)  # bincount would widen all of `pieces` to 64 bits
    return int(sizes[1:].max(initial=0))
