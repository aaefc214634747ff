"""How quickly the painting widgets answer a stroke, in a real napari window.

    xvfb-run -a -s "-screen 0 1366x768x24" python benchmarks/painting.py [DATA]

DATA is a folder with pixels/seedlings/{images,masks,strokes}. Without it the synthetic seedlings
are used.
"""

import argparse
import gc
import time
from pathlib import Path
from typing import NamedTuple

import napari
import numpy as np
import psutil
from inputs import read_set
from qtpy.QtCore import QEvent, QEventLoop, QObject, QPointF, Qt, QTimer
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QApplication
from scipy.ndimage import binary_erosion

from napari_chromaseg.learning.starter_strokes import starter_strokes

PAINTED_SIDE = 1024  # new strokes fall in this corner of a larger image
PAUSE_SECONDS = 0.15  # between a mask and the next stroke


class Application(QApplication):
    """Times each event that the GUI thread handles for us: our timers and our jobs' results.

    What napari does inside them counts too. Its drawing and its handling of the mouse do not.
    """

    def __init__(self):
        super().__init__([])
        self.holds = []

    def notify(self, receiver, event):
        is_ours = event.type() in (QEvent.Type.Timer, QEvent.Type.MetaCall) and _is_ours(receiver)
        start = time.perf_counter()
        handled = super().notify(receiver, event)
        if is_ours:
            self.holds.append(time.perf_counter() - start)
        return handled


def _is_ours(receiver):
    """Signals reach Python functions through nameless helpers, which count as ours."""
    if type(receiver) is QObject and receiver.parent() is None:
        return True
    while receiver is not None and not type(receiver).__module__.startswith("napari_chromaseg"):
        receiver = receiver.parent()
    return receiver is not None


class Timings(NamedTuple):
    """In milliseconds, and the memory in megabytes."""

    in_layer: np.ndarray
    on_screen: np.ndarray
    holds: np.ndarray
    memory: list[str]


def picture(data, side):
    image, mask, _ = read_set(data, "seedlings")[0]
    padding = [(0, max(side - size, 0)) for size in mask.shape]
    image, mask = np.pad(image, [*padding, (0, 0)], "symmetric"), np.pad(mask, padding, "symmetric")
    return np.array(image[:side, :side]), np.array(mask[:side, :side])


def wait(seconds, signal=None):
    """Let Qt run, for this long or until `signal`."""
    loop = QEventLoop()

    def end():
        loop.quit()

    QTimer.singleShot(round(1000 * seconds), loop.quit)
    if signal is not None:
        signal.connect(end)
    loop.exec()
    if signal is not None:
        signal.disconnect(end)


def mouse(viewer, kind, point):
    canvas = viewer.window._qt_viewer.canvas
    place = QPointF(
        *canvas.view.scene.node_transform(canvas.view.canvas.scene).map(point[::-1])[:2]
    )
    left, none = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
    button = none if kind == QEvent.Type.MouseMove else left
    held = none if kind == QEvent.Type.MouseButtonRelease else left
    event = QMouseEvent(kind, place, place, button, held, Qt.KeyboardModifier.NoModifier)
    QApplication.sendEvent(canvas.native, event)


def measure(application, name, image, truth, count):
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    viewer.add_image(image, name="photo")
    strokes = viewer.add_labels(starter_strokes(truth), name="photo strokes")
    _, widget = viewer.window.add_plugin_dock_widget("napari-chromaseg", name)
    wait(0.1)
    while widget.busy:
        wait(0.1)
    widget.ready_to_paint().brush_size = 5
    viewer.reset_view()
    canvas = viewer.window._qt_viewer.canvas.native

    rng, classes = np.random.default_rng(0), np.unique(truth[:PAINTED_SIDE, :PAINTED_SIDE])
    in_layer, on_screen, memory = [], [], []
    corner = np.s_[:PAINTED_SIDE, :PAINTED_SIDE]
    deep_inside = {k: binary_erosion(truth[corner] == k, iterations=4) for k in classes}
    application.holds.clear()
    for number in range(count):
        wait(PAUSE_SECONDS)
        strokes.selected_label = class_id = int(classes[number % len(classes)])
        free = np.argwhere(deep_inside[class_id] & (strokes.data[corner] == 0))
        point = rng.choice(free).astype(float)
        mouse(viewer, QEvent.Type.MouseButtonPress, point)
        wait(0.03)
        point += rng.uniform(-4, 4, 2)
        mouse(viewer, QEvent.Type.MouseMove, point)
        wait(0.03)
        released = time.perf_counter()
        mouse(viewer, QEvent.Type.MouseButtonRelease, point)
        wait(60, widget.mask_finished)
        in_layer.append(time.perf_counter() - released)
        wait(60, canvas.frameSwapped)
        on_screen.append(time.perf_counter() - released)
        if (number + 1) % max(count // 4, 1) == 0:
            gc.collect()
            memory.append(f"{psutil.Process().memory_info().rss / 2**20:.0f}")

    times = [1000 * np.array(own) for own in (in_layer, on_screen, application.holds)]
    viewer.close()
    return Timings(*times, memory)


def show(in_layer, on_screen, holds, memory):
    for label, times in {"mask in its layer": in_layer, "mask on the screen": on_screen}.items():
        median, slow = np.percentile(times, [50, 90])
        print(f"  mouse release to {label}: median {median:.0f} ms, 90% within {slow:.0f} ms")
    print(f"  GUI thread held: longest {holds.max():.0f} ms, {(holds > 50).sum()} times over 50 ms")
    print(f"  memory after each quarter: {', '.join(memory)} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--strokes", type=int, default=200)
    parser.add_argument("--side", type=int, default=1024)
    parser.add_argument("--widgets", nargs="+", default=["Pixel Classifier", "Hybrid"])
    arguments = parser.parse_args()
    application = Application()
    image, truth = picture(arguments.data, arguments.side)
    for name in arguments.widgets:
        print(f"{name}, {arguments.strokes} strokes on {image.shape}")
        show(*measure(application, name, image, truth, arguments.strokes))


if __name__ == "__main__":
    main()
