"""Unsaved work, kept in the user's own data folder in case the program ends."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from threading import Event, Lock, Thread

from filelock import FileLock, Timeout

from ..storage.atomic import written_whole
from ..storage.user_data import data_folder
from .files import SUFFIX, load_project, save_project
from .project import Project

DELAY_SECONDS = 1.0  # so that writing never competes with the answer to a stroke


def recovery_folder() -> Path:
    return data_folder() / "recovery"


@dataclass(frozen=True)
class LeftWork:
    """Unsaved work that no running program is looking after."""

    file: Path
    time: datetime
    title: str
    saved_as: Path | None  # the project that it is a later state of

    def load(self) -> Project:
        project = load_project(self.file)
        project.path = self.saved_as
        return project

    def discard(self) -> None:
        _delete(self.file)


def left_work() -> list[LeftWork]:
    """The newest first."""
    found = []
    for file in recovery_folder().glob(f"*{SUFFIX}"):
        with suppress(Timeout, OSError), _lock_of(file):
            time = datetime.fromtimestamp(file.stat().st_mtime)
            title, saved_as = "", None
            with suppress(OSError, ValueError):
                title, saved_as = json.loads(file.with_suffix(".json").read_text("utf-8"))
            found.append(LeftWork(file, time, title, saved_as and Path(saved_as)))
    return sorted(found, key=lambda work: work.time, reverse=True)


class Recovery:
    """Keeps a copy of a project on disk, from a thread of its own, while it has unsaved work.

    That thread outlives the main one, so the last change is written even as Python exits.
    """

    def __init__(self, project: Project) -> None:
        self.problem: str | None = None  # why the last copy could not be written
        self._project, self._folder = project, recovery_folder()
        self._file = self._new_file()
        self._lock: FileLock | None = None
        self._waiting: Project | None = None
        self._writer: Thread | None = None
        self._hurry, self._guard = Event(), Lock()
        project.changed.connect(self._on_changed)

    def flush(self) -> None:
        """Return once the copy is up to date."""
        if writer := self._writer:
            self._hurry.set()
            writer.join()

    def refresh(self) -> None:
        """Bring the copy up to date at once, as after a save. Any thread may call this."""
        self._on_changed("")
        self.flush()

    def leave(self) -> None:
        """Let the copy be offered, and keep further work apart from it."""
        self.flush()
        self._release()
        self._file = self._new_file()

    def discard(self) -> None:
        self.flush()
        self._release()
        _delete(self._file)

    def take_over(self, work: LeftWork) -> None:
        """Go on in the file of recovered work, so that there is never a moment without a copy."""
        self.leave()
        self._file = work.file
        self._acquire()

    def _new_file(self) -> Path:
        return self._folder / f"{token_hex(8)}{SUFFIX}"

    def _on_changed(self, _topic: str) -> None:
        with self._guard:
            if self._project.has_unsaved_work or self._lock or self._writer:
                self._waiting = self._project.snapshot()
                if self._writer is None:
                    self._hurry.clear()
                    self._writer = Thread(target=self._keep_up, name="chromaseg-recovery")
                    self._writer.start()

    def _keep_up(self) -> None:
        while True:
            self._hurry.wait(DELAY_SECONDS)
            with self._guard:
                project, self._waiting = self._waiting, None
                if project is None:
                    self._writer = None
                    return
            try:
                self._write(project)
                self.problem = None
            except Exception as error:
                self.problem = str(error)
                logging.getLogger("napari_chromaseg").warning("No recovery copy: %s", error)

    def _write(self, project: Project) -> None:
        if not project.has_unsaved_work:
            self._release()
            _delete(self._file)
            return
        self._acquire()
        names = [image.name for image in project.images if image.is_painted or image.is_edited]
        title = project.path.name if project.path else ", ".join(names)
        with written_whole(self._file.with_suffix(".json")) as draft:
            draft.write_text(json.dumps([title, project.path and str(project.path)]), "utf-8")
        save_project(self._file, project, backup=False)

    def _acquire(self) -> None:
        if self._lock is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            lock = _lock_of(self._file)
            lock.acquire()
            self._lock = lock

    def _release(self) -> None:
        lock, self._lock = self._lock, None
        if lock:
            lock.release()


def _lock_of(file: Path) -> FileLock:
    """The system frees it when its program ends, however that happens."""
    return FileLock(file.with_suffix(".lock"), timeout=0, thread_local=False)


def _delete(file: Path) -> None:
    for suffix in (SUFFIX, ".json", ".lock"):
        with suppress(OSError):
            file.with_suffix(suffix).unlink()
