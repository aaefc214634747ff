"""The one way in which widgets work off the GUI thread.

napari's own workers are not used: they keep their arguments alive, and they cannot stop a plain
function.
"""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from qtpy.QtCore import QObject, Qt, QTimer, Signal

from ..errors import Cancelled, InputError
from ..progress import watching

Result = TypeVar("Result")
Progress = tuple[str, int, int]  # stage, done, total

_SECONDS_BETWEEN_REPORTS = 0.25  # each one redraws the window


@dataclass(eq=False)
class _Job:
    work: Callable[[], Any]
    done: Callable[[Any], object]
    overall: Progress | None
    reported: float


class JobRunner(QObject):
    """Runs one job at a time. A new job cancels the one before, whose answer is dropped."""

    busy_changed = Signal(bool)
    progressed = Signal(str, int, int)
    failed = Signal(str)  # a message for the user

    _posted = Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="chromaseg-job")
        self._current: _Job | None = None
        self._submitted: list[Future[None]] = []
        self._busy = False
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return self._busy

    @property
    def is_working(self) -> bool:
        """Unlike `busy`, False while the last job's `done` runs."""
        return self._current is not None

    def start(
        self,
        work: Callable[[], Result],
        done: Callable[[Result], object],
        overall: Progress | None = None,
    ) -> None:
        """Call `work()` in the background, and then `done(result)` on the GUI thread.

        `work` must not touch layers or controls. It stops at its next `progress.report` once it
        is cancelled. `done` may start the next job. An error in either is sent to `failed`.
        A job that is one step of many gives their `overall` progress, which replaces its own.
        """
        self._current = _Job(work, done, overall, time.monotonic())
        self._submitted = [self._thread.submit(self._run, self._current)]
        self._update_busy()
        if overall:
            self.progressed.emit(*overall)

    def wait(self, seconds: float) -> None:
        """Give the job a moment, so that its answer comes before napari's next slow drawing."""
        wait(self._submitted, seconds)

    def cancel(self) -> None:
        self._current = None
        self._update_busy()

    def _run(self, job: _Job) -> None:
        def watch(stage: str, done: int, total: int) -> None:
            if job is not self._current:
                raise Cancelled
            now = time.monotonic()
            if not job.overall and now - job.reported >= _SECONDS_BETWEEN_REPORTS:
                job.reported = now
                self._post(job, lambda: self.progressed.emit(stage, done, total))

        if job is not self._current:
            return
        try:
            with watching(watch):
                result = job.work()
        except Cancelled:
            return
        except Exception as error:
            message = explained(error)
            self._post(job, lambda: self._end(lambda: self.failed.emit(message)))
        else:
            self._post(job, lambda: self._end(lambda: job.done(result)))

    def _post(self, job: _Job, call: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # Qt has shut down
            self._posted.emit(job, call)

    def _deliver(self, job: _Job, call: Callable[[], None]) -> None:
        if job is self._current:
            call()

    def _end(self, finish: Callable[[], object]) -> None:
        self._current = None
        try:
            finish()
        except Exception as error:
            self.failed.emit(explained(error))
        self._update_busy()

    def _update_busy(self) -> None:
        if self._busy != (self._current is not None):
            self._busy = not self._busy
            self.busy_changed.emit(self._busy)


def single_shot(parent: QObject | None, call: Callable[[], object]) -> QTimer:
    """A timer that calls once after each `start`, by default as soon as Qt is idle."""
    timer = QTimer(parent)
    timer.setSingleShot(True)
    timer.timeout.connect(call)
    return timer


def explained(error: Exception) -> str:
    """What to tell the user. A fault of ours also goes to napari's log, with its traceback."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Close other images, or use a smaller one."
    logging.getLogger("napari_chromaseg").error("Unexpected error", exc_info=error)
    return f"This did not work ({type(error).__name__}: {error}). Details are in napari's log."
