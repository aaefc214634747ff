"""A plate with a file per channel, from one command: python benchmarks/files.py [WELLS ...]"""

import csv
import os
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile
from scipy import ndimage

import napari_chromaseg as cs

SITES, CHANNELS, SIDE = 4, 3, 256
PATTERN = "*_w{C}.tif"


def write_plate(folder, wells):
    rng = np.random.default_rng(0)
    is_cell = ndimage.gaussian_filter(rng.normal(size=(SIDE, SIDE)), 5) > 0.05
    for well, site, channel in product(range(wells), range(SITES), range(CHANNELS)):
        name = f"{chr(ord('A') + well // 24)}{well % 24 + 1:02}_s{site + 1}_w{channel + 1}.tif"
        tifffile.imwrite(folder / name, rng.poisson(200 + 900 * is_cell).astype(np.uint16))
    return np.where(rng.random(is_cell.shape) < 0.02, 1 + is_cell, 0)


def cpu_seconds(*arguments):
    before = os.times()
    command = [sys.executable, "-m", "napari_chromaseg", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def main(plates):
    print("wells | files | rows | run, CPU s | resume, CPU s")
    for wells in plates:
        with TemporaryDirectory() as scratch:
            plate, out, model = (Path(scratch, name) for name in ("plate", "out", "a.chromaseg"))
            plate.mkdir()
            strokes = write_plate(plate, wells)
            first = cs.read_image(cs.find_images(plate, PATTERN).images[0])
            cs.PixelClassifier().fit(first, strokes).save(model)
            command = "segment", model, plate, "-o", out, "--pattern", PATTERN
            run, resume = cpu_seconds(*command), cpu_seconds(*command)
            with (out / "images.csv").open(encoding="utf-8-sig") as table:
                rows = len(list(csv.DictReader(table)))
            print(f"{wells} | {wells * SITES * CHANNELS} | {rows} | {run:.1f} | {resume:.1f}")


if __name__ == "__main__":
    main([int(wells) for wells in sys.argv[1:]] or [24, 96])
