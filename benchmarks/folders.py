"""The speed of `chromaseg segment`: start-up, many small images, a plate, and the Folder dock.

python benchmarks/folders.py [DATA] [--before SRC] [--only one|many|plate|dock]

SRC is the `src` folder of another version, to be timed in turn with this one. Commands run with
Python's bytecode cached, as an installed package does. The dock needs a display.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from itertools import cycle, product
from pathlib import Path

import numpy as np
import tifffile
from inputs import flat, read_set

import napari_chromaseg as cs

OWN_SOURCE = Path(cs.__file__).parents[1]
ROUNDS = 7
SMALL = 256
CACHE = Path(tempfile.gettempdir(), "chromaseg-benchmark-bytecode")


def command(line, source=OWN_SOURCE):
    """The wall and the CPU seconds of one command."""

    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    environment = os.environ | {"PYTHONPATH": str(source), "PYTHONPYCACHEPREFIX": str(CACHE)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    wall, used = time.perf_counter(), cpu()
    arguments = [sys.executable, "-m", "napari_chromaseg", *line.split()]
    subprocess.run(arguments, env=environment, check=True, capture_output=True)
    return np.array([time.perf_counter() - wall, cpu() - used])


def show(what, seconds):
    print(f"| {what} | {seconds[0]:.2f} | {seconds[1]:.2f} |", flush=True)


def trained(sources, image, strokes):
    """Each version gets a model of its own."""
    tifffile.imwrite("painted.tif", image)
    tifffile.imwrite("strokes.tif", strokes)
    for name, source in sources.items():
        command(f"train painted.tif -l strokes.tif -o {name}.chromaseg", source)


def one_image(data, sources):
    case = flat(data, "seedlings", 2048)
    trained(sources, case.image, case.strokes)
    times = {name: [] for name in sources}
    for _, (name, source) in product(range(ROUNDS), sources.items()):
        shutil.rmtree("out", ignore_errors=True)
        times[name].append(command(f"segment {name}.chromaseg painted.tif -o out", source))
    return {name: np.median(rounds, axis=0) for name, rounds in times.items()}


def one(data, sources, _):
    for name, seconds in one_image(data, sources).items():
        show(f"One 2048² TIFF, {name}", seconds)


def small_images(data):
    cases = read_set(data, "nuclei_brightfield")
    return [case.image[:SMALL, :SMALL] for case in cases], cases[0].strokes[:SMALL, :SMALL]


def write_many(images, count):
    Path("images").mkdir()
    for number, image in zip(range(count), cycle(images)):
        tifffile.imwrite(f"images/{number}.tif", image)


def many_images(data, sources, count):
    images, strokes = small_images(data)
    trained(sources, images[0], strokes)
    write_many(images, count)
    for name, source in sources.items():  # which caches the bytecode of tables and report
        command(f"segment {name}.chromaseg images/0.tif images/1.tif -o first_{name}", source)
    return segment_many(sources)


def segment_many(sources):
    return {
        name: command(f"segment {name}.chromaseg images -o {name}", source)
        for name, source in sources.items()
    }


def many(data, sources, count):
    runs = {"": many_images(data, sources, count), ", resumed": segment_many(sources)}
    for what, run in runs.items():
        for name, seconds in run.items():
            show(f"{count:,} images of {SMALL}², {name}{what}", seconds)
    show("Excluding one, with new tables and report", command("review now --exclude 1 --reason x"))


def plate(data, *_):
    images, strokes = small_images(data)
    cs.PixelClassifier().fit(np.moveaxis(images[0], -1, 0), strokes, axes="CYX").save("m.chromaseg")
    for rows in ("AB", "ABCDEFGH"):
        Path(rows).mkdir()
        for (row, column, site), image in zip(product(rows, range(1, 13), "1234"), cycle(images)):
            for channel in range(3):
                name = f"{rows}/{row}{column:02}_s{site}_w{channel + 1}.tif"
                tifffile.imwrite(name, image[..., channel])
        for what in ("", ", resumed"):
            seconds = command(f"segment m.chromaseg {rows} -o {rows}_out --pattern *_w{{C}}.tif")
            show(f"{12 * len(rows)} wells x 4 sites x 3 files{what}", seconds)
        assert len(Path(f"{rows}_out/images.csv").read_bytes().splitlines()) == 1 + 48 * len(rows)


def dock(data, _, count):
    import napari
    from qtpy.QtWidgets import QApplication

    from napari_chromaseg.widgets.folder import open_folder

    images, strokes = small_images(data)
    write_many(images, count)
    viewer = napari.Viewer()
    widget = open_folder(viewer)
    widget.project.set_model(cs.PixelClassifier().fit(images[0], strokes))
    widget.setup.images.value = "images"
    grid, view = widget.review.grid, widget.review.view

    def timed(what, action, is_done):
        wall, used, longest = time.perf_counter(), time.process_time(), 0.0
        action()
        while not is_done():
            before = time.thread_time()
            QApplication.processEvents()
            longest = max(longest, time.thread_time() - before)
            time.sleep(0.005)
        seconds = time.perf_counter() - wall, time.process_time() - used
        show(f"{what} (the GUI thread works {1000 * longest:.0f} ms at most)", seconds)

    def shows_current():
        return view.opened and view.opened.result is grid.current

    timed(f"The dock runs {count:,} images", widget.run, lambda: not widget.busy)
    timed("The first image opens", lambda: grid.step(1), shows_current)
    timed("Accept, and the next opens", widget.review.accept, shows_current)
    timed("Tables and report follow", widget.upkeep.flush, lambda: not widget.busy)
    timed("Thumbnails at the other end", lambda: (grid.scrollToBottom(), grid.grab()), lambda: True)
    widget.project.mark_saved(widget.project.revision)
    viewer.close()


def main():
    parts = {part.__name__: part for part in (one, many, plate, dock)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--before", type=Path)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--images", type=int, default=2000)
    arguments = parser.parse_args()
    data = arguments.data and arguments.data.resolve()
    sources = {"before": arguments.before.resolve()} if arguments.before else {}
    print("| What | Seconds | CPU seconds |\n|---|---|---|")
    for name in arguments.only or parts:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            parts[name](data, sources | {"now": OWN_SOURCE}, arguments.images)


if __name__ == "__main__":
    main()
