"""How quickly the painting widgets answer a stroke, in a real napari window.

    xvfb-run -a -s "-screen 0 1366x768x24" python benchmarks/painting.py [DATA]

DATA is a folder with pixels/seedlings/{images,masks,strokes}. Without it the synthetic seedlings
are used.
"""

import argparse
import gc
import time
from pathlib import Path

import napari
import numpy as np
import psutil
from inputs import read_set
from qtpy.QtCore import QEvent, QEventLoop, QObject, QPointF, Qt, QTimer
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QApplication
from scipy.ndimage import binary_erosion

from napari_chromaseg.learning.starter_strokes import starter_strokes

SIDE = 1024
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


def picture(data):
    image, mask, _ = read_set(data, "seedlings")[0]
    padding = [(0, max(SIDE - size, 0)) for size in mask.shape]
    image, mask = np.pad(image, [*padding, (0, 0)], "symmetric"), np.pad(mask, padding, "symmetric")
    return np.array(image[:SIDE, :SIDE]), np.array(mask[:SIDE, :SIDE])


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

    rng, classes = np.random.default_rng(0), np.unique(truth)
    in_layer, on_screen, memory = [], [], []
    application.holds.clear()
    for number in range(count):
        wait(PAUSE_SECONDS)
        strokes.selected_label = class_id = int(classes[number % len(classes)])
        free = np.flatnonzero(binary_erosion(truth == class_id, iterations=4) & (strokes.data == 0))
        point = np.array(np.unravel_index(rng.choice(free), truth.shape), float)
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

    holds = 1000 * np.array(application.holds)
    print(f"{name}, {count} strokes on {image.shape}")
    for label, times in {"mask in its layer": in_layer, "mask on the screen": on_screen}.items():
        median, slow = 1000 * np.percentile(times, [50, 90])
        print(f"  mouse release to {label}: median {median:.0f} ms, 90% within {slow:.0f} ms")
    print(f"  GUI thread held: longest {holds.max():.0f} ms, {(holds > 50).sum()} times over 50 ms")
    print(f"  memory after each quarter: {', '.join(memory)} MB")
    viewer.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--strokes", type=int, default=200)
    parser.add_argument("--widgets", nargs="+", default=["Pixel Classifier", "Hybrid"])
    arguments = parser.parse_args()
    application = Application()
    image, truth = picture(arguments.data)
    for name in arguments.widgets:
        measure(application, name, image, truth, arguments.strokes)


if __name__ == "__main__":
    main()
