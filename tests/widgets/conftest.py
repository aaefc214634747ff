import numpy as np
import pytest
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QAbstractButton, QApplication

PLUGIN = "napari-chromaseg"
PATIENCE = 120_000  # milliseconds; the first run compiles


@pytest.fixture
def viewer(make_napari_viewer):
    """A real viewer that is never drawn."""
    return make_napari_viewer()


@pytest.fixture
def shown_viewer(make_napari_viewer, qtbot):
    """A viewer on the screen, for the mouse and for what is in view."""
    viewer = make_napari_viewer(show=True)
    viewer.window.resize(1366, 768)
    qtbot.wait(50)
    return viewer


@pytest.fixture
def open_widget(make_napari_viewer):
    """Open a widget through the manifest: with a proxy of the viewer, or from the menu."""
    opened = []

    def open_widget(viewer, name, route="proxy"):
        if route == "menu":
            (ours,) = [a for a in viewer.window.plugins_menu.actions() if a.text() == "Chromaseg"]
            (entry,) = [a for a in ours.menu().actions() if a.text().startswith(name)]
            entry.trigger()
            widget = viewer.window.dock_widgets[f"{name} (Chromaseg)"]
        else:
            _, widget = viewer.window.add_plugin_dock_widget(PLUGIN, name)
        opened.append(widget)
        return widget

    yield open_widget
    for widget in opened:
        widget.stop()


@pytest.fixture
def settle(qtbot):
    """Wait until a widget has nothing left to do."""

    def settle(widget):
        qtbot.wait(1)
        qtbot.waitUntil(lambda: not widget.busy, timeout=PATIENCE)

    return settle


@pytest.fixture
def click(settle):
    """Click the button with this text, and by default wait for the work that it starts."""

    def click(widget, text, wait=True):
        buttons = widget.native.findChildren(QAbstractButton)
        (button,) = [button for button in buttons if button.text() == text]
        assert button.isEnabled()
        button.click()
        if wait:
            settle(widget)

    return click


@pytest.fixture
def drag(qtbot):
    """Drag the mouse over the canvas, through points in world coordinates (row, column)."""

    def drag(viewer, *points):
        canvas = viewer.window._qt_viewer.canvas
        left, none = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
        transform = canvas.view.scene.node_transform(canvas.view.canvas.scene)

        def send(kind, point, button, held):
            place = QPointF(*transform.map(np.array(point, float)[::-1])[:2])
            event = QMouseEvent(kind, place, place, button, held, Qt.KeyboardModifier.NoModifier)
            QApplication.sendEvent(canvas.native, event)

        send(QEvent.Type.MouseButtonPress, points[0], left, left)
        for point in points[1:]:
            qtbot.wait(20)  # the canvas drops moves that follow each other too closely
            send(QEvent.Type.MouseMove, point, none, left)
        qtbot.wait(20)
        send(QEvent.Type.MouseButtonRelease, points[-1], left, none)

    return drag
