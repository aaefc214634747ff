"""How time follows threads and pixels, and how long a first result takes.

    python benchmarks/scaling.py [DATA]

DATA is as for speed.py. Each start-up figure is a new process, from start to exit.
"""

import argparse
import os
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numba
from inputs import flat
from timing import seconds

import napari_chromaseg as cs

FIRST_RESULT = """
import napari_chromaseg as cs
image = cs.read_image("image.tif")
cs.{}.predict(image)
"""
FITS = {
    "PixelClassifier": "PixelClassifier().fit(image, cs.read_labels('strokes.tif'))",
    "Hybrid": "Hybrid().fit(image, cs.read_labels('strokes.tif'))",
    "Larfsom": "Larfsom().fit(image)",
}
DISCOVERY = """
import sys, time, npe2
start = time.perf_counter()
npe2.PluginManifest.from_distribution("napari-chromaseg")
print(f"{1000 * (time.perf_counter() - start):.0f} ms,", end=" ")
print(sum(name.startswith("napari_chromaseg.") for name in sys.modules), "of our modules imported")
"""


def times(on, threads):
    numba.config.NUMBA_NUM_THREADS = threads
    model = cs.PixelClassifier().fit(on.image, on.strokes)
    steps = (partial(model.fit, on.image, on.strokes), partial(model.predict, on.image))
    return [statistics.median(seconds(step) for _ in range(9)) for step in steps]


def scaling(data):
    image, larger = flat(data, "seedlings", 2048), flat(data, "seedlings", 6476)
    two = times(image, 2)
    for title, other in {"One thread": times(image, 1), "Tenfold pixels": times(larger, 2)}.items():
        print(
            f"{title}, against two threads on 2048² RGB: training {other[0] / two[0]:.2f}×, "
            f"segmenting {other[1] / two[1]:.2f}×, both {sum(other) / sum(two):.2f}× as long"
        )


def start_up(data, folder):
    from napari_chromaseg.io.writing import save_image  # late, for changes.py: it has moved

    def python(*arguments, **environment):
        options = {"cwd": folder, "env": os.environ | environment, "capture_output": True}
        return seconds(lambda: subprocess.run([sys.executable, *arguments], check=True, **options))

    small = flat(data, "seedlings", 256)
    save_image(folder / "image.tif", small.image, small.axes)
    save_image(folder / "strokes.tif", small.strokes, "YX")
    cs.PixelClassifier().fit(small.image, small.strokes).save(folder / "model.chromaseg")
    for name, fit in FITS.items():
        cold = python("-c", FIRST_RESULT.format(fit), NUMBA_CACHE_DIR=str(folder / name))
        print(f"First result of {name}, with nothing compiled: {cold:.1f} s")
    for line in ("--help", "segment model.chromaseg image.tif -o out{}"):
        runs = [python("-m", "napari_chromaseg", *line.format(n).split()) for n in range(5)]
        print(f"chromaseg {line.split()[0]}: {statistics.median(runs):.2f} s")
    print("Finding the plugin as napari starts:", end=" ", flush=True)
    subprocess.run([sys.executable, "-c", DISCOVERY], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?")
    data = parser.parse_args().data
    scaling(data)
    with TemporaryDirectory() as folder:
        start_up(data, Path(folder))


if __name__ == "__main__":
    main()
