"""The frame that all docks share."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar, cast

from magicgui.widgets import Container, PushButton, Widget
from napari import Viewer
from qtpy.QtCore import QEvent, QObject, QSize, Qt, Signal
from qtpy.QtWidgets import QApplication, QDockWidget, QMainWindow, QScrollArea, QTabBar, QWidget
from superqt.utils import qdebounced

from .controls import Folded, column, leave_wheel_to_the_form
from .jobs import JobRunner, explained, single_shot
from .status import Status
from .warm_up import warm_up_label_colours
from .workspace import workspace_of

Docked = TypeVar("Docked", bound="BaseWidget")

_LAYOUT_MILLISECONDS = 50
_MAIN_STYLE = (
    "QPushButton { font-weight: bold; padding: 6px }"
    "QPushButton:enabled { background: #2f6fd0; color: white }"
    "QPushButton:hover { background: #4683de }"
)

_compiler = ThreadPoolExecutor(1, thread_name_prefix="chromaseg-compile")


class BaseWidget(Container):
    """A status line above a scrolling form, with a job runner that Cancel and closing stop."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(labels=False)
        # napari passes a proxy on some routes. Its layers would fail identity tests, and each
        # access through it swaps the warning filters, which is slow and not thread-safe.
        self.viewer: Viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.workspace = workspace_of(self.viewer)
        self.project = self.workspace.project
        self.status = Status()
        self.jobs = self.status.follow(JobRunner())
        self.status.cancel_button.changed.connect(self._on_cancel)
        self._form = column()
        self._form.margins = (0, 0, 4, 0)
        self.extend([self.status, self._form])
        self.margins = (6, 4, 2, 4)
        self.native.layout().setSpacing(2)
        self._scroller = _Scroller(self._form.native)
        self.native.layout().addWidget(self._scroller, stretch=1)
        self._dock = _DockWatcher(self.native)
        self._dock.closed.connect(self.stop)
        self._dock.opened.connect(self.resume)
        self.workspace.keeper.closing.connect(self._dock.close)
        compile_in_background(warm_up_label_colours)

    @property
    def busy(self) -> bool:
        return self.status.busy or self.workspace.busy

    def set_form(self, *parts: Widget | QWidget) -> None:
        """Lay out the controls, from top to bottom."""
        for part in parts:
            if isinstance(part, Folded):
                part.toggled.connect(lambda _, part=part: self.reveal(part))
        self._form.append(column(*parts))
        self._form.native.layout().addStretch()
        leave_wheel_to_the_form(self._form.native)

    def set_footer(self, *parts: Widget | QWidget) -> None:
        """Controls below the form, which stay in view however far that is scrolled."""
        self._footer = column(*parts)
        self._footer.margins = (0, 4, 4, 0)
        self.native.layout().addWidget(self._footer.native)

    def button(
        self, text: str, action: Callable[[], object], tooltip: str = "", *, main: bool = False
    ) -> PushButton:
        """A button whose errors go to the status line. `main` marks the usual next step."""

        def act() -> None:
            with self.reporting():
                action()

        button = PushButton(text=text, tooltip=tooltip)
        button.changed.connect(act)
        mark_as_main(button, main)
        return button

    def reveal(self, part: Widget) -> None:
        """Scroll to a part of the form, once it has taken its new size."""
        self._scroller.reveal_soon(part.native)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn an error in the block into a message in the status line."""
        try:
            yield
        except Exception as error:
            self.status.warn(explained(error))

    def cancel(self) -> None:
        """End the work in progress."""
        self.status.cancel_jobs()

    def stop(self) -> None:
        """Called when the dock is closed or hidden."""
        self.cancel()

    def resume(self) -> None:
        """Called when the dock is shown again after `stop`."""

    def _on_cancel(self) -> None:
        self.cancel()
        self.status.say("Cancelled.")


def mark_as_main(button: PushButton, is_main: bool) -> None:
    style = _MAIN_STYLE if is_main else ""
    if button.native.styleSheet() != style:
        button.native.setStyleSheet(style)


@cache
def compile_in_background(warm_up: Callable[[], None]) -> Future[None]:
    """Start compiling, once, while the user is still reading the form."""
    return _compiler.submit(warm_up)


class _Scroller(QScrollArea):
    def __init__(self, content: QWidget) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        self.setMinimumWidth(310)
        self.setWidget(content)
        self.reveal_soon = qdebounced(self._reveal, _LAYOUT_MILLISECONDS, parent=self)

    def _reveal(self, part: QWidget) -> None:
        self.ensureWidgetVisible(part, 0, 0)

    def sizeHint(self) -> QSize:
        return QSize(340, 480)


class _DockWatcher(QObject):
    """Closing a dock only hides and unparents its widget: there is no close event."""

    closed = Signal()
    opened = Signal()

    def __init__(self, widget: QWidget) -> None:
        super().__init__(widget)
        self._is_open = True
        self._settled = single_shot(self, self.close)  # moving a dock also hides it, for a moment
        self._is_new = True
        self._placed = single_shot(self, self.join_tabs)
        widget.installEventFilter(self)
        if application := QApplication.instance():  # or a long job would outlive the window
            application.aboutToQuit.connect(self.close)

    def eventFilter(self, widget: QObject, event: QEvent) -> bool:  # type: ignore[override]
        kind = event.type()
        if kind == QEvent.Type.ParentChange and widget.parent() is None:
            self.close()
        elif kind == QEvent.Type.Hide and not event.spontaneous():
            self._settled.start(0)
            window = cast(QWidget, widget).window()
            if isinstance(window, QMainWindow) and not window.isVisible():
                self.close()  # at once, as a closed window is deleted before any timer fires
        elif kind == QEvent.Type.Show:
            self._settled.stop()
            if self._is_new:
                self._is_new = False
                self._placed.start(0)
            if not self._is_open:
                self._is_open = True
                self.opened.emit()
        return False

    def join_tabs(self) -> None:
        """napari stacks docks, and two of ours leave each other no room on a laptop."""
        dock = dock_around(self)
        window = dock.parent() if dock else None
        if dock and isinstance(window, QMainWindow) and not dock.isFloating():
            for other in map(dock_around, window.findChildren(_DockWatcher)):
                is_beside = other and window.dockWidgetArea(other) == window.dockWidgetArea(dock)
                if other and other is not dock and is_beside and not other.isFloating():
                    window.tabifyDockWidget(other, dock)
                    for tab in (other, dock):  # with the plugin's name, they shrink to "Ev…"
                        tab.setWindowTitle(tab.windowTitle().partition(" (")[0])
                    dock.raise_()
                    _show_whole_titles(window)
                    return

    def close(self) -> None:
        self._settled.stop()
        if self._is_open:
            self._is_open = False
            self.closed.emit()


def _show_whole_titles(window: QMainWindow) -> None:
    """Tabs that do not fit then scroll."""
    for bar in window.findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly):
        bar.setElideMode(Qt.TextElideMode.ElideNone)
        bar.setUsesScrollButtons(True)


def dock_around(part: QObject | None) -> QDockWidget | None:
    while part is not None and not isinstance(part, QDockWidget):
        part = part.parent()
    return part


def open_dock(viewer: Viewer, kind: type[Docked], title: str) -> Docked:
    """Bring a widget to the front, opening it as the Plugins menu would if need be."""
    widget = next((w for w in viewer.window.dock_widgets.values() if type(w) is kind), None)
    if widget is None:
        widget = kind(viewer)
        viewer.window.add_dock_widget(widget, name=f"{title} (Chromaseg)")
        widget._dock.join_tabs()  # at once, or the window grows to hold them all
    if dock := dock_around(widget.native):
        dock.show()
        dock.raise_()
    return widget
