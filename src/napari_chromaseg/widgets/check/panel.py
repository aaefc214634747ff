"""The course of a check: start, answer, read the outcome, and learn from the errors."""

from collections.abc import Callable

import pandas as pd
from magicgui.widgets import Container, SpinBox
from psygnal import Signal

from ...batch.checks import FEWEST_ANSWERS, CheckSummary
from ...batch.spot_pictures import SpotPicture, spot_pictures
from ...evaluation.spot_check.census import Spot
from ...evaluation.spot_check.check import SPOTS, SpotCheck
from ...evaluation.spot_check.corrections import strokes_for_errors
from ...learning.strokes import Strokes
from ...progress import report
from ...project.answers import Answers
from ...project.project import OPENED
from ..base import BaseWidget, mark_as_main
from ..controls import column, labelled, note, row
from ..jobs import JobRunner, single_shot
from ..table import Table, export_buttons
from .question import Question
from .subjects import CheckSubject

ASKING = "What is at the centre, between the marks? Press its key."
_MORE = 100  # spots
_MOST_ASKED = 1000  # at one go; their pictures are held in memory
_POLL_MILLISECONDS = 20
_SHOWN_COLUMNS = [
    "share",
    "share_low",
    "share_high",
    "mask_share",
    "iou",
    "precision",
    "recall",
    "auma",
    "ruma",
    "area",
]


class CheckPanel(Container):
    """`subject` reads the host's form. The host calls `outdate` when the masks change."""

    checked = Signal()  # an outcome is shown, and stored
    strokes_added = Signal()
    asking = Signal(bool)

    def __init__(self, host: BaseWidget, subject: Callable[[], CheckSubject]) -> None:
        self._host, self._find_subject = host, subject
        self._jobs, self._reader = host.status.follow(JobRunner()), JobRunner()
        self._reader.failed.connect(host.status.warn)
        self._subject: CheckSubject | None = None
        self.check: SpotCheck | None = None
        self.summary: CheckSummary | None = None
        self._spots: list[Spot] = []  # the answered ones, and then those to be asked
        self._pictures: dict[Spot, SpotPicture] = {}
        self.spot_count = SpinBox(
            value=SPOTS,
            min=FEWEST_ANSWERS,
            max=_MOST_ASKED,
            step=50,
            tooltip="Groups share them equally",
        )
        self.question, self.table = Question(), Table(most_rows=8)
        self.sentences, self.advice = note(), note()
        self._learn = host.button(
            "Learn from the errors",
            self._learn_from_errors,
            "Paint the wrong spots. The check then starts afresh.",
        )
        self._pages = {
            "start": column(
                note(
                    "You see one spot at a time, without the mask, and press the key of its class. "
                    "A check that you left goes on where it stopped."
                ),
                labelled("Spots", self.spot_count),
                host.button("Check the number", self.start, main=True),
            ),
            "question": column(self.question, host.button("Stop and show the result", self.finish)),
            "outcome": column(
                self.sentences,
                self.advice,
                row(host.button(f"{_MORE} more", lambda: self._prepare(_MORE)), self._learn),
                self.table,
                row(host.button("Start afresh", self._close), *export_buttons(host, self._export)),
            ),
        }
        super().__init__(widgets=list(self._pages.values()), labels=False)
        self.margins = (0, 0, 0, 0)
        self.native.layout().addStretch()
        self._waiting = single_shot(self.native, self._ask)
        self.question.answered.connect(self._on_answer)
        self.question.went_back.connect(self._on_back)
        host.project.changed.connect(self._on_project_changed)
        self._turn_to("start")

    @property
    def spot(self) -> Spot | None:
        """The one that is being asked about."""
        done = len(self.check.answers) if self.check else 0
        return self._spots[done] if done < len(self._spots) else None

    def start(self) -> None:
        """Begin a check, or go on with the one that these masks have."""
        subject, saved = self._find_subject(), self._host.project.get(Answers)

        def begin(check: SpotCheck) -> None:
            self._subject, self.check = subject, check
            self.question.offer(check.class_names)
            self._prepare(max(self.spot_count.value - len(check.answers), 0))

        self._jobs.start(lambda: saved.resumed(subject.check()), begin)

    def finish(self) -> None:
        check, subject = self.check, self._subject
        assert check and subject
        summary = CheckSummary.of(check)
        self._stop_reading()
        self.summary, table = summary, summary.table
        self.sentences.value, self.advice.value = "\n\n".join(summary.sentences), summary.advice
        names = (table["name"] + " " + table["group"]).str.strip()
        self.table.fill(table[_SHOWN_COLUMNS].set_axis(names))
        can_learn = subject.can_learn and bool(check.errors)
        self._learn.native.setHidden(not can_learn)
        mark_as_main(self._learn, summary.is_mask_off)
        self._turn_to("outcome")

        def say(where: str) -> None:
            if summary.is_mask_off:
                remedy = ", or click Learn from the errors" if can_learn else ""
                self._host.status.warn(
                    f"The mask's number is outside the interval. Report the corrected one{remedy}."
                )
            else:
                self._host.status.say(f"The check is done. {where}".strip())
            self.checked.emit()

        self._jobs.start(lambda: subject.keep(summary), say)

    def outdate(self) -> None:
        """Leave the check. Its answers stay in the project, for these masks."""
        self._jobs.cancel()
        self._stop_reading()
        self.check = self.summary = self._subject = None
        self._turn_to("start")

    def _prepare(self, count: int) -> None:
        check = self.check
        assert check

        def begin(spots: list[Spot]) -> None:
            self._spots = [*check.answers, *spots]
            if not spots:
                self.finish()
                return
            self._read_pictures()
            self._turn_to("question")
            self._host.status.say(ASKING)
            self.question.view.setFocus()
            self._ask()

        self._jobs.start(lambda: check.spots(count), begin)

    def _read_pictures(self) -> None:
        check, pictures = self.check, self._pictures
        assert check
        wanted = [spot for spot in self._spots[len(check.answers) :] if spot not in pictures]

        def read() -> None:
            for done, (spot, picture) in enumerate(spot_pictures(check, wanted)):
                pictures[spot] = picture
                report("Reading", done, len(wanted))

        self._reader.start(read, lambda _: None)

    def _stop_reading(self) -> None:
        self._reader.cancel()
        self._waiting.stop()
        self._spots, self._pictures = [], {}
        self.question.ask("", None)

    def _ask(self) -> None:
        if self.check is None or (spot := self.spot) is None:
            return
        picture = self._pictures.get(spot)
        self.question.ask(f"Spot {len(self.check.answers) + 1} of {len(self._spots)}", picture)
        if picture is None and self._reader.busy:
            self._waiting.start(_POLL_MILLISECONDS)

    def _on_answer(self, class_id: int | None) -> None:
        assert self.check and self.spot
        self.check.answer(self.spot, class_id)
        self._save()
        if self.spot is not None:
            self._ask()
            return
        self.question.ask("No spots are left.", None)
        with self._host.reporting():
            if self.check.classes["answers"].iloc[0] < FEWEST_ANSWERS:
                self._prepare(FEWEST_ANSWERS)
            else:
                self.finish()

    def _on_back(self) -> None:
        if self.check and (spot := self.check.undo()):
            self._save()
            if spot not in self._pictures:
                self._read_pictures()
            self._ask()

    def _save(self, is_closed: bool = False) -> None:
        assert self.check
        project = self._host.project
        project.put(project.get(Answers).with_check(self.check, is_closed))

    def _close(self) -> None:
        self._save(is_closed=True)
        self.outdate()

    def _learn_from_errors(self) -> None:
        check, subject, project = self.check, self._subject, self._host.project
        assert check and subject

        def paint(strokes: dict[int, Strokes]) -> None:
            self._close()
            for number, own in strokes.items():
                subject.paint(project, number, own)
            self._host.status.say(
                f"{len(check.errors)} wrong spots are strokes now. {subject.after_learning}"
            )
            self.strokes_added.emit()

        self._jobs.start(lambda: strokes_for_errors(check), paint)

    def _export(self) -> tuple[str, pd.DataFrame]:
        assert self.summary
        return "check", self.summary.table

    def _on_project_changed(self, topic: str) -> None:
        if topic == OPENED:
            self.outdate()

    def _turn_to(self, page: str) -> None:
        for name, content in self._pages.items():
            content.native.setHidden(name != page)
        self.asking.emit(page == "question")
