"""The line at the top of every widget: the next step or a problem, progress, and Cancel."""

from magicgui.widgets import Container, PushButton
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QProgressBar

from .controls import note, row
from .jobs import JobRunner, single_shot

_QUIET_MILLISECONDS = 500  # shorter work shows no bar, which would only flicker

# Translucent, so that they suit the dark and the light theme.
_STYLE = "background: rgba({0}, 45); border-left: 3px solid rgb({0}); padding: 4px 6px"
_ADVICE, _PROBLEM = "70, 140, 240", "235, 110, 40"


class Status(Container):
    def __init__(self) -> None:
        self.is_problem = False
        self._runners: list[JobRunner] = []
        self._message = note()
        self._message.native.setMinimumHeight(3 * self._message.native.fontMetrics().height() + 14)
        self._message.native.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._message.native.setStyleSheet(_STYLE.format(_ADVICE))
        self._bar = QProgressBar()
        self._bar.setStyleSheet("QProgressBar::chunk { background: rgba(70, 140, 240, 140) }")
        self.cancel_button = PushButton(text="Cancel")
        self._activity = row(self._bar, self.cancel_button)
        policy = self._activity.native.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # controls must not move under the mouse
        self._activity.native.setSizePolicy(policy)
        super().__init__(widgets=[self._message, self._activity], labels=False)
        self.margins = (0, 0, 4, 0)
        self.native.layout().setSpacing(2)
        self._activity.hide()
        self._delay = single_shot(self.native, self._activity.native.show)

    @property
    def text(self) -> str:
        return str(self._message.value)

    @property
    def busy(self) -> bool:
        return any(runner.busy for runner in self._runners)

    def say(self, text: str) -> None:
        """Show what happened, or what to do next."""
        self.tell(text, is_problem=False)

    def warn(self, text: str) -> None:
        """Show what went wrong."""
        self.tell(text, is_problem=True)

    def follow(self, runner: JobRunner) -> JobRunner:
        """Show the progress and failures of `runner`, and let Cancel stop it."""
        self._runners.append(runner)
        runner.busy_changed.connect(self._on_busy_changed)
        runner.progressed.connect(self._on_progress)
        runner.failed.connect(self.warn)
        return runner

    def cancel_jobs(self) -> None:
        for runner in self._runners:
            runner.cancel()

    def tell(self, text: str, is_problem: bool) -> None:
        self._message.value = text
        if is_problem != self.is_problem:
            self.is_problem = is_problem
            self._message.native.setStyleSheet(_STYLE.format(_PROBLEM if is_problem else _ADVICE))

    def _on_busy_changed(self, _busy: bool) -> None:
        if not self.busy:
            self._delay.stop()
            self._activity.hide()
        elif self._activity.native.isHidden() and not self._delay.isActive():
            self._on_progress("Working", 0, 1)
            self._delay.start(_QUIET_MILLISECONDS)

    def _on_progress(self, stage: str, done: int, total: int) -> None:
        self._bar.setFormat(stage)
        self._bar.setValue(100 * done // max(total, 1))
