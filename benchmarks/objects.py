"""How right and how quick is counting objects? Prints Markdown.

    python benchmarks/objects.py counts DATA [--features deep]
    python benchmarks/objects.py speed | clicks | large

DATA/pixels/<set>/ holds images/, strokes/, masks/ (the highest class is counted) and, for the
scores, instances/ (one id per object). `clicks` opens a window.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from inputs import read_set
from scipy import ndimage
from skimage.draw import disk
from timing import allocated_megabytes, seconds

import napari_chromaseg as cs
from napari_chromaseg.measurement.objects import Objects

SIDE, OBJECTS = 4096, 20_000
MARKED = 10  # real objects, and as many false ones


def overlaps(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The IoU of each found object (rows) with each true one."""
    shared = np.zeros((found.max() + 1, true.max() + 1))
    np.add.at(shared, (found, true), 1)
    union = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return (shared / np.maximum(union, 1))[1:, 1:]


def scores(found: np.ndarray, true: np.ndarray) -> tuple[float, float]:
    """Object F1 at an IoU of 0.5, and the relative error of the count."""
    count, true_count = (np.count_nonzero(np.unique(labels)) for labels in (found, true))
    matched = (overlaps(found, true) >= 0.5).any(axis=0).sum()
    return 2 * matched / (count + true_count), abs(count - true_count) / true_count


def after_marking(objects: Objects, true: np.ndarray) -> np.ndarray:
    """A simulated user marks real objects, and false ones that lie mostly on no real one."""
    labels, table, rng = np.asarray(objects.labels), objects.table, np.random.default_rng(0)
    numbers = table["label"].to_numpy()
    real = numbers[overlaps(labels, true).max(axis=1) >= 0.5]
    false = numbers[ndimage.mean(true > 0, labels, numbers) < 0.5]
    marks = {
        int(number): is_real
        for is_real, group in ((True, real), (False, np.setdiff1d(false, real)))
        for number in rng.permutation(group)[:MARKED]
    }
    if len(set(marks.values())) < 2:
        return labels
    kept = cs.ObjectClassifier().fit(table, marks).predict(table).to_numpy(bool)
    kept[np.array(list(marks)) - 1] = list(marks.values())
    return labels * np.append(False, kept)[labels]


def print_counts(data: Path, features: str) -> None:
    print("| Set | Objects | Object F1 | Count error |\n|---|---|--:|--:|")
    for folder in sorted(path.parent for path in data.glob("pixels/*/instances")):
        rows: dict[str, list[tuple[float, float]]] = {}
        instances = map(cs.read_labels, sorted((folder / "instances").iterdir()))
        for (image, published, strokes), true in zip(
            read_set(data, folder.name), map(np.asarray, instances), strict=True
        ):
            model = cs.PixelClassifier(features=features).fit(image, strokes)
            mask = model.predict(image, strokes=strokes)
            objects = cs.find_objects(mask, 2, image=image)
            for name, labels in {
                "unsplit": cs.find_objects(mask, 2, split=False).labels,
                "default": objects.labels,
                f"after up to {MARKED} + {MARKED} marks": after_marking(objects, true),
                "of the published mask": cs.find_objects(published, 2, image=image).labels,
            }.items():
                rows.setdefault(name, []).append(scores(np.asarray(labels), true))
        for name, values in rows.items():
            f1, error = np.mean(values, axis=0)
            print(f"| {folder.name} | {name} | {f1:.3f} | {error:.1%} |", flush=True)
    print("\n| Published masks | Unsplit | Default |\n|---|--:|--:|")
    for name in ("blood_cells", "seedlings"):
        cases = read_set(data, name)
        counts = [
            sum(len(cs.find_objects(m, m.max(), split=split, image=i).table) for i, m, _ in cases)
            for split in (False, True)
        ]
        print(f"| {name} | {counts[0]} | {counts[1]} |")


def field(seed: int) -> np.ndarray:
    """Discs of random size near the points of a grid, with ids in random order."""
    rng, columns = np.random.default_rng(seed), int(np.ceil(OBJECTS**0.5))
    labels = np.zeros((SIDE, SIDE), np.uint16)
    for place, number in enumerate(rng.permutation(OBJECTS) + 1):
        centre = (np.add(divmod(place, columns), 0.5) * SIDE / columns) + rng.uniform(-3, 3, 2)
        labels[disk(centre, rng.uniform(8, 13), shape=labels.shape)] = number
    return labels


def mask_and_image() -> tuple[np.ndarray, np.ndarray]:
    ids = field(0)
    return (ids > 0).astype(np.uint8) + 1, np.where(ids, 100 + ids % 100, 20).astype(np.uint8)


def print_speed() -> None:
    prediction, reference, (mask, image) = field(0), field(1), mask_and_image()
    cs.evaluate(prediction[:64, :64], reference[:64, :64], measures="all")  # imports
    cs.find_objects(mask[:64, :64], image=image[:64, :64])
    print(f"| {SIDE} x {SIDE}, {OBJECTS:,} objects | Time | Added memory |\n|---|--:|--:|")
    for name, work in {
        "Score ids against ids": lambda: cs.evaluate(prediction, reference),
        "Score with all measures": lambda: cs.evaluate(prediction, reference, measures="all"),
        "Measure areas": lambda: cs.measure(mask),
        "Find, split and measure objects": lambda: cs.find_objects(mask, image=image),
    }.items():
        print(f"| {name} | {seconds(work):.2f} s | {allocated_megabytes(work):.0f} MB |")


def print_large() -> None:
    """A mask on disk, through the command's own call. It is the field 16 times over."""
    import tifffile

    from napari_chromaseg.batch.mask_objects import MaskOptions, measure_masks
    from napari_chromaseg.measurement.objects.recipe import ObjectRecipe
    from napari_chromaseg.project.project import Project

    mask, image = (np.pad(part[2:-2, 2:-2], 2, constant_values=1) for part in mask_and_image())
    piece = cs.find_objects(mask, 2, image=image).table
    with tempfile.TemporaryDirectory() as name:
        folder, shape, tile = Path(name), (4 * SIDE, 4 * SIDE), (SIDE // 8, SIDE // 8)
        for file, part in (("mask.tif", mask), ("image.tif", image)):
            corners = (np.multiply(at, tile) % SIDE for at in np.ndindex(32, 32))
            tiles = (part[y : y + tile[0], x : x + tile[1]] for y, x in corners)
            tifffile.imwrite(folder / file, tiles, shape=shape, dtype=np.uint8, tile=tile)
        start, options = time.process_time(), MaskOptions(images=folder / "image.tif")
        outcome = measure_masks([folder / "mask.tif"], folder, ObjectRecipe(2), Project(), options)
    (table,) = outcome.tables["objects"]
    columns = ["area", "perimeter", "mean_intensity"]
    is_same = np.allclose(np.sort(table[columns], 0)[::16], np.sort(piece[columns], 0))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"{shape[0]} x {shape[1]}: {len(table):,} objects in {time.process_time() - start:.0f} s "
        f"of CPU, within {peak:.2f} GB. The same as its 16 pieces: {is_same}."
    )


def print_clicks() -> None:
    """From the click to the updated layer and tables, without napari's drawing."""
    import napari
    from qtpy.QtWidgets import QApplication

    from napari_chromaseg.widgets.objects.widget import ObjectsWidget

    viewer, (mask, image) = napari.Viewer(show=False), mask_and_image()
    viewer.add_image(image)
    viewer.add_labels(mask)
    widget = ObjectsWidget(viewer)
    widget.measures.unfold()
    widget.count_objects()
    while widget.busy:
        QApplication.processEvents()
        time.sleep(0.01)
    places = iter(widget.census.required().table[["y", "x"]].to_numpy()[::97])
    print(f"| A click among {OBJECTS:,} objects | Median CPU time |\n|---|--:|")
    for tool in (None, "Delete", "Merge", "Mark"):
        widget.tools.choose(tool)
        times = []
        for click in range(9):
            widget.tools.kind = ("large", "small")[click % 2]
            if tool == "Merge":
                widget.tools.clicked(next(places))
            start = time.thread_time()
            widget.tools.clicked(next(places))
            times.append(time.thread_time() - start)
        print(f"| {tool or 'Select'} | {1000 * np.median(times):.0f} ms |")
    viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["counts", "speed", "clicks", "large"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--features", default="filters")
    arguments = parser.parse_args()
    if arguments.what == "counts":
        print_counts(arguments.data or parser.error("counts needs DATA"), arguments.features)
    else:
        {"speed": print_speed, "clicks": print_clicks, "large": print_large}[arguments.what]()
