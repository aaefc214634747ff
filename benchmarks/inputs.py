"""The labelled sets in a data folder, and images of any size made from them."""

from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

import napari_chromaseg as cs
from napari_chromaseg import samples
from napari_chromaseg.learning.starter_strokes import starter_strokes


class Labelled(NamedTuple):
    image: np.ndarray
    mask: np.ndarray  # 1 is the background
    strokes: np.ndarray


def set_names(data: Path) -> list[str]:
    return sorted(folder.name for folder in (data / "pixels").iterdir() if folder.is_dir())


def read_set(data: Path | None, name: str) -> list[Labelled]:
    """Without a data folder, generated seedlings stand in for every set."""
    if data is None:
        return [Labelled(s.image, s.reference, s.strokes) for s in map(samples.seedlings, range(4))]
    folder = data / "pixels" / name
    return [
        Labelled(
            np.asarray(cs.read_image(path)),
            *(cs.read_labels(folder / part / path.name) for part in ("masks", "strokes")),
        )
        for path in sorted((folder / "images").iterdir())
    ]


def mosaic(pictures: list[np.ndarray], side: int) -> np.ndarray:
    piece, supply = min(side, *(min(picture.shape[:2]) for picture in pictures)), cycle(pictures)
    across = range(-(-side // piece))
    rows = [np.hstack([next(supply)[:piece, :piece] for _ in across]) for _ in across]
    return np.ascontiguousarray(np.vstack(rows)[:side, :side])


def object_iou(prediction: np.ndarray, mask: np.ndarray) -> float:
    """The mean over the classes other than the background."""
    pairs = [
        (prediction == label, mask == label)
        for label in range(2, mask.max() + 1)
        if (mask == label).any()
    ]
    return float(np.mean([(a & b).sum() / (a | b).sum() for a, b in pairs]))


class Input(NamedTuple):
    image: np.ndarray
    axes: str
    strokes: np.ndarray
    spacing: tuple[float, ...] | None = None


def flat(data, name, side, convert=lambda image: image):
    images, masks, _ = zip(*read_set(data, name), strict=True)
    image = convert(mosaic(images, side))
    return Input(image, "YXC"[: image.ndim], starter_strokes(mosaic(masks, side)))
