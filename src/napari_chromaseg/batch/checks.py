"""The spot check of a folder of results, and its outcome as a table and in words."""

import json
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

import pandas as pd

from ..errors import InputError
from ..io.orientation import upright
from ..io.tables import write_csv
from ..learning.strokes import Strokes
from ..project.marks import orientation_of
from ..project.project import Project
from ..storage.faults import reading
from .methods import foreground
from .records import CHECK, digest_of_values, hidden_path, write_json
from .results import Result, Results
from .reviewing import refresh

if TYPE_CHECKING:
    from ..evaluation.spot_check.check import SpotCheck

FEWEST_ANSWERS = 30  # for a result; the intervals were tested from 100 on
_RECORD = "check"
_TURNED_BACK = {6: 8, 8: 6}  # every other EXIF orientation undoes itself


@dataclass(frozen=True, eq=False)
class CheckSummary:
    table: pd.DataFrame  # a row for each group and class; the group "" is all images
    sentences: list[str]
    advice: str
    methods: str

    @property
    def is_mask_off(self) -> bool:
        """Whether, over all images, a class's share in the masks is outside its interval."""
        whole = self.table[self.table["group"] == ""]
        own = whole["mask_share"]
        return bool(((own < whole["share_low"]) | (own > whole["share_high"])).any())

    @classmethod
    def of(cls, check: "SpotCheck") -> Self:
        whole = check.classes
        if whole["answers"].iloc[0] < FEWEST_ANSWERS and check.spots(1):
            raise InputError(
                f"A result needs at least {FEWEST_ANSWERS} answers, and better 100 to 200."
            )
        parts = [whole.reset_index().assign(group="")]
        if len({image.group for image in check.images}) > 1:
            parts.append(check.groups.reset_index())
        table = pd.concat(parts, ignore_index=True)
        table = table[["group", *table.columns.drop("group")]]
        rows = table[table["class"].isin(foreground(check.class_names))]
        answers, unsure = whole[["answers", "cannot_tell"]].iloc[0]
        advice = f"From {answers:,} answers"
        if unsure:
            advice += f"; {unsure:,} spots that could not be told are left out"
        advice += f". About {check.answers_to_halve:,} more would halve the intervals."
        methods = (
            f"The masks were checked at {answers + unsure:,} pixels, drawn at random (seed "
            f"{check.seed}) from strata of predicted class and distance to the outline, and "
            f"classified by eye without the mask ({unsure:,} could not be told). Class shares and "
            "IoU are stratified estimates (Olofsson et al. 2014, doi:10.1016/j.rse.2014.02.015), "
            "with 95% intervals from Dirichlet posteriors."
        )
        return cls(table, [_sentence(row) for _, row in rows.iterrows()], advice, methods)


def check_of(results: Results) -> "SpotCheck":
    """A check of the masks as they are on disk, but for those that are excluded."""
    from ..evaluation.spot_check.check import SpotCheck
    from ..evaluation.spot_check.inputs import CheckedImage

    if not results.counted:
        raise InputError("There are no masks to check. Run the folder first.")
    if not results.classes.names:
        raise InputError(
            "Each of these images has clusters of its own, which cannot be checked together. Use "
            "one model for all images."
        )
    images = [
        CheckedImage(r.name, r.open_image, r.open_mask, r.regions, r.group) for r in results.counted
    ]
    return SpotCheck(None, images, class_names=results.classes.names)


def state_of(results: Results) -> str:
    """Changes with any mask, region, group or exclusion."""
    records = ((result, result.record) for result in results.counted)
    return digest_of_values(
        [(r.name, r.group, own.fingerprint, own.mask_digest) for r, own in records if own]
    )


def save_check(results: Results, state: str, summary: CheckSummary) -> None:
    """Keep the outcome for the masks in that `state`, and put it in the report."""
    table = json.loads(summary.table.to_json(orient="split", index=False, double_precision=15))
    write_json(
        hidden_path(results.folder, _RECORD), vars(summary) | {"table": table, "state": state}
    )
    results.outputs.publish(results.outputs.named(CHECK), partial(write_csv, summary.table))
    refresh(results, with_objects=False)


def saved_check(results: Results) -> CheckSummary | None:
    """None if there is no check, or if the masks have changed since."""
    path = hidden_path(results.folder, _RECORD)
    if not path.exists():
        return None
    with reading(path):
        stored = json.loads(path.read_bytes())
        if stored.pop("state") != state_of(results):
            return None
        return CheckSummary(**stored | {"table": pd.DataFrame(**stored["table"])})


def paint_on_result(project: Project, result: Result, strokes: Strokes) -> None:
    """Add strokes to a result's image. If that is new to the project, it is read as in the run."""
    ref = result.image
    image = project.find_or_add(ref.name, ref.files, ref.series, ref.stacking)
    if not image.is_painted and not image.view and result.record:
        project.update(image.id, level=result.record.reading["level"] or 0)
    if (code := orientation_of(image)) > 1:  # napari shows the photo as it is stored
        strokes = Strokes.of(upright(strokes.dense(), _TURNED_BACK.get(code, code)))
    project.paint(image.id, strokes)
    project.update(image.id, is_learnt_from=True)


def _sentence(row: pd.Series) -> str:
    where = f"{row['group']}: " if row["group"] else ""
    if pd.isna(row["share"]):
        return f"{where}{row['name']} has no answers yet."
    share, low, high, own = (
        f"{100 * row[c]:.3g}%" for c in ("share", "share_low", "share_high", "mask_share")
    )
    iou = "" if pd.isna(row["iou"]) else f", with an IoU of about {row['iou']:.2f}"
    covers = f"{where}{row['name']} covers {share} (95% interval {low} to {high})."
    return f"{covers} The mask says {own}{iou}."
