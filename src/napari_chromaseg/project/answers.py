"""The answers of spot checks, as a part of the project."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

from ..storage.archive import State

if TYPE_CHECKING:
    from ..evaluation.spot_check.check import SpotCheck

Answer = tuple[int, tuple[int, ...], int | None]  # image, position and class


@dataclass(frozen=True)
class AnsweredCheck:
    fingerprint: str  # of the masks
    seed: int
    answers: tuple[Answer, ...]
    is_closed: bool = False  # its errors were learned from, or the user started afresh


@dataclass(frozen=True)
class Answers:
    """Every check so far. Each has a seed of its own, so none asks what the model was taught."""

    key: ClassVar[str] = "spot_checks"

    checks: tuple[AnsweredCheck, ...] = ()

    def resumed(self, check: "SpotCheck") -> "SpotCheck":
        """`check` with the answers that were given about these very masks, or with a new seed."""
        for saved in self.checks:
            if saved.fingerprint == check.fingerprint and not saved.is_closed:
                resumed = check.afresh(saved.seed)
                known = {(image, position): c for image, position, c in saved.answers}
                spots = resumed.spots(len(known))
                if set(spots) == set(known):
                    for spot in spots:
                        resumed.answer(spot, known[spot])
                    return resumed
        return check.afresh(max((saved.seed + 1 for saved in self.checks), default=check.seed))

    def with_check(self, check: "SpotCheck", is_closed: bool = False) -> Self:
        answers = tuple((*spot, class_id) for spot, class_id in check.answers.items())
        own = AnsweredCheck(check.fingerprint, check.seed, answers, is_closed)
        others = (c for c in self.checks if (c.fingerprint, c.seed) != (own.fingerprint, own.seed))
        return replace(self, checks=(*others, own))

    def state(self) -> State:
        return {"checks": [vars(check) for check in self.checks]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(tuple(map(_answered_check, state["checks"])))


def _answered_check(state: State) -> AnsweredCheck:
    answers = tuple(
        (int(image), tuple(map(int, position)), None if class_id is None else int(class_id))
        for image, position, class_id in state["answers"]
    )
    return AnsweredCheck(
        str(state["fingerprint"]), int(state["seed"]), answers, bool(state["is_closed"])
    )
