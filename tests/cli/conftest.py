import os
import signal
import subprocess
import sysconfig
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

from napari_chromaseg.cli import main

COMMAND = Path(sysconfig.get_path("scripts"), "chromaseg")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def start():
    """Start the installed command as a process of its own."""

    def start(line, **environment):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen([COMMAND, *line.split()], env=os.environ | environment, **pipes)

    return start


@pytest.fixture
def shell(start):
    """Run the installed command to its end."""

    def shell(line, **environment):
        process = start(line, **environment)
        out, err = process.communicate()
        return Outcome(process.returncode, out, err)

    return shell


@pytest.fixture
def chromaseg(capsys):
    """Like `shell`, but call the command's entry point here, which spares its start-up."""
    handler = signal.getsignal(signal.SIGTERM)

    def chromaseg(line):
        with pytest.raises(SystemExit) as ending:
            main(line.split())
        return Outcome(ending.value.code, *capsys.readouterr())

    yield chromaseg
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def save():
    def save(path, values, **options):
        Path(path).parent.mkdir(exist_ok=True)
        Image.fromarray(np.asarray(values, np.uint8)).save(path, **options)

    return save


@pytest.fixture
def fields(save):
    """Three photos of a plant on soil in photos/, with masks in truth/ and two in strokes/."""
    rng, photos = np.random.default_rng(0), {}
    for shift, name in enumerate("abc"):
        plant = np.zeros((60, 90), bool)
        plant[8:28, 10 + 9 * shift : 40 + 9 * shift] = True
        colours = np.where(plant[..., None], (60, 160, 60), (120, 90, 60))
        photos[name] = rng.normal(colours, 8).astype(np.uint8)
        save(f"photos/{name}.png", photos[name])
        save(f"truth/{name}_mask.png", plant * 255)
        if name != "c":
            strokes = np.zeros(plant.shape)
            strokes[[12, 20, 40, 50]] = 1 + plant[[12, 20, 40, 50]]
            save(f"strokes/{name}.tif", strokes)
    return photos
