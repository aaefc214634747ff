"""A project's folder of images, and what the user decided about each of its results."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Self

from ..io.references import ImageRef
from ..storage.archive import State

UNREVIEWED, ACCEPTED, EXCLUDED = "unreviewed", "accepted", "excluded"

ImageKey = tuple[frozenset[Path], str | None]


def key_of(image: ImageRef) -> ImageKey:
    return frozenset(image.files), image.series


@dataclass(frozen=True)
class Decision:
    """What is accepted is one very mask: the file `mask`, while it has the content `digest`."""

    state: str
    reason: str = ""
    mask: Path | None = None
    digest: str = ""
    when: float = field(default_factory=time.time)


Decisions = dict[ImageKey, Decision]


def latest(*sources: Decisions) -> Decisions:
    """For each image, the decision that was made last."""
    pairs = [pair for decisions in sources for pair in decisions.items()]
    return dict(sorted(pairs, key=lambda pair: pair[1].when))


@dataclass(frozen=True)
class Review:
    """The Folder dock's part of a project."""

    key: ClassVar[str] = "review"

    images: Path | None = None
    results: Path | None = None
    pattern: str | None = None  # None: as the painted files suggest
    groups: str | Path | None = None  # a rule, or a sample sheet
    group_column: str | None = None
    shares_pixel_size: bool = True  # whether a size that was typed for one image holds for all
    outlines: str | None = None
    probabilities: bool = False
    uncertainty: bool = False
    decisions: Decisions = field(default_factory=dict)

    def with_decisions(self, decisions: Decisions) -> Self:
        return replace(self, decisions=latest(self.decisions, decisions))

    def state(self) -> State:
        decisions = [
            {"files": sorted(files), "series": series, **vars(decision)}
            for (files, series), decision in self.decisions.items()
        ]
        return vars(self) | {"decisions": decisions}

    @classmethod
    def from_state(cls, state: State) -> Self:
        decisions = {}
        for stored in map(dict, state["decisions"]):
            key = frozenset(map(Path, stored.pop("files"))), stored.pop("series")
            decisions[key] = Decision(**stored)
            if decisions[key].state not in (UNREVIEWED, ACCEPTED, EXCLUDED):
                raise ValueError("an image has an unknown state")
        return replace(cls(**state), decisions=decisions)
