"""What a check is about: the masks, and where its outcome and its corrections go."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from ...batch.checks import CheckSummary, check_of, paint_on_result, save_check, state_of
from ...batch.results import Results
from ...learning.settings import METHODS
from ...learning.strokes import Strokes
from ...project.project import Project

if TYPE_CHECKING:
    from ...evaluation.spot_check.check import SpotCheck


class CheckSubject(ABC):
    can_learn: bool  # whether a model could be taught the errors
    after_learning = "Once the mask has followed them, check it afresh."

    @abstractmethod
    def check(self) -> "SpotCheck":
        """Read the masks. Called in the background."""

    @abstractmethod
    def paint(self, project: Project, number: int, strokes: Strokes) -> None:
        """Add strokes to one of the check's images."""

    def keep(self, summary: CheckSummary) -> str:
        """Store the outcome, and say where. Called in the background."""
        return ""


class FolderSubject(CheckSubject):
    after_learning = "Click Run on folder, and check afresh. Accepted masks stay as they are."

    def __init__(self, results: Results) -> None:
        self._results, self._state, self._counted = results, state_of(results), results.counted
        self.can_learn = results.made_by.get("method") in METHODS

    def check(self) -> "SpotCheck":
        return check_of(self._results)

    def paint(self, project: Project, number: int, strokes: Strokes) -> None:
        paint_on_result(project, self._counted[number], strokes)

    def keep(self, summary: CheckSummary) -> str:
        save_check(self._results, self._state, summary)
        return "It is in check.csv and in the report."
