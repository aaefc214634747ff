"""What chromaseg gui and chromaseg demo open, and the manifest behind the menus."""

import os
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import napari
import numpy as np
import tifffile

from napari_chromaseg.widgets import launch

# On PySide6, QTest.qWait holds the GIL, which starves the threads that do the work.
WAIT = """
from qtpy.QtCore import QEventLoop, QTimer

def wait(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()
"""


def test_the_installed_manifest_is_the_one_at_the_top():
    installed = files("napari_chromaseg_manifest") / "napari.yaml"
    assert installed.read_text() == (Path(__file__).parents[2] / "napari.yaml").read_text()


def test_gui_opens_a_stack_with_its_channels_and_voxel_size(viewer, settle, monkeypatch, tmp_path):
    stack = np.random.default_rng(0).integers(0, 4000, (5, 2, 40, 50), np.uint16)
    metadata = {"axes": "ZCYX", "spacing": 3.0, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, resolution=(2, 2), metadata=metadata)
    monkeypatch.setattr(launch, "Viewer", lambda: viewer)
    monkeypatch.setattr(napari, "run", lambda: None)
    launch.open_gui([tmp_path / "a.tif"])
    widget = viewer.window.dock_widgets["Pixel Classifier (Chromaseg)"]
    settle(widget)
    source = widget.picker.source
    assert (source.axes, source.spacing, source.unit) == ("CZYX", (3, 0.5, 0.5), "µm")
    np.testing.assert_array_equal(viewer.layers[1].data, stack[:, 1])
    widget.stop()


def test_the_demo_segments_and_scores_under_numbas_fallback_threading(tmp_path):
    script = """
import sys, pathlib, napari, numpy
from napari_chromaseg.widgets.launch import show_demo

viewer = napari.Viewer()
wide = napari.layers.Labels(numpy.ones((64, 64), "int32"))  # coloured by a parallel kernel
show_demo(viewer, pathlib.Path(sys.argv[1]))
docks = viewer.window.dock_widgets
while any(widget.busy for widget in docks.values()):
    wide.refresh()
    wait(20)
    docks = viewer.window.dock_widgets
for widget in docks.values():
    print(widget.status.text)
print("Unsaved:", widget.project.has_unsaved_work)
"""
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue"}
    run = subprocess.run(
        [sys.executable, "-c", WAIT + script, tmp_path],
        env=environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert run.returncode == 0, run.stderr
    assert "Scored 'Synthetic seedlings hybrid mask'" in run.stdout
    assert "6 of 6 images are done" in run.stdout and "Unsaved: False" in run.stdout
    assert "west" in (tmp_path / "chromaseg-results" / "report.html").read_text("utf-8")


def test_closing_one_window_mid_run_leaves_the_program_running():
    script = """
import napari

for name, show in (("Pixel Classifier", False), ("Hybrid", True)):
    viewer = napari.Viewer(show=show)
    viewer.open_sample("napari-chromaseg", "seedlings")
    _, widget = viewer.window.add_plugin_dock_widget("napari-chromaseg", name)
    wait(30)
    widget.ready_to_paint().paint((50, 50), 2)
    viewer.close()
    wait(1500)
"""
    run = subprocess.run(
        [sys.executable, "-c", WAIT + script], capture_output=True, text=True, timeout=300
    )
    assert run.returncode == 0, run.stderr
    assert "Traceback" not in run.stderr
