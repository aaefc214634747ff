"""Saving and opening the viewer's project from any dock, and the offer of recovered work."""

from collections.abc import Callable
from pathlib import Path

from magicgui.widgets import Container
from napari.utils.notifications import show_error
from qtpy.QtWidgets import QMessageBox

from ..project.project import Project
from ..project.recovery import LeftWork, left_work
from .base import BaseWidget
from .controls import column, note, row, shortened
from .workspace.restoring import has_no_file

Tell = Callable[[str, bool], object]  # a message, and whether it is a problem

_TITLE_LENGTH = 40


def save_project(host: BaseWidget, path: Path | None = None, tell: Tell | None = None) -> None:
    """Save to `path`, or ask where. The save goes on if the dock is closed."""
    keeper, say = host.workspace.keeper, tell or host.status.tell
    if not (target := path or keeper.ask_where("project")):
        return

    def done(project: Project) -> None:
        text = f"Saved {target.name}" + ("." if project.model else ", as yet with no model.")
        unfiled = [f"'{i.name}'" for i in project.images if i.is_painted and has_no_file(i)]
        if unfiled:
            text += f" No file is known for {', '.join(unfiled)}: keep a copy of that image."
        say(text, bool(unfiled))

    def failed(message: str) -> None:
        say(f"Not saved. {message}", True)
        if not host.native.isVisible():
            show_error(f"The Chromaseg project was not saved. {message}")

    keeper.run(keeper.saving(target), done, failed)


class SaveRow(Container):
    def __init__(self, host: BaseWidget) -> None:
        from .painting.opening import open_project, restore

        buttons = row(
            host.button("Save project…", lambda: save_project(host), "All your work, in one file"),
            host.button("Open…", lambda: open_project(host), "Open a saved project or model"),
        )
        offer = RecoveryOffer(host, lambda work: restore(host, work))
        super().__init__(widgets=[column(offer, buttons)], labels=False)
        self.margins = (0, 0, 0, 0)


class RecoveryOffer(Container):
    """Shown while there is unsaved work from a run of napari that has ended."""

    def __init__(self, host: BaseWidget, restore: Callable[[LeftWork], object]) -> None:
        self._restore = restore
        self._work: LeftWork | None = None
        self.text = note()
        buttons = row(
            host.button("Restore", self._on_restore, "Go on with that work", main=True),
            host.button("Discard…", self._on_discard, "Delete that work for good"),
        )
        super().__init__(widgets=[column(self.text, buttons)], labels=False)
        self.margins = (0, 0, 0, 6)
        self.refresh()

    def refresh(self) -> None:
        self._work = work = next(iter(left_work()), None)
        self.native.setHidden(work is None)
        if work:
            title = f" ({shortened(work.title, _TITLE_LENGTH)})" if work.title else ""
            self.text.value = f"There is unsaved work from {work.time:%d %b, %H:%M}{title}."

    def _on_restore(self) -> None:
        if self._work in left_work() and self._work:
            self._restore(self._work)
        self.native.hide()

    def _on_discard(self) -> None:
        answer = QMessageBox.question(self.native, "Chromaseg", "Delete that work for good?")
        if answer == QMessageBox.StandardButton.Yes and self._work and self._work in left_work():
            self._work.discard()
        self.refresh()
