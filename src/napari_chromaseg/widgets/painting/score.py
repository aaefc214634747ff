"""How well the model does on strokes that it has not seen."""

from qtpy.QtCore import QTimer

from ...learning.classifier import PixelClassifier
from ...learning.validation import HeldOutScore
from ..controls import note
from ..jobs import JobRunner
from .trainer import Trained

_PAUSE_MILLISECONDS = 300  # scoring costs a few trainings, which must not delay the mask


class Score:
    def __init__(self) -> None:
        self.label = note()
        self.label.tooltip = (
            "Whole strokes are left out of training in turn, and then predicted. Painted places "
            "are not a fair sample of the image: to measure a mask, use Evaluation."
        )
        self.label.native.setMinimumHeight(2 * self.label.native.fontMetrics().height() + 4)
        self._model: PixelClassifier | None = None
        self._runner = JobRunner()
        self._runner.failed.connect(self._show)
        self._pause = QTimer(self._runner)
        self._pause.setSingleShot(True)
        self._pause.timeout.connect(self._start)

    @property
    def busy(self) -> bool:
        return self._pause.isActive() or self._runner.busy

    def measure(self, trained: Trained) -> None:
        if trained.is_opened:
            self.forget()
            self._show("This model is from a file. A score comes with the next training.")
        elif trained.model is not self._model:
            self.forget()
            self._model = trained.model
            self._show("Scoring on held-out strokes…")
            self._pause.start(_PAUSE_MILLISECONDS)

    def cancel(self) -> None:
        if self.busy:
            self.forget()

    def forget(self) -> None:
        self._pause.stop()
        self._runner.cancel()
        self._model = None
        self._show("")

    def _start(self) -> None:
        def done(score: HeldOutScore) -> None:
            self._show(score.message)

        if self._model is not None:
            self._runner.start(self._model.held_out_score, done)

    def _show(self, text: str) -> None:
        self.label.value = text
