"""The painting loop: notice a change, read the strokes, train, show the mask, score it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from qtpy.QtCore import QObject, Qt, QTimer, Signal

from ...images.image import Image
from ...learning.classifier import PixelClassifier
from ..base import BaseWidget
from ..filling import Filler, Task
from ..image_picker import ImagePicker
from ..jobs import JobRunner, explained
from ..layers.outputs import OUT_OF_DATE, UPDATING, Output
from ..layers.source import Source
from . import advice
from .class_panel import ClassPanel
from .overlays import Overlays
from .score import Score
from .strokes_panel import StrokesPanel
from .trainer import Draft, Lesson, Settings, Trainer

_READING_SECONDS = 0.015  # enough to find the strokes of an ordinary image


class _Request(NamedTuple):
    lesson: Lesson
    image: Image
    overlays: frozenset[str]
    layers: tuple[bool, bool]  # whether the image has a strokes layer, and that is learnt from


class Loop(QObject):
    checked = Signal()  # the form has been read

    _hurried = Signal()

    def __init__(
        self,
        host: BaseWidget,
        picker: ImagePicker,
        strokes: StrokesPanel,
        classes: ClassPanel,
        overlays: Overlays,
        settings: Callable[[], Settings],
    ) -> None:
        super().__init__()
        self._status = host.status
        self._picker, self._strokes, self._classes = picker, strokes, classes
        self._overlays, self._settings = overlays, settings
        self.trainer = Trainer()
        self.score = Score()
        self.is_live = True
        self.filler = Filler(host.viewer, host.jobs)
        self._reader = host.status.follow(JobRunner())
        self._last: _Request | None = None
        self._updating: list[Output] = []
        self._is_asked = False  # by the Segment button
        self._remark: tuple[str, bool] | None = None
        self._is_remark_ahead = False  # it is about a change that has yet to be read
        self.is_running = True
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._check)
        self._reader.failed.connect(self._give_up)
        host.jobs.failed.connect(self._on_failed)
        self._hurried.connect(self._check_ahead, Qt.ConnectionType.QueuedConnection)
        strokes.touched.connect(self.check_soon)
        strokes.stroke_begun.connect(self.score.cancel)
        strokes.stroke_ended.connect(self._on_stroke_ended)
        overlays.toggled.connect(self._on_overlays_toggled)
        classes.edited.connect(self._on_classes_edited)
        classes.remarked.connect(self._on_classes_remarked)

    @property
    def busy(self) -> bool:
        return self._soon.isActive() or self.score.busy

    def draft(self) -> Draft:
        """The form as it is now."""
        self._picker.refresh()
        self._strokes.refresh(self._classes.classes)
        return self._strokes.draft(self._settings())

    def current_model(self) -> Callable[[], PixelClassifier]:
        """A function, for any thread, that gives the model of the form as it is now."""
        draft, classes = self.draft(), self._classes.classes
        return lambda: self.trainer.model_for(draft.read(), classes)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Ignore a half-changed form, even while a dialog lets events through."""
        self.cancel()
        self.is_running = False
        try:
            yield
        finally:
            self.is_running = True
            self.restart()

    def check_soon(self) -> None:
        if self.is_running:
            self._soon.start(0)

    def segment(self) -> None:
        """Train if need be and fill the whole mask, whether or not Live update is on."""
        self._picker.required_source()
        if not self.trainer.is_opened:
            self._strokes.reread_images()
        self._is_asked, self._remark = True, None
        self._check()

    def restart(self) -> None:
        """Go on as if the strokes had changed."""
        self._last = None
        self.check_soon()

    def remark(self, text: str, is_problem: bool = False) -> None:
        """Say something that stays, in place of the usual advice, until the next change."""
        self._remark = (text, is_problem)
        self._say(text)

    def set_live(self, is_live: bool) -> None:
        self.is_live, self._remark = is_live, None
        self.restart()

    def cancel(self, *_: object) -> None:
        self._soon.stop()
        self._reader.cancel()
        self._is_asked = False
        self.score.cancel()
        self._halt()

    def stop(self) -> None:
        self.is_running = False
        for _, layer in self._strokes.pool:  # strokes outdate masks even with the widget gone
            for output in self._overlays.outputs():
                layer.events.paint.connect(output.outdate)

    def resume(self) -> None:
        self.is_running = True
        for _, layer in self._strokes.pool:
            for output in self._overlays.outputs():
                layer.events.paint.disconnect(output.outdate)
        self.restart()

    def _on_classes_remarked(self, text: str) -> None:
        self._is_remark_ahead = self._soon.isActive()
        self.remark(text)

    def _on_stroke_ended(self) -> None:
        self.check_soon()
        self._hurried.emit()

    def _check_ahead(self) -> None:
        """Unlike a timer, a queued call comes before napari redraws. Training overlaps that."""
        if self._soon.isActive():
            self._check()
            self._reader.wait(_READING_SECONDS)

    def _check(self) -> None:
        try:
            draft = self.draft()
        except Exception as error:
            self._give_up()
            self._status.warn(explained(error))
            return
        self._soon.stop()
        if source := self._picker.source:
            image = self._strokes.image(source)
            self._reader.start(draft.read, lambda lesson: self._on_read(lesson, source, image))
        else:
            self._give_up()
            self._classes.refresh({}, self.trainer.model)
            if self._picker.layer.value is None:
                self._say(advice.OPEN_AN_IMAGE)

    def _give_up(self, *_: object) -> None:
        """The form cannot be used as it is, so nothing that is shown or under way is current."""
        self.cancel()
        if self._last:
            self._last = self._remark = None
        self._outdate()
        self.checked.emit()

    def _on_read(self, lesson: Lesson, source: Source, image: Image) -> None:
        if self._soon.isActive():  # the form has changed again
            return
        counts = lesson.counts()
        self._classes.refresh(counts, self.trainer.model)
        self.checked.emit()
        layers = (self._strokes.can_paint, self._strokes.is_learnt_from)
        request = _Request(lesson, image, self._overlays.wanted, layers)
        is_asked, self._is_asked = self._is_asked, False
        before, self._last = self._last, request
        keeps_remark, self._is_remark_ahead = self._is_remark_ahead, False
        if request == before and not is_asked:
            self._share_classes()
            if self.trainer.knows(lesson):
                self._score()
            return
        if before and (before.lesson, before.image) != (lesson, image) and not keeps_remark:
            self._remark = None
        self._halt()
        needs_training = not self.trainer.knows(lesson)
        if needs_training:
            self.score.forget()
            self._outdate()
        if needs_training and len(counts) < 2:
            text = advice.paint_more(self._classes, self._strokes.can_paint, self.trainer.model)
            self._say(text, is_problem=is_asked)
        elif is_asked or self.is_live:
            self._start(request, source, everything=is_asked)
        else:
            self._say(advice.CLICK_SEGMENT)

    def _start(self, request: _Request, source: Source, everything: bool) -> None:
        classes = self._classes.classes

        def prepare() -> tuple[PixelClassifier, list[Task]]:
            model = self.trainer.model_for(request.lesson, classes)
            return model, self._overlays.tasks(model, request.image, request.overlays)

        def shown(_model: PixelClassifier) -> None:
            self._share_classes()
            self._score()
            is_painted = bool(request.lesson.strokes)
            self._say(advice.improve(*request.layers, is_painted, self.filler.is_previewing))

        self.filler.start(source, prepare, shown, everything=everything)
        self._updating = [o for o in self._overlays.outputs(source) if o.caveat == OUT_OF_DATE]
        for output in self._updating:
            output.mark(UPDATING)
        self._overlays.mask(source).handed_over.connect(self._on_mask_edited, unique=True)

    def _score(self) -> None:
        if self.trainer.trained:
            self.score.measure(self.trainer.trained)

    def _on_failed(self, message: str) -> None:
        self._halt()
        if self._last and not self._last.lesson.strokes:  # the model does not fit this image
            if self._strokes.can_paint and self._strokes.is_learnt_from:
                self._say(advice.paint_more(self._classes, True, None))
            elif not self._strokes.can_paint:
                self._status.warn(f"{message} To train one, click Start painting.")

    def _halt(self) -> None:
        self.filler.cancel()
        for output in self._updating:
            if output.caveat == UPDATING:
                output.outdate()

    def _outdate(self) -> None:
        for output in self._overlays.outputs():
            output.outdate()

    def _say(self, text: str, is_problem: bool = False) -> None:
        text, is_problem = self._remark or (text, is_problem)
        (self._status.warn if is_problem else self._status.say)(text)

    def _share_classes(self) -> None:
        model, source = self.trainer.model, self._picker.source
        if model and source and self._last and self.trainer.knows(self._last.lesson):
            if self._last.lesson.strokes or not self._strokes.pool:
                classes = self._classes.classes.only(model.classes)
                model.rename_classes(classes.names, classes.colours)
            self._overlays.describe(source, model)

    def _on_classes_edited(self) -> None:
        self._share_classes()
        if len(self._classes.counts) < 2:  # the advice names classes
            self.restart()

    def _on_overlays_toggled(self) -> None:
        self._is_asked = self._is_asked or not self.is_live
        self.check_soon()

    def _on_mask_edited(self, name: str) -> None:
        self.remark(advice.mask_edited(name), is_problem=True)
