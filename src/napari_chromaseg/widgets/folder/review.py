"""The Review tab: look at each mask, and accept, exclude or correct it."""

from collections.abc import Callable

import numpy as np
from magicgui.widgets import PushButton
from psygnal import Signal
from qtpy.QtCore import Qt
from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import QDockWidget, QInputDialog

from ...batch import reviewing
from ...batch.results import CORRECTED, Result
from ...errors import InputError
from ...project.review import ACCEPTED, EXCLUDED, UNREVIEWED, Review
from ..base import BaseWidget, dock_around
from ..controls import column, row
from ..jobs import JobRunner
from .grid import ThumbnailGrid, summary_of
from .upkeep import Upkeep
from .viewing import Opened, ResultView, opened

_USUAL_REASONS = ["Out of focus", "Artefact", "Wrong exposure", "Nothing to measure"]


class ReviewTab:
    decided = Signal()

    def __init__(self, host: BaseWidget, upkeep: Upkeep, is_painted: Callable[[], bool]) -> None:
        """`is_painted` says whether the results are those of the project's own model."""
        self._host, self._upkeep, self._is_painted = host, upkeep, is_painted
        self._loader = host.status.follow(JobRunner())
        self._reasons = list(_USUAL_REASONS)
        self._dock: QDockWidget | None = None
        self.is_recording_edits = False
        self.grid = ThumbnailGrid()
        self.view = ResultView(host.viewer)
        self._buttons = [
            self._button("◀", lambda: self.grid.step(-1), "The previous image", "PgUp"),
            self._button("▶", lambda: self.grid.step(1), "The next image", "PgDown"),
            self._button(
                "Accept", self.accept, "Keep this mask as it is, and go on", "Ctrl+Return"
            ),
            self._button("Exclude…", self._ask_and_exclude, "Leave this image out of the numbers"),
            self._button("Edit mask", self.edit, "Correct this mask alone, with the brush"),
            self._button(
                "Add strokes", self.teach, "Paint on this image, so that the model learns"
            ),
            self._button(
                "Reset", self.reset, "Take back a decision, and let the mask be made anew"
            ),
        ]
        for arrow in self._buttons[:2]:
            arrow.native.setFixedWidth(34)
        self.form = column(self.grid, row(*self._buttons[:4]), row(*self._buttons[4:]))
        self.form.native.layout().setStretch(0, 1)
        self.grid.chosen.connect(self.open)
        self.view.edited.connect(self._on_edited)

    @property
    def busy(self) -> bool:
        return self.view.busy

    def open(self, result: Result, again: bool = False) -> None:
        """Show a result on the canvas."""
        self.view.read_edits()
        is_shown = self.view.opened and self.view.opened.result is result
        if (
            result.failure
            or not (result.record and result.record.made_by)
            or (is_shown and not again)
        ):
            self._loader.cancel()
            if not is_shown:
                self.view.close()
            self._describe(result)
            return

        def read() -> Opened:
            self._upkeep.wait_for_masks()
            return opened(result)

        def show(new: Opened) -> None:
            self.view.show(new)
            self._watch_dock()
            if not again:
                self._describe(result)

        self._loader.start(read, show)

    def close(self) -> None:
        self._loader.cancel()
        self.view.close()

    def accept(self) -> None:
        self._decide(ACCEPTED)
        self._go_on()

    def exclude(self, reason: str) -> None:
        self._decide(EXCLUDED, reason)
        self._go_on()

    def reset(self) -> None:
        result = self._current()
        was_corrected = result.state == CORRECTED
        self._decide(UNREVIEWED)
        if not was_corrected:
            self._describe(result)
            return
        reviewing.release(result)
        own = self._host.project.find(result.image.files, result.image.series)
        if own and self._is_painted():
            self._host.project.update(own.id, edits=None)
        self._host.status.say("The next run makes this mask anew, and keeps yours as a backup.")

    def edit(self) -> None:
        names = self._current().classes.names
        self.view.start_painting()
        labels = ", ".join(f"{label} is {name}" for label, name in list(names.items())[:4])
        self._host.status.say(f"Paint or erase on the mask ({labels}). It is saved as you go.")

    def teach(self) -> None:
        from ..painting.handover import paint_on

        result, workspace = self._current(), self._host.workspace
        if not self._is_painted():
            raise InputError("Only a painted model learns from strokes. Use Edit mask instead.")
        self.close()
        self._upkeep.wait_for_masks()
        if result.state != UNREVIEWED:  # or its mask would stay as it is
            self._decide(UNREVIEWED)
            reviewing.release(result)
        paint_on(
            self._host.viewer, workspace.show(reviewing.in_project(result, workspace.project).id)
        )

    def _watch_dock(self) -> None:
        if (dock := dock_around(self._host.native)) and dock is not self._dock:
            self._dock = dock
            dock.visibilityChanged.connect(self._on_visibility_changed)

    def _on_visibility_changed(self, is_visible: bool) -> None:
        """In another dock, the user wants their own layers back."""
        window = self._dock and self._dock.window()
        if not is_visible and window and window.isVisible() and not window.isMinimized():
            self.close()

    def _button(
        self, text: str, action: Callable[[], object], tooltip: str, key: str = ""
    ) -> PushButton:
        button = self._host.button(text, action, f"{tooltip} ({key})" if key else tooltip)
        if key:
            shortcut = QShortcut(QKeySequence(key), button.native)
            shortcut.setContext(Qt.ShortcutContext.WindowShortcut)
            shortcut.activated.connect(lambda: self._press(button))
        return button

    def _press(self, button: PushButton) -> None:
        if not button.native.visibleRegion().isEmpty():  # not while another dock's tab is in front
            button.native.click()

    def _current(self) -> Result:
        if (result := self.grid.current) is None:
            raise InputError("Click a thumbnail first.")
        return result

    def _decide(self, state: str, reason: str = "") -> None:
        result, project = self._current(), self._host.project
        self.view.read_edits()
        self._upkeep.wait_for_masks()
        was_counted = result.is_counted
        project.put(project.get(Review).with_decisions(result.decide(state, reason)))
        self._upkeep.refresh_soon(result.results, [result], was_counted != result.is_counted)
        self.decided.emit()

    def _go_on(self) -> None:
        if not self.grid.step(1):
            self._host.status.say("That was the last image. Next: Check, or Publish.")

    def _ask_and_exclude(self) -> None:
        question = f"Why is {self._current().image.name} left out? The report will say so."
        reason, is_given = QInputDialog.getItem(
            self._host.native, "Exclude", question, self._reasons
        )
        if is_given and reason.strip():
            self._reasons = list(dict.fromkeys([reason, *self._reasons]))
            self.exclude(reason.strip())

    def _describe(self, result: Result) -> None:
        text = f"{result.name}: {summary_of(result) or result.state}".rstrip(".") + "."
        (self._host.status.warn if result.failure else self._host.status.say)(text)

    def _on_edited(self, shown: Opened, before: np.ndarray, after: np.ndarray) -> None:
        self._upkeep.write_mask(shown.result, shown.image, after)
        if self._is_painted():
            self.is_recording_edits = True
            try:
                reviewing.record_edits(shown.result, self._host.project, before, after)
            finally:
                self.is_recording_edits = False
