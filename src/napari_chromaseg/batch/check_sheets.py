"""A spot check on paper: the spots as pictures, and a sheet for the answers."""

import json
from collections.abc import Mapping

import numpy as np
import pandas as pd
import PIL.Image

from ..errors import InputError
from ..evaluation.spot_check.check import SpotCheck
from ..io.tables import write_csv
from ..progress import report
from ..storage.atomic import written_whole
from ..storage.faults import reading
from .records import SPOTS, hidden_path, write_json
from .results import Results
from .spot_pictures import REACHES, USUAL_REACH, spot_pictures

CANNOT_TELL = "?"
_SIDE = 400  # pixels of each half of a picture


class Sheet:
    """The folder `check` among the results. It says nothing of the masks."""

    def __init__(self, results: Results) -> None:
        self.folder = results.folder / SPOTS
        self.path = self.folder / "answers.csv"
        self._results, self._record = results, hidden_path(results.folder, "check-sheet")
        self._given: dict[int, str] = {}  # by the spot's number, from 1

    def __len__(self) -> int:
        return len(self._given)

    def resumed(self, check: SpotCheck, afresh: bool) -> SpotCheck:
        """`check` with the sheet's spots and answers. A new sheet gets a new seed."""
        if not self._record.exists():
            return check
        with reading(self._record):
            record = json.loads(self._record.read_bytes())
            seed, is_same = int(record["seed"]), record["fingerprint"] == check.fingerprint
        if afresh or record["is_closed"] or not self.path.exists():
            if self.folder.exists():
                self._results.outputs.set_aside(self.folder)
            return check.afresh(max(seed + 1, check.seed))
        if not is_same:
            raise InputError(
                f"{self.path}: the masks, groups or exclusions have changed since these spots were "
                "drawn. Add --afresh for new ones; this sheet is kept as a backup."
            )
        check = check.afresh(seed)
        self._read(check)
        return check

    def extend(self, check: SpotCheck, total: int) -> None:
        """Add spots, up to `total`."""
        spots = [*check.answers, *check.spots(max(total - len(check.answers), 0))]
        numbers = {spot: number for number, spot in enumerate(spots, 1) if number > len(self)}
        for done, (spot, picture) in enumerate(spot_pictures(check, list(numbers))):
            report("Drawing the spots", done, len(numbers))
            halves = [picture.enlarged(reach, _SIDE) for reach in (USUAL_REACH, REACHES[-1])]
            with written_whole(self.folder / _picture_name(numbers[spot])) as draft:
                PIL.Image.fromarray(np.hstack(halves)).save(draft, "PNG", compress_level=1)
        self._given |= dict.fromkeys(numbers.values(), "")
        rows = [
            {"spot": n, "picture": _picture_name(n), "answer": text}
            for n, text in sorted(self._given.items())
        ]
        write_csv(rows, self.path)
        self.note(check, is_closed=False)

    def note(self, check: SpotCheck, is_closed: bool) -> None:
        write_json(
            self._record,
            {"fingerprint": check.fingerprint, "seed": check.seed, "is_closed": is_closed},
        )

    def _read(self, check: SpotCheck) -> None:
        """A spot that was passed over counts as one that could not be told."""
        with reading(self.path):
            table = pd.read_csv(
                self.path, sep=None, engine="python", dtype=str, encoding="utf-8-sig"
            )
            table = table.dropna(how="all").fillna("")
            if not {"spot", "answer"} <= set(table.columns):
                raise InputError("it needs its columns spot and answer.")
            numbers = [
                int(number) if number.isdecimal() else 0 for number in table["spot"].str.strip()
            ]
            if sorted(numbers) != list(range(1, len(numbers) + 1)):
                raise InputError("each spot needs its one row. Leave rows empty, but delete none.")
            self._given = dict(zip(numbers, table["answer"].str.strip(), strict=True))
            last = max((number for number, text in self._given.items() if text), default=0)
            for number, spot in enumerate(check.spots(last), 1):
                check.answer(spot, _class_of(self._given[number], number, check.class_names))


def _picture_name(number: int) -> str:
    return f"spot_{number:03}.png"


def _class_of(text: str, number: int, names: Mapping[int, str]) -> int | None:
    if text in ("", CANNOT_TELL):
        return None
    meanings = {name.casefold(): c for c, name in names.items()} | {str(c): c for c in names}
    if text.casefold() not in meanings:
        raise InputError(f"spot {number} has the answer '{text:.40}'. Write {choices(names)}.")
    return meanings[text.casefold()]


def choices(names: Mapping[int, str]) -> str:
    listed = ", ".join(f"{class_id} for {name}" for class_id, name in names.items())
    return f"{listed}, or {CANNOT_TELL} if you cannot tell"
