"""Peak memory and time of `chromaseg segment` on images that are streamed from disk.

    python benchmarks/streaming.py [DATA_FOLDER]

The images are mosaics of the photos in DATA_FOLDER/pixels/seedlings, or of the bundled seedlings
sample. Prints a Markdown table. Needs Linux or macOS, and about 2 GB of temporary disk space.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

TILE = 512
INPUTS = {
    "tiled TIFF": ("tiled.tif", "mask.tif"),
    "OME-Zarr": ("image.zarr", "mask.zarr"),
    "TIFF in strips": ("strips.tif", "mask.tif"),
    "uncompressed TIFF": ("raw.tif", "mask.tif"),
}


def train(data: Path | None, path: Path) -> None:
    from inputs import read_set

    import napari_chromaseg as cs

    photo, _, strokes = read_set(data, "seedlings")[0]
    cs.PixelClassifier().fit(photo, strokes).save(path)


def write_mosaic(data: Path | None, side: int, path: Path) -> None:
    import numpy as np
    import tifffile
    from inputs import read_set

    from napari_chromaseg.io.writing import save_image

    photos = [case.image for case in read_set(data, "seedlings")]
    mosaic = np.empty((side, side, 3), np.uint8)
    for number, (row, column) in enumerate(np.ndindex(side // TILE, side // TILE)):
        photo = np.pad(photos[number % len(photos)], [(0, TILE), (0, TILE), (0, 0)], "symmetric")
        mosaic[row * TILE :, column * TILE :][:TILE, :TILE] = photo[:TILE, :TILE]
    if path.suffix == ".zarr":
        save_image(path, mosaic, "YXC")
    elif path.stem == "raw":
        tifffile.imwrite(path, mosaic)
    else:
        tile = (TILE, TILE) if path.stem == "tiled" else None
        tifffile.imwrite(path, mosaic, tile=tile, compression="zlib", compressionargs={"level": 1})


def segment(model: Path, image: Path, out: Path) -> tuple[float, float]:
    """The seconds and the peak megabytes of one command."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "napari_chromaseg", "segment", model, image, "-o", out]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"chromaseg segment failed on {image}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--sides", nargs="+", type=int, default=[4096, 16384])
    arguments = parser.parse_args()
    print("| Input (RGB) | Output | Size | Time (s) | Per megapixel (ms) | Peak memory (MB) |")
    print("|---|---|---|--:|--:|--:|")
    # Inputs are made in another process, since a command inherits this one's peak memory.
    with TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as maker:
        model, folder = Path(scratch, "model.chromaseg"), Path(scratch, "run")
        maker.submit(train, arguments.data, model).result()
        maker.submit(write_mosaic, arguments.data, TILE, Path(scratch, "raw.tif")).result()
        segment(model, Path(scratch, "raw.tif"), Path(scratch, "warm"))  # fills numba's cache
        for kind, (source, target) in INPUTS.items():
            for side in arguments.sides:
                folder.mkdir()
                maker.submit(write_mosaic, arguments.data, side, folder / source).result()
                seconds, peak = segment(model, folder / source, folder / target)
                shutil.rmtree(folder)
                print(
                    f"| {kind} | {target} | {side} × {side} | {seconds:.1f} "
                    f"| {seconds / side**2 * 1e9:.0f} | {peak:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
