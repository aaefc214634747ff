"""Keeping a folder's masks, tables and report in step with the review, in the background."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial

import numpy as np
from qtpy.QtCore import QObject, Qt, Signal

from ...batch import reviewing
from ...batch.results import Result, Results
from ...images.image import Image
from ...project.review import key_of
from ..jobs import explained, single_shot

_QUIET_MILLISECONDS = 800  # a quick series of decisions rewrites the tables once


class Upkeep(QObject):
    """Unlike a job, nothing here is ever cancelled: it is the user's work on its way to disk."""

    changed = Signal()
    failed = Signal(str)
    outdated = Signal()  # masks, groups or the images that count are changing

    _ended = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.turn = threading.Lock()  # held by a run, or by a refresh
        self.latest_run: Results | None = None
        # Two, so that an edit is written at once while a refresh waits for a long run.
        self._writer = ThreadPoolExecutor(1, "chromaseg-edits")
        self._refresher = ThreadPoolExecutor(1, "chromaseg-tables")
        self._pending: set[Future[None]] = set()
        self._last_write: list[Future[None]] = []
        self._results: Results | None = None
        self._touched: set[Result] = set()
        self._with_objects = False
        self._soon = single_shot(self, self.flush)
        self._ended.connect(self._on_ended, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._pending) or self._soon.isActive()

    def write_mask(self, result: Result, image: Image, mask: np.ndarray) -> None:
        write = self._submit(self._writer, lambda: reviewing.write_edited(result, image, mask))
        self._last_write = [write]
        self.refresh_soon(result.results, [result], with_objects=True)

    def wait_for_masks(self) -> None:
        wait(self._last_write)

    def refresh_soon(
        self, results: Results, touched: list[Result] | None = None, with_objects: bool = False
    ) -> None:
        if results is not self._results:
            self.flush()
        self._results = results
        self._touched.update(touched or ())
        self._with_objects |= with_objects
        if with_objects:
            self.outdated.emit()
        self._soon.start(_QUIET_MILLISECONDS)

    def flush(self) -> None:
        """Begin what is waiting."""
        self._soon.stop()
        results, touched, with_objects = self._results, self._touched, self._with_objects
        self._results, self._touched, self._with_objects = None, set(), False

        def refresh(results: Results) -> None:
            self.wait_for_masks()
            with self.turn:
                if self.latest_run and self.latest_run.folder == results.folder:
                    results = self.latest_run  # it may have begun since
                decisions = {key_of(r.image): r.decision for r in touched if r.decision}
                images = {result.image for result in touched}
                candidates = [result for result in results.images if result.image in images]
                for result in candidates:
                    result.recall(decisions)
                reviewing.refresh(results, candidates, with_objects)

        if results:
            self._submit(self._refresher, partial(refresh, results))

    def wait(self) -> None:
        """For another thread: until all that has begun is on disk."""
        wait(list(self._pending))

    def _submit(self, thread: ThreadPoolExecutor, work: Callable[[], None]) -> Future[None]:
        future = thread.submit(work)
        self._pending = self._pending | {future}
        future.add_done_callback(self._announce)
        return future

    def _announce(self, future: Future[None]) -> None:
        with suppress(RuntimeError):  # Qt has shut down
            self._ended.emit(future)

    def _on_ended(self, future: Future[None]) -> None:
        self._pending = self._pending - {future}
        self.changed.emit()
        if isinstance(error := future.exception(), Exception):
            self.failed.emit(explained(error))
