"""The painting loop: notice a change, read the strokes, train, and show the mask."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from qtpy.QtCore import QObject, Qt, Signal

from ...images.depth import UnknownBitDepth
from ...learning.classifier import PixelClassifier
from ...learning.features.cache import FeatureCache
from ...learning.settings import ModelSettings
from ...project.project import CLASSES, EDITS, IMAGES, OPENED, SETTINGS, STROKES
from ...project.training import TrainingSet
from ..base import BaseWidget
from ..filling import Filler, Task
from ..image_picker import ImagePicker
from ..jobs import explained, single_shot
from ..layers.notes import notes_on
from ..layers.outputs import OUT_OF_DATE, UPDATING, Output
from ..layers.source import Source
from . import advice
from .class_panel import ClassPanel
from .overlays import Overlays
from .strokes_panel import StrokesPanel
from .trainer import Subject, Trained, Trainer

_HEAD_START_SECONDS = 0.015  # for training, before napari's slow drawing takes the GIL
_FIRST_TRAINING = "Learning from your strokes."


class _Request(NamedTuple):
    training: TrainingSet
    subject: Subject
    overlays: frozenset[str]
    layers: tuple[bool, bool]  # whether the image has a strokes layer, and that is learnt from
    question: str | None


class Loop(QObject):
    checked = Signal()  # the form has been read

    halted = Signal()  # no whole new mask is on its way

    _hurried = Signal()

    def __init__(
        self,
        host: BaseWidget,
        picker: ImagePicker,
        strokes: StrokesPanel,
        classes: ClassPanel,
        overlays: Overlays,
        settings: Callable[[], ModelSettings],
    ) -> None:
        super().__init__()
        self._host, self._status, self._project = host, host.status, host.project
        self._picker, self._strokes, self._classes = picker, strokes, classes
        self._overlays, self._settings = overlays, settings
        self.trainer = Trainer()
        self._features = FeatureCache()
        self.is_live = True
        self.filler = Filler(host.viewer, host.jobs)
        self._last: _Request | None = None
        self._updating: list[Output] = []
        self._is_asked = False  # by the Segment button
        self._remark: tuple[str, bool] | None = None
        self._is_remark_ahead = False  # it is about a change that has yet to be read
        self._bit_depths: dict[str, int] = {}  # to choose from, if the last failure asks for one
        self._is_form_read = False  # so that a stroke need not wait for that
        self.is_running = True
        self._soon = single_shot(self, self._check)
        host.jobs.failed.connect(self._on_failed)
        self._hurried.connect(self._check_ahead, Qt.ConnectionType.QueuedConnection)
        strokes.touched.connect(self.check_soon)
        host.workspace.strokes.touched.connect(self.check_soon)
        host.workspace.strokes.stroke_ended.connect(self._on_stroke_ended)
        host.project.changed.connect(self._on_project_changed)
        overlays.toggled.connect(self._on_overlays_toggled)
        classes.remarked.connect(self._on_classes_remarked)

    @property
    def busy(self) -> bool:
        return self._soon.isActive()

    def training_set(self) -> TrainingSet:
        """The form and the layers as they are now."""
        self._host.workspace.strokes.read_all()
        self._read_form()
        return TrainingSet.of(self._project, self._settings())

    def subject(self, source: Source) -> Subject:
        image = self._host.workspace.find(source)
        strokes = image.strokes if image and image.teaches and image.is_painted else None
        return Subject(source.held_image(), strokes, self._project.bit_depth)

    def current_model(self) -> Callable[[], PixelClassifier]:
        """A function, for any thread, that gives the model of the form as it is now."""
        training, classes = self.training_set(), self._project.classes
        return lambda: self.trainer.model_for(training, classes)

    def publish(self) -> None:
        """Make this dock's settings the project's, and its model too if that is up to date."""
        training = self.training_set()
        self._project.set_settings(training.settings)
        if self.trainer.knows(training):
            self._share_classes()
            self._project.set_model(self.trainer.model)

    def take_model(self) -> None:
        """Go on with the project's model, as it came from a file."""
        training = self.training_set()
        model, is_current = self._project.model, self._project.is_model_current
        if isinstance(model, PixelClassifier) and model.kind == training.settings.method:
            learnt = training if is_current else replace(training, strokes=())
            self.trainer.trained = Trained(model, learnt, is_opened=True)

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
        self._is_form_read = False
        self._check_strokes_soon()

    def segment(self) -> None:
        """Train if need be and fill the whole mask, whether or not Live update is on."""
        source = self._picker.required_source()
        if not self.trainer.is_opened:  # pixels that are changed in place send no event
            for shown in (source, *self._strokes.pool):
                if not shown.is_lazy:
                    notes_on(shown.layer).derived.clear()
        self._host.workspace.strokes.read_all()
        self._is_asked, self._remark, self._is_form_read = True, None, False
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
        self._is_asked = False
        self._halt()
        self.halted.emit()

    def stop(self) -> None:
        self.is_running = False
        self._features.clear()

    def resume(self) -> None:
        self.is_running = True
        self.restart()

    def _on_project_changed(self, topic: str) -> None:
        if topic == OPENED:
            self.cancel()
            self.trainer.trained = self._last = None
        if topic == OPENED or (topic == STROKES and not self.is_running):
            self._outdate()
        elif topic == CLASSES and len(self._classes.counts) < 2:
            self._last = None  # the advice names classes
        elif topic == EDITS and self.is_running:
            self.remark(advice.MASK_EDITED)
        if topic in (IMAGES, CLASSES, SETTINGS, OPENED):
            self.check_soon()
        elif topic == STROKES:
            self._check_strokes_soon()

    def _on_classes_remarked(self, text: str) -> None:
        self._is_remark_ahead = self._soon.isActive()
        self.remark(text)

    def _check_strokes_soon(self) -> None:
        if self.is_running:
            self._soon.start(0)

    def _on_stroke_ended(self) -> None:
        self._check_strokes_soon()
        self._hurried.emit()

    def _check_ahead(self) -> None:
        """Unlike a timer, a queued call comes before napari redraws. Training overlaps that."""
        if self._soon.isActive():
            self._check()
            self._host.jobs.wait(_HEAD_START_SECONDS)

    def _read_form(self) -> None:
        self._picker.refresh()
        self._strokes.refresh()
        self._strokes.check_alignment()

    def _check(self) -> None:
        try:
            if not self._host.workspace.strokes.read_changed():
                self._soon.stop()  # until they have been read
                return
            if not self._is_form_read:
                self._read_form()
                self._is_form_read = True
                self.checked.emit()
            training = TrainingSet.of(self._project, self._settings())
            self._soon.stop()
            self._classes.refresh(training.counts())
            if source := self._picker.source:
                self._answer(training, source)
                return
            self._give_up()
            self._features.clear()
            if self._picker.layer.value is None:
                self._say(advice.OPEN_AN_IMAGE)
        except Exception as error:
            self._give_up()
            self._status.warn(explained(error))

    def _give_up(self, *_: object) -> None:
        """The form cannot be used as it is, so nothing that is shown or under way is current."""
        self.cancel()
        if self._last:
            self._last = self._remark = None
        self._outdate()
        self.checked.emit()
        self.halted.emit()

    def _answer(self, training: TrainingSet, source: Source) -> None:
        strokes, subject = self._strokes, self.subject(source)
        layers = (strokes.can_paint, strokes.is_learnt_from)
        request = _Request(training, subject, self._overlays.wanted, layers, strokes.question)
        is_asked, self._is_asked = self._is_asked, False
        before, self._last = self._last, request
        keeps_remark, self._is_remark_ahead = self._is_remark_ahead, False
        if request == before and not is_asked:
            self._share_classes()
            return
        if before and before[:2] != request[:2] and not keeps_remark:
            self._remark = None
        self._halt()
        needs_training = not self.trainer.knows(training)
        if needs_training:
            self._outdate()
        if needs_training and len(self._classes.counts or training.counts()) < 2:
            text = advice.paint_more(self._classes, strokes.can_paint, self.trainer.model)
            self._say(text, is_problem=is_asked)
        elif is_asked or self.is_live:
            if needs_training and before and len(before.training.counts()) < 2:
                self._say(_FIRST_TRAINING)  # in place of the call for more paint
            self._start(request, source, everything=is_asked)
            return
        else:
            self._say(advice.CLICK_SEGMENT)
        self.halted.emit()

    def _start(self, request: _Request, source: Source, everything: bool) -> None:
        classes = self._project.classes

        def prepare() -> tuple[PixelClassifier, list[Task]]:
            try:
                with self._features.round():
                    model = self.trainer.model_for(request.training, classes)
                    return model, self._overlays.tasks(model, request.subject, request.overlays)
            except UnknownBitDepth as error:
                self._bit_depths = error.choices
                raise

        def shown(model: PixelClassifier) -> None:
            self._share_classes()
            if TrainingSet.of(self._project, request.training.settings) == request.training:
                self._project.set_settings(model.settings)
                self._project.set_model(model)
            if self.filler.is_previewing:
                self.halted.emit()
            is_painted = bool(request.training.strokes)
            self._say(advice.improve(*request.layers, is_painted, self.filler.is_previewing))

        self.filler.start(source, prepare, shown, everything=everything)
        self._updating = [o for o in self._overlays.outputs(source) if o.caveat == OUT_OF_DATE]
        for output in self._updating:
            output.mark(UPDATING)

    def _on_failed(self, message: str) -> None:
        self._halt()
        self.halted.emit()
        depths, self._bit_depths = self._bit_depths, {}
        if depths:
            self._picker.ask_for_bit_depth(depths)
            self._status.warn(advice.CHOOSE_BIT_DEPTH)
        elif (
            self._last
            and not self._last.subject.strokes
            and self.trainer.knows(self._last.training)
        ):
            if self._strokes.can_paint and self._strokes.is_learnt_from:  # the model does not fit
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
        urgent = self._strokes.question or advice.no_recovery(self._host.workspace)
        self._status.tell(*((urgent, True) if urgent else self._remark or (text, is_problem)))

    def _share_classes(self) -> None:
        model, source, last = self.trainer.model, self._picker.source, self._last
        if model and source and last and self.trainer.knows(last.training):
            if last.training.strokes or not self._strokes.pool:
                classes = self._project.classes.only(model.classes)
                model.rename_classes(classes.names, classes.colours)
            self._overlays.describe(source, model)

    def _on_overlays_toggled(self) -> None:
        self._is_asked = self._is_asked or not self.is_live
        self.check_soon()
