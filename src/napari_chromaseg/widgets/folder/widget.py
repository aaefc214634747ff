"""The dock itself: the run, its main number, and the tabs for what follows."""

from contextlib import suppress

from napari import Viewer
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QSizePolicy, QTabWidget

from ...batch.methods import model_method
from ...batch.options import BatchOptions
from ...batch.recipe import model_id
from ...batch.results import Results, has_results
from ...batch.run import BatchReport, run_batch
from ...batch.tables import headline
from ...errors import InputError
from ...project.answers import Answers
from ...project.project import IMAGES, MODEL, OPENED, SETTINGS
from ...project.review import Review
from ...project.training import needs_training
from ..base import BaseWidget, mark_as_main
from ..check.panel import ASKING, CheckPanel
from ..check.subjects import FolderSubject
from ..controls import column, note
from ..layers.source import Source
from ..saving import SaveRow
from .publish import PublishTab
from .review import ReviewTab
from .setup import Prepare, Setup
from .upkeep import Upkeep

_FILLING_MILLISECONDS = 500
_MOST_NAMED = 2
_PAINTED_METHODS = ("classifier", "hybrid")
_ADVICE = "Choose a folder of images, and click Run on folder. Its subfolders become groups."
_TABS = {
    "Review": "Click a thumbnail to see its mask. The most doubtful come first.",
    "Check": "Say what is at 100 to 200 spots, and learn how far the number is from the truth.",
    "Publish": "The report has the plots, the check and a methods paragraph.",
    "Settings": "A change here counts from the next Run on folder.",
}
_OUT_OF_DATE = "Your work has changed since these results. Click Run on folder to update them."


class FolderWidget(BaseWidget):
    """Runs a method on a folder, and leads from its masks to a report."""

    title = "Folder"

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.results: Results | None = None
        self._started: list[Results] = []  # by the run in progress, from its own thread
        self._is_out_of_date = False
        self._size_at_run = self.project.typed_size
        self.upkeep = Upkeep()
        self.setup = Setup(self)
        self.run_button = self.button("Run on folder", self.run, "Finished images are not redone")
        self.headline = note()
        self.headline.native.setStyleSheet("font-weight: bold")
        self.review = ReviewTab(self, self.upkeep, self._shows_painted_model)
        self.check = CheckPanel(self, self._check_subject)
        self.publish = PublishTab(
            self, self.setup, self.upkeep, lambda: self.results, lambda: self.review.grid.current
        )
        self.tabs = QTabWidget()
        self.tabs.setStyleSheet("QTabWidget::pane { border: 0; padding-top: 4px }")
        self._pages = self.review.form, self.check, self.publish.form, self.setup.form
        for page, name in zip(self._pages, _TABS, strict=True):
            self.tabs.addTab(page.native, name)
        self._top = column(
            self.setup.images_row, self.setup.bit_depth_row, self.run_button, self.headline
        )
        self.set_form(self._top, self.tabs)
        self._form.native.layout().setStretch(0, 1)
        self.set_footer(SaveRow(self))
        self._filling = QTimer(self.native)
        self._filling.timeout.connect(self._show_progress)
        self.jobs.busy_changed.connect(self._on_busy_changed)
        self.setup.folders_changed.connect(self._show_earlier_run)
        self.review.decided.connect(self._show_numbers)
        self.upkeep.changed.connect(self._show_numbers)
        self.upkeep.failed.connect(self.status.warn)
        self.check.asking.connect(self._make_room)
        self.tabs.currentChanged.connect(self._make_room)
        self.tabs.currentChanged.connect(self._on_tab_changed)
        self.upkeep.outdated.connect(self.check.outdate)
        self.project.changed.connect(self._on_project_changed)
        self._make_room(None)
        self._on_project_changed(OPENED)

    @property
    def busy(self) -> bool:
        return super().busy or self.upkeep.busy or self.review.busy

    def arrive(self, title: str, prepare: Prepare | None, source: Source | None) -> None:
        """Take up the method, and the folder, of the dock that the user comes from."""
        self.setup.use(title, prepare)
        self._suggest_folder(source)
        self._show_earlier_run()

    def run(self) -> None:
        """Bring the folder's results up to date, in the background."""
        self.review.view.read_edits()
        self.upkeep.flush()
        self.workspace.read_layers()
        self.setup.write_project()
        images, out = self.setup.folders()
        project = self.project.snapshot()
        method = self.setup.prepared(project)

        def started(results: Results) -> None:
            self.upkeep.latest_run = results
            self._started.append(results)

        def work() -> BatchReport:
            ready = method()
            self.upkeep.wait()
            with self.upkeep.turn:
                return run_batch(ready, images, out, BatchOptions(), project, started)

        self._is_out_of_date, self._size_at_run = False, project.typed_size
        self.jobs.start(work, self._on_finished)
        self.status.say(
            f"Working on the images in {images.name}. You can review them as they come."
        )

    def stop(self) -> None:
        super().stop()
        self.review.view.read_edits()
        self.upkeep.flush()

    def _check_subject(self) -> FolderSubject:
        if (results := self.results) is None or not results.is_finished:
            raise InputError("There is nothing to check until a run has ended.")
        self.review.close()
        self.upkeep.flush()
        self.upkeep.wait_for_masks()
        return FolderSubject(results)

    def _shows_painted_model(self) -> bool:
        is_painted = self.results and self.results.made_by["method"] in _PAINTED_METHODS
        return bool(
            is_painted and self.results and self.project.classes.agree_with(self.results.classes)
        )

    def _suggest_folder(self, source: Source | None) -> None:
        if self.setup.images.value:
            return
        images = [self.workspace.image_for(source)] if source else self.project.images
        if paths := next((image.paths for image in images if image.paths), None):
            self.setup.images.value = str(paths[0].parent)

    def _show_earlier_run(self) -> None:
        """Show what an earlier run left in the chosen folder."""
        self.setup.show_pattern()
        folder = None
        with suppress(InputError):
            folder = self.setup.folders()[1]
        if self.jobs.busy or (self.results and self.results.folder == folder):
            self._advise()
        elif folder and has_results(folder):
            decisions = self.project.get(Review).decisions
            self.jobs.start(lambda: Results.read(folder, decisions), self._on_loaded)
        else:
            self._show(None)
            self._advise()

    def _on_loaded(self, results: Results) -> None:
        self._show(results)
        self._is_out_of_date = not results.is_finished or self._has_another_model()
        self._advise()

    def _has_another_model(self) -> bool:
        project = self.project
        if not (self._shows_painted_model() and self.results and project.model):
            return False
        if needs_training(project):
            return True
        return model_id(model_method(project.model)) != self.results.made_by["model"]

    def _show(self, results: Results | None) -> None:
        if results is not self.results:
            if self.results and not (results and results.folder == self.results.folder):
                self.review.close()
            self.results = self.upkeep.latest_run = results
            self.check.outdate()
        self.review.grid.show_results(results.by_doubt() if results else [])

    def _show_numbers(self) -> None:
        results = self.results
        self.headline.value = headline(results) if results and results.is_finished else ""
        self.headline.native.setHidden(not self.headline.value)
        self.publish.refresh(results)
        self.review.grid.redraw()

    def _advise(self) -> None:
        mark_as_main(self.run_button, self.results is None or self._is_out_of_date)
        self._show_numbers()
        if self.jobs.is_working:
            return
        if self.results is None:
            self.status.say(_ADVICE)
        elif self._is_out_of_date:
            self.status.say(_OUT_OF_DATE)
        else:
            self.status.say(list(_TABS.values())[self.tabs.currentIndex()])

    def _show_progress(self) -> None:
        if self._started:
            self._show(self._started.pop())
            self._started.clear()
            self._show_numbers()
        self._show(self.results)

    def _on_busy_changed(self, is_busy: bool) -> None:
        if is_busy:
            self._filling.start(_FILLING_MILLISECONDS)
        else:
            self._filling.stop()
            self._show_progress()

    def _on_finished(self, outcome: BatchReport) -> None:
        self._show_progress()
        self._advise()
        results, shown = outcome.results, self.review.view.opened
        if current := shown and self.review.grid.current:
            self.review.open(current, again=True)
        self.setup.ask_bit_depth(outcome.bit_depths)
        text = (
            f"{len(outcome.done) + len(outcome.skipped)} of {len(results.images)} images are done."
        )
        if outcome.bit_depths:
            self.status.warn(f"{text} Choose the bit depth of the others, and run again.")
        elif failed := outcome.failed:
            image, cause = next(iter(failed.items()))
            self.status.warn(f"{text} {len(failed)} failed, such as {image.name}: {cause}")
        elif misfits := results.misfits:
            names = ", ".join(result.image.name for result in misfits[:_MOST_NAMED])
            more = f" and {len(misfits) - _MOST_NAMED} more" if misfits[_MOST_NAMED:] else ""
            self.status.warn(f"{text} The model may not fit {names}{more}. Click a thumbnail.")
        else:
            self.status.say(f"{text} Click a thumbnail: the most doubtful come first.")

    def _on_tab_changed(self, _index: int) -> None:
        if self._is_asking:
            self.status.say(ASKING)
        else:
            self._advise()

    @property
    def _is_asking(self) -> bool:
        return self.check.spot is not None and self.tabs.currentWidget() is self.check.native

    def _make_room(self, _change: object) -> None:
        """A spot needs all of it. Qt would make each tab as large as the largest."""
        self._top.native.setHidden(self._is_asking)
        for page in self._pages:
            is_current = page.native is self.tabs.currentWidget()
            policy = QSizePolicy.Policy.Preferred if is_current else QSizePolicy.Policy.Ignored
            page.native.setSizePolicy(policy, policy)

    def _on_project_changed(self, topic: str) -> None:
        if topic == OPENED:
            with self.reporting():
                self.setup.read_project()
                self._suggest_folder(None)
                self._show(None)
                self._show_earlier_run()
            return
        if topic == IMAGES:
            is_stale = self.project.typed_size != self._size_at_run
        elif topic in (MODEL, SETTINGS):
            is_stale = self._has_another_model()
        else:
            is_stale = topic not in (Review.key, Answers.key) and not self.review.is_recording_edits
        if is_stale and self.results and not self._is_out_of_date:
            self._is_out_of_date = True
            self._advise()
