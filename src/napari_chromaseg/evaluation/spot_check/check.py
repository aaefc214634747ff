"""Asking about a few pixels, to learn how right a mask is."""

from collections.abc import Mapping, Sequence
from copy import copy
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ...defaults import SEED
from ...errors import InputError
from ...model import Model
from ...palettes.settings import checked_seed, whole_number
from .census import Spot, StrataCensus
from .estimates import Tally
from .inputs import checked_images
from .sampling import expected_errors, questions

SPOTS = 200
MAX_SPOTS = 100_000


class Correction(NamedTuple):
    spot: Spot
    class_id: int


class SpotCheck:
    """Estimates each class's true share, and the mask's scores, from answers about single pixels.

    Answer each of `spots(200)` from the image alone, without looking at the mask, and then read
    `classes`. Images may be volumes, and larger than memory.

    Parameters
    ----------
    model
        The fitted model whose masks are checked; or None, with `masks`.
    images
        One image or a list. With a list, `masks`, `strokes` and `groups` are lists too.
    seed
        The same seed gives the same spots.
    masks
        Finished masks, such as those corrected by hand, in place of the model's own.
    strokes
        Each image's own strokes or None, as for `predict`.
    regions
        Only pixels in these count: a mask that is 0 outside, or polygons by name. One for all
        images, or a list.
    groups
        A name for each image. Groups get equally many spots, and their own rows in `groups`.
    class_names
        The classes by id; by default the model's. Pixels that are 0 in a mask are left out, unless
        0 is named here or there are no names at all.
    axes, spacing
        As for `predict`.
    """

    _stratum_of: dict[Spot, int]  # for the spots drawn so far, in their order

    def __init__(
        self,
        model: Model | None,
        images: Any,
        seed: int = SEED,
        *,
        masks: Any = None,
        strokes: Any = None,
        regions: Any = None,
        groups: Sequence[Any] | None = None,
        class_names: Mapping[int, str] | None = None,
        axes: str | None = None,
        spacing: Sequence[float] | None = None,
    ) -> None:
        names = dict(class_names or (model.class_names if model else {}))
        self._restart(checked_seed(seed))
        self.images = checked_images(model, images, masks, strokes, regions, groups, axes, spacing)
        self._census = StrataCensus(self.images, model, counts_zero=0 in names or not names)
        ids = sorted({*names, *(stratum.class_id for stratum in self._census.strata)})
        self.class_names = {c: names.get(c, f"Class {c}") for c in ids}

    @property
    def fingerprint(self) -> str:
        """Differs between checks of different masks, regions or groups."""
        return self._census.fingerprint

    def afresh(self, seed: int) -> Self:
        """A check of the same masks with the spots of `seed` and no answers. It reads nothing."""
        check = copy(self)
        check._restart(checked_seed(seed))
        return check

    def spots(self, count: int = SPOTS) -> list[Spot]:
        """The next `count` spots that have no answer, each with its `image` and `position`.

        Any first few of them are a fair sample. There are fewer only if the pixels run out.
        """
        count = whole_number(count, "The number of spots", 0, MAX_SPOTS)
        if (lacking := count + len(self.answers) - len(self._stratum_of)) > 0:
            known, order = len(self._stratum_of), questions(self._census.strata, self.seed)
            new = list(islice(order, known, known + lacking))
            spots = self._census.locate([pixel for _, pixel in new])
            numbers = (number for number, _ in new)
            self._stratum_of = self._stratum_of | dict(zip(spots, numbers, strict=True))
        return [spot for spot in self._stratum_of if spot not in self.answers][:count]

    def answer(self, spot: Spot, class_id: int | None) -> None:
        """Record the true `class_id` at `spot`, or None for "cannot tell". The last one counts."""
        if spot not in self._stratum_of:
            raise InputError("This is not one of this check's spots. Take them from spots().")
        if class_id is not None and class_id not in self.class_names:
            listed = ", ".join(map(str, self.class_names))
            raise InputError(f"There is no class {class_id}. Answer {listed}, or None if unsure.")
        self.answers[spot] = None if class_id is None else int(class_id)

    def undo(self) -> Spot | None:
        """Take back the last answer, and return its spot."""
        return self.answers.popitem()[0] if self.answers else None

    @property
    def classes(self) -> pd.DataFrame:
        """A row for each class id, for all images together.

        `share` is the corrected share, with the 95% interval `share_low` to `share_high`, and
        `mask_share` what the mask says. `area` is the same in `unit`. `auma`, `ruma`, `iou`,
        `precision` and `recall` are the mask's estimated scores.
        """
        return self._table(None)

    @property
    def groups(self) -> pd.DataFrame:
        """`classes` for each group, by group and class id."""
        names = sorted({s.group for s in self._census.strata if s.group is not None})
        if not names:
            raise InputError("The images have no groups. Give one for each, with groups=.")
        return pd.concat({name: self._table(name) for name in names}, names=["group"])

    @property
    def answers_to_halve(self) -> int:
        """About how many more answers would halve the intervals of the shares."""
        return self._tally(None).answers_to_halve()

    @property
    def errors(self) -> list[Correction]:
        """The answers that differ from the mask. Once a model learns from them, check afresh."""
        strata = self._census.strata
        return [
            Correction(spot, class_id)
            for spot, class_id in self.answers.items()
            if class_id is not None and class_id != strata[self._stratum_of[spot]].class_id
        ]

    def _restart(self, seed: int) -> None:
        self.seed = seed
        self.answers: dict[Spot, int | None] = {}
        self._stratum_of = {}

    def _tally(self, group: str | None) -> Tally:
        strata, ids = self._census.strata, list(self.class_names)
        answers = np.zeros((len(strata), len(ids)))
        for spot, class_id in self.answers.items():
            if class_id is not None:
                answers[self._stratum_of[spot], ids.index(class_id)] += 1
        kept = np.array([group in (None, stratum.group) for stratum in strata])
        areas = np.array([stratum.area for stratum in strata])
        predicted = np.equal.outer([stratum.class_id for stratum in strata], ids)
        return Tally(areas[kept], predicted[kept], expected_errors(strata)[kept], answers[kept])

    def _table(self, group: str | None) -> pd.DataFrame:
        table = self._tally(group).table()
        table.insert(0, "name", list(self.class_names.values()))
        unsure = (spot for spot, class_id in self.answers.items() if class_id is None)
        cannot_tell = sum(group in (None, self.images[spot.image].group) for spot in unsure)
        table = table.assign(cannot_tell=cannot_tell, unit=self._census.area_unit)
        return table.set_axis(pd.Index(list(self.class_names), name="class"))
