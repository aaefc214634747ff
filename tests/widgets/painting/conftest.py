import threading
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog

import napari_chromaseg as cs


@pytest.fixture
def scene():
    """Three noisy stripes of colour, and three strokes on each of the first few."""

    def scene(seed=0, ids=(1, 2), shape=(64, 90)):
        rng = np.random.default_rng(seed)
        stripes = np.broadcast_to(np.arange(shape[-1]) * 3 // shape[-1], shape)
        colours = np.array([[150, 110, 80], [60, 170, 60], [60, 80, 200]])[stripes]
        image = (colours + rng.normal(0, 8, colours.shape)).clip(0, 255).astype(np.uint8)
        strokes = np.zeros(shape, np.uint16)
        for stripe, class_id in enumerate(ids):
            middle = shape[-1] * (2 * stripe + 1) // 6
            for row in (8, 28, 48):
                strokes[..., row : row + 3, middle - 5 : middle + 5] = class_id
        return image, strokes

    return scene


@pytest.fixture
def work(viewer, open_widget, settle, scene):
    """The Pixel Classifier, trained on an image called 'leaf'."""
    image, strokes = scene()
    layer = viewer.add_image(image, name="leaf")
    painted = viewer.add_labels(strokes, name="leaf strokes")
    widget = open_widget(viewer, "Pixel Classifier")
    settle(widget)
    return SimpleNamespace(
        widget=widget, image=layer, strokes=painted, mask=viewer.layers["leaf mask"]
    )


@pytest.fixture
def expected():
    """The API's mask."""

    def expected(image, strokes, model=None, **options):
        reading = {key: options.get(key) for key in ("axes", "spacing")}
        model = (model or cs.PixelClassifier()).fit(image, strokes, **options)
        return model.predict(image, strokes=strokes, **reading)

    return expected


@pytest.fixture
def held_training(monkeypatch, qtbot):
    """Call it to make trainings wait. `.wait()` returns once one does, `.release()` ends that."""
    entered, released, fit = threading.Event(), threading.Event(), cs.PixelClassifier.fit

    def slow_fit(*args, **options):
        entered.set()
        released.wait(60)
        return fit(*args, **options)

    def hold():
        monkeypatch.setattr(cs.PixelClassifier, "fit", slow_fit)
        return SimpleNamespace(wait=lambda: qtbot.waitUntil(entered.is_set), release=release)

    def release():
        released.set()
        qtbot.wait(300)  # long enough for a result that should have been dropped to show

    yield hold
    released.set()


@pytest.fixture
def click_class(qtbot, settle):
    def click_class(widget, row):
        table = widget.classes.list
        place = table.visualItemRect(table.item(row, 1)).center()
        qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=place)
        settle(widget)

    return click_class


@pytest.fixture
def class_rows():
    def class_rows(widget):
        table = widget.classes.list
        return [(table.item(r, 1).text(), table.item(r, 3).text()) for r in range(table.rowCount())]

    return class_rows


@pytest.fixture
def answer(monkeypatch):
    """Choose these paths in the next file dialogs. Returns the titles that they had."""

    def answer(*paths):
        waiting, titles = list(paths), []

        def dialog(_parent, title, *_):
            titles.append(title)
            return str(waiting.pop(0)), ""

        for name in ("getSaveFileName", "getOpenFileName"):
            monkeypatch.setattr(QFileDialog, name, dialog)
        return titles

    return answer


@pytest.fixture
def photos(scene, tmp_path):
    """Two files that differ only at their edge."""
    image = scene(shape=(96, 120))[0]
    for name, edge in (("a", 0), ("b", 255)):
        image[0] = edge
        Image.fromarray(image).save(tmp_path / f"{name}.png")
    return tmp_path / "a.png", tmp_path / "b.png"


@pytest.fixture
def paint_photo(settle, scene):
    """Open a file, and paint two classes on it. Returns its strokes layer."""

    def paint_photo(widget, path):
        widget.picker.layer.value = widget.viewer.open(path)[0]
        layer = widget.ready_to_paint()
        layer.data = scene(shape=(96, 120))[1]
        settle(widget)
        return layer

    return paint_photo
