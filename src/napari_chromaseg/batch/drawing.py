"""Pictures of a mask on its image, for thumbnails, the report and figures."""

from collections.abc import Mapping

import numpy as np

_STRETCH = (0.002, 0.998)  # the quantiles that become black and full brightness
_MOST_SAMPLED = 2**16
_TINT = 0.4
# In turn, for channels that are not a photo's: on screen, and in pictures.
CHANNEL_COLOURS = ("magenta", "green", "cyan", "yellow", "red", "blue")
_CHANNEL_RGB = np.array(
    [(1, 0, 1), (0, 1, 0), (0, 1, 1), (1, 1, 0), (1, 0, 0), (0.15, 0.35, 1)], np.float32
)


def as_rgb(values: np.ndarray, is_photo: bool) -> np.ndarray:
    """(channels, Y, X) as 8-bit (Y, X, 3). All but 8-bit photos have each channel stretched."""
    if is_photo:
        return np.ascontiguousarray(np.moveaxis(values, 0, -1), np.uint8)
    stretched = np.stack([_stretched(channel) for channel in values], axis=-1)
    if len(values) == 1:
        return np.repeat(stretched.astype(np.uint8), 3, axis=-1)
    colours = _CHANNEL_RGB[np.arange(len(values)) % len(_CHANNEL_RGB)]
    mixed: np.ndarray = np.einsum("yxc,cr->yxr", stretched, colours)
    return mixed.clip(0, 255).astype(np.uint8)


def outlined(
    picture: np.ndarray, mask: np.ndarray, colours: Mapping[int, str], width: int = 1
) -> np.ndarray:
    """`picture` with a line along the inside of each class that has a colour."""
    edge = np.zeros(mask.shape, bool)
    for reach in range(1, width + 1):
        for marks, labels in ((edge, mask), (edge.T, mask.T)):
            differs = labels[reach:] != labels[:-reach]
            marks[reach:] |= differs
            marks[:-reach] |= differs
    result = picture.copy()
    for label, colour in colours.items():
        result[edge & (mask == label)] = rgb(colour)
    return result


def tinted(picture: np.ndarray, mask: np.ndarray, colours: Mapping[int, str]) -> np.ndarray:
    """`picture` with a translucent wash over each class that has a colour."""
    result = picture.copy()
    for label, colour in colours.items():
        inside = mask == label
        result[inside] = (1 - _TINT) * picture[inside] + _TINT * np.array(rgb(colour))
    return result


def rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:7]))


def _stretched(channel: np.ndarray) -> np.ndarray:
    sample = channel.ravel()[:: 1 + channel.size // _MOST_SAMPLED]
    sample = np.sort(sample[np.isfinite(sample)])
    low, high = (sample[int(q * sample.size)] for q in _STRETCH) if sample.size else (0, 0)
    scale = 255 / (float(high) - float(low)) if high > low else 0
    values = np.nan_to_num((channel.astype(np.float32) - np.float32(low)) * np.float32(scale))
    return np.asarray(values.clip(0, 255))
