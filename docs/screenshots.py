"""Make the manual's pictures from the bundled samples.

xvfb-run -a -s "-screen 0 1366x768x24" python docs/screenshots.py
"""

import os
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import napari
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton

from napari_chromaseg.widgets.sample_data import write_seedling_photos

PLUGIN = "napari-chromaseg"
FOLDER = Path(__file__).resolve().parent / "images"


def settle(widget):
    QTest.qWait(300)
    while widget.busy:
        QTest.qWait(100)
    QTest.qWait(700)


def open_widget(viewer, name):
    _, widget = viewer.window.add_plugin_dock_widget(PLUGIN, name)
    settle(widget)
    return widget


def click(widget, text):
    (button,) = [b for b in widget.native.findChildren(QAbstractButton) if b.text() == text]
    button.click()
    settle(widget)


def window(sample):
    os.environ["CHROMASEG_DATA"] = mkdtemp(dir=Path.cwd())  # so that no earlier work is offered
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    viewer.open_sample(PLUGIN, sample)
    return viewer


def save(viewer, name):
    viewer.reset_view()
    QTest.qWait(300)
    viewer.window.screenshot(FOLDER / f"{name}.png", flash=False)


def main():
    viewer = window("tissue")
    open_widget(viewer, "Pixel Classifier").ready_to_paint()
    save(viewer, "classifier")
    viewer.close()

    viewer = window("seedlings")
    open_widget(viewer, "Hybrid").ready_to_paint()
    save(viewer, "hybrid")
    click(open_widget(viewer, "Objects"), "Count objects")
    save(viewer, "objects")
    viewer.close()

    viewer = window("seedlings")
    open_widget(viewer, "Hybrid")
    write_seedling_photos(Path("field"))
    dock = open_widget(viewer, "Folder")
    dock.setup.images.value = "field"
    click(dock, "Run on folder")
    click(dock, "▶")
    click(dock, "Accept")
    save(viewer, "folder")
    viewer.close()


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        main()
