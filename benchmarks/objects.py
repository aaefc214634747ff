"""Does splitting touching objects help, and how fast are masks scored? Prints Markdown.

    python benchmarks/objects.py DATA

DATA/pixels/<set>/ holds masks/ (2 is nucleus) and instances/ (one id per nucleus).
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from skimage.draw import disk
from timing import allocated_megabytes, seconds

import napari_chromaseg as cs

NUCLEUS = 2
SIDE, OBJECTS = 4096, 20_000


def object_f1(folder: Path, predicted: bool, split: bool) -> float:
    """The mean over images, for the published masks or a classifier's, trained on the strokes."""
    scores = []
    for path in sorted((folder / "instances").iterdir()):
        if predicted:
            image = cs.read_image(folder / "images" / path.name)
            strokes = cs.read_labels(folder / "strokes" / path.name)
            mask = cs.PixelClassifier().fit(image, strokes).predict(image)
        else:
            mask = cs.read_labels(folder / "masks" / path.name)
        found = cs.find_objects(mask, NUCLEUS, split=split).labels
        result = cs.evaluate(
            found, cs.read_labels(path), prediction_holds="objects", reference_holds="objects"
        )
        scores.append(result.means["f1"])
    return float(np.mean(scores))


def field(seed: int) -> np.ndarray:
    """Discs of random size near the points of a grid, with ids in random order."""
    rng, columns = np.random.default_rng(seed), int(np.ceil(OBJECTS**0.5))
    labels = np.zeros((SIDE, SIDE), np.int32)
    for place, number in enumerate(rng.permutation(OBJECTS) + 1):
        centre = (np.add(divmod(place, columns), 0.5) * SIDE / columns) + rng.uniform(-3, 3, 2)
        labels[disk(centre, rng.uniform(8, 13), shape=labels.shape)] = number
    return labels


def timed(work: Callable[[], object]) -> str:
    return f"{seconds(work):.2f} s | {allocated_megabytes(work):.0f} MB"


def print_splitting(data: Path) -> None:
    print("| Set | Mask | Object F1, unsplit | Object F1, split |\n|---|---|---|---|")
    for folder in sorted(path.parent for path in data.glob("pixels/*/instances")):
        for name, predicted in (("published", False), ("classifier", True)):
            scores = [f"{object_f1(folder, predicted, split):.3f}" for split in (False, True)]
            print(f"| {folder.name} | {name} | {' | '.join(scores)} |")


def print_speed() -> None:
    prediction, reference = field(0), field(1)
    classes, huge_ids = (prediction > 0).astype(np.uint8) + 1, prediction.astype(np.int64) * 10**12
    cs.evaluate(prediction[:64, :64], reference[:64, :64])  # imports
    print(f"| {SIDE} x {SIDE}, {OBJECTS:,} objects | Time | Added memory |\n|---|---|---|")
    for name, work in {
        "Score ids against ids": lambda: cs.evaluate(prediction, reference),
        "The same, with ids up to 2e16": lambda: cs.evaluate(huge_ids, reference),
        "Score classes against ids": lambda: cs.evaluate(classes, reference),
        "Score classes against classes": lambda: cs.evaluate(classes, reference > 0),
        "Score, with the table of objects": lambda: cs.evaluate(prediction, reference).objects,
        "Score with all measures": lambda: cs.evaluate(prediction, reference, measures="all"),
        "Find, split and measure objects": lambda: cs.find_objects(classes),
    }.items():
        print(f"| {name} | {timed(work)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="without it, only the speed is measured")
    if data := parser.parse_args().data:
        print_splitting(data)
        print()
    print_speed()
