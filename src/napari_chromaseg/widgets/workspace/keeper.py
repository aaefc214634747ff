"""Getting a viewer's project safely to disk: saving, recovery, and asking before closing."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from napari import Viewer
from napari.qt import QtViewer
from qtpy.QtCore import QEvent, QObject, Qt, Signal
from qtpy.QtWidgets import QFileDialog, QMessageBox, QWidget

from ...errors import InputError
from ...project.files import SUFFIX, save_project
from ...project.project import Project
from ...project.recovery import Recovery
from ...project.review import Review
from ...project.training import current_model, needs_training
from ..jobs import explained

Result = TypeVar("Result")

_FILTER = f"Chromaseg projects and models (*{SUFFIX})"
_Button = QMessageBox.StandardButton


class Keeper(QObject):
    """Files are written and read in turn, and nothing cancels that: no dock, nor Python's exit."""

    closing = Signal()  # the window, whose controls must not be touched afterwards

    _finished = Signal(object)

    def __init__(
        self, viewer: Viewer, project: Project, read_layers: Callable[[Path | None], None]
    ) -> None:
        super().__init__()
        self.recovery = Recovery(project)
        self._project, self._read_layers = project, read_layers
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="chromaseg-save")
        self._pending: dict[Future[Any], Callable[[], object]] = {}
        self._finished.connect(self._report, Qt.ConnectionType.QueuedConnection)
        self._is_discarded = False  # once the window has closed: napari may yet be told to stay
        self._window: QWidget | None = None
        if hasattr(viewer, "window"):
            self._window = viewer.window.main_menu.window()
            self._window.installEventFilter(self)

    @property
    def busy(self) -> bool:
        return bool(self._pending)

    def run(
        self,
        work: Callable[[], Result],
        done: Callable[[Result], object] = lambda _: None,
        failed: Callable[[str], object] = lambda _: None,
    ) -> Future[Result]:
        """Do `work` after what has been begun, and then tell the GUI thread how it went."""

        def report() -> None:
            try:
                done(future.result())
            except Exception as error:
                failed(explained(error))

        future = self._thread.submit(work)
        self._pending[future] = report
        future.add_done_callback(self._announce)
        return future

    def saving(self, path: Path) -> Callable[[], Project]:
        """The `work` of saving the project as it is now, with the model of its strokes."""
        self._read_layers(path.parent)
        saved = self._project.snapshot()
        if not (saved.images or saved.model):
            raise InputError("There is nothing to save yet. Click Start painting.")

        def work() -> Project:
            save_project(path, saved)  # the strokes are safe, however training goes
            self._project.mark_saved(saved.revision, path)
            self.recovery.refresh()
            if needs_training(saved):
                with suppress(InputError, RuntimeError):  # the latter as Python exits
                    saved.set_model(current_model(saved))
            if saved.model is not model:
                save_project(path, saved, backup=False)
            return saved

        model = saved.model
        return work

    def ask_where(self, what: str) -> Path | None:
        """`what` is "project" or "model"."""
        known = self._project.path if what == "project" else None
        dialog = (f"Save the {what}", str(known or self._folder() / f"{what}{SUFFIX}"), _FILTER)
        name = QFileDialog.getSaveFileName(self._window, *dialog)[0]
        if not name or name.lower().endswith(SUFFIX):
            return Path(name) if name else None
        if Path(name + SUFFIX).exists():  # the dialog asked about another name
            raise InputError(f"{name}{SUFFIX} exists. To replace it, choose it by its full name.")
        return Path(name + SUFFIX)

    def ask_which(self) -> Path | None:
        dialog = ("Open a project or model", str(self._folder()), _FILTER)
        name = QFileDialog.getOpenFileName(self._window, *dialog)[0]
        return Path(name) if name else None

    def eventFilter(self, window: QObject, event: QEvent) -> bool:  # type: ignore[override]
        if event.type() == QEvent.Type.Close:
            # A script's `viewer.close()` has closed the canvas by now, and is never kept waiting.
            canvas = window.findChild(QtViewer)
            is_by_user = canvas is not None and canvas.isVisible()
            self._is_discarded = False
            if is_by_user and not self._may_close():
                event.ignore()
                return True
            if not event.spontaneous():  # or napari may yet ask, and be told to stay
                self._close()
        elif event.type() == QEvent.Type.Hide and not event.spontaneous():
            self._finish_writing()
        return False

    def _may_close(self) -> bool:
        self._finish_writing()
        if not self._project.has_unsaved_work:
            return True
        answer = QMessageBox.question(
            self._window,
            "Chromaseg",
            "Save your Chromaseg project before closing? It has unsaved work.",
            _Button.Save | _Button.Discard | _Button.Cancel,
            _Button.Save,
        )
        if answer == _Button.Discard:
            self._is_discarded = True
            return True
        try:
            path = answer == _Button.Save and (self._project.path or self.ask_where("project"))
            return bool(path and self.run(self.saving(path)).result())
        except Exception as error:
            QMessageBox.warning(self._window, "Chromaseg", explained(error))
            return False

    def _finish_writing(self) -> None:
        with suppress(RuntimeError):  # as Python exits, Qt may delete timers before the window
            self._read_layers(None)
        wait(list(self._pending))
        if self._is_discarded:
            self._project.mark_saved(self._project.revision)
            self.recovery.refresh()
        self.recovery.flush()

    def _close(self) -> None:
        self._finish_writing()
        self._pending.clear()
        self.closing.emit()
        self.recovery.leave()
        self._project.changed.disconnect()
        self._window = None

    def _folder(self) -> Path:
        files = [path for image in self._project.images for path in image.paths]
        if not self._project.path and (folder := self._project.get(Review).images):
            return folder
        known = self._project.path or next(iter(files), None)
        return known.parent if known else Path.cwd()

    def _announce(self, future: Future[Any]) -> None:
        with suppress(RuntimeError):  # Qt has shut down
            self._finished.emit(future)

    def _report(self, future: Future[Any]) -> None:
        if report := self._pending.get(future):
            report()
            self._pending.pop(future, None)
